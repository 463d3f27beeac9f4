"""Checks that every link, heading and flag that the docs name exists, and that the README lists every page.

usage: references.py GOODPUT
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from fences import ROOT, blocks, prose

FLAG = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")
CODE_SPAN = re.compile(r"`([^`]+)`")
# Flags of servers, other tools and our own checks, which the docs name beside ours.
FOREIGN_FLAGS = {
    *("--collect-interval", "--max-num-seqs", "--output-details", "--threads-http"),
    *("--enable-prompt-tokens-details", "--jinja", "--kv-unified", "--pooling"),
    *("--api-key", "--batch-size", "--chunked-prefill-size", "--enforce-eager", "--init", "--max-batch-size"),
    *("--max-num-batched-tokens", "--max-running-requests", "--max-total-tokens", "--parallel", "--rm"),
    *("--tensor-parallel-size", "--tp-size"),
    *("--agents", "--floats", "--rounds", "--traces"),
    *("--aiperf", "--per-write", "--scrape", "--seconds", "--tls", "--trace-rows"),
}
# This page is about other tools' flags, so only its whole `goodput` commands are checked.
FOREIGN_PAGE = "other-tools.md"

# The flags of each command, by its words, such as ("hpa", "tune").
Commands = dict[tuple[str, ...], set[str]]


def commands_of(program: Path, words: tuple[str, ...] = ()) -> Commands:
    """Reads every command and flag from --help."""
    text = subprocess.check_output([program, *words, "--help"], encoding="utf-8")
    commands = {words: set(re.findall(r"^ {2,6}(?:-\w, )?(--[a-z0-9-]+)", text, re.MULTILINE))}
    listed = text.partition("\nCommands:\n")[2].partition("\n\n")[0]
    for name in re.findall(r"^  (?!help )(\w+)", listed, re.MULTILINE):
        commands |= commands_of(program, (*words, name))
    return commands


def anchors(page: Path) -> set[str]:
    """The anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page: Path) -> Iterator[tuple[str, Path, str]]:
    """Each link within the repository: as it is written, its file, and its anchor."""
    text = CODE_SPAN.sub("", prose(page.read_text(encoding="utf-8")))
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", text):
        path, _, anchor = link.partition("#")
        yield link, (page.parent / path if path else page).resolve(), anchor


def broken_links(page: Path) -> Iterator[str]:
    for link, target, anchor in links(page):
        if not target.exists():
            yield f"the link {link} leads to no file"
        elif anchor and anchor not in anchors(target):
            yield f"the link {link} leads to no heading"


def unknown_in_command(line: str, commands: Commands) -> Iterator[str]:
    """The names in a shell line's `goodput` commands that those commands do not have."""
    # The flags in `--launch` are a server's.
    line = re.sub(r"--launch '[^']*'", "--launch", line)
    for call in re.findall(r"(?:^|[|&;] )goodput ([a-z][^|&;]*)", line):
        words = tuple(call.split())
        name = words[:2] if words[:2] in commands else words[:1]
        if name not in commands:
            yield f"goodput has no command {name[0]}"
            continue
        # `job` passes what follows a bare -- to `run`.
        own, _, passed_on = call.partition(" -- ")
        for command, flags in ((name, own), (("run",), passed_on)):
            for flag in sorted(set(FLAG.findall(flags)) - commands[command]):
                yield f"goodput {' '.join(command)} has no flag {flag}"


def unknown_flags(page: Path, commands: Commands) -> Iterator[str]:
    text = page.read_text(encoding="utf-8")
    spans = [" ".join(span.split()) for span in CODE_SPAN.findall(prose(text))]
    lines = [line for block in blocks(text) if block.language == "sh" for line in block.commands()]
    for line in lines + spans:
        yield from unknown_in_command(line, commands)
    if page.name != FOREIGN_PAGE:
        names = {words[0] for words in commands if words}
        ours = [span for span in spans if span.startswith("--") or span.partition(" ")[0] in names]
        for flag in sorted(set(FLAG.findall(" ".join(ours))) - FOREIGN_FLAGS.union(*commands.values())):
            yield f"no command has the flag {flag}. If it is another program's, add it to FOREIGN_FLAGS"


def main() -> None:
    program = Path(sys.argv[1]).resolve()
    # --help hides the command that the Python library starts.
    commands = commands_of(program) | commands_of(program, ("python",))
    pages = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
    readme = ROOT / "README.md"
    listed = {readme} | {target for _, target, _ in links(readme)}
    problems = [f"README.md: it does not list {page}" for page in pages if page not in listed]
    for page in pages:
        found = [*broken_links(page), *unknown_flags(page, commands)]
        problems += [f"{page.relative_to(ROOT)}: {problem}" for problem in found]
    if problems:
        sys.exit("\n".join(problems))
    print(f"The links and flags of {len(pages)} pages exist.")


if __name__ == "__main__":
    main()
