//! The first screen of a run's report: the verdict, its reason, and a next step that runs as it is printed.

use super::{HEADER, Made, USUAL, made_up, with_example};
use crate::mock::Mock;
use crate::{Place, assert_mentions};

const SLO: &str = "--slo ttft=1s,e2e=12s --window 0s..500s";

fn printed(place: &Place, arguments: &str) -> String {
    String::from_utf8(place.output(arguments).stdout).unwrap()
}

/// The arguments of each command that a report suggests.
fn suggested(report: &str) -> Vec<&str> {
    report.lines().filter_map(|line| line.trim_start().strip_prefix("goodput ")).collect()
}

#[test]
fn the_verdict_comes_first_with_its_reason_its_cost_and_the_next_step() {
    let place = with_example();
    let flags = format!("report log.csv {SLO} --require 99% --rent 3/h");
    let text = printed(&place, &flags);
    assert_eq!(text.lines().next(), Some("FAIL  93.0% of requests met the SLO; 99% is required."));
    // 3 an hour for 372 tokens a second is 3 / 1.3392 for a million.
    let lines =
        ["70 requests missed", "40 had a TTFT over 1s, 30 failed the quality check", "tokens cost 2.24"];
    assert_mentions(&place.text(&flags), &lines);
    assert!(text.lines().count() <= 32 && !text.contains('\x1b'), "{text}");
    assert_eq!(suggested(&text), ["inspect log.csv --slo ttft=1s,e2e=12s --window 0s..500s --slowest"]);
    assert_eq!(place.json(suggested(&text)[0])["slowest"]["count"], 50);

    let first_word = |share| printed(&place, &format!("report log.csv {SLO} --require {share}"));
    assert!(first_word("90%").starts_with("PASS ") && first_word("93%").starts_with("INCONCLUSIVE "));
    assert!(printed(&place, &format!("{flags} --lang zh")).starts_with("未达标  93.0%"));
}

#[test]
fn the_full_report_adds_the_detail_and_colour_is_for_terminals() {
    let place = with_example();
    let [short, full] = ["", "--full"].map(|flag| printed(&place, &format!("report log.csv {SLO} {flag}")));
    assert!(short.contains("--full") && !short.contains("186,000"), "{short}");
    assert!(full.contains("186,000") && !full.contains("Add --full"), "{full}");
    let place = place.with("CLICOLOR_FORCE", "1");
    let flags = format!("report log.csv {SLO} --require 99%");
    assert!(printed(&place, &flags).starts_with("\x1b[1m\x1b[31mFAIL\x1b[0m"));
    assert!(!printed(&place.with("NO_COLOR", "1"), &flags).contains('\x1b'));
}

#[test]
fn the_main_cause_is_the_server_s_own_error_and_the_suggested_search_has_the_run_s_workload() {
    let mock = Mock::new(|request, wire| match request.number % 4 {
        0 => wire.answer(request),
        _ => wire.refuse("429 Too Many Requests", "the queue is full"),
    });
    let place = Place::new().with("GOODPUT_API_KEY", "sk-hidden-1");
    let flags = "--requests 40 --concurrency 1 --input-tokens 33 --require 99% -H x-team:blue";
    let text = printed(&place, &Place::run_flags(&mock.url, flags));
    assert!(text.starts_with("FAIL  25.0% of requests"), "{text}");
    assert_mentions(&text, &[r#"30 requests missed: 30 got HTTP 429 ("the queue is full")."#]);
    let [search, inspect] = suggested(&text)[..] else { panic!("{text}") };
    assert_mentions(search, &[&format!("search --url {}", mock.url), "--input-tokens 33", "--require 99%"]);
    assert!(
        ["blue", "sk-hidden", "--requests", "--concurrency"].iter().all(|word| !text.contains(word)),
        "{text}"
    );
    assert_eq!(place.json(inspect)["failed"]["count"], 30);
}

#[test]
fn a_run_that_is_too_short_for_a_verdict_suggests_one_that_is_long_enough() {
    let (place, mock) = (Place::new(), Mock::healthy());
    let text = printed(&place, &Place::run_flags(&mock.url, "--requests 10 --concurrency 1 --require 90%"));
    assert!(text.starts_with("INCONCLUSIVE  100.0%"), "{text}");
    // With no miss, 0.9 to the power of 29 is the first below 0.05. Half as many again is 44.
    assert_mentions(suggested(&text)[0], &["--requests 44"]);
    assert!(printed(&place, suggested(&text)[0]).starts_with("PASS "));
}

#[test]
fn claims_are_a_table_with_the_contradicted_first_and_each_cause_once() {
    let place = Place::new();
    let rows = (0..150).map(|at| match at {
        ..20 => format!("t{at},{at},{at}.5,{at}.9,completed,10,21,\n"),
        _ => format!("t{at},{at},,{at}.1,failed,10,0,429\n"),
    });
    place.write("log.csv", rows.fold(HEADER.replace('\n', ",http_status\n"), |all, row| all + &row));
    let flags = "report log.csv --claim completed=20,ttft_p50=500ms,e2e_p50=900ms";
    let (lines, text) = (printed(&place, flags), place.text(flags));
    assert!(
        text.starts_with("CONTRADICTED: 130 of 150 requests failed, and 2 of 3 claims leave those out."),
        "{text}"
    );
    let verdicts = lines
        .lines()
        .skip(1)
        .filter_map(|line| ["CONTRADICTED", "SUPPORTED"].into_iter().find(|it| line.contains(it)));
    assert_eq!(Vec::from_iter(verdicts), ["CONTRADICTED", "CONTRADICTED", "SUPPORTED"]);
    assert_mentions(
        &text,
        &["(1) It covers only the successful requests (20)", "Of those, 130 got HTTP 429"],
    );
    assert!(!text.contains("(2)"), "{text}");
}

#[test]
fn a_warning_that_changes_nothing_is_only_in_the_full_report() {
    let place = Place::new();
    place.write("log", made_up(60, |at| if at % 2 == 0 { USUAL } else { Made { ttft: -1.0, ..USUAL } }));
    let has_it = |flags| place.text(&format!("report log --slo ttft=1s {flags}")).contains("[few_samples]");
    // Sixty requests are few, but they are enough to fail.
    assert_eq!(["", "--require 99%", "--require 99% --full"].map(has_it), [true, false, true]);
}

#[test]
fn percentiles_that_hold_are_no_pass_beside_missed_thresholds_or_a_false_claim() {
    let place = with_example();
    let opening = |flags: &str| printed(&place, &format!("report log.csv {flags}"));
    assert!(opening("--slo ttft:p50=1s").starts_with("PASS "));
    assert!(opening("--slo ttft:p50=1s,e2e=1ms").starts_with("0.0% of requests met the SLO"));
    assert!(opening("--slo ttft:p50=1s --claim ttft_p50_ms=1").starts_with("CONTRADICTED"));
    let required = opening(&format!("{SLO} --require 80% --claim ttft_p50_ms=1"));
    assert_mentions(required.lines().next().unwrap(), &["PASS", "(the log contradicts a claim)"]);
}

#[test]
fn a_suggested_run_can_be_run_or_says_what_it_lacks() {
    let (place, mock) = (Place::new(), Mock::healthy());
    let answer = |out: &str, url: &str, flags: &str| {
        printed(&place, &Place::run_flags(url, &format!("--require 90% --out {out} {flags}")))
    };
    let unlimited = answer("a", &mock.url, "--rate inf --max-in-flight 2 --requests 10");
    assert_eq!(place.json(&format!("{} --dry-run", suggested(&unlimited)[0]))["tasks"], 44);

    let masked = answer("b", &format!("{}/v1?api-version=1", mock.url), "--requests 10 -H x-team:blue");
    assert_mentions(&masked, &["first put your own values", "/v1?***", "x-team: ***"]);
    assert_mentions(&place.error(&format!("run --url {} -H x-team:***", mock.url), 2), &["real value"]);

    place.write("t.csv", "time_s,input_tokens,output_tokens\n0,9,2\n0.1,9,2\n0.2,9,2\n");
    let replayed =
        printed(&place, &format!("run --url {} --trace t.csv --slo e2e=1m --require 90%", mock.url));
    assert_mentions(&replayed, &["Replay a trace of at least 29 requests"]);
}

#[test]
fn a_mixed_slo_says_what_attainment_counts_and_chinese_commands_stay_in_chinese() {
    let place = with_example();
    let mixed = "report log.csv --slo ttft:p99=1s,speed=30";
    let text = place.text(&format!("{mixed} --full"));
    assert_mentions(&text, &["attainment and goodput count only speed ≥ 30 tok/s"]);
    assert!(!text.contains("percentiles_pass"), "{text}");
    let chinese = printed(&place, &format!("{mixed} --lang zh"));
    assert!(suggested(&chinese)[0].ends_with(" --lang zh"), "{chinese}");
    assert_mentions(&place.text(suggested(&chinese)[0]), &["下一步"]);
}
