//! Holds the search to the truth, on simulated servers and virtual time.
//!
//! usage: cargo bench --bench search [-- seeds=100 first=10000 budget=1h start=far|near method=aim|bisect case=WORD]

#[path = "search/cases.rs"]
mod cases;
#[path = "search/server.rs"]
mod server;
#[path = "search/trials.rs"]
mod trials;
#[path = "search/truth.rs"]
mod truth;

use goodput_audit::{EstimateMethod, SearchReport};
use ledger::{Axis, SearchTerms};

use self::cases::Case;

/// The requests of each run that gives the truth.
const DENSE_REQUESTS: i64 = 1_000_000;

fn argument(name: &str, default: &str) -> String {
    let given = std::env::args().find_map(|it| Some(it.strip_prefix(name)?.strip_prefix('=')?.to_owned()));
    given.unwrap_or_else(|| default.into())
}

fn search(case: &Case, truth: f64, seed: u64) -> SearchReport {
    // The starts are spread, so that no case is lucky in where the doublings fall.
    let spread = (seed * 37 % 100) as f64 / 100.0;
    let start = match (argument("start", "far").as_str(), case.axis) {
        ("near", _) => truth * (0.8 + 0.4 * spread),
        (_, Axis::Rate) => 1.0 + spread,
        _ => 4.0 + 4.0 * spread,
    };
    let terms = SearchTerms {
        start: if case.axis == Axis::Rate { (start * 100.0).round() / 100.0 } else { start.floor() },
        budget_ns: argument("budget", "1h").parse().unwrap(),
        is_aimed: argument("method", "aim") == "aim",
        ..trials::terms(case)
    };
    trials::search(case, terms, seed, |_, _| ())
}

fn quantile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get((values.len() as f64 * share) as usize).copied().unwrap_or(f64::NAN)
}

fn row(case: &Case, seeds: std::ops::Range<u64>) -> String {
    let truth = truth::capacity(case, DENSE_REQUESTS);
    let reports: Vec<_> = seeds.map(|seed| search(case, truth, seed)).collect();
    let count =
        |holds: &dyn Fn(&SearchReport) -> bool| reports.iter().filter(|it| holds(it)).count().to_string();
    let is_near = |load: Option<f64>| load.is_some_and(|load| (load / truth - 1.0).abs() <= 0.05 + 1e-9);
    let minutes = |share| format!("{:.1}", quantile(reports.iter().map(|it| it.seconds / 60.0), share));
    let below = reports.iter().filter_map(|it| Some(1.0 - it.bracket().shown? / truth));
    let cells = [
        case.name.into(),
        if case.axis == Axis::Rate { format!("{truth:.2}") } else { truth.to_string() },
        count(&|it| is_near(it.estimate.map(|estimate| estimate.value))),
        count(&|it| it.estimate.is_some_and(|estimate| (estimate.low..=estimate.high).contains(&truth))),
        count(&|it| is_near(it.bracket().passes)),
        minutes(0.5),
        minutes(0.9),
        count(&|it| it.bracket().shown.is_some()),
        count(&|it| it.bracket().shown > Some(truth)),
        format!("{:.0}%", 100.0 * quantile(below, 0.5)),
        count(&|it| it.estimate.is_some_and(|estimate| estimate.method == EstimateMethod::Model)),
    ];
    format!("| {} |", cells.join(" | "))
}

fn main() {
    let [first, seeds] = [("first", "10000"), ("seeds", "100")]
        .map(|(name, default)| argument(name, default).parse().unwrap());
    println!(
        "| Case | Truth | Estimate within 5% | Range holds it | `passes` within 5% | Median minutes | p90 | Confirmed | Wrongly | Below the truth | By the model |"
    );
    println!("|---|---|---|---|---|---|---|---|---|---|---|");
    for case in cases::cases().iter().filter(|case| case.name.contains(&argument("case", ""))) {
        println!("{}", row(case, first..first + seeds));
    }
}
