//! What a page and a workbook open with, their title, and reading a workbook back.

use std::io::Read;

use serde_json::json;

use super::{PROMISE, with_example};
use crate::{Place, assert_mentions, figure, findings};

/// One request is good, one fails, one is slow, and one has a single token and so no TPOT.
const LOG: &str = "task_id,submitted_s,first_token_s,completed_s,status,error,output_tokens
a,0.001,0.213,2.114,completed,,50
b,1.002,,1.107,failed,HTTP 429,0
c,2.003,3.517,5.219,completed,,50
d,3.004,3.321,3.321,completed,,1
";

impl Place {
    /// The page from its body's start to its first section.
    fn page_header(&self, name: &str) -> String {
        let page = std::fs::read_to_string(self.path(name)).unwrap();
        page[page.find("<header>").unwrap()..page.find("</header>").unwrap()].into()
    }

    fn workbook_part(&self, name: &str, part: &str) -> String {
        let (file, mut text) = (std::fs::File::open(self.path(name)).unwrap(), String::new());
        zip::ZipArchive::new(file).unwrap().by_name(part).unwrap().read_to_string(&mut text).unwrap();
        text
    }
}

#[test]
fn a_page_and_a_workbook_open_with_the_verdict() {
    let place = with_example();
    for (required, verdict) in [("99%", "FAIL"), ("93%", "INCONCLUSIVE"), ("80%", "PASS")] {
        place.output(&format!("report log.csv {PROMISE} --require {required} --html a.html --xlsx a.xlsx"));
        assert_mentions(&place.page_header("a.html"), &[&format!("badge\">{verdict}<"), "93.0%", required]);
        let sheet = place.workbook_part("a.xlsx", "xl/worksheets/sheet1.xml");
        assert_mentions(&sheet, &[&format!("<v>{verdict}</v>"), "<v>0.93</v>", "<v>372</v>", "<drawing"]);
    }
    place.output(&format!("report log.csv {PROMISE} --html a.html"));
    assert!(!place.page_header("a.html").contains("badge"));
    place.output("report log.csv --claim output_tokens_per_s=900 --html a.html");
    assert_mentions(&place.page_header("a.html"), &["badge\">CONTRADICTED<"]);
}

#[test]
fn a_workbook_has_the_percentiles_that_were_asked_for() {
    let place = Place::new();
    // The TTFTs are 1 to 100 ms.
    let rows = (1..=100).map(|n| format!("{n},{n}.{n:03},{n}.5,9\n"));
    place.write(
        "log.csv",
        rows.fold("submitted_s,first_token_s,completed_s,output_tokens\n".to_owned(), |all, row| all + &row),
    );
    place.text("report log.csv --percentiles 10,25,60,75,80,97 --xlsx a.xlsx");
    assert_mentions(&place.workbook_part("a.xlsx", "xl/sharedStrings.xml"), &[">p10<", ">p97<", ">max<"]);
    assert_mentions(&place.workbook_part("a.xlsx", "xl/worksheets/sheet1.xml"), &["<v>75", "<v>97"]);
}

#[test]
fn a_title_is_text_in_every_format_and_has_a_limit() {
    let place = with_example();
    place.write("a.toml", r#"title = "=Q3 <b>验收</b>\u001b""#);
    place.text("report log.csv --config a.toml --html a.html --xlsx a.xlsx --md a.md");
    let header = place.page_header("a.html");
    assert!(header.contains("=Q3 ") && header.contains(r"\u{1b}") && !header.contains("<b>验收"));
    assert_mentions(&place.workbook_part("a.xlsx", "xl/sharedStrings.xml"), &["=Q3 &lt;b&gt;验收"]);
    assert!(std::fs::read_to_string(place.path("a.md")).unwrap().starts_with("# =Q3 &lt;b&gt;验收"));

    let titled = |length| format!("report log.csv --html a.html --title={}", "长".repeat(length));
    place.text(&titled(200));
    assert_mentions(&place.error(&titled(201), 2), &["--title", "201 characters", "200"]);
    assert_mentions(&place.error(&titled(0), 2), &["--title", "empty"]);
}

#[test]
fn a_workbook_reads_back_in_both_languages() {
    let place = with_example();
    place.write("small.csv", LOG);
    for language in ["en", "zh"] {
        place.text(&format!("report log.csv --lang {language} --xlsx a.xlsx"));
        let back = place.json(&format!("report a.xlsx {PROMISE}"));
        assert_eq!((figure(&back, "attainment"), figure(&back, "goodput_tokens_per_s")), (0.93, 372.0));

        place.text(&format!("report small.csv --lang {language} --xlsx b.xlsx"));
        let back = place.json("report b.xlsx --slo ttft=1s,tpot=50ms");
        let counts = ["entered", "failed", "good"].map(|key| &back["tasks"][key]);
        assert_eq!(counts, [&json!(4), &json!(1), &json!(2)], "{language}");
        assert!(!findings(&back).contains(&"unread_log_columns"), "{language}");
    }
}

#[test]
fn the_release_s_workbook_opens() {
    let place = Place::new();
    // It is of the first three requests of `LOG`.
    place.write("old.xlsx", include_bytes!("../../format-1/workbook.xlsx"));
    let back = place.json("report old.xlsx --slo ttft=1s");
    assert_eq!(
        ["entered", "failed", "good"].map(|key| &back["tasks"][key]),
        [&json!(3), &json!(1), &json!(1)]
    );
}

#[test]
fn a_report_with_no_page_has_markdown_whose_command_makes_it_again() {
    let place = with_example();
    place.write("sheet.json", place.json(&format!("report log.csv {PROMISE}")).to_string());
    for (command, headline) in [
        ("verify sheet.json", "## ✅ PASS: The JSON report is verified"),
        (
            "calc --batch 2 --input-tokens 10 --output-tokens 50 --total 4s",
            "## Output throughput is 25.00 tokens/s",
        ),
    ] {
        let printed = place.text(&format!("{command} --md a.md --title Audit"));
        let markdown = std::fs::read_to_string(place.path("a.md")).unwrap();
        assert!(markdown.starts_with(&format!("# Audit\n\n{headline}")), "{markdown}");
        assert_eq!(place.text(markdown.rsplit_once("    goodput ").unwrap().1), printed);
    }
    for input in ["sheet.json", "log.csv"] {
        assert_mentions(
            &place.error(&format!("verify sheet.json --md {input}"), 2),
            &["would be overwritten"],
        );
    }
}

#[test]
fn a_simulation_that_fails_gives_commands_that_lead_to_a_fleet_that_passes() {
    let place = Place::new();
    // One slot and 10 steps of 10 ms serve 10 requests a second.
    place.write("p.json", r#"{"format": 1, "replica": {"slots": 1, "costs_ms": {"step": 10}}}"#);
    let mut command =
        "simulate --profile p.json --rate 15 --duration 1m --output-tokens 10 --slo ttft=2s --require 90%"
            .to_owned();
    for (verdict, next) in
        [("FAIL", "--demand 15requests/s"), ("FAIL", "--replicas 2"), ("PASS", "goodput run")]
    {
        let text = String::from_utf8(place.output(&command).stdout).unwrap();
        assert!(
            text.starts_with(verdict) && text.contains(next) && !text.contains("Planning on"),
            "{command}: {text}"
        );
        command =
            text.lines().find_map(|line| line.trim().strip_prefix("goodput ")).unwrap_or_default().into();
    }
}
