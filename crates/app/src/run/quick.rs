//! A run that is given no load or lengths ends in about a minute: a few probes time the server, and size the run to it.

mod size;

use std::time::Instant;

use engine::Halt;
use ledger::{Caveat, Ending, Nanos, Outcome, RunFolder, StopRule, Warmup};
use words::live as say;
use workload::LengthDistribution;

use self::size::{MINUTE, Sample, Size, Speed};
use super::probes::{PROBE_OUTPUT, Probe};
use super::stages::ActiveRun;
use crate::spec::PatternSpec;

/// The first probe is as short as can be, since nothing is known. If it times out, one more is tried.
const FIRST: Probe = Probe { length: 8, output: 4, timeout: Nanos::from_secs(20) };
const LATER_TIMEOUT: Nanos = Nanos::from_secs(15);
const MAX_PROBES: usize = 3;
/// No probe is begun that should take longer than this many seconds, nor to time the server once `PROBING` have passed.
const PROBE_SECONDS: f64 = 6.0;
const PROBING: f64 = 12.0;
/// Tokens beyond the limit are named as the cause of a lighter run if they take longer than this many seconds.
const NOTABLE_SURPLUS: f64 = 1.0;

impl ActiveRun<'_> {
    /// Times the server, plans the run again to fit it, says what was chosen, and calibrates the prompts.
    pub fn size_to_server(&mut self, folder: &RunFolder) -> Result<(), Halt> {
        let began = Instant::now();
        self.reporter.aim = Some(Nanos::from_secs_f64(MINUTE));
        let lengths = &self.workload.forecast.lengths;
        let [input, output] = [&lengths.input, &lengths.output].map(|it| it.max.unwrap_or(1.0) as u32);
        let usual = Size { concurrency: PatternSpec::DEFAULT_CONCURRENCY, input, output };
        let (samples, timed_out) = self.time_probes(usual, began)?;
        self.probes.is_stuck = samples.is_empty() && timed_out.is_some();
        let mut speed = Speed::of(&samples);
        if let Some(speed) = speed.as_mut().filter(|speed| speed.size(usual) != usual) {
            self.time_batch(speed, usual)?;
        }
        let size = match speed {
            Some(speed) => speed.size(usual),
            None if self.probes.is_stuck => Size::least(usual),
            None => usual,
        };
        match (samples.last(), timed_out) {
            (Some(_), _) if size == usual => {}
            (Some(last), _) if last.surplus_seconds() > NOTABLE_SURPLUS => {
                self.context.note(say::ignores_limit(last.surplus));
            }
            (Some(last), _) => {
                self.context.note(say::is_slow(last.first_token, last.input, last.per_output * 1e3))
            }
            (None, Some(ending)) => self.context.warn(why_stuck(&ending, began.elapsed().as_secs_f64())),
            (None, None) => {}
        }

        let probe_seconds =
            speed.map(|speed| speed.seconds(Size { concurrency: 1, output: PROBE_OUTPUT, ..size }));
        let checks = probe_seconds.map_or(0, |each| ((PROBE_SECONDS / 2.0 / each) as u64).min(2));
        let spent = began.elapsed().as_secs_f64() + checks as f64 * probe_seconds.unwrap_or(0.0);
        let (window, timeout) = size.times(speed, spent);
        // The probes have warmed up a server that will have one request at a time.
        let wave = if size.concurrency > 1 { size.concurrency.into() } else { 0 };
        self.replan(size, window, timeout, self.probes.sent + checks + wave)?;
        if size != usual {
            let Size { concurrency, input: input_tokens, output: output_tokens } = size;
            let caveat = Caveat::SizedDown { input_tokens, output_tokens, concurrency };
            self.manifest.workload.caveats.extend(speed.map(|_| caveat));
            // A command that the report suggests must send the same requests.
            self.manifest.flags.extend(size.flags().map(|(flag, value)| format!("{flag}={value}")));
        }
        self.setup.announce_load(&self.workload, self.context);
        self.calibrate(checks, Nanos::from_secs_f64(PROBE_SECONDS), folder)
    }

    /// Sends ever longer probes, for as long as they are quick. It also returns the last that timed out.
    fn time_probes(&mut self, usual: Size, began: Instant) -> Result<(Vec<Sample>, Option<Ending>), Halt> {
        let (mut samples, mut timeouts) = (Vec::<Sample>::new(), Vec::new());
        let mut probe =
            Probe { length: FIRST.length.min(usual.input), output: FIRST.output.min(usual.output), ..FIRST };
        for _ in 0..MAX_PROBES {
            let ending = self.probe(probe)?;
            let sample = Sample::of(&ending, probe);
            if ending.outcome == Outcome::TimedOut {
                timeouts.push(ending);
            }
            samples.extend(sample);
            let is_late = began.elapsed().as_secs_f64() > PROBING;
            // The first request may have waited for the model to be loaded, so a slow one is repeated.
            let is_first_slow =
                samples.len() == 1 && samples[0].first_token > PROBE_SECONDS && timeouts.is_empty();
            probe.timeout = LATER_TIMEOUT;
            match sample {
                _ if timeouts.len() == 2 || timeouts.len() == 1 && !samples.is_empty() => break,
                Some(_) if is_first_slow => {}
                Some(sample) => {
                    let length = sample.input_within(PROBE_SECONDS).min(usual.input / 2);
                    if is_late || length < 2 * sample.input {
                        break;
                    }
                    let output = if sample.per_output * f64::from(PROBE_OUTPUT) < 2.0 {
                        PROBE_OUTPUT
                    } else {
                        FIRST.output
                    };
                    probe = Probe { length, output: output.min(usual.output), ..probe };
                }
                None if is_late && timeouts.is_empty() => break,
                None => {}
            }
        }
        Ok((samples, timeouts.pop()))
    }

    /// Finds how much of its speed the server keeps with several requests at once, if that takes little time.
    fn time_batch(&mut self, speed: &mut Speed, usual: Size) -> Result<(), Halt> {
        let size = Size { input: speed.least_input, output: PROBE_OUTPUT.min(usual.output), ..usual };
        if speed.seconds(size) > PROBE_SECONDS {
            return Ok(());
        }
        let began = Instant::now();
        let probe =
            Probe { length: FIRST.length.min(usual.input), output: size.output, timeout: LATER_TIMEOUT };
        if self.send_probes(probe, size.concurrency)?.outcome == Outcome::Completed {
            speed.observe_batch(size, began.elapsed().as_secs_f64());
        }
        Ok(())
    }

    fn replan(&mut self, size: Size, window: Nanos, timeout: Nanos, warmup: u64) -> Result<(), Halt> {
        let mut spec = self.setup.spec.workload.clone();
        spec.classes[0].input_tokens = Some(LengthDistribution::fixed(size.input));
        spec.classes[0].output_tokens = Some(LengthDistribution::fixed(size.output));
        let load = &mut spec.load;
        load.pattern = PatternSpec::Closed { concurrency: Some(size.concurrency) };
        (load.stop, load.timeout) = (Some(StopRule::Duration(window)), timeout);
        load.warmup = Some(Warmup::Requests(warmup));
        let plan = self.setup.plan(&spec, 0).map_err(|error| Halt::Client(error.to_string()))?;
        (self.manifest.workload, self.manifest.load) = (plan.manifest.workload, plan.manifest.load);
        self.workload = plan.workload;
        let times = [("--duration", window.to_string()), ("--timeout", timeout.to_string())];
        for (flag, value) in size.flags().into_iter().chain(times) {
            self.workload.defaults.forget(flag);
            self.workload.defaults.choose(flag, value);
        }
        self.reporter.replan(&self.manifest, &self.workload);
        Ok(())
    }
}

/// What to tell the user when no probe has finished in so many seconds. `ending` is the last one's.
fn why_stuck(ending: &Ending, seconds: f64) -> words::Text {
    let time = say::clock(seconds);
    match ending.output.map(|count| count.tokens.0) {
        Some(tokens) if tokens > FIRST.output => say::never_stops(time, tokens, FIRST.output),
        _ if ending.first_token_ns.is_some() => say::never_finishes(time, FIRST.output),
        _ => say::is_silent(time),
    }
}
