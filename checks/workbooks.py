"""Recalculates workbooks in LibreOffice with their saved results removed, and holds them to `goodput report`.

usage: workbooks.py GOODPUT
"""

import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from openpyxl import Workbook, load_workbook

from samples import EXAMPLE, EXAMPLE_FLAGS, HOSTILE, LOGS, Goodput, assert_same

SLO = "--slo ttft=1s,e2e=12s"


def recalculated(path: Path, inputs: Mapping[str, float | str | None]) -> Workbook:
    """openpyxl saves a formula without its result."""
    book, bare = load_workbook(path), path.with_name("bare.xlsx")
    for name, value in inputs.items():
        sheet, cell = next(iter(book.defined_names[name].destinations))
        book[sheet][cell] = value
    book.save(bare)
    profile = f"-env:UserInstallation={(path.parent / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "again", bare.name]
    subprocess.run(command, cwd=path.parent, check=True, capture_output=True, timeout=120)
    return load_workbook(path.parent / "again" / bare.name, data_only=True)


def check_saved_results(goodput: Goodput, source: str) -> Workbook:
    goodput(f"report {source} --xlsx book.xlsx")
    path = goodput.folder / "book.xlsx"
    saved, fresh = load_workbook(path, data_only=True), recalculated(path, {})
    cells = [
        (it.title, cell) for it in load_workbook(path) for row in it for cell in row if cell.data_type == "f"
    ]
    assert cells, source
    for title, cell in cells:
        place, (was, now) = (
            f"{source}: {title}!{cell.coordinate}",
            (it[title][cell.coordinate].value for it in (saved, fresh)),
        )
        assert not str(now).startswith("#"), f"{place} is {now}"
        assert_same(place, now, None if isinstance(was, str) else was)
    return fresh


def check_changed(goodput: Goodput, source: str, inputs: dict[str, float | None], flags: str) -> None:
    before = goodput(f"report {source} {SLO} --xlsx book.xlsx")
    book, sheet = recalculated(goodput.folder / "book.xlsx", inputs), goodput(f"report {source} {flags}")
    assert sheet["figures"] != before["figures"], f"{flags} changes nothing, and so shows nothing"
    for cell, figure in [("B5", "goodput_tokens_per_s"), ("B6", "attainment")]:
        assert_same(
            f"{source} {flags}: {figure}", book["Summary"][cell].value, sheet["figures"][figure]["value"]
        )
    if sheet["scenario"]:
        assert_same(
            "the scenario", book["Scenario"]["B5"].value, sheet["scenario"]["goodput_tokens_per_s"]["value"]
        )


def check_bad_inputs(goodput: Goodput) -> None:
    goodput(f"report {EXAMPLE} {EXAMPLE_FLAGS} {SLO} --xlsx book.xlsx")
    cases: list[dict[str, float | str | None]] = [
        {"ttft_limit_s": "800ms"},
        {"derate": 70},
        {"replicas": None},
    ]
    for inputs in cases:
        book = recalculated(goodput.folder / "book.xlsx", inputs)
        results = [book["Summary"]["B5"], book["Summary"]["B6"], book["Scenario"]["B5"], book["Ledger"]["J2"]]
        assert [cell.value for cell in results] == ["#N/A"] * 4, inputs


def check_unsure_rows(goodput: Goodput) -> None:
    """Times to the second, and a finish reason that is not known."""
    rows = [f"{at},{at + 1 + at % 3},{at + 6},50,{'odd' if at % 7 == 0 else 'stop'}" for at in range(60)]
    header = "submitted_s,first_token_s,completed_s,output_tokens,finish_reason"
    (goodput.folder / "coarse.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    check_saved_results(goodput, "coarse.csv --slo ttft=2.5s")
    check_changed(goodput, "coarse.csv", {"ttft_limit_s": 3.5}, "--slo ttft=3.5s,e2e=12s")


def main(goodput: Goodput) -> None:
    goodput.write_samples()
    book = check_saved_results(goodput, f"{EXAMPLE} {EXAMPLE_FLAGS} {SLO}")
    assert_same("goodput", book["Summary"]["B5"].value, 372)
    assert_same("the scenario", book["Scenario"]["B5"].value, 2083.2)
    for source in ["run --lang zh", f"{EXAMPLE} --window 900s..901s", *(f"{name}.csv" for name in LOGS)]:
        book = check_saved_results(goodput, source)
    assert [cell.value for cell in book["Ledger"]["A"][1:]] == [HOSTILE, "=1+1"]

    example = f"{EXAMPLE} --window 0s..500s --replicas 8"
    check_changed(
        goodput, example, {"ttft_limit_s": 0.619, "derate": 0.5}, "--slo ttft=619ms,e2e=12s --derate 0.5"
    )
    check_changed(goodput, "run", {"e2e_limit_s": None, "tpot_limit_s": 0.006}, "--slo ttft=1s,tpot=6ms")
    check_changed(goodput, "partly.csv", {"ttft_limit_s": None}, "--slo e2e=12s")
    check_unsure_rows(goodput)
    check_bad_inputs(goodput)
    print(
        "LibreOffice gets 372 and 2083.2, every saved result, and what `report` does under a changed limit."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Goodput(Path(sys.argv[1]), Path(scratch)))
