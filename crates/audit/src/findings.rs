//! Doubts about a measurement. Each says what is doubtful, and what to do about it.

use ledger::{Closing, Ending, Nanos, Pattern, Stamps, StopReason};
use serde::Serialize;

use crate::tally::is_estimate;
use crate::{Design, Lengths, Worksheet};

/// The code is public and stays. The message may be reworded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub code: &'static str,
    pub message: String,
}

/// What the findings need to know, beyond the worksheet.
#[derive(Default)]
pub(crate) struct Signs {
    /// Tasks that fell due at the very start.
    pub opening_wave: u64,
    pub idle_share: Option<f64>,
    /// Attempts with no count of output tokens.
    pub uncounted: u64,
    /// From the end of warm-up.
    pub run_seconds: f64,
    /// This and the rest count completed tasks.
    pub estimated: u64,
    unstreamed: u64,
    bursts: u64,
    silent_tails: u64,
}

impl Signs {
    pub fn add(&mut self, ending: &Ending) {
        self.estimated += u64::from(is_estimate(ending));
        self.unstreamed += u64::from(ending.token_times_ns.is_none());
        let (Some(times @ [first, .., last] | times @ [first @ last]), Some(count)) =
            (ending.token_times_ns.as_deref(), ending.output)
        else {
            return;
        };
        let (tokens, decoding) = (count.tokens.0 as usize, *last - *first);
        // No model makes 20,000 tokens a second for one user.
        self.bursts += u64::from(tokens >= 4 && decoding < Nanos::from_micros(50 * tokens as i64));
        let tail = ending.ended_ns.unwrap_or(*last) - *last;
        self.silent_tails +=
            u64::from(tokens > times.len() + 1 && tail > Nanos::from_millis(50).max(decoding.scaled(0.2)));
    }
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn add(&mut self, code: &'static str, message: String) {
        self.0.push(Finding { code, message });
    }
}

/// The gravest come first.
pub(crate) fn find(sheet: &Worksheet, closing: &Closing, signs: &Signs) -> Vec<Finding> {
    let mut found = Findings::default();
    about_the_run(sheet, closing, &mut found);
    about_the_client(sheet, closing, signs, &mut found);
    about_the_window(sheet, signs, &mut found);
    about_the_replies(sheet, signs, &mut found);
    about_the_lengths(sheet, &mut found);
    found.0
}

fn about_the_run(sheet: &Worksheet, closing: &Closing, found: &mut Findings) {
    if sheet.manifest.server.simulated {
        let message = "The server is simulated, so these figures say nothing of any real model or hardware. \
                       To measure one: goodput run --url URL";
        found.add("simulated", message.into());
    }
    let cause = match closing.stop.as_ref().map(|stop| stop.reason) {
        Some(StopReason::Complete) => None,
        Some(StopReason::Interrupted) => Some("was interrupted"),
        Some(StopReason::Refused) => Some("stopped because the server refused its first requests"),
        Some(StopReason::ClientError) => Some("stopped because the load generator could not go on"),
        None => Some("was killed, or is still going"),
    };
    if let Some(cause) = cause {
        let cut_off = count(sheet.tasks.cancelled + sheet.tasks.unfinished, "task");
        found.add(
            "interrupted",
            format!(
                "The run {cause}. What it cut off ({cut_off}) counts as missed. Run it again to its end."
            ),
        );
    } else if sheet.tasks.cancelled > 0 {
        let cut_off = count(sheet.tasks.cancelled, "task");
        found.add(
            "cut_off",
            format!(
                "{cut_off} had not ended when the load stopped, and count as missed. \
                 Lengthen --cooldown, or keep --window within the run's own."
            ),
        );
    }
    if let Some(line) = closing.torn_line {
        found
            .add("torn_ledger", format!("Line {line} of the ledger, its last, breaks off and was left out."));
    }
    if sheet.tasks.entered == 0 {
        found.add("no_tasks", "No task fell due in the window. Lengthen it, or raise the load.".into());
    }
}

fn about_the_client(sheet: &Worksheet, closing: &Closing, signs: &Signs, found: &mut Findings) {
    let client = &sheet.client;
    if client.limited {
        let causes = [
            (client.doubtful_misses > 0).then(|| {
                let tasks = count(client.doubtful_misses, "task");
                format!("{tasks} missed by less than the client's own delay in sending or reading")
            }),
            (client.own_failures > 0).then(|| {
                format!(
                    "{} failed for want of descriptors, ports or memory",
                    count(client.own_failures, "attempt")
                )
            }),
            signs.idle_share.map(|share| format!("slots stood empty for {} of the time", percent(share))),
        ];
        let causes = causes.into_iter().flatten().collect::<Vec<_>>().join("; ");
        found.add(
            "client_limited",
            format!("The run is client-limited: {causes}. The server may be better than shown. Give the load generator idle cores, or less load."),
        );
    }
    if let Some(lag) = client.send_lag_ms.p99.filter(|&lag| lag > 20.0) {
        found.add(
            "send_lag",
            format!("Requests left up to {lag:.0} ms late (p99). That counts in the latencies, and made arrivals burstier than planned. Give the load generator idle cores."),
        );
    }
    if client.gaps_given_up > 0 {
        found.add(
            "gaps_given_up",
            format!(
                "The client could not read every token as it came, and gave up the single gaps of {}: itl and stall are upper bounds. \
                 First tokens and stream ends are exact. More cores (--workers) keep every gap.",
                count(client.gaps_given_up, "attempt")
            ),
        );
    } else if let Some(share) = client.coalesced_share.filter(|&share| share > 0.05) {
        found.add(
            "coalesced_reads",
            format!(
                "{} of reads held several token events, so the gaps around those are upper bounds. \
                 The server, or a proxy before it, sends events together, or the client lacked a free core.",
                percent(share)
            ),
        );
    }
    if closing.clock_steps > 0 {
        found.add(
            "clock_step",
            format!(
                "The wall clock jumped ({}). Tokens that arrived just then are timed by their read, slightly late. No time is off by the jump.",
                count(closing.clock_steps.into(), "step")
            ),
        );
    }
    if sheet.manifest.client.timestamps == Stamps::Read {
        let message = "Tokens are timed when they are read, without kernel receive timestamps, so a busy client makes them late. Linux has exact ones.";
        found.add("read_timestamps", message.into());
    }
    if client.resent > 0 {
        found.add(
            "stale_connections",
            format!(
                "{} met a kept-alive connection that the server had closed, and went again on a new one. \
                 The delay counts, and no failure does. A longer keep-alive on the server avoids it.",
                count(client.resent, "request")
            ),
        );
    }
    if let Some(longest) = client.slot_wait_ms.max {
        found.add(
            "slot_wait",
            format!(
                "{} waited for a slot under --max-in-flight, for up to {longest:.0} ms. \
                 The wait counts in ttft and e2e; ttft_from_send leaves it out.",
                count(client.slot_wait_ms.count, "task")
            ),
        );
    }
}

fn about_the_window(sheet: &Worksheet, signs: &Signs, found: &mut Findings) {
    let (window, load) = (&sheet.window, &sheet.manifest.load);
    if window.design == Design::Fixed && window.start_s + window.seconds > signs.run_seconds + 1e-6 {
        found.add(
            "window_beyond_run",
            format!(
                "The run ended {:.1} s after warm-up, before the window does, so the rates are spread over idle time. Shorten --window.",
                signs.run_seconds
            ),
        );
    }
    let (carried_in, carried_out) = (window.carried_in.tokens, window.carried_out.tokens);
    if carried_in.abs_diff(carried_out) * 10 > sheet.tokens.generated.unwrap_or(u64::MAX) {
        found.add(
            "unsteady_window",
            format!(
                "The window was not steady: {carried_in} tokens were carried in and {carried_out} out. \
                 Lengthen --warmup and --duration; if more still goes out than in, the server is falling behind."
            ),
        );
    }
    if matches!(load.pattern, Pattern::Closed { .. })
        && signs.opening_wave > 1
        && signs.opening_wave * 2 >= sheet.tasks.entered
    {
        found.add(
            "opening_wave",
            format!(
                "{} of {} were the opening wave, which hits an idle server all at once, so the run is not steady. \
                 Send several times as many tasks as --concurrency.",
                signs.opening_wave,
                count(sheet.tasks.entered, "task")
            ),
        );
    }
}

fn about_the_replies(sheet: &Worksheet, signs: &Signs, found: &mut Findings) {
    let is_common = |tasks: u64| tasks * 20 > sheet.tasks.completed;
    let tasks = &sheet.tasks;
    if tasks.unjudged > 0 {
        found.add(
            "unjudged_tasks",
            format!(
                "{} lack what a limit needs, and are counted neither good nor missed. An SLO of e2e alone can be judged.",
                count(tasks.unjudged, "completed task")
            ),
        );
    }
    if signs.unstreamed > 0 {
        found.add(
            "not_streamed",
            format!(
                "{} came as one body and not as a stream, so their TTFT and TPOT are unknown. Turn streaming on in the server and any proxy.",
                count(signs.unstreamed, "answer")
            ),
        );
    }
    if is_common(signs.bursts) {
        found.add(
            "burst_replies",
            format!(
                "{} arrived in one burst, so TTFT is the whole wait and TPOT means nothing. Look for a proxy that buffers, and judge by e2e.",
                count(signs.bursts, "answer")
            ),
        );
    }
    if is_common(signs.silent_tails) {
        found.add(
            "hidden_tokens",
            format!(
                "{} went on well after the last visible token, and counted tokens that showed no text, so TPOT and e2e look better than they are. \
                 Forced lengths can cause this: compare with --force-length never.",
                count(signs.silent_tails, "answer")
            ),
        );
    }
    let empty = sheet.misses.incomplete - (tasks.entered - tasks.completed);
    if empty > 0 {
        let tasks = count(empty, "task");
        found.add(
            "empty_output",
            format!(
                "{tasks} completed with no output, and count as missed. Check the model's stop settings."
            ),
        );
    }
    if signs.estimated > 0 {
        found.add(
            "estimated_tokens",
            format!(
                "The server gave no token count for {}, so each event is taken as one token, which may be too few. Give --tokenizer to count the text.",
                count(signs.estimated, "answer")
            ),
        );
    }
    if signs.uncounted > 0 {
        found.add(
            "uncounted_tokens",
            format!(
                "The output of {} is unknown, so the token totals are lower bounds.",
                count(signs.uncounted, "attempt")
            ),
        );
    }
}

fn about_the_lengths(sheet: &Worksheet, found: &mut Findings) {
    let (lengths, manifest) = (&sheet.lengths, &sheet.manifest);
    if let Some((mean, target)) = off_target(&lengths.output, 0.01) {
        let (code, tasks, advice) = if mean < target {
            let advice = match manifest.target.body.get("ignore_eos") {
                Some(_) => "The server ignored ignore_eos, or ran out of context",
                None => "--force-length always asks the server for the full length",
            };
            ("short_output", lengths.output.below_target, advice)
        } else {
            ("long_output", lengths.output.above_target, "The server ignored the limit")
        };
        found.add(
            code,
            format!(
                "Output averaged {mean:.1} tokens against a target of {target:.0} ({} missed it). The figures are for that length. {advice}.",
                count(tasks, "task")
            ),
        );
    }
    if let Some((mean, target)) = off_target(&lengths.input, 0.02) {
        found.add(
            "input_off_target",
            format!(
                "Prompts averaged {mean:.1} tokens against a target of {target:.0} ({:+.1}%). The figures are for that length. \
                 A warm-up of 3 requests or more calibrates them, down to the size of the chat template.",
                (mean / target - 1.0) * 100.0
            ),
        );
    }
    if manifest.workload.calibration.is_none() {
        let cause = if manifest.load.warmup.is_none() {
            "there was no warm-up, so the server may also have been cold. Give --warmup"
        } else {
            "warm-up got no count that follows the prompt. --tokenizer makes the text's own length exact"
        };
        found.add(
            "uncalibrated_lengths",
            format!("Prompt lengths were not calibrated against the server's count: {cause}."),
        );
    }
    if let Some(share) = lengths.cached_share.filter(|&share| share > 0.25) {
        found.add(
            "cache_hits",
            format!(
                "{} of input tokens came from the server's prefix cache, which shortens TTFT. \
                 The cause is a repeated --run-id, retries, or a chat template that is large beside the prompt.",
                percent(share)
            ),
        );
    }
}

/// The mean and the target, if they differ by more than the given share.
fn off_target(lengths: &Lengths, tolerance: f64) -> Option<(f64, f64)> {
    lengths.mean.zip(lengths.target).filter(|(mean, target)| (mean - target).abs() > target * tolerance)
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}
