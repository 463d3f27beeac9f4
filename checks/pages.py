"""Opens every kind of page in Chromium, and holds the what-if to `goodput report`.

usage: pages.py GOODPUT SWEEP_FOLDER
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from samples import EXAMPLE, EXAMPLE_FLAGS, LOGS, Goodput, assert_same, write_large_log

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
DESKTOP, PHONE = (1280, 720), (390, 750)
FIGURES = {"attainment": "attainment", "goodput": "goodput_tokens_per_s"}


@contextmanager
def opened(browser: Browser, path: Path, screen: tuple[int, int] = DESKTOP) -> Iterator[Page]:
    page = browser.new_page(viewport={"width": screen[0], "height": screen[1]})
    faults: list[str] = []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda it: None if it.url == path.as_uri() else faults.append(it.url))
    page.goto(path.as_uri())
    yield page
    assert not faults, f"{path.name}: {faults}"
    page.close()


def check_looks(browser: Browser, path: Path) -> None:
    for width, height in (DESKTOP, PHONE):
        with opened(browser, path, (width, height)) as page:
            # The headline, the reason and the first step, with its command.
            ends = page.locator("h1, #answer > .line:not(.step + .step)").evaluate_all(
                "all => all.map(it => it.getBoundingClientRect().bottom)"
            )
            assert ends and max(ends) <= height, f"{path}: at {width} px, the answer ends at {max(ends)}"
            page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") <= width, f"{path} is too wide"
            assert page.title() not in ("", "ran") and page.locator("img").count() == 0, path
            assert page.locator("h1").inner_text() and page.locator(".command").last.inner_text(), path
            assert not {"NaN", "inf"} & set(page.content().replace("%", " ").replace('"', " ").split()), path


def check_verdict(browser: Browser, goodput: Goodput) -> None:
    """Under other thresholds the page says that its verdict is not for them, and gives a command."""
    goodput(f"report {EXAMPLE} --slo ttft=1s,e2e=12s --require 95% --html verdict.html")
    with opened(browser, goodput.folder / "verdict.html") as page:
        assert page.locator(".badge").inner_text() == "FAIL" and page.locator("#trying").is_hidden()
        page.fill("#limit-0", "3000")
        page.fill("#limit-1", "60000")
        assert page.locator("#trying").is_visible()
        page.click("#for-a-verdict button")
        command = page.evaluate("getSelection().toString()")
        assert goodput(command.removeprefix("goodput "))["figures"]["attainment"]["value"] == 0.97, command
        page.click("#trying button")
        page.locator("#trying").wait_for(state="hidden")


def assert_shows(page: Page, rows: list[dict[str, dict[str, float | None]]], what: str) -> None:
    for column, figure in FIGURES.items():
        shown = [it.get_attribute("data-value") for it in page.locator(f"output.{column}").all()]
        for value, figures in zip(shown, rows, strict=True):
            assert_same(f"{what}, {figure}", float(value) if value else None, figures[figure]["value"])


def check_what_if(
    browser: Browser, goodput: Goodput, source: str, keys: list[str], tries: list[list[int]]
) -> None:
    """Limits are in milliseconds. The page is written under the first, and the others are typed into it."""

    def report(limits: list[int], flags: str = "") -> list[dict[str, dict[str, float | None]]]:
        slo = ",".join(f"{key}={limit}ms" for key, limit in zip(keys, limits, strict=True))
        sheet = goodput(f"report {source} --slo {slo} {flags}")
        return [stage["figures"] for stage in sheet.get("stages", [sheet])]

    own = report(tries[0], "--html what-if.html")
    with opened(browser, goodput.folder / "what-if.html") as page:
        assert_shows(page, own, source)
        for limits in tries[1:]:
            for place, limit in enumerate(limits):
                page.fill(f"#limit-{place}", str(limit))
            assert report(limits) != own, f"{source}: {limits} changes nothing, and so shows nothing"
            assert_shows(page, report(limits), f"{source} at {limits}")
        page.locator("[type=range]").first.press("ArrowRight")
        moved = [int(page.input_value(f"#limit-{place}")) for place in range(len(keys))]
        assert moved != tries[-1]
        assert_shows(page, report(moved), f"{source} by its slider")


def check_large(browser: Browser, goodput: Goodput) -> None:
    write_large_log(goodput.folder / "large.csv", 1_000_000)
    check_what_if(
        browser, goodput, "large.csv", ["ttft", "tpot", "e2e"], [[1000, 50, 12000], [500, 30, 7000]]
    )
    path, began = goodput.folder / "what-if.html", time.monotonic()
    with opened(browser, path) as page:
        print(
            f"A million tasks: {path.stat().st_size / 1e6:.2f} MB, open in {time.monotonic() - began:.1f} s"
        )
        assert path.stat().st_size < 5e6
        page.locator('circle[data-tip^="t999999"]').hover()
        assert "900,000" in page.locator("#tip").inner_text()


def main(program: Path, sweep: Path, folder: Path) -> None:
    goodput = Goodput(program, folder)
    goodput.write_samples()
    with goodput.serving("--step 2ms") as url:
        goodput(f"search --url {url} --concurrency 4 --up-to 8 --requests 20 --output-tokens 5 --out search")
    goodput(f"fit {sweep} --out profile.json")
    goodput(
        "hpa tune --profile profile.json --rate 2 --duration 2m --output-tokens 20 --policies 2 --out tuned"
    )
    stages = " ".join(str(stage) for stage in sorted(sweep.glob("0*"))[:2])
    commands = {f"report {name}.csv" for name in LOGS} | {
        f"report {EXAMPLE} {EXAMPLE_FLAGS} --require 99% --title {'Long' * 50}",
        f"report {EXAMPLE} --claim output_tokens_per_s=900,ttft_p95=900ms",
        f"report {EXAMPLE} --window 900s..901s",
        "report run --lang zh",
        f"compare {stages} --vary arrivals",
        f"compare {stages}",
        f"compare {sweep} search --slo ttft=1s --vary workload --rent 2/h",
    }
    for number, command in enumerate(sorted(commands)):
        goodput(f"{command} --html {number}.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        pages = [
            sweep / "report.html",
            *(folder / name / "report.html" for name in ("run", "search", "tuned")),
        ]
        for path in pages + sorted(folder.glob("*.html")):
            check_looks(browser, path)
        check_verdict(browser, goodput)
        example = f"{EXAMPLE} {EXAMPLE_FLAGS}"
        check_what_if(browser, goodput, example, ["ttft", "e2e"], [[1000, 12000], [619, 4261], [3000, 3900]])
        check_what_if(browser, goodput, "run", ["ttft", "tpot", "stall"], [[2000, 100, 900], [40, 6, 30]])
        check_what_if(browser, goodput, "partly.csv", ["ttft"], [[1000], [100], [2500]])
        check_what_if(browser, goodput, str(sweep), ["ttft", "tpot"], [[500, 33], [40, 20]])
        check_large(browser, goodput)
    print(
        "Every page opens on its answer, with no error and no request, and its what-if agrees with `report`."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(sys.argv[2]).resolve(), Path(scratch))
