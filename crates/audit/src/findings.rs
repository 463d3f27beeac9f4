//! Doubts about a measurement. Each says what is doubtful, and what to do about it.

mod shards;
mod workload;

use ledger::{
    Closing, Ending, Grade, Metric, Nanos, Outcome, Overload, Quantity, Stamps, Stat, StopReason, Task,
};
use words::{Effect, Finding, clauses, finding, list, percent, phrase, sentences, signed_percent};

use crate::tally::{Bridge, is_estimate};
use crate::{Design, Lengths, State, Worksheet};

/// What the findings need to know, beyond the worksheet.
#[derive(Default)]
pub(crate) struct Signs {
    pub has_warmup: bool,
    /// Tasks that fell due at the very start.
    opening_wave: u64,
    completed_again: u64,
    repeated_prompts: u64,
    /// Answers that failed the gate and had reached their limit.
    cut_answers: u64,
    /// How often the grader gave no verdict, and one of its reasons.
    grader_faults: Option<(u64, String)>,
    pub idle_share: Option<f64>,
    /// Attempts with no count of output tokens.
    pub uncounted: u64,
    /// From the end of warm-up.
    pub run_seconds: f64,
    /// This and the rest count completed tasks.
    pub estimated: u64,
    /// Their output is past its limit by what their input would add.
    holding_input: u64,
    unstreamed: u64,
    bursts: u64,
    silent_tails: u64,
    pub hidden_reasoning: u64,
    /// Their first token came long before their second.
    early_firsts: u64,
}

impl Signs {
    pub fn add_task(&mut self, task: &Task, since_start: Nanos) {
        // Another tool's first requests leave one after another.
        self.opening_wave += u64::from(since_start < Nanos::from_millis(20));
        let completions = task.attempts.iter().filter(|attempt| attempt.ending.outcome == Outcome::Completed);
        self.completed_again += u64::from(completions.count() > 1);
        self.repeated_prompts += u64::from(task.origin.repeated);
        let is_cut = |attempt: &ledger::Attempt| attempt.ending.finish_reason.as_deref() == Some("length");
        self.cut_answers +=
            u64::from(task.grade == Some(Grade::Fail) && task.completing_attempt().is_some_and(is_cut));
        if let Some(fault) = &task.grader_fault {
            self.grader_faults.get_or_insert_with(|| (0, fault.clone())).0 += 1;
        }
    }

    pub fn add_reply(&mut self, task: &Task, ending: &Ending) {
        if let (Some(input), Some(output), Some(target)) = (ending.input, ending.output, task.target_output) {
            let beyond_input = output.tokens.0.checked_sub(input.tokens.0);
            self.holding_input +=
                u64::from(output.tokens > target && beyond_input.is_some_and(|rest| rest <= target.0));
        }
        self.estimated += u64::from(is_estimate(ending));
        self.hidden_reasoning += u64::from(hides_reasoning(ending));
        if let Some([first, second, rest @ .., last]) = ending.token_times_ns.as_deref() {
            let usual = (*last - *second).scaled(1.0 / (rest.len() + 1) as f64);
            self.early_firsts += u64::from(*second - *first > usual.scaled(5.0).max(Nanos::from_millis(100)));
        }
        self.unstreamed += u64::from(ending.token_times_ns.is_none());
        let (Some(first), Some(last), Some(count)) =
            (ending.first_token_ns, ending.last_token_ns.or(ending.ended_ns), ending.output)
        else {
            return;
        };
        let (tokens, decoding) = (count.tokens.0 as usize, last - first);
        // No model makes 20,000 tokens a second for one user.
        self.bursts += u64::from(tokens >= 4 && decoding < Nanos::from_micros(50 * tokens as i64));
        let tail = ending.ended_ns.unwrap_or(last) - last;
        let has_unseen = ending.token_times_ns.as_ref().is_some_and(|times| tokens > times.len() + 1);
        self.silent_tails += u64::from(has_unseen && tail > Nanos::from_millis(50).max(decoding.scaled(0.2)));
    }
}

/// Its reasoning came in far fewer events for each token than its answer did, or in none.
pub(crate) fn hides_reasoning(ending: &Ending) -> bool {
    let (Some(reasoning), Some(output), Some(times)) =
        (ending.reasoning_tokens, ending.output, &ending.token_times_ns)
    else {
        return false;
    };
    let seen = times.partition_point(|&time| ending.first_answer_ns.is_none_or(|answer| time < answer));
    let answer = u64::from(output.tokens.0.saturating_sub(reasoning.0));
    2 * seen as u64 * answer < u64::from(reasoning.0) * (times.len() - seen) as u64
        && reasoning.0 as usize > seen + 4
}

/// `required` is the attainment that `--require` asks for.
pub(crate) fn find(
    sheet: &Worksheet,
    closing: &Closing,
    bridge: &Bridge,
    signs: &Signs,
    required: Option<f64>,
) -> Vec<Finding> {
    let mut search = Search { sheet, closing, bridge, signs, required, found: Vec::new() };
    search.the_run();
    search.the_log();
    if sheet.holds().records {
        search.the_verdicts();
        search.the_gate();
        search.the_traffic();
        search.the_client();
        search.the_window();
        search.the_replies();
        search.the_lengths();
    }
    search.found
}

struct Search<'a> {
    sheet: &'a Worksheet,
    closing: &'a Closing,
    bridge: &'a Bridge,
    signs: &'a Signs,
    required: Option<f64>,
    found: Vec<Finding>,
}

impl Search<'_> {
    fn add_if(&mut self, is_so: bool, finding: impl FnOnce() -> Finding) {
        self.found.extend(is_so.then(finding));
    }

    /// A run that stopped early breaks many rules, all for the one reason.
    fn was_cut_short(&self) -> bool {
        self.sheet.run.state == State::Interrupted
    }

    fn the_run(&mut self) {
        let (Self { closing, bridge, .. }, Some(manifest)) = (&*self, &self.sheet.manifest) else { return };
        let (closing, cancelled) = (*closing, bridge.ended(Outcome::Cancelled));
        let open = cancelled + bridge.ended(Outcome::Unfinished);
        self.add_if(
            manifest.server.simulated,
            if manifest.simulation.is_some() {
                || Finding { message: phrase::is_a_prediction(), ..finding::simulated() }
            } else {
                finding::simulated
            },
        );
        self.found.extend(shards::find(manifest, closing));
        self.found.extend(manifest.simulation.as_ref().and_then(|it| ledger::Beyond::finding(&it.beyond)));
        let peak_memory = manifest.simulation.as_ref().and_then(|simulation| simulation.peak_memory);
        self.found
            .extend(peak_memory.filter(|&peak| peak > 1.0).map(|peak| finding::out_of_memory(percent(peak))));
        let cause = match closing.stop.as_ref().map(|stop| stop.reason) {
            Some(StopReason::Complete) => None,
            // The shards' own findings say why.
            _ if manifest.merged.is_some() => None,
            Some(StopReason::Interrupted) => Some(phrase::was_interrupted()),
            Some(StopReason::Refused) => Some(phrase::was_refused()),
            Some(StopReason::ClientError) => Some(phrase::client_gave_out()),
            Some(StopReason::Overloaded(Overload { missed, of, in_flight: [from, to] })) => {
                return self.found.push(finding::overloaded(missed, of, from, to));
            }
            None => Some(phrase::was_killed()),
        };
        let is_explained = self.found.iter().any(|finding| finding.code.has(Effect::PartialLoad));
        match cause {
            Some(cause) => self.found.push(finding::interrupted(cause, words::tasks(open))),
            None => self.add_if(cancelled > 0 && !is_explained, || finding::cut_off(words::tasks(cancelled))),
        }
        self.found.extend(closing.torn_line.map(finding::torn_ledger));
    }

    fn the_log(&mut self) {
        let sheet = self.sheet;
        let Some(log) = &sheet.log else { return };
        self.add_if(log.is_simulated, finding::simulated);
        self.add_if(log.holds.records && !log.holds.failures, finding::survivors_only);
        self.found.extend(log.findings.iter().cloned());
        self.add_if(log.holds.records && !(log.holds.start_times && log.holds.end_times), || {
            finding::no_timeline(match sheet.window.seconds {
                Some(_) => phrase::rates_on_reported(),
                None => phrase::rates_unknown(),
            })
        });
        let is_headline = |figure| !matches!(figure, Quantity::Latency(_, stat) if stat != Some(Stat::Mean));
        let differing = sheet.tool_figures.iter().filter(|it| is_headline(it.figure) && it.differs_by(0.01));
        let differing = list(differing.map(|figure| figure.figure.to_string()));
        self.add_if(!differing.is_empty(), || finding::tool_differs(&differing));
    }

    fn the_verdicts(&mut self) {
        let bridge = self.bridge;
        self.add_if(bridge.entered == 0, finding::no_tasks);
        let (unjudged, ungraded) = (bridge.unjudged - bridge.unsampled, bridge.ungraded - bridge.unsampled);
        self.add_if(unjudged > 0, || {
            let unknown = Metric::ALL.into_iter().filter(|&metric| bridge.unknown_limit[metric] > 0);
            let limits = Some(list(unknown.map(Metric::key))).filter(|limits| !limits.is_empty());
            let verdicts = (ungraded > 0).then(|| phrase::lacks_verdicts(words::tasks(ungraded)));
            let lack = sentences([limits.map(phrase::lacks_times), verdicts]);
            finding::unjudged_tasks(words::completed_tasks(unjudged), lack)
        });

        let answered = (bridge.entered - bridge.incomplete) as f64;
        let most_good = (bridge.good + bridge.unjudged) as f64 / bridge.entered as f64;
        let worst_limit = 1.0 - bridge.over_limit.0.into_iter().max().unwrap_or(0) as f64 / answered;
        let levels = self.required.into_iter().chain([0.99, 0.95, 0.9]);
        let misleading = levels
            .filter(|&level| worst_limit >= level - 1e-12 && most_good < level - 1e-12)
            .reduce(f64::max);
        if let Some(level) = misleading.filter(|_| bridge.unknown_limit.0 == [0; 5] && !self.was_cut_short())
        {
            let percentile = ((level * 1e6).round() / 1e4).to_string();
            self.found.push(finding::percentiles_pass(percentile, percent(most_good)));
        }
        self.add_if((1..100).contains(&bridge.entered), || {
            finding::few_samples(words::tasks(bridge.entered))
        });
    }

    fn the_client(&mut self) {
        let (Some(client), Some(manifest)) = (&self.sheet.client, &self.sheet.manifest) else { return };
        let (idle_share, steps) = (self.signs.idle_share, self.closing.clock_steps.len() as u64);
        self.add_if(client.limited, || {
            finding::client_limited(clauses([
                (client.doubtful_misses > 0)
                    .then(|| phrase::doubtful_misses(words::tasks(client.doubtful_misses))),
                (client.own_failures > 0).then(|| phrase::own_failures(words::attempts(client.own_failures))),
                idle_share.map(|share| phrase::idle_slots(percent(share))),
            ]))
        });
        self.found.extend(client.send_lag_ms.p99.filter(|&lag| lag > 20.0).map(finding::send_lag));
        if client.gaps_given_up > 0 {
            self.found.push(finding::gaps_given_up(words::attempts(client.gaps_given_up)));
        } else if let Some(share) = client.coalesced_share.filter(|&share| share > 0.05) {
            self.found.push(finding::coalesced_reads(percent(share)));
        }
        self.found.extend(manifest.target.proxy.as_ref().map(finding::through_proxy));
        self.add_if(steps > 0, || finding::clock_step(words::steps(steps)));
        self.add_if(manifest.client.timestamps == Stamps::Read, finding::read_timestamps);
        self.add_if(client.resent > 0, || finding::stale_connections(words::requests(client.resent)));
        let waits = client.slot_wait_ms;
        self.found.extend(waits.max.map(|longest| finding::slot_wait(words::tasks(waits.count), longest)));
    }

    fn the_window(&mut self) {
        let (Worksheet { window, flow, tokens, detail, log, .. }, signs) = (self.sheet, self.signs);
        let (entered, is_fixed) = (self.bridge.entered, window.design == Design::Fixed);
        // A log's last end says only roughly when its run stopped.
        let reach = signs.run_seconds * if log.is_some() { 1.05 } else { 1.0 };
        self.add_if(is_fixed && window.start_s + window.seconds.unwrap_or(0.0) > reach + 1e-6, || {
            finding::window_beyond_run(signs.run_seconds)
        });
        self.add_if(flow.backlog_grows == Some(true), || {
            finding::growing_backlog(flow.backlog_from, flow.backlog_to)
        });
        let (carried_in, carried_out) = (window.carried_in.tokens, window.carried_out.tokens);
        self.add_if(carried_in.abs_diff(carried_out) * 10 > tokens.generated.unwrap_or(u64::MAX), || {
            finding::unsteady_window(carried_in, carried_out)
        });
        let delivered = tokens.good.zip(tokens.generated).map(|(good, all)| (good as f64 / all as f64, all));
        if let Some(((delivered, all), own)) = delivered.zip(self.sheet.bounds().good_output_share.value) {
            self.add_if(carried_in * 10 > all && (delivered - own).abs() > 0.1, || {
                finding::carried_in_differ(percent(delivered), percent(own))
            });
        }
        let wave = signs.opening_wave.min(detail.concurrency.unwrap_or(0).into());
        self.add_if(self.sheet.holds().start_times && wave > 1 && wave * 2 >= entered, || {
            finding::opening_wave(wave, words::tasks(entered))
        });

        let thinks = self.classes().iter().any(|class| class.think_time.is_some());
        if self.was_cut_short() {
            return;
        }
        let is_off = |found: f64, expected: f64| (found - expected).abs() > 0.2 * expected;
        let held =
            if flow.in_flight.is_some() { flow.in_flight_while_loading } else { flow.in_flight_by_little };
        if let Some((held, stated)) = held.zip(detail.concurrency.filter(|_| !thinks))
            && entered >= 4 * u64::from(stated)
            && is_off(held, stated.into())
        {
            self.found.push(finding::littles_law(held, phrase::stated_concurrency(stated)));
        } else if let Some((implied, seen)) = flow.in_flight_by_little.zip(flow.in_flight) {
            self.add_if(is_off(implied, seen), || {
                finding::littles_law(implied, phrase::seen_in_flight(seen))
            });
        }
    }

    fn the_replies(&mut self) {
        let (bridge, signs) = (self.bridge, self.signs);
        let completed = bridge.ended(Outcome::Completed);
        let is_common = |tasks: u64| tasks * 20 > completed;
        let empty = bridge.incomplete - (bridge.entered - completed);
        self.add_if(self.sheet.client.is_some() && signs.unstreamed > 0, || {
            finding::not_streamed(words::answers(signs.unstreamed))
        });
        self.add_if(is_common(signs.bursts), || finding::burst_replies(words::answers(signs.bursts)));
        self.add_if(is_common(signs.silent_tails), || {
            finding::hidden_tokens(words::answers(signs.silent_tails))
        });
        self.add_if(signs.hidden_reasoning > 0, || {
            finding::hidden_reasoning(words::answers(signs.hidden_reasoning))
        });
        let is_jetstream =
            self.sheet.manifest.as_ref().is_some_and(|manifest| manifest.target.api.is_jetstream());
        self.add_if(is_jetstream && is_common(signs.early_firsts), || {
            finding::early_first_token(words::answers(signs.early_firsts))
        });
        self.add_if(empty > 0, || finding::empty_output(words::tasks(empty)));
        self.add_if(signs.completed_again > 0, || {
            finding::repeated_success(words::tasks(signs.completed_again))
        });
        self.add_if(signs.estimated > 0, || finding::estimated_tokens(words::answers(signs.estimated)));
        self.add_if(signs.uncounted > 0, || finding::uncounted_tokens(words::attempts(signs.uncounted)));
    }

    fn the_lengths(&mut self) {
        let Worksheet { lengths, manifest, .. } = self.sheet;
        let ends_naturally = self.classes().iter().any(|class| class.ends_naturally);
        match off_target(&lengths.output, 0.01) {
            Some((mean, target)) if mean < target && ends_naturally => {}
            Some((mean, target)) if mean < target => {
                let advice =
                    match manifest.as_ref().map(|manifest| manifest.target.body.contains_key("ignore_eos")) {
                        Some(true) => phrase::ignored_eos(),
                        Some(false) => phrase::force_length(),
                        None => phrase::ends_sooner(),
                    };
                let tasks = words::tasks(lengths.output.below_target);
                self.found.push(finding::short_output(mean, target.round() as u64, tasks, advice));
            }
            Some(_) if self.signs.holding_input * 2 > lengths.output.above_target => {
                self.found.push(finding::input_in_output(words::tasks(self.signs.holding_input)));
            }
            Some((mean, target)) => {
                let tasks = words::tasks(lengths.output.above_target);
                self.found.push(finding::long_output(mean, target.round() as u64, tasks));
            }
            None => {}
        }
        if let Some((mean, target)) = off_target(&lengths.input, 0.02) {
            let change = signed_percent(mean / target - 1.0);
            self.found.push(finding::input_off_target(mean, target.round() as u64, change));
        }
        let has_synthetic =
            self.sheet.client.is_some() && self.classes().iter().any(|class| class.dataset.is_none());
        if let Some(manifest) =
            manifest.as_ref().filter(|manifest| has_synthetic && manifest.workload.calibration.is_none())
        {
            let cause =
                if manifest.load.warmup.is_none() { phrase::no_warmup() } else { phrase::no_prompt_count() };
            self.found.push(finding::uncalibrated_lengths(cause));
        }
    }
}

/// The mean and the target, if they differ by more than the given share.
fn off_target(lengths: &Lengths, tolerance: f64) -> Option<(f64, f64)> {
    lengths.paired.filter(|(mean, target)| (mean - target).abs() > target * tolerance)
}
