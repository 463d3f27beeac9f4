//! What the first lines of a sweep or a search claim, in each format and language.

use serde_json::{Value, json};

use super::{Run, Trial, missing, outcome, passing, search_terms, stored, stored_sweep};
use crate::{Place, assert_mentions};

/// A search for 99% attainment whose trials were free to be lengthened, until its budget of a second ran out.
fn search(trials: &[Trial]) -> Place {
    let mut terms = search_terms(trials, None);
    (terms["require"], terms["is_fixed"], terms["budget_ns"]) =
        (json!(0.99), json!(false), json!(1_000_000_000));
    stored(terms, "rate", trials)
}

/// The headline and the line below it, on the terminal, on the page and in Markdown. Lines wrap, so they have no spaces.
fn openings(place: &Place, language: &str) -> [[String; 2]; 3] {
    let printed = place.output(&format!("report study --html p.html --md p.md --lang {language}")).stdout;
    let [page, markdown] = ["p.html", "p.md"].map(|name| std::fs::read_to_string(place.path(name)).unwrap());
    let terminal = String::from_utf8(printed).unwrap();
    let (headline, rest) = terminal.split_once("\n\n").unwrap();
    let mut lines = rest.lines();
    let first =
        String::from_iter(lines.next().into_iter().chain(lines.take_while(|line| line.starts_with(' '))));
    let (heading, rest) = page[page.find("<h1>").unwrap()..].split_once("</h1>").unwrap();
    let markdown: Vec<_> = markdown.lines().collect();
    [[headline, &first], [heading, rest.split_once("</div>").unwrap().0], [markdown[0], markdown[2]]]
        .map(|texts| texts.map(|text| text.replace([' ', '\n'], "")))
}

#[track_caller]
pub(super) fn assert_headline(place: &Place, language: &str, says: &[&str], never_says: &[&str]) {
    for [headline, _] in openings(place, language) {
        says.iter().for_each(|words| assert_mentions(&headline, &[&words.replace(' ', "")]));
        assert!(never_says.iter().all(|words| !headline.contains(&words.replace(' ', ""))), "{headline}");
    }
}

#[track_caller]
pub(super) fn assert_reason(place: &Place, language: &str, says: &[&str]) {
    for [_, reason] in openings(place, language) {
        says.iter().for_each(|words| assert_mentions(&reason, &[&words.replace(' ', "")]));
    }
}

/// A simulated replica ran out of memory, which forbids a PASS however good the requests were.
fn out_of_memory(run: Run) -> Run {
    let fleet =
        json!({"replica_hours": 1, "mean_replicas": 1, "replicas": [], "peak_memory": 1.2, "beyond": []});
    run.with("simulation", fleet)
}

/// With no miss, 99% takes 299 requests, since 0.99 to the 299th is the first power under 0.05.
#[test]
fn forty_nine_good_requests_do_not_confirm_99_percent() {
    let place = search(&[
        (20, "bracket", Run::at_rate(20, 25)),
        (21, "narrow", missing(21, 2)),
        (20, "confirm", Run::at_rate(20, 24)),
    ]);
    let report = outcome(&place, "report study");
    let bracket = json!({"passes": 20.0, "fails": 21.0, "shown": null, "confirmed": false, "retested": true});
    assert_eq!(
        (&report["rate"], &report["state"], &report["proof"]["tasks"]),
        (&bracket, &json!("complete"), &json!(299))
    );
    // At 20 a second, 299 requests take 14.95 s.
    assert_eq!(report["proof"]["seconds"], 15.0);
    assert_headline(&place, "en", &["INCONCLUSIVE", "UNPROVEN"], &["confirmed"]);
    assert_reason(&place, "en", &["49 requests", "299 requests", "15 s"]);
    assert_headline(&place, "zh", &["无法判定", "未经证实"], &["确认"]);
    assert_reason(&place, "zh", &["299 个请求", "15 秒"]);
}

#[test]
fn enough_good_requests_and_a_fresh_trial_do() {
    let mut trials = vec![(20, "bracket", passing(20)), (21, "narrow", missing(21, 2))];
    assert_headline(&search(&trials), "en", &["INCONCLUSIVE", "UNPROVEN"], &["confirmed"]);
    assert_reason(&search(&trials), "en", &["one fresh trial"]);
    trials.push((20, "confirm", passing(20)));
    let place = search(&trials);
    let report = outcome(&place, "report study");
    assert_eq!((&report["rate"]["confirmed"], &report["proof"]), (&json!(true), &Value::Null));
    assert_eq!(
        report["failure"]["reason"],
        "50.0% of 420 requests met the SLO, and the others missed on TTFT"
    );
    assert_headline(&place, "en", &["PASS", "confirmed at 95% confidence"], &["UNPROVEN", "final"]);
    assert_headline(&place, "zh", &["已在 95% 置信度下确认"], &["未经证实"]);
}

#[test]
fn an_answer_exactly_at_the_requirement_can_never_be_proven() {
    let mut terms = search_terms(&[(20, "bracket", passing(20))], None);
    terms["ceiling"] = json!(20);
    let place = stored(terms, "rate", &[(20, "bracket", missing(20, 10)), (20, "confirm", missing(20, 10))]);
    assert_eq!(outcome(&place, "report study")["proof"]["seconds"], Value::Null);
    assert_headline(&place, "en", &["UNPROVEN", "No higher load was tried"], &[]);
    assert_reason(&place, "en", &["no length of run"]);
}

#[test]
fn an_interrupted_search_says_so_and_does_not_blame_its_budget() {
    for (stop, state, cause) in [
        (Some(json!("interrupted")), "interrupted", "the search was interrupted"),
        (None, "trial_broke", "its last trial did not reach its end"),
    ] {
        let place =
            search(&[(20, "bracket", Run::at_rate(20, 49)), (40, "bracket", Run { stop, ..passing(40) })]);
        let report = outcome(&place, "report study");
        assert_eq!(report["state"], state);
        assert!(!report["findings"].to_string().contains("budget"), "{}", report["findings"]);
        assert_headline(&place, "en", &["UNPROVEN", cause, "may be higher"], &["budget"]);
    }
}

#[test]
fn a_load_that_missed_nothing_is_given_the_reason_that_it_fails() {
    let reason = |trials: &[Trial]| outcome(&search(trials), "report study")["failure"]["reason"].to_string();
    let lucky = [(20, "bracket", Run::at_rate(20, 40)), (21, "narrow", missing(21, 5))];
    assert_mentions(&reason(&lucky), &["100.0% of its 40 requests met the SLO, but the loads around it"]);
    let slower =
        passing(20).with("slo", json!("ttft=1m")).each(|number, request| request.ttft += number * 50);
    assert_eq!(reason(&[(20, "bracket", slower)]), r#""the server fell behind, and its backlog grew""#);
}

#[test]
fn a_finding_that_forbids_a_pass_keeps_a_load_from_being_the_answer() {
    let place = search(&[
        (20, "bracket", passing(20)),
        (21, "narrow", out_of_memory(passing(21))),
        (20, "confirm", passing(20)),
    ]);
    let report = outcome(&place, "report study");
    assert_eq!(
        [&report["rate"]["passes"], &report["rate"]["shown"], &report["rate"]["fails"]],
        [20.0, 20.0, 21.0]
    );
    assert_eq!(report["failure"]["reason"], "a pass is ruled out by out_of_memory");

    let place = stored_sweep(&[10, 20], [passing(10), out_of_memory(passing(20))]);
    let report = outcome(&place, "report study --require 90%");
    assert_eq!(
        [&report["peak"], &report["fastest_passing"], &report["highest_required"]],
        [20.0, 10.0, 10.0]
    );
    assert_eq!(report["stages"][1]["ruled_out_by"], json!(["out_of_memory"]));
    assert_headline(&place, "en", &["Do not plan on this load", "out_of_memory", "may lie beyond"], &[]);
}

#[test]
fn a_sweep_claims_a_peak_only_where_it_saw_one() {
    let peaked = stored_sweep(&[10, 20], [passing(10), missing(20, 1)]);
    assert_headline(&peaked, "en", &["10 requests/s"], &["Do not plan", "beyond"]);
    let broken = stored_sweep(&[10, 20], [Run { stop: None, ..passing(10) }]);
    assert_headline(&broken, "en", &["No load level ran to its end, so there is no result"], &[]);
}
