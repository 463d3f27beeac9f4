"""Plays a recorded tool step against a real llama.cpp server in each API, and grades its calls.

usage: llama_tools.py GOODPUT TOOLS_FOLDER      (install.sh fills the folder)

The model was not trained to call tools. With `tool_choice: required`, the server's grammar makes it.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from llama_cpp import llama_server
from recompute import Json, expect

# The model's own template has no tools. This one refuses a result that answers no call.
TEMPLATE = """\
{%- set seen = namespace(ids=[]) %}
{%- if tools %}{{ '<|im_start|>system\\nTools:\\n' }}
{%- for tool in tools %}{{ tool | tojson }}{{ '\\n' }}{% endfor %}{{ '<|im_end|>\\n' }}{% endif %}
{%- for message in messages %}{{ '<|im_start|>' + message.role + '\\n' }}{{ message.content or '' }}
{%- if message.content == 'It rains.' and message.tool_call_id not in seen.ids %}
{{- raise_exception('a result answers no call') }}{% endif %}
{%- for call in message.tool_calls or [] %}{% set seen.ids = seen.ids + [call.id] %}
{{- '<tool_call>\\n{"name": "' + call.function.name + '", "arguments": ' }}
{{- call.function.arguments | tojson }}{{ '}\\n</tool_call>' }}
{%- endfor %}{{ '<|im_end|>\\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"""
SCHEMA = {
    "type": "object",
    "properties": {"city": {"enum": ["Oslo"]}},
    "required": ["city"],
    "additionalProperties": False,
}
REQUEST = {
    "tools": [{"name": "weather", "description": "The weather in a city", "parameters": SCHEMA}],
    "tool_choice": "required",
    "parallel_tool_calls": False,
}


def exchange(number: int) -> list[Json]:
    use = {"type": "tool_use", "id": f"toolu_{number}", "name": "weather", "input": {"city": "Oslo"}}
    result = {"type": "tool_result", "tool_use_id": use["id"], "content": "It rains."}
    return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]


def run(goodput: str, url: str, folder: Path, rows: list[Json], flags: str) -> Json:
    folder.mkdir()
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    command = f"run --url {url} --quality {folder}/rows.jsonl --grader tool-call --out {folder}/out {flags}"
    usual = "--warmup 0 --concurrency 1 --output-tokens 64 --slo e2e=5m --save-text --json"
    done = subprocess.run(
        [goodput, *command.split(), *usual.split()], check=True, timeout=300, stdout=subprocess.PIPE
    )
    report: Json = json.loads(done.stdout)
    return report


def main(goodput: str, tools: str) -> None:
    question = {"role": "user", "content": "What is the weather in Oslo?"}
    # Two examples teach the model the form of a call.
    primed = [question, *exchange(1), question, *exchange(2), question]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "template").write_text(TEMPLATE, encoding="utf-8")
        with llama_server(
            Path(tools), "Q8_0", f"-c 4096 --jinja --chat-template-file {name}/template"
        ) as url:
            for api in ("chat", "responses", "anthropic"):
                call = {"name": "weather", "arguments": {"city": "Oslo"}}
                rows = [REQUEST | {"messages": primed, "expected": it} for it in (call, [call, call])]
                tasks = run(goodput, url, folder / api, rows, f"--api {api}")["tasks"]
                expect(f"{api}: requests that completed", tasks["completed"], 2)
                expect(f"{api}: only the row that expects one call passes", tasks["good"], 1)

                rows = [REQUEST | {"messages": primed}]
                tasks = run(goodput, url, folder / f"{api}-turns", rows, f"--api {api} --turns 9")["tasks"]
                expect(f"{api}: each result is a request that the server takes", tasks["completed"], 3)


if __name__ == "__main__":
    main(*sys.argv[1:])
