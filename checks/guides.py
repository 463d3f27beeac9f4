"""Runs the commands in the guides and the READMEs, and checks the output that those pages show.

usage: guides.py GOODPUT [--update] [PAGE...]

CONTRIBUTING.md describes the options that a block's fence may have.
"""

import argparse
import difflib
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from fences import ROOT, Block, blocks
from servers import free_port

OPTIONS = {"sh": {"exit", "not-run"}, "text": {"timed", "paragraphs", "varies"}}
COMMAND_TIMEOUT_S = 300
NUMBER = re.compile(r"[-+]?\d+([,.]\d+)*")
URL = re.compile(r"https?://[\w.:-]+")


class Mismatch(Exception):
    """A page says something that the program does not do."""


@dataclass
class Shell:
    """A folder in which one page's commands run, and the servers that they started."""

    program: Path
    folder: Path
    cleanup: ExitStack
    # From the URL or the port on the page to the one at which its server really listens.
    urls: dict[str, str] = field(default_factory=dict)

    def run(self, block: Block) -> str:
        """Runs a block's commands, and returns what they print on standard output."""
        printed = ""
        for line in block.commands():
            command = line.replace("cargo run --release --", "goodput")
            if command.startswith("cargo "):
                continue  # .ci/run builds, tests and installs by itself.
            if command.endswith("&"):
                self.serve(command.removesuffix("&"))
            else:
                printed += self.execute(command, int(block.options.get("exit", 0)))
        for shown, real in self.urls.items():
            printed = printed.replace(real, shown)
        return printed

    def serve(self, command: str) -> None:
        """Starts a server on a free port, so that pages run side by side and load no one else's server."""
        port = re.search(r"--port (\d+)", command)
        if not port or not command.startswith("goodput serve "):
            raise Mismatch("only `goodput serve --port N` may run in the background")
        arguments = shlex.split(command.replace(port[0], "--port 0"))[1:]
        server = subprocess.Popen(
            [self.program, *arguments], cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        self.cleanup.enter_context(server)
        self.cleanup.callback(server.kill)
        assert server.stdout
        url = server.stdout.readline().decode().strip()
        if not URL.fullmatch(url):
            raise Mismatch(f"the server did not start: {url}")
        self.urls[f"http://localhost:{port[1]}"] = url

    def execute(self, command: str, expected_code: int) -> str:
        if launched := re.search(r"--launch 'goodput serve .*--port (\d+)'", command):
            port = free_port()
            self.urls[f"http://localhost:{launched[1]}"] = f"http://127.0.0.1:{port}"
            self.urls[f"--port {launched[1]}"] = f"--port {port}"
            command = command.replace(f"--port {launched[1]}", f"--port {port}")
        for url in URL.findall(command) + re.findall(r"--url[ =](?!http)(\S+)", command):
            if url not in self.urls:
                raise Mismatch(f"this page started no server at {url}. Start one, or mark the block not-run")
        script = URL.sub(lambda url: self.urls[url[0]], command)
        path = f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            ["timeout", str(COMMAND_TIMEOUT_S), "bash", "-o", "pipefail", "-c", script],
            cwd=self.folder,
            env=os.environ | {"PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )
        if done.returncode != expected_code:
            raise Mismatch(
                f"`{command}` exited {done.returncode}, and not {expected_code}:\n"
                f"{done.stdout}{done.stderr[-2000:]}"
            )
        return done.stdout


def excerpt(printed: str, block: Block) -> str:
    """The part of a command's output that a block shows."""
    if "paragraphs" not in block.options:
        return printed
    paragraphs = printed.strip("\n").split("\n\n")
    wanted = [int(number) for number in block.options["paragraphs"].split(",")]
    if max(wanted) > len(paragraphs):
        raise Mismatch(f"the output has no paragraph {max(wanted)}:\n{printed}")
    return "\n\n".join(paragraphs[number - 1] for number in wanted) + "\n"


def comparable(text: str, block: Block) -> str:
    """What must be the same on every run: all of the text, or only its wording if it was timed."""
    if "timed" not in block.options:
        return text
    for label in filter(None, block.options.get("varies", "").split(",")):
        text = re.sub(rf"^{re.escape(label)}  .*\n( .*\n)*", "", text, flags=re.MULTILINE)
    # A longer number moves the columns and the line breaks, so spaces go too.
    return "".join(NUMBER.sub("#", text).split())


def stale_blocks(program: Path, text: str) -> list[tuple[Block, str]]:
    """Runs a page, and returns each block of output that is wrong, with what it should show."""
    stale = []
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        (folder / "examples").symlink_to(ROOT / "examples")
        (folder / "bin").mkdir()
        (folder / "bin/goodput").symlink_to(program)
        shell = Shell(program, folder, cleanup)
        printed = None
        for block in (block for block in blocks(text) if block.language in OPTIONS):
            try:
                if unknown := set(block.options) - OPTIONS[block.language]:
                    raise Mismatch(f"unknown options on the fence: {', '.join(sorted(unknown))}")
                if block.language == "sh":
                    printed = None if "not-run" in block.options else shell.run(block)
                    continue
                if not printed:
                    raise Mismatch("this output follows no command that ran and printed something")
                real = excerpt(printed, block)
                if comparable(real, block) != comparable(block.body, block):
                    stale.append((block, real))
            except Mismatch as error:
                raise Mismatch(f"line {block.line}: {error}") from None
    return stale


def run_page(program: Path, page: Path, update: bool) -> list[str]:
    """Returns what is wrong with a page. With `update`, wrong output is rewritten instead."""
    text = page.read_text(encoding="utf-8")
    try:
        stale = stale_blocks(program, text)
    except Mismatch as error:
        return [f"{page}, {error}"]
    if not update:
        return [f"{page}, line {block.line}: {difference(block.body, real)}" for block, real in stale]
    for block, real in reversed(stale):
        text = text[: block.span[0]] + real + text[block.span[1] :]
    page.write_text(text, encoding="utf-8")
    return []


def difference(shown: str, real: str) -> str:
    lines = difflib.unified_diff(shown.splitlines(), real.splitlines(), "shown", "printed", lineterm="")
    return "the output differs. If the new one is right, run this with --update.\n" + "\n".join(lines)


def check_page(program: Path, page: Path, update: bool) -> list[str]:
    started = time.monotonic()
    problems = run_page(program, page, update)
    # A stall of the machine can spoil a timed run, but a page that is out of date fails twice.
    if problems and any("timed" in block.options for block in blocks(page.read_text(encoding="utf-8"))):
        print(*problems, "That page is timed, so it gets one more try.", sep="\n", flush=True)
        problems = run_page(program, page, update)
    print(f"{page.name}: {'FAILED' if problems else 'ok'}, {time.monotonic() - started:.0f} s", flush=True)
    return problems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("goodput", type=Path)
    parser.add_argument("pages", type=Path, nargs="*")
    parser.add_argument("--update", action="store_true", help="rewrite the output that is out of date")
    arguments = parser.parse_intermixed_args()
    every_page = [*ROOT.glob("README*.md"), ROOT / "docs/start.md", *ROOT.glob("docs/guides/*.md")]
    pages = arguments.pages or every_page
    program = arguments.goodput.resolve(strict=True)
    with ThreadPoolExecutor(len(pages)) as pool:
        results = pool.map(lambda page: check_page(program, page, arguments.update), pages)
    if problems := [problem for result in results for problem in result]:
        sys.exit("\n\n".join(problems))


if __name__ == "__main__":
    main()
