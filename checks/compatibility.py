"""Holds a new binary to a release: whatever a program could read from the release, the new one gives too.

Both run each case of compatibility_files/cases.txt, in the same folder and on the same inputs. Their exit
codes, their JSON and the files that they write are compared, and so are the flags and choices in their help.
The new binary may add keys, columns, files, flags and commands. It may drop or change none.

The only server is the release's own `goodput serve`, on loopback. Of a run against it, only the settings
that it stored are compared.
"""

import argparse
import csv
import hashlib
import io
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
import zipfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import compatibility_inputs
from compatibility_cases import Case, cases_of_folder, listed_cases

Json = dict[str, Any]

# JSON keys that may hold sentences for people, which without --exact only have to be there. A single word
# under one of them, such as "evidence": "measured", is a code, and is always compared.
PROSE_KEYS = {"assumptions", "difference", "evidence", "example", "files", "held_out", "message"}
PROSE_KEYS |= {"note", "notes", "reason", "recomputed", "stated", "why"}

# What differs between two executions of one binary, besides what `unrepeatable` finds.
FOLDER_TIME = re.compile(r"(?<=goodput-runs/)\d{8}T\d{6}Z")
JOB_START = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
WORKBOOK_TIME = "docProps/core.xml"

# A flag's short name, its long name, and the lines up to the next flag or heading.
HELP_ENTRY = re.compile(r"^ {2,6}(?:(-\w), )?(--[\w-]+)(.*(?:\n(?! {2,6}-|\S).*)*)", re.M)

ENVIRONMENT = {"PATH": os.defpath, "HF_HUB_OFFLINE": "1", "TEST_KEY": "not-a-real-key"}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
TIMEOUT_S = 600
MOST_SHOWN = 4


@dataclass(frozen=True)
class Prose:
    """Text for people in output that programs read."""

    text: object


@dataclass(frozen=True)
class Text:
    """Output that only people read: the terminal, pages and Markdown."""

    lines: list[str]


@dataclass(frozen=True)
class Strictness:
    exact: bool
    text: bool
    ignored: str | None

    def ignores(self, path: str) -> bool:
        return self.ignored is not None and re.search(self.ignored, path) is not None


def differences(old: object, new: object, strictness: Strictness, path: str = "") -> Iterator[str]:
    if strictness.ignores(path):
        return
    match old, new:
        case Prose(), Prose():
            if strictness.exact:
                yield from differences(old.text, new.text, strictness, path)
        case Text(), Text():
            if strictness.text:
                yield from differences(old.lines, new.lines, strictness, path)
        case dict(), dict():
            for key in old:
                if key in new:
                    yield from differences(old[key], new[key], strictness, f"{path}/{key}")
                elif not strictness.ignores(f"{path}/{key}"):
                    yield f"{path}/{key} is gone"
            for key in new:
                if strictness.exact and key not in old and not strictness.ignores(f"{path}/{key}"):
                    yield f"{path}/{key} is new"
        case list(), list():
            if len(old) != len(new):
                yield f"{path} had {len(old)} items, and has {len(new)}"
            for index, (before, after) in enumerate(zip(old, new, strict=False)):
                yield from differences(before, after, strictness, f"{path}/{index}")
        case str(), str() if old != new:
            start = max(0, len(os.path.commonprefix([old, new])) - 60)
            yield f"{path} was {old[start : start + 160]!r}, and is {new[start : start + 160]!r}"
        # To a typed reader, 1, 1.0 and true differ.
        case _ if type(old) is not type(new) or old != new:
            yield f"{path} was {old!r:.160}, and is {new!r:.160}"


def mark_prose(fields: Json) -> Json:
    for key in PROSE_KEYS & fields.keys():
        items = fields[key] if isinstance(fields[key], list) else [fields[key]]
        if items and all(isinstance(item, str) and " " in item for item in items):
            fields[key] = Prose(fields[key])
    return fields


def parse_json(text: str) -> object:
    try:
        return json.loads(text, object_hook=mark_prose)
    except ValueError:
        return text


def parse_script(text: str) -> Json:
    """YAML or a shell script, whose comments are for people."""
    lines = text.splitlines()
    comments = [line for line in lines if line.startswith("# ")]
    return {"lines": [line for line in lines if line not in comments], "comments": Prose(comments)}


def schema_words(node: object) -> Iterator[str]:
    """The keys and the choices that a schema names. Where it names them may change."""
    if isinstance(node, list):
        for item in node:
            yield from schema_words(item)
    elif isinstance(node, dict):
        yield from node.get("properties", ())
        yield from (str(choice) for choice in node.get("enum", ()))
        yield from schema_words(list(node.values()))


def parse_workbook(contents: bytes) -> Json:
    with zipfile.ZipFile(io.BytesIO(contents)) as book:
        parts = [name for name in book.namelist() if name != WORKBOOK_TIME]
        return {name: Prose(book.read(name).decode()) for name in parts}


def parse_file(name: str, text: str) -> object:
    match Path(name).suffix:
        case ".json":
            return parse_json(text)
        case ".jsonl":
            return [parse_json(line) for line in text.splitlines()]
        case ".csv":
            return list(csv.DictReader(io.StringIO(text)))
        case ".yaml":
            return parse_script(text)
        case _:
            return Text(text.splitlines())


def unrepeatable(written: dict[str, bytes], is_new_run: bool) -> dict[str, str]:
    """The very strings to mask: when a new run began, and the digests of files that are compared whole."""
    masks = {hashlib.sha256(contents).hexdigest(): "DIGEST" for contents in written.values()}
    for name, contents in written.items():
        if is_new_run and name.endswith("/manifest.json"):
            masks[json.loads(contents)["started_at"]] = "TIME"
    return masks


def stored_settings(files: Json) -> Json:
    """What a live run, sweep or search stored of its flags. The rest depends on timing."""
    is_search = any(name.endswith("study.json") and files[name]["kind"] == "search" for name in files)
    settings: Json = {}
    for name, contents in files.items():
        if is_search and re.search(r"/(?!01)\d\d-", name):
            continue
        settings[name] = None
        if name.endswith("/manifest.json"):
            settings[name] = contents
        elif name.endswith("/study.json"):
            settings[name] = contents | {"runs": contents["runs"][:1]} if is_search else contents
        elif name.endswith("/report.json") and "window" in contents:
            settings[name] = {"slo": contents["slo"], "parameters": contents["provenance"]["parameters"]}
        elif name.endswith("/metrics.jsonl"):
            settings[name] = contents[0]
        elif name.endswith("/ledger.jsonl"):
            settings[name] = {"has_text": any("prompt" in record for record in contents)}
    return settings


def minutes_from_now(match: re.Match[str]) -> str:
    return f"in {round((datetime.fromisoformat(match[0]).timestamp() - time.time()) / 60)} minutes"


def parse_stdout(words: list[str], text: str) -> object:
    if not text:
        return None
    if "schema" in words and text.startswith("{"):
        return dict.fromkeys(schema_words(json.loads(text)))
    if text.startswith("{"):
        return parse_json(text)
    if "Usage:" in text:
        return "help"
    if "completions" in words:
        return dict.fromkeys(re.findall(r"(?:--| -l )([a-z][\w-]*)", text))
    if "job" in words:
        return parse_script(text if "--start-at" in words else JOB_START.sub(minutes_from_now, text))
    return Text(text.splitlines())


def snapshot(folder: Path) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@dataclass
class Binary:
    path: Path

    def __post_init__(self) -> None:
        self.path = self.path.resolve()
        self.version = self.run(["--version"]).stdout.split()[-1]

    def run(
        self, words: list[str], folder: Path | None = None, stdin: str = ""
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.path, *words],
            cwd=folder,
            env=ENVIRONMENT,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT_S,
        )

    @contextmanager
    def serving(self, words: list[str], folder: Path) -> Iterator[tuple[str, subprocess.Popen[str]]]:
        """The server's URL, which is empty if it did not start, and its process."""
        with subprocess.Popen(
            [self.path, *words],
            cwd=folder,
            env=ENVIRONMENT,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        ) as server:
            assert server.stdout
            url = "unknown"
            try:
                url = server.stdout.readline().strip()
                yield url, server
            finally:
                if url:
                    server.kill()

    def surface(self, command: tuple[str, ...] = ()) -> Json:
        """The commands, flags and choices that the help lists."""
        text = self.run([*command, "--help"]).stdout.split("\nExamples:")[0]
        found: Json = {}
        for short, flag, entry in HELP_ENTRY.findall(text):
            # The choices are in brackets, or one a line where they have help of their own.
            choices = re.findall(r"^ +- ([\w.-]+)", entry, re.M)
            if listed := re.search(r"\[possible\s+values:([^]]*)]", entry):
                choices = listed[1].replace(",", " ").split()
            found[flag] = dict.fromkeys([*choices, short] if short else choices)
        if commands := re.search(r"^Commands:\n((?:.+\n)+)", text, re.M):
            for name in re.findall(r"^  (\w+)", commands[1], re.M):
                found[name] = {} if name == "help" else self.surface((*command, name))
        return found


@dataclass
class Comparison:
    release: Binary
    new: Binary
    inputs: Path
    variables: dict[str, str]
    strictness: Strictness

    def fill(self, text: str) -> str:
        return re.sub(r"\$\{?([A-Z_]+)\}?", lambda name: self.variables.get(name[1], name[0]), text)

    def prepare(self, case: Case, folder: Path) -> None:
        """Empties the folder, and copies in the inputs that the case names, or that those name in turn."""
        shutil.rmtree(folder)
        folder.mkdir()
        if case.config is not None:
            (folder / "case.toml").write_text(self.fill(case.config), encoding="utf-8")
        texts = [str(case)]
        while texts:
            for name in set(re.findall(r"\w[\w.-]*", texts.pop())):
                source, target = self.inputs / name[:100], folder / name[:100]
                if source.is_dir() and not target.exists():
                    shutil.copytree(source, target)
                elif source.is_file() and not target.exists():
                    shutil.copyfile(source, target)
                    if name.endswith(".toml") or name.startswith("saved-"):
                        texts.append(source.read_text(encoding="utf-8", errors="replace"))

    def masked(self, binary: Binary, text: str, masks: dict[str, str]) -> str:
        """Also masks the time in a folder's name, and puts the release's version for the binary's own."""
        for value, mask in masks.items():
            text = text.replace(value, mask)
        if binary.version != self.release.version:
            own = rf'(?:(?<=goodput )|(?<="version": )"|(?<="version":)"){re.escape(binary.version)}\b'
            text = re.sub(own, lambda found: found[0].replace(binary.version, self.release.version), text)
        return FOLDER_TIME.sub("TIME", text)

    def observe_server(self, binary: Binary, words: list[str], folder: Path) -> Json:
        with binary.serving(words, folder) as (url, server):
            if not url:
                return {"exit": server.wait(TIMEOUT_S)}
            assert url.startswith("http://127.0.0.1:"), url
            with DIRECT.open(f"{url}/v1/models", timeout=30) as reply:
                models = parse_json(self.masked(binary, reply.read().decode(), {}))
            try:
                with DIRECT.open(f"{url}/metrics", timeout=30) as reply:
                    metrics = dict.fromkeys(re.findall(r"^[\w:]+", reply.read().decode(), re.M))
            except OSError:
                metrics = {}
            return {"exit": 0, "models": models, "metrics": metrics, "has_metrics": bool(metrics)}

    def observe(self, binary: Binary, case: Case, folder: Path) -> tuple[Json, str]:
        """What a program could see of one execution, and its standard output as it was printed."""
        self.prepare(case, folder)
        words = [self.fill(word) for word in case.words]
        if words[:1] == ["serve"]:
            return self.observe_server(binary, words, folder), ""
        before = snapshot(folder)
        done = binary.run(words, folder, compatibility_inputs.HPA if "-" in words else "")
        written = {name: data for name, data in snapshot(folder).items() if before.get(name) != data}
        masks = unrepeatable(written, is_new_run=case.is_live or "simulate" in words)
        files: Json = {}
        for name, contents in written.items():
            if name.endswith(".xlsx"):
                files[name] = parse_workbook(contents)
            else:
                text = self.masked(binary, contents.decode(errors="replace"), masks)
                files[FOLDER_TIME.sub("TIME", name)] = parse_file(name, text)
        if case.is_live:
            return {"exit": done.returncode, "files": stored_settings(files)}, ""
        stdout = parse_stdout(words, self.masked(binary, done.stdout, masks))
        return {"exit": done.returncode, "files": files, "stdout": stdout}, done.stdout

    def verification(self, binary: Binary, report: str, folder: Path) -> Json:
        (folder / "by-release.json").write_text(report, encoding="utf-8")
        done = binary.run(["verify", "by-release.json", "--json"], folder)
        return {"exit": done.returncode, "stdout": parse_stdout([], done.stdout)}

    def check(self, case: Case) -> tuple[int, int, list[str]]:
        """The two exit codes, and every difference."""
        with tempfile.TemporaryDirectory(dir=self.inputs.parent) as name:
            folder = Path(name)
            old, printed = self.observe(self.release, case, folder)
            new, _ = self.observe(self.new, case, folder)
            if old["exit"] != new["exit"]:
                return old["exit"], new["exit"], [f"the exit code was {old['exit']}, and is {new['exit']}"]
            if "report" in case.words and '"provenance"' in printed:
                old["verify"] = self.verification(self.release, printed, folder)
                new["verify"] = self.verification(self.new, printed, folder)
            if self.new.version != self.release.version:
                # `verify` says whether a report is of its own version.
                for seen in (old, old.get("verify", {})):
                    if isinstance(seen.get("stdout"), dict):
                        seen["stdout"].pop("figures_only", None)
            return old["exit"], new["exit"], list(differences(old, new, self.strictness))


def untried(surface: Json, given: set[str], command: tuple[str, ...] = ()) -> Iterator[str]:
    """The flags and choices in a help that no case gives to any command."""
    for name, inner in surface.items():
        if name.startswith("-"):
            yield from (f"{' '.join(command)} {name} {word}" for word in (name, *inner) if word not in given)
        else:
            yield from untried(inner, given, (*command, name))


def compare_all(comparison: Comparison, cases: list[Case], jobs: int, is_verbose: bool) -> int:
    """Prints each case that differs, and returns how many do."""
    exits: Counter[int] = Counter()
    failures = 0
    with ThreadPoolExecutor(jobs) as pool:
        for case, (old, new, found) in zip(cases, pool.map(comparison.check, cases), strict=True):
            exits[old] += 1
            if case.may_be_accepted and old == 2 and new in (0, 1):
                print(f"note   {case}\n         was refused, and is accepted")
            elif found:
                failures += 1
                more = [f"and {len(found) - MOST_SHOWN} more"] if len(found) > MOST_SHOWN else []
                print(f"FAILED {case}", *found[:MOST_SHOWN], *more, sep="\n         ", flush=True)
            elif is_verbose:
                print(f"ok {old}   {case}", flush=True)
    tally = ", ".join(f"{count} with {code}" for code, count in sorted(exits.items()))
    print(f"{len(cases)} cases, of which the release exits {tally}. {failures} differ.")
    return failures


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("release", type=Path, help="the release's binary")
    parser.add_argument("new", type=Path, help="the binary to hold to it")
    parser.add_argument("folders", type=Path, nargs="*", help="more logs, datasets or manifests to try")
    parser.add_argument(
        "--only", default="", metavar="REGEX", help="run the cases whose printed line matches"
    )
    parser.add_argument("--exact", action="store_true", help="compare messages too, and allow no new key")
    parser.add_argument("--text", action="store_true", help="compare reports for people too, but no errors")
    parser.add_argument("--ignore", metavar="REGEX", help="allow differences at the paths that match")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="cases to run at once")
    parser.add_argument("--inputs", type=Path, metavar="DIR", help="keep the inputs here, and use them again")
    parser.add_argument("--verbose", action="store_true", help="print every case, with its exit code")
    return parser.parse_intermixed_args()


def main() -> None:
    arguments = parse_arguments()
    release, new = Binary(arguments.release), Binary(arguments.new)
    strictness = Strictness(arguments.exact, arguments.text, arguments.ignore)
    cases = listed_cases()

    surface = release.surface()
    # A new flag or command is never a difference, however strict the rest is.
    changes = list(differences(surface, new.surface(), replace(strictness, exact=False)))
    for change in changes:
        print(f"FAILED help: {change}")
    given = {part for case in cases for word in case.words for part in re.split("[=,]", word)}
    for flag in untried(surface, given):
        print(f"note   no case tries {flag}")

    cases += [case for folder in arguments.folders for case in cases_of_folder(folder.resolve())]
    cases = [case for case in cases if re.search(arguments.only, str(case))]
    if not cases:
        sys.exit("No case matches --only.")
    serve = shlex.split(compatibility_inputs.SERVE)
    with (
        tempfile.TemporaryDirectory() as scratch,
        release.serving(serve, Path(scratch)) as (url, _),
        release.serving(serve, Path(scratch)) as (other_url, _),
        # A port that is ours, and on which nothing listens.
        socket.socket() as closed,
    ):
        closed.bind(("127.0.0.1", 0))
        inputs = (arguments.inputs or Path(scratch, "inputs")).resolve()
        if not inputs.exists():
            compatibility_inputs.write_all(inputs, release.path, url)
        tomorrow = int(time.time()) + 86_400
        variables = {
            "URL": url,
            "OTHER_URL": other_url,
            "ADDRESS": url.removeprefix("http://"),
            "CLOSED_URL": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "TOMORROW_UNIX": str(tomorrow),
            "TOMORROW": time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(tomorrow)),
        }
        comparison = Comparison(release, new, inputs, variables, strictness)
        failures = compare_all(comparison, cases, arguments.jobs, arguments.verbose)
    sys.exit(1 if failures or changes else 0)


if __name__ == "__main__":
    main()
