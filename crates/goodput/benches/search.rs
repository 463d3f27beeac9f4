//! Holds the search to a dense sweep, on the replica model and virtual time.
//!
//! usage: cargo bench --bench search [-- SEEDS]

use audit::{Audit, Observation, Question, Search, SearchReport, Subject, Watch, Worksheet};
use fleet::{Profile, Replica};
use ledger::{
    Arrival, Attempt, Axis, Closing, Count, CountSource, Ending, InputTokens, Manifest, Nanos, Origin,
    Outcome, OutputTokens, Pattern, Phase, Purpose, Record, SearchTerms, Stop, StopReason, StopRule,
    StudyRun, Task,
};
use workload::{Schedule, Spread};

/// The sweep's stages are this far apart. They run from the search's start to the first that is hopeless.
const DENSE_STEP: f64 = 1.025;
/// As long as the most that the search may spend on one load.
const DENSE_LENGTH: Nanos = Nanos::from_secs(300);
const BUDGET: Nanos = Nanos::from_secs(1800);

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
fn run(case: &Case, rate: f64, length: Nanos, seed: u64) -> Worksheet {
    let mut manifest: Manifest =
        serde_json::from_str(include_str!("../../ledger/tests/format-1/manifest.json")).unwrap();
    manifest.load.pattern = Pattern::Open { rate, arrival: Arrival::Poisson, max_in_flight: None };
    (manifest.load.stop, manifest.slo) = (StopRule::Duration(length), case.slo.parse().ok());
    let start = length.scaled(0.2).min(Nanos::from_secs(30));
    let (step, prefill_per_token, decode_per_sequence) =
        (Nanos::from_millis(10), Nanos::from_micros(100), Nanos::from_micros(400));
    let mut replica = Replica::new(Profile {
        slots: case.slots,
        max_queue: None,
        step,
        prefill_per_token,
        decode_per_sequence,
    });
    let (mut watch, mut random) = (Watch::new(&manifest), workload::seeded(seed, "lengths"));
    watch.see(&Record::Start { at_ns: start });
    let lengths = case.lengths.map(|text| text.parse::<Spread>().unwrap());
    let mut arrivals = Schedule::steady(rate, Arrival::Poisson, seed).arrivals().peekable();
    let (mut tasks, mut now, mut followed, mut looked_at) = (Vec::<Task>::new(), Nanos::ZERO, 0, Nanos::ZERO);
    let reason = loop {
        while let Some(due) = arrivals.next_if(|&due| due <= now) {
            let (input, output) =
                (InputTokens(lengths[0].draw(&mut random)), OutputTokens(lengths[1].draw(&mut random)));
            replica.submit(tasks.len() as u64, input, output).unwrap();
            let phase = [Phase::Warmup, Phase::Measured, Phase::Cooldown]
                [usize::from(due >= start) + usize::from(due >= start + length)];
            followed += i32::from(phase != Phase::Cooldown);
            let (id, target_output) = (tasks.len().to_string(), Some(output));
            watch.see(&Record::Due {
                task: id.clone(),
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
        now = replica.begin_step().map_or(*arrivals.peek().unwrap(), |step| now + step);
        replica.end_step(|token| {
            let task = &mut tasks[token.request as usize];
            let ending = &mut task.attempts[0].ending;
            ending.first_token_ns.get_or_insert(now);
            if token.is_last {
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
    let mut audit = Audit::new(subject, Question { require: Some(case.require), ..Question::default() });
    for task in &mut tasks {
        task.attempts[0].ending.ended_ns.get_or_insert(now);
        audit.add(task);
    }
    audit.finish(&Closing {
        stop: Some(Stop { at_ns: now, reason, tasks: 0, attempts: 0 }),
        ..Closing::default()
    })
}

/// The answer, and the seconds of load.
fn search(case: &Case, seed: u64) -> (f64, f64) {
    let terms = SearchTerms {
        require: case.require,
        start: 1.0,
        ceiling: 1e4,
        budget_ns: BUDGET,
        is_fixed: false,
        duration_ns: None,
    };
    let (mut search, mut runs) = (Search::new(Axis::Rate, terms), Vec::new());
    while let Some(trial) = search.next() {
        // So light a load is as good as one task at a time.
        let rate = if trial.purpose == Purpose::Alone { 0.1 } else { trial.load };
        let sheet = run(case, rate, trial.length, seed * 1000 + runs.len() as u64);
        search.record(trial.load, trial.purpose, Observation::of(&sheet));
        runs.push((StudyRun { folder: String::new(), load: trial.load, purpose: trial.purpose }, sheet));
    }
    let report = SearchReport::new(Axis::Rate, terms, &runs);
    (report.bracket().passes.unwrap_or(0.0), report.seconds)
}

/// The highest rate below the first that fails, with each stage's runs pooled, and the seconds of load in one sweep.
fn dense(case: &Case, seeds: std::ops::Range<u64>) -> (f64, f64) {
    let (mut rate, mut answer, mut seconds, mut has_failed) = (1.0, 0.0, 0.0, false);
    for stage in 0.. {
        let seen: Vec<_> = seeds
            .clone()
            .map(|seed| Observation::of(&run(case, rate, DENSE_LENGTH, (seed << 32) + stage)))
            .collect();
        let mean = |part: fn(&Observation) -> f64| seen.iter().map(part).sum::<f64>() / seen.len() as f64;
        seconds += mean(|seen| seen.spent_seconds);
        let falls_behind = mean(|seen| seen.falls_behind.into()) > 0.5;
        has_failed |= falls_behind
            || mean(|seen| seen.attainment[0] * seen.tasks) < case.require * mean(|seen| seen.tasks);
        answer = if has_failed { answer } else { rate };
        if falls_behind {
            break;
        }
        rate *= DENSE_STEP;
    }
    (answer, seconds)
}

fn main() {
    let seeds = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(100);
    println!(
        "| Case | Dense answer, tasks/s | Searches within 5% | Search, mean and most s | Dense sweep, s | One dense sweep within 5% |"
    );
    println!("|---|---|---|---|---|---|");
    for case in &CASES {
        let (truth, dense_seconds) = dense(case, 1..41);
        let is_near = |answer: &f64| (answer / truth - 1.0).abs() <= 0.05;
        let (answers, seconds): (Vec<_>, Vec<_>) = (0..seeds).map(|seed| search(case, seed)).unzip();
        let single = (100..120).map(|seed| dense(case, seed..seed + 1).0).filter(is_near).count();
        let (mean, most) =
            (seconds.iter().sum::<f64>() / seeds as f64, seconds.iter().copied().fold(0.0, f64::max));
        let near = answers.iter().copied().filter(is_near).count();
        println!(
            "| {} | {truth:.2} | {near} of {seeds} | {mean:.0}, {most:.0} | {dense_seconds:.0} | {single} of 20 |",
            case.name
        );
        let mut sorted =
            answers.iter().map(|answer| ((answer / truth - 1.0) * 100.0).round() as i32).collect::<Vec<_>>();
        sorted.sort();
        eprintln!("{sorted:?}");
    }
}
