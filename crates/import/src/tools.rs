//! Other load generators' results, one module a tool, and what their readers share.

pub(crate) mod aiperf;
pub(crate) mod guidellm;
pub(crate) mod inference_perf;
pub(crate) mod llmperf;
pub(crate) mod printed;
pub(crate) mod server_log;
pub(crate) mod vllm;

use ledger::{
    Attempt, Count, CountSource, Ending, Fault, FaultKind, Holds, InputTokens, Log, Metric, Nanos, Outcome,
    OutputTokens, Pattern, Phase, Quantity, Reported, Stat, Task,
};
use serde_json::Value;
use words::{Text, finding, phrase};

use crate::input::Input;
use crate::json::Record;
use crate::{Imported, Result, Tasks};

/// What most tools' records hold.
const USUAL: Holds = Holds {
    records: true,
    task_ids: true,
    start_times: true,
    end_times: true,
    failures: true,
    due_times: false,
    answer_times: false,
    verdicts: false,
};

/// A log as it is being read. Its tasks are on the tool's own clock until the end.
struct Draft {
    log: Log,
    tasks: Vec<Task>,
}

impl Draft {
    fn new(format: &'static str, version: Option<&str>) -> Self {
        let mut log = Log { format, holds: USUAL, ..Log::default() };
        log.configuration.set(
            "load_generator",
            Some(version.map_or(format.into(), |version| format!("{format} {version}"))),
        );
        Self { log, tasks: Vec::new() }
    }

    fn set(&mut self, field: &str, value: &Value) {
        self.log.configuration.set(field, crate::json::setting(value));
    }

    fn pattern(&mut self, pattern: Option<Pattern>) {
        self.log.pattern = pattern;
        self.log.configuration.set("arrivals", pattern);
    }

    fn report(&mut self, quantity: Quantity, value: Option<f64>, habit: Option<Text>) {
        let value = value.filter(|value| value.is_finite() && *value >= 0.0);
        self.log.reported.extend(value.map(|value| (quantity, Reported { value, habit })));
    }

    fn report_all<const N: usize>(&mut self, summary: &Value, keys: [(Quantity, &str); N]) {
        for (quantity, key) in keys {
            let habit = match quantity {
                Quantity::Seconds | Quantity::TaskRate => Some(phrase::own_clock()),
                Quantity::Goodput | Quantity::GoodTaskRate | Quantity::Attainment => {
                    Some(phrase::own_limits())
                }
                Quantity::Entered | Quantity::Completed | Quantity::Failed => None,
                _ => Some(phrase::own_count()),
            };
            self.report(quantity, crate::json::at(summary, key).as_f64(), habit);
        }
    }

    fn report_latency(&mut self, metric: Metric, habit: Option<Text>, millis: impl Fn(Stat) -> Option<f64>) {
        for stat in Stat::ALL {
            self.report(Quantity::Latency(metric, Some(stat)), millis(stat), habit.clone());
        }
    }

    /// A task of one attempt, which is due when it is sent.
    fn add(&mut self, record: Record, id: Option<String>, mut ending: Ending) -> Result<&mut Task> {
        let sent = *ending.sent_ns.get_or_insert_default();
        if let Some(times @ [first, .., last] | times @ [first @ last]) = ending.token_times_ns.as_deref() {
            (ending.first_token_ns, ending.last_token_ns) = (Some(*first), Some(*last));
            ending.output = ending.output.or(output(Some(times.len() as u32), CountSource::Events));
        }
        // Sums of rounded gaps may pass the end by a hair.
        let hair = ending
            .last_token_ns
            .filter(|&last| ending.ended_ns.is_some_and(|end| last - end < Nanos::from_millis(1)));
        ending.ended_ns = ending.ended_ns.max(hair);
        if ending.contradiction(sent).is_some() {
            return Err(record
                .error("times", "the submit, the first token, the last token and the end are out of order"));
        }
        let id = id.unwrap_or_else(|| self.tasks.len().to_string());
        self.tasks.push(Task {
            id,
            due: sent,
            attempts: vec![Attempt { ready: sent, begun: sent, ending, ..Attempt::default() }],
            ..Task::default()
        });
        Ok(self.tasks.last_mut().expect("one was just added"))
    }

    fn finish(mut self) -> Imported {
        let measured = self.tasks.iter().filter(|task| task.phase == Phase::Measured);
        let origin = measured
            .filter_map(|task| task.attempts.first())
            .map(|attempt| attempt.begun)
            .min()
            .unwrap_or_default();
        for task in &mut self.tasks {
            // A tool may plan its first arrivals before it is running.
            task.due = if task.phase == Phase::Measured { task.due.max(origin) } else { task.due } - origin;
            for Attempt { ready, begun, ending, .. } in &mut task.attempts {
                let Ending {
                    sent_ns,
                    first_token_ns,
                    first_answer_ns,
                    last_token_ns,
                    ended_ns,
                    token_times_ns,
                    ..
                } = ending;
                let known =
                    [sent_ns, first_token_ns, first_answer_ns, last_token_ns, ended_ns].into_iter().flatten();
                for time in known.chain([ready, begun]).chain(token_times_ns.iter_mut().flatten()) {
                    *time = *time - origin;
                }
            }
        }
        self.log.epoch = Some(origin).filter(|&origin| origin > Nanos::from_secs(1_000_000_000));
        Imported { log: self.log, tasks: Tasks::Whole(self.tasks) }
    }

    /// For the tools that cannot tell a truncated stream from a whole one.
    fn finish_unverified(mut self) -> Imported {
        self.log.findings.push(finding::unverified_completion(self.log.format));
        self.finish()
    }

    fn finish_summary(mut self, why: Text) -> Imported {
        self.log.holds = Holds::default();
        self.log.findings.insert(0, finding::summary_only(why));
        self.tasks.clear();
        self.finish()
    }
}

/// One of the runs that a file holds: the only one, or the one after the `#`.
fn pick<'a, T>(input: &Input, runs: &'a [T], describe: impl Fn(&T) -> String) -> Result<&'a T> {
    let chosen = match &input.part {
        Some(part) => part.parse::<usize>().ok().and_then(|number| runs.get(number.checked_sub(1)?)),
        None => runs.first().filter(|_| runs.len() == 1),
    };
    chosen.ok_or_else(|| {
        let listed: Vec<_> =
            (1..).zip(runs).map(|(number, run)| format!("#{number} {}", describe(run))).collect();
        match runs {
            [] => input.error("it holds no run. Check that the tool finished"),
            _ => input.error(format!(
                "its runs are {}. Choose one, as in '{}#1'",
                listed.join(", "),
                input.path.display()
            )),
        }
    })
}

/// Marks an attempt as not completed, with the log's message.
pub(crate) fn fault(ending: &mut Ending, outcome: Outcome, message: &str) {
    ending.outcome = outcome;
    ending.http_status = ending.http_status.or_else(|| http_status_in(message));
    let kind = match outcome {
        Outcome::Unfinished => return,
        Outcome::TimedOut => FaultKind::Timeout,
        Outcome::Cancelled => FaultKind::Stopped,
        _ if ending.http_status.is_some_and(|status| status >= 300) => FaultKind::Http,
        _ => FaultKind::Other,
    };
    // The last line of a traceback names the error.
    let line = if message.starts_with("Traceback") {
        message.trim_end().lines().last()
    } else {
        message.lines().next()
    };
    ending.error = Some(Fault::new(
        kind,
        format!("{:.200}", line.and_then(|line| line.split("\\n").next()).unwrap_or_default().trim()),
    ));
}

/// A failure, or a timeout if its message says so. With no token on record, it had none.
fn fail(ending: &mut Ending, message: &str) {
    let lower = message.to_lowercase();
    let is_timeout =
        (lower.contains("timeout") || lower.contains("timed out")) && http_status_in(message).is_none();
    fault(ending, if is_timeout { Outcome::TimedOut } else { Outcome::Failed }, message);
    if ending.error.as_ref().is_some_and(|fault| fault.kind == FaultKind::Http) {
        ending.output = output(Some(0), CountSource::Log);
    }
}

/// As in `HTTP 429`, `Client error '429 X'` or `503 Service Unavailable`.
pub(crate) fn http_status_in(message: &str) -> Option<u16> {
    let words =
        || message.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(12);
    ["http"].into_iter().chain(words()).zip(words()).find_map(|(before, word)| {
        let is_announced =
            ["http", "error", "status", "code"].iter().any(|name| before.eq_ignore_ascii_case(name));
        word.parse().ok().filter(|status| is_announced && (400..600).contains(status))
    })
}

fn input(tokens: Option<u32>, source: CountSource) -> Option<Count<InputTokens>> {
    tokens.map(|tokens| Count { tokens: InputTokens(tokens), source })
}

fn output(tokens: Option<u32>, source: CountSource) -> Option<Count<OutputTokens>> {
    tokens.map(|tokens| Count { tokens: OutputTokens(tokens), source })
}

/// The first time, and one after each gap.
fn times_from(first: Nanos, gaps: &[Nanos]) -> Vec<Nanos> {
    let later = gaps.iter().scan(first, |time, &gap| {
        *time += gap;
        Some(*time)
    });
    [first].into_iter().chain(later).collect()
}

/// The limit that a request's JSON body set.
fn target_in(body: &Value) -> Option<OutputTokens> {
    ["max_completion_tokens", "max_tokens"]
        .into_iter()
        .find_map(|key| crate::json::count(&body[key]))
        .map(OutputTokens)
}

/// The key that most tools give a statistic.
fn stat_key(stat: Stat, mean: &'static str, median: &'static str) -> &'static str {
    match stat {
        Stat::Mean => mean,
        Stat::P50 => median,
        other => other.key(),
    }
}
