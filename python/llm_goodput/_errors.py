"""Why a job gave no report."""


class GoodputError(Exception):
    """The base of this library's exceptions. A missed SLO is not one: it is a Result."""


class InputError(GoodputError, ValueError):
    """An option or a file cannot be used, so the same call would fail again. The command exits 2 for this."""


class MeasurementError(GoodputError):
    """The server is unreachable or refuses the requests, or this machine failed. The command exits 3."""


class CrashError(GoodputError):
    """The goodput process could not be started, or ended with no answer."""
