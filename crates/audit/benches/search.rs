//! Holds the search to a dense sweep, on the replica model and virtual time.
//!
//! usage: cargo bench --bench search [-- SEEDS]

use fleet::{Costs, Profile, Replica, Token};
use goodput_audit::{
    Audit, AuditOptions, Observation, OverloadDetector, RunReport, Search, SearchReport, Subject,
};
use ledger::{
    Arrival, Attempt, Axis, Count, CountSource, Ending, InputTokens, LedgerSummary, Manifest, Nanos, Origin,
    Outcome, OutputTokens, Pattern, Phase, Purpose, Record, SearchTerms, Stop, StopReason, StopRule,
    StudyRun, Task,
};
use workload::{LengthDistribution, Schedule};

/// The sweep's stages are this far apart. They run from half the answer to the first that falls behind.
const DENSE_STEP: f64 = 1.025;
/// The least that MLPerf accepts for one run.
const DENSE_LENGTH: Nanos = Nanos::from_secs(600);

struct Case {
    name: &'static str,
    slots: u32,
    lengths: [&'static str; 2],
    slo: &'static str,
    require: f64,
}

const CASES: [Case; 3] = [
    Case {
        name: "short prompts, bound by slots",
        slots: 16,
        lengths: ["100..400", "24..72"],
        slo: "ttft=1s,tpot=50ms",
        require: 0.99,
    },
    Case {
        name: "short prompts, bound by TPOT",
        slots: 64,
        lengths: ["100..400", "24..72"],
        slo: "ttft=1s,tpot=40ms",
        require: 0.95,
    },
    Case {
        name: "varied chat",
        slots: 64,
        lengths: ["lognormal:500:400:16..3000", "lognormal:100:70:4..500"],
        slo: "ttft=1s,tpot=60ms",
        require: 0.99,
    },
];

/// One run as `goodput search` makes it: warm-up, a window, cool-down, and a stop if that is hopeless.
fn run(case: &Case, rate: f64, length: Nanos, seed: u64) -> RunReport {
    let mut manifest: Manifest =
        serde_json::from_str(include_str!("../../ledger/tests/format-1/manifest.json")).unwrap();
    manifest.load.pattern = Pattern::Open { rate, arrival: Arrival::Poisson, max_in_flight: None };
    (manifest.load.stop, manifest.slo) = (StopRule::Duration(length), case.slo.parse().ok());
    let start = length.scaled(0.2).min(Nanos::from_secs(30));
    let costs_ms = Costs { step: 10.0, prefill_per_token: 0.1, decode_per_sequence: 0.4, ..Costs::default() };
    let mut replica = Replica::new(Profile { slots: Some(case.slots), costs_ms, ..Profile::default() });
    let (mut watch, mut random) = (OverloadDetector::new(&manifest), workload::seeded(seed, "lengths"));
    watch.see(&Record::Start { at_ns: start });
    let lengths = case.lengths.map(|text| text.parse::<LengthDistribution>().unwrap());
    let mut arrivals = Schedule::steady(rate, Arrival::Poisson, seed).arrivals().peekable();
    let (mut tasks, mut now, mut followed, mut looked_at) = (Vec::<Task>::new(), Nanos::ZERO, 0, Nanos::ZERO);
    let reason = loop {
        while let Some(due) = arrivals.next_if(|&due| due <= now) {
            let (input, output) =
                (InputTokens(lengths[0].draw(&mut random)), OutputTokens(lengths[1].draw(&mut random)));
            replica
                .submit(
                    fleet::Job { request: tasks.len() as u64, input, output, ..fleet::Job::default() },
                    now,
                )
                .unwrap();
            let phase = [Phase::Warmup, Phase::Measured, Phase::Cooldown]
                [usize::from(due >= start) + usize::from(due >= start + length)];
            followed += i32::from(phase != Phase::Cooldown);
            let (id, target_output) = (tasks.len().to_string(), Some(output));
            watch.see(&Record::Due {
                task: id.clone(),
                kind: None,
                phase,
                due_ns: due,
                target_input_tokens: None,
                target_output_tokens: target_output,
                origin: Origin::default(),
            });
            let attempts = vec![Attempt {
                ready: due,
                begun: due,
                ending: Ending { outcome: Outcome::Cancelled, ..Ending::default() },
                ..Attempt::default()
            }];
            tasks.push(Task { id, phase, due, target_output, attempts, ..Task::default() });
        }
        if now >= start + length && followed == 0 {
            break StopReason::Complete;
        }
        if now - looked_at >= Nanos::from_millis(100) {
            looked_at = now;
            if let Some(overload) = watch.overload(now) {
                break StopReason::Overloaded(overload);
            }
        }
        now = replica.begin_step(&mut |_: Token| {}).unwrap_or(*arrivals.peek().unwrap());
        replica.end_step(&mut |token: Token| {
            let task = &mut tasks[token.request as usize];
            let ending = &mut task.attempts[0].ending;
            ending.first_token_ns.get_or_insert(now);
            if token.is_last() {
                (ending.outcome, ending.ended_ns) = (Outcome::Completed, Some(now));
                ending.output = task.target_output.map(|tokens| Count { tokens, source: CountSource::Usage });
                followed -= i32::from(task.phase != Phase::Cooldown);
                watch.see(&Record::End {
                    task: task.id.clone(),
                    attempt: 1,
                    retry: false,
                    grading: false,
                    ending: Box::new(ending.clone()),
                });
            }
        });
    };
    let subject = Subject::Run { manifest: Box::new(manifest), start: Some(start) };
    let mut audit =
        Audit::new(subject, AuditOptions { require: Some(case.require), ..AuditOptions::default() });
    for task in &mut tasks {
        task.attempts[0].ending.ended_ns.get_or_insert(now);
        audit.add(task);
    }
    audit.finish(&LedgerSummary {
        stop: Some(Stop { at_ns: now, reason, tasks: 0, attempts: 0 }),
        ..LedgerSummary::default()
    })
}

/// The answer, and the seconds of load.
fn search(case: &Case, budget: Nanos, seed: u64) -> (f64, f64) {
    // The starts spread from 1 to 2, so that no case is lucky in where the halvings fall.
    let start = 1.0 + (seed % 100) as f64 / 100.0;
    let terms = SearchTerms {
        require: case.require,
        counted: ledger::Counted::Requests,
        start,
        ceiling: 1e4,
        budget_ns: budget,
        is_fixed: false,
        duration_ns: None,
    };
    let (mut search, mut runs) = (Search::new(Axis::Rate, terms), Vec::new());
    while let Some(trial) = search.next() {
        // So light a load is as good as one request at a time.
        let rate = if trial.purpose == Purpose::Alone { 0.1 } else { trial.load };
        let report = run(case, rate, trial.length, seed * 1000 + runs.len() as u64);
        search.record(trial.load, trial.purpose, Observation::of(&report));
        runs.push((StudyRun { folder: String::new(), load: trial.load, purpose: trial.purpose }, report));
    }
    let report = SearchReport::new(Axis::Rate, terms, &runs);
    (report.bracket().passes.unwrap_or(0.0), report.seconds)
}

/// The rate at which the share of misses, pooled over the seeds, crosses what is allowed; and the seconds of one sweep.
fn dense(case: &Case, from: f64, seeds: std::ops::Range<u64>) -> (f64, f64) {
    let (mut rate, mut answer, mut seconds, mut missed_before) = (from, None, 0.0, 0.0);
    for stage in 0.. {
        let seen: Vec<_> = seeds
            .clone()
            .map(|seed| Observation::of(&run(case, rate, DENSE_LENGTH, (seed << 32) + stage)))
            .collect();
        let mean = |part: fn(&Observation) -> f64| seen.iter().map(part).sum::<f64>() / seen.len() as f64;
        seconds += mean(|seen| seen.spent_seconds);
        let (missed, allowed) = (
            1.0 - mean(|seen| seen.attainment[0] * seen.tasks) / mean(|seen| seen.tasks),
            1.0 - case.require,
        );
        let beyond = (missed - allowed) / (missed - missed_before);
        answer = answer.or((missed > allowed).then(|| rate / DENSE_STEP.powf(beyond)));
        if mean(|seen| seen.falls_behind.into()) > 0.5 {
            break;
        }
        (rate, missed_before) = (rate * DENSE_STEP, missed);
    }
    (answer.expect("tasks miss before the server falls behind"), seconds)
}

fn rows(case: &Case, seeds: u64) -> String {
    let from = search(case, Nanos::from_secs(3600), 0).0 / 2.0;
    let (truth, dense_seconds) = dense(case, from, 0..seeds / 2 + 1);
    let rows = [600, 1800, 3600, 4800].map(Nanos::from_secs).map(|budget| {
        let (answers, seconds): (Vec<_>, Vec<_>) =
            (2000..2000 + seeds).map(|seed| search(case, budget, seed)).unzip();
        let count = |errors: std::ops::RangeInclusive<f64>| {
            answers.iter().filter(|&answer| errors.contains(&(answer / truth - 1.0))).count()
        };
        let (near, high, share) = (
            count(-0.05..=0.05),
            count(0.05..=f64::MAX),
            seconds.into_iter().fold(0.0, f64::max) / dense_seconds,
        );
        format!(
            "| {} | {truth:.2} | {dense_seconds:.0} | {budget} | {near} of {seeds} | {high} | {share:.2} |\n",
            case.name
        )
    });
    rows.concat()
}

fn main() {
    let seeds = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(100);
    println!(
        "| Case | Dense answer, tasks/s | Dense sweep, s | Budget | Within 5% | Over 5% too high | Longest search, of the sweep's time |"
    );
    println!("|---|---|---|---|---|---|---|");
    std::thread::scope(|scope| {
        let threads = CASES.each_ref().map(|case| scope.spawn(move || rows(case, seeds)));
        threads.into_iter().for_each(|thread| print!("{}", thread.join().unwrap()));
    });
}
