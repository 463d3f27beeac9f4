"""Shows that guides.py and references.py fail on a page that is wrong. It runs $GOODPUT_BINARY."""

import os
from pathlib import Path

import pytest

import guides
import references
from fences import ROOT

PROGRAM = Path(os.environ.get("GOODPUT_BINARY", ROOT / "target/debug/goodput")).resolve()
REPORT = r"printf 'PASS in 1,200.5 ms\n\nWhy  luck\n     and more\nSLO  1s\n\nWarnings\n'"


def write(folder: Path, text: str) -> Path:
    page = folder / "page.md"
    page.write_text(text)
    return page


def showing(options: str, output: str) -> str:
    return f"```sh\n{REPORT}\n```\n\n```text {options}\n{output}\n```\n"


@pytest.mark.parametrize(
    "text",
    [
        "```sh exit=2\ngoodput report absent.csv\n```\n",
        "```sh not-run\nfalse\n```\n",
        showing("paragraphs=1,3", "PASS in 1,200.5 ms\n\nWarnings"),
        showing("timed paragraphs=1", "PASS in\n7 ms"),
        showing("timed paragraphs=2 varies=Why", "Why  skill\nSLO  2s"),
    ],
)
def test_a_true_page_passes(tmp_path: Path, text: str) -> None:
    assert guides.run_page(PROGRAM, write(tmp_path, text), update=False) == []


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```sh\ngoodput report absent.csv\n```\n", "exited 2, and not 0"),
        ("```sh exit=1\ngoodput --version\n```\n", "exited 0, and not 1"),
        ("```sh\ngoodput serve --port 8000 --slots many &\n```\n", "the server did not start"),
        ("```sh\necho --url http://localhost:8000\n```\n", "started no server"),
        ("```sh\necho --url localhost:8000\n```\n", "started no server"),
        ("```sh not-run\ntrue\n```\n\n```text\nmade up\n```\n", "follows no command"),
        (showing("paragraphs=1", "PASS in 1,200.6 ms"), "the output differs"),
        (showing("timed paragraphs=1", "FAIL in 1,200.5 ms"), "the output differs"),
        (showing("timed paragraphs=2 varies=Why", "Why  luck\nSLA  1s"), "the output differs"),
        (showing("paragraphs=4", ""), "no paragraph 4"),
        (showing("timd", ""), "unknown options"),
    ],
)
def test_a_wrong_page_fails(tmp_path: Path, text: str, complaint: str) -> None:
    [problem] = guides.check_page(PROGRAM, write(tmp_path, text), update=False)
    assert complaint in problem


def test_update_rewrites_only_what_is_out_of_date(tmp_path: Path) -> None:
    current = showing("timed paragraphs=1", "PASS in 7 ms")
    page = write(tmp_path, showing("paragraphs=1", "old") + current + showing("paragraphs=3", "old"))
    assert guides.run_page(PROGRAM, page, update=True) == []
    first, last = showing("paragraphs=1", "PASS in 1,200.5 ms"), showing("paragraphs=3", "Warnings")
    assert page.read_text() == first + current + last


def test_broken_links_are_found(tmp_path: Path) -> None:
    page = write(tmp_path, "# A `run`, again\n[a](#a-run-again) [b](page.md#gone) [`c`](gone.md)\n")
    assert list(references.broken_links(page)) == [
        "the link page.md#gone leads to no heading",
        "the link gone.md leads to no file",
    ]


def test_unknown_flags_are_found(tmp_path: Path) -> None:
    text = (
        "```sh\ngoodput hpa check --rate 4\n```\n`goodput walk`, `goodput run --rate 4`, `--rate`, `--raet`\n"
    )
    found = references.unknown_flags(write(tmp_path, text), references.commands_of(PROGRAM))
    assert [problem.partition(".")[0] for problem in found] == [
        "goodput hpa check has no flag --rate",
        "goodput has no command walk",
        "no command has the flag --raet",
    ]
