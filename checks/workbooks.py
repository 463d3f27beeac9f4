"""Recalculates workbooks in LibreOffice with their saved results removed, and holds them to `goodput report`.

usage: workbooks.py GOODPUT
"""

import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from openpyxl import Workbook, load_workbook
from openpyxl.cell import Cell
from pypdf import PdfReader

from samples import EXAMPLE, EXAMPLE_FLAGS, HOSTILE, LOGS, Goodput, assert_same

SLO = "--slo ttft=1s,e2e=12s"
FIGURES = {"goodput": "goodput_tokens_per_s", "attainment": "attainment", "good_output": "good_output_share"}
# The height of a page inside its margins.
A4_POINTS = 770


def convert(path: Path, form: str) -> None:
    """Into the folder `again`, beside the file."""
    profile = f"-env:UserInstallation={(path.parent / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", form, "--outdir", "again", path.name]
    subprocess.run(command, cwd=path.parent, check=True, capture_output=True, timeout=120)


def named(book: Workbook, name: str) -> Cell:
    sheet, address = next(iter(book.defined_names[name].destinations))
    cell: Cell = book[sheet][address]
    return cell


def recalculated(path: Path, inputs: Mapping[str, float | str | None]) -> Workbook:
    """openpyxl saves a formula without its result."""
    book, bare = load_workbook(path), path.with_name("bare.xlsx")
    for name, value in inputs.items():
        named(book, name).value = value
    book.save(bare)
    convert(bare, "xlsx")
    return load_workbook(path.parent / "again" / bare.name, data_only=True)


def check_saved_results(goodput: Goodput, source: str, job: str = "report") -> Workbook:
    goodput(f"{job} {source} --xlsx book.xlsx")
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
        if isinstance(was, str):
            assert str(now).strip() == was.strip(), f"{place} is {now!r}, and was saved as {was!r}"
        else:
            assert_same(place, now, was)
    return fresh


def check_changed(goodput: Goodput, source: str, inputs: dict[str, float | None], flags: str) -> None:
    before = goodput(f"report {source} {SLO} --require 99% --xlsx book.xlsx")
    book, sheet = recalculated(goodput.folder / "book.xlsx", inputs), goodput(f"report {source} {flags}")
    assert sheet["figures"] != before["figures"], f"{flags} changes nothing, and so shows nothing"
    for name, figure in FIGURES.items():
        assert_same(f"{source} {flags}: {name}", named(book, name).value, sheet["figures"][figure]["value"])
    assert named(book, "verdict").value == "SLO EDITED", f"{source} {flags}: the verdict is stale"
    if sheet["scenario"]:
        fleet = sheet["scenario"]["goodput_tokens_per_s"]["value"]
        assert_same("the scenario", named(book, "fleet_goodput").value, fleet)


def check_first_sheet(goodput: Goodput) -> None:
    """It is one legible page, and an input that is no threshold leaves its verdict standing."""
    goodput(f"report {EXAMPLE} {EXAMPLE_FLAGS} {SLO} --require 99% --title Acceptance --xlsx book.xlsx")
    path = goodput.folder / "book.xlsx"
    convert(path, 'pdf:calc_pdf_Export:{"PageRange":{"type":"string","value":"1-2"}}')
    first, second = (
        " ".join(it.extract_text().split()) for it in PdfReader(path.parent / "again/book.pdf").pages
    )
    for phrase in ["Acceptance", "FAIL", "TTFT ≤ 1000 ms", "p99", "1.8668", "by result", "Configuration"]:
        assert phrase in first, f"the first page lacks {phrase}: {first}"
    assert second.startswith("Inputs"), f"the first sheet runs on to a second page: {second}"
    summary = load_workbook(path)["Summary"]
    points = sum(summary.row_dimensions[row].height or 15 for row in range(1, summary.max_row + 1))
    assert A4_POINTS / points > 0.65, f"its {points} points are shrunk too far to read"

    book = recalculated(path, {"rent_per_hour": 5})
    assert named(book, "verdict").value == "FAIL"
    assert_same("the price", named(book, "price").value, 5 / 3600 / 372 * 1e6)


def check_bad_inputs(goodput: Goodput) -> None:
    goodput(f"report {EXAMPLE} {EXAMPLE_FLAGS} {SLO} --require 99% --xlsx book.xlsx")
    cases: list[dict[str, float | str | None]] = [
        {"ttft_limit_s": "800ms"},
        {"derate": 70},
        {"replicas": None},
    ]
    for inputs in cases:
        book = recalculated(goodput.folder / "book.xlsx", inputs)
        results = [named(book, name) for name in ("verdict", "goodput", "fleet_goodput")] + [
            book["Ledger"]["J2"]
        ]
        assert [cell.value for cell in results] == ["#N/A"] * 4, inputs


def check_unsure_rows(goodput: Goodput) -> None:
    """Times to the second, and a finish reason that is not known."""
    rows = [f"{at},{at + 1 + at % 3},{at + 6},50,{'odd' if at % 7 == 0 else 'stop'}" for at in range(60)]
    header = "submitted_s,first_token_s,completed_s,output_tokens,finish_reason"
    (goodput.folder / "coarse.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    check_saved_results(goodput, "coarse.csv --slo ttft=2.5s")
    check_changed(goodput, "coarse.csv", {"ttft_limit_s": 3.5}, "--slo ttft=3.5s,e2e=12s")


def check_slices(goodput: Goodput) -> None:
    """The sheets of groups and periods, and each group's own threshold in the formulas."""
    rows = [f"{at},{at + at % 4}.5,{at + 6}.1,50,{'ab'[at % 2]}" for at in range(120)]
    header = "submitted_s,first_token_s,completed_s,output_tokens,team"
    (goodput.folder / "teams.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    book = check_saved_results(goodput, "teams.csv --slo ttft=1s --by team --group-slo b:ttft=4s --every 1m")
    assert_same("attainment", named(book, "attainment").value, 0.75)
    for title, expected in [("Groups", {"a": 0.5, "b": 1}), ("Periods", {"0s..60s": 0.75})]:
        found = {row[0]: row for row in book[title].values}
        assert all(share in found[name] for name, share in expected.items()), found


def check_ranking(goodput: Goodput) -> None:
    """Its costs and its cheapest side follow the prices, as `compare` does."""
    sides = (
        f"{EXAMPLE} {EXAMPLE} --names bought,rented {SLO} --window 0s..500s --rent rented:2/h --derate 0.7"
    )
    for demand in ["", "--demand 900", "--demand 5requests/s"]:
        priced = f"{sides} {demand} --price bought:input=0,output="
        book = check_saved_results(goodput, f"{priced}1", "compare")
        assert named(book, "cheapest").value == "bought"
        book = recalculated(goodput.folder / "book.xlsx", {"price_output_1": 9})
        report, rows = goodput(f"compare {priced}9"), list(book["Configurations"].values)[3:]
        assert named(book, "cheapest").value == report["winner"] == "rented"
        for row, side in zip(rows, reversed(report["ranking"]), strict=True):
            assert_same(f"{side['name']} {demand}", row[-1], side["score"]["value"])


def main(goodput: Goodput) -> None:
    goodput.write_samples()
    book = check_saved_results(goodput, f"{EXAMPLE} {EXAMPLE_FLAGS} {SLO}")
    assert_same("goodput", named(book, "goodput").value, 372)
    assert_same("the scenario", named(book, "fleet_goodput").value, 2083.2)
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
    check_first_sheet(goodput)
    check_slices(goodput)
    check_ranking(goodput)
    print(
        "LibreOffice gets 372 and 2083.2, every saved result, and what `report` does under another threshold."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Goodput(Path(sys.argv[1]), Path(scratch)))
