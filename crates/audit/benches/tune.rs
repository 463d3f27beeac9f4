//! Holds `tune`'s choice to the best of a whole grid, on simulated servers and virtual time.
//!
//! usage: cargo bench --bench tune [-- seeds=10 first=100 case=WORD]

#[path = "search/cases.rs"]
mod cases;
#[path = "search/server.rs"]
mod server;
#[path = "search/trials.rs"]
mod trials;
#[path = "search/truth.rs"]
#[expect(dead_code, reason = "a grid has too many settings for its dense runs")]
mod truth;

use std::convert::Infallible;
use std::sync::atomic::AtomicBool;

use fleet::{
    Costs, Dimension, Measurement, Observed, Profile, Recording, Scheduler, Setting, Settings, Slos, Tuner,
    highest_load,
};
use goodput_audit::SearchReport;
use ledger::{Axis, InputTokens, Nanos, OutputTokens, SearchTerms};

use self::cases::Case;

/// The time that `tune` gives each search by default, and that each search of the whole grid gets too.
const SEARCH: Nanos = Nanos::from_secs(300);

/// 48 settings of one server.
struct Grid {
    name: &'static str,
    slots: &'static [u32],
    budgets: &'static [u32],
    /// The values of a setting that the model does not know, as factors on the costs of decode and of prefill.
    unknown: &'static [[f64; 2]],
    /// What else sets the server apart from the model.
    twist: fn(Case) -> Case,
}

const SLOTS: &[u32] = &[4, 8, 12, 16, 24, 32, 64, 128];
const BUDGETS: &[u32] = &[32, 64, 128, 256, 512, 2048];
const PLAIN: Grid = Grid {
    name: "As the model has it",
    slots: SLOTS,
    budgets: BUDGETS,
    unknown: &[[1.0; 2]],
    twist: |case| case,
};

const GRIDS: [Grid; 4] = [
    PLAIN,
    Grid {
        name: "Pauses and drift",
        twist: |case| Case { pauses: Some([120.0, 0.5]), drift: Some([0.03, 900.0]), ..case },
        ..PLAIN
    },
    Grid {
        name: "Three quantisations",
        slots: &[8, 16, 32, 64],
        budgets: &[64, 128, 256, 1024],
        unknown: &[[1.0, 1.0], [0.75, 1.3], [0.85, 0.95]],
        ..PLAIN
    },
    Grid {
        name: "Slower steps above 24 slots",
        twist: |mut case| {
            case.profile.costs_ms.step *= if case.profile.slots > Some(24) { 1.4 } else { 1.0 };
            case
        },
        ..PLAIN
    },
];

impl Grid {
    fn settings(&self) -> Vec<(Setting, Case)> {
        let chat = cases::cases().into_iter().find(|case| case.name == "Varied chat").unwrap();
        let mut all = Vec::new();
        for (a, &slots) in self.slots.iter().enumerate() {
            for (b, &budget) in self.budgets.iter().enumerate() {
                for (c, [decode, prefill]) in self.unknown.iter().enumerate() {
                    let costs_ms = Costs {
                        step: 10.0 * decode,
                        decode_per_sequence: 0.4 * decode,
                        decode_per_1k: 0.1,
                        prefill_per_token: 0.1 * prefill,
                        ..Costs::default()
                    };
                    let known =
                        Settings { slots: Some(slots), token_budget: Some(budget), ..Settings::default() };
                    let profile =
                        known.over(Profile { scheduler: Scheduler::Chunked, costs_ms, ..Profile::default() });
                    let case = (self.twist)(Case { profile, slo: "ttft=2s,tpot=35ms", ..chat });
                    all.push((Setting { places: vec![a, b, c], known, gpus: 1.0 }, case));
                }
            }
        }
        all
    }

    fn dimensions(&self) -> Vec<Dimension> {
        let known = [self.slots, self.budgets].map(|all| Dimension {
            values: all.len(),
            is_ordered: true,
            is_known: true,
        });
        [&known[..], &[Dimension { values: self.unknown.len(), is_ordered: false, is_known: false }]].concat()
    }
}

fn argument(name: &str, default: &str) -> String {
    let given = std::env::args().find_map(|it| Some(it.strip_prefix(name)?.strip_prefix('=')?.to_owned()));
    given.unwrap_or_else(|| default.into())
}

/// Each setting's true capacity. Those that come near the best in a short run are then found to half a percent in long ones.
fn truths(settings: &[(Setting, Case)]) -> Vec<f64> {
    let holds = |case: &Case, rate, requests| truth::missed(case, rate, requests) <= 1.0 - case.require;
    let rough = settings.iter().map(|(_, case)| {
        let Ok(found) = highest_load(Axis::Rate, 4.0, |rate| {
            Ok::<_, Infallible>((rate > 0.3 && holds(case, rate, 10_000)).then_some(()))
        });
        found.map_or(0.0, |it| it.0)
    });
    let rough: Vec<_> = rough.collect();
    let best = rough.iter().copied().fold(0.0, f64::max);
    let exact = |((_, case), &rough): (&(Setting, Case), &f64)| {
        let (mut low, mut high) = (rough / 1.08, rough * 1.08);
        while rough > 0.88 * best && high > low * 1.005 {
            let middle = (low * high).sqrt();
            if holds(case, middle, 100_000) { low = middle } else { high = middle }
        }
        (low * high).sqrt()
    };
    settings.iter().zip(&rough).map(exact).collect()
}

fn search(setting: &Setting, case: &Case, start: f64, seed: u64) -> (SearchReport, Measurement) {
    let (terms, mut runs) = (SearchTerms { start, budget_ns: SEARCH, ..trials::terms(case) }, Vec::new());
    let report = trials::search(case, terms, seed, |load, requests| runs.push((load, requests)));
    let recording = |load: f64| {
        let (_, requests) = runs.iter().rfind(|run| run.0 == load)?;
        let each = requests.iter().map(|it| {
            let (input, output) = (InputTokens(it.input), OutputTokens(it.output));
            let observed = it
                .first_token
                .zip(it.end)
                .map(|(first_token, last_token)| Observed { first_token, last_token });
            (fleet::Request { due: it.due, input, output, ..fleet::Request::default() }, observed)
        });
        let mut recording = Recording::new(load.to_string(), each.collect(), None);
        recording.settings = setting.known;
        Some(recording)
    };
    let found = Measurement::of(&report, |load| Vec::from_iter(recording(load)));
    (report, found)
}

/// The winner, and the seconds of load that it took.
fn tune(grid: &Grid, settings: &[(Setting, Case)], seed: u64) -> (Option<usize>, f64) {
    let (case, own) = (settings[0].1, settings.iter().map(|it| it.0.clone()).collect());
    let slos = Slos::new([case.slo.parse().unwrap()], Nanos::MAX);
    let (mut tuner, mut seconds) = (Tuner::new(grid.dimensions(), own, Axis::Rate, slos, case.require), 0.0);
    while let Some(next) = tuner.next(true, &AtomicBool::new(false)) {
        let ((setting, case), start) =
            (&settings[next.setting], fleet::rounded_load(Axis::Rate, next.start.unwrap_or(1.0)));
        let (report, found) = search(setting, case, start, seed + if next.is_fresh { 1000 } else { 0 });
        seconds += report.seconds;
        tuner.record(next.setting, next.is_fresh, Some(found));
    }
    (tuner.winner(), seconds)
}

fn row(grid: &Grid, seeds: std::ops::Range<u64>) -> String {
    let settings = grid.settings();
    let truths = truths(&settings);
    let whole: f64 = settings.iter().map(|(setting, case)| search(setting, case, 1.0, 0).0.seconds).sum();
    let best = truths.iter().copied().fold(0.0, f64::max);
    let tuned = seeds.map(|seed| tune(grid, &settings, seed));
    let (shares, times): (Vec<_>, Vec<_>) =
        tuned.map(|(winner, seconds)| (winner.map_or(0.0, |it| truths[it] / best), seconds / whole)).unzip();
    let near = |shares: &mut dyn Iterator<Item = f64>| shares.filter(|&share| share >= 0.97).count();
    format!(
        "| {} | {} | {} of {} | {:.1}% | {:.2} | {:.2} |",
        grid.name,
        near(&mut truths.iter().map(|truth| truth / best)),
        near(&mut shares.iter().copied()),
        shares.len(),
        100.0 * shares.iter().copied().fold(1.0, f64::min),
        times.iter().sum::<f64>() / times.len() as f64,
        times.iter().copied().fold(0.0, f64::max),
    )
}

fn main() {
    let [first, seeds] =
        [("first", "100"), ("seeds", "10")].map(|(name, default)| argument(name, default).parse().unwrap());
    println!(
        "| Server | Settings within 3% | Seeds within 3% | Worst seed | Mean time, of the grid's | Longest |"
    );
    println!("|---|---|---|---|---|---|");
    for grid in GRIDS.iter().filter(|grid| grid.name.contains(&argument("case", ""))) {
        println!("{}", row(grid, first..first + seeds));
    }
}
