"""The project's Markdown pages, split into fenced blocks and prose."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FENCE = re.compile(r"^```(?P<info>[^\n`]*)\n(?P<body>.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    """A fenced block. Its fence gives a language and then any options, as in `sh exit=1`."""

    language: str
    options: dict[str, str]
    body: str
    line: int
    # Where the body starts and ends in the page's text.
    span: tuple[int, int]

    def commands(self) -> list[str]:
        """The commands of a shell block, each on one line and without its comment."""
        lines = re.sub(r" *\\\n *", " ", self.body).splitlines()
        return [command for line in lines if (command := re.sub(r"(^|\s)# .*", "", line).strip())]


def blocks(text: str) -> list[Block]:
    found = []
    for fence in FENCE.finditer(text):
        language, *words = fence["info"].split() or [""]
        options = {name: value for name, _, value in (word.partition("=") for word in words)}
        line = text.count("\n", 0, fence.start()) + 1
        found.append(Block(language, options, fence["body"], line, fence.span("body")))
    return found


def prose(text: str) -> str:
    return FENCE.sub("", text)
