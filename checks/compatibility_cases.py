"""Reads the cases of compatibility.py from compatibility_files/cases.txt, which explains its own syntax."""

import json
import re
import shlex
import tomllib
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

FILES = Path(__file__).resolve().parent / "compatibility_files"
ALTERNATIVES = re.compile(r"<([^<>]*\|[^<>]*)>")


@dataclass(frozen=True)
class Case:
    """One command, and the text of any config file that it is given."""

    group: str
    words: tuple[str, ...]
    config: str | None = None
    may_be_accepted: bool = False

    @property
    def is_live(self) -> bool:
        return self.group.startswith("live/")

    def __str__(self) -> str:
        config = "" if self.config is None else " @ " + self.config.replace("\n", " ; ")
        return f"[{self.group}] {shlex.join(self.words)}{config}"


def expand(line: str) -> Iterator[str]:
    """Every combination of a line's alternatives."""
    if found := ALTERNATIVES.search(line):
        for choice in found[1].split("|"):
            yield from expand(line[: found.start()] + choice + line[found.end() :])
    else:
        yield line


def as_toml(value: str) -> str:
    """Bare where TOML takes it for a number or a boolean, as a user would write it."""
    try:
        is_bare = isinstance(tomllib.loads(f"key = {value}")["key"], int | float)
    except tomllib.TOMLDecodeError:
        is_bare = False
    return value if is_bare else json.dumps(value, ensure_ascii=False)


@dataclass
class Group:
    name: str
    command: list[str]
    defaults: list[list[str]]

    @classmethod
    def parse(cls, line: str) -> "Group":
        name, _, rest = line[1:].partition("]")
        command, _, defaults = rest.partition("~")
        flags = [shlex.split(flag) for flag in re.split(r" (?=--)", defaults) if flag.strip()]
        return cls(name, shlex.split(command), flags)

    def case(self, words: list[str], config: str | None) -> Case:
        given = {word.split("=")[0] for word in words}
        given |= {f"--{key.replace('_', '-')}" for key in re.findall(r"^([\w-]+) =", config or "", re.M)}
        defaults = [word for flag in self.defaults if flag[0] not in given for word in flag]
        if config is not None and "--config" not in given:
            defaults += ["--config", "case.toml"]
        end = words.index("--") if "--" in words else len(words)
        return Case(self.name, (*self.command, *words[:end], *defaults, *words[end:]), config)

    def in_config(self, words: list[str]) -> Case:
        """With the last flag moved into a config file, whose layout varies from case to case."""
        at = max(index for index, word in enumerate(words) if word.startswith("--"))
        key, *values = words[at][2:].split("=", 1) + words[at + 1 :]
        layout = zlib.crc32(" ".join(words).encode())
        section = ".".join(word for word in self.command[: 2 if self.command[0] == "hpa" else 1])
        heading = f"[{section}]\n" if layout & 1 else ""
        key = key.replace("-", "_") if layout & 2 else key
        return self.case(words[:at], f"{heading}{key} = {as_toml(values[0]) if values else 'true'}")

    def cases(self, line: str) -> Iterator[Case]:
        flags, at_sign, config = f" {line.removeprefix('?')}".partition(" @ ")
        words = shlex.split(flags)
        case = self.case(words, config.replace(" ; ", "\n") if at_sign else None)
        yield replace(case, may_be_accepted=line.startswith("?"))
        if self.command and line.startswith("--") and not at_sign and "--" not in words:
            yield self.in_config(words)


def listed_cases() -> list[Case]:
    cases: list[Case] = []
    groups: list[Group] = []
    for line in (FILES / "cases.txt").read_text(encoding="utf-8").replace("\\\n", "").splitlines():
        if line.startswith("["):
            groups = [Group.parse(each) for each in expand(line)]
        elif line.strip() and not line.startswith("#"):
            cases += [case for group in groups for each in expand(line) for case in group.cases(each)]
    return list(dict.fromkeys(cases))


def cases_of_folder(folder: Path) -> Iterator[Case]:
    """Each file is tried as everything that it might be. A refusal must stay a refusal."""
    as_manifests = ["hpa check {}"]
    as_log = ["report {}", "report {} --slo ttft=1s,e2e=12s --require 90% --csv out.csv"]
    as_table = [*as_log, "calc {}"]
    as_table += [f"run --dry-run --run-id a --{flag} {{}}" for flag in ("trace", "dataset", "quality")]
    for path in [folder, *sorted(folder.rglob("*"))]:
        if path.is_dir():
            commands = as_log + as_manifests
        elif path.suffix in (".yaml", ".yml"):
            commands = as_manifests
        elif path.suffix in (".md", ".py", ".pyc"):
            commands = []
        else:
            commands = as_table + (["hpa replay {}"] if path.suffix == ".json" else [])
        for command in commands:
            yield Case("folders", (*(word.format(path) for word in command.split()), "--json"))
