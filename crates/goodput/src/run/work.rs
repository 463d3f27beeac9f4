//! The user's files, read once, and what one run will send of them. None of it needs the server.

use std::sync::Arc;

use audit::Forecast;
use import::Reader;
use ledger::{Load, Pattern, StopRule};
use workload::{Class, Schedule, Spread, Tokenizer, Trace, Traffic};

use super::args::{Overlong, WorkArgs};
use super::setup::{Defaults, Variation};
use super::{classes, load, survey};
use crate::exit::Failure;
use crate::output;

pub struct Work {
    classes: Vec<Class>,
    trace: Option<Arc<Trace>>,
    tokenizer: Option<Arc<Tokenizer>>,
    context: Option<u32>,
    defaults: Defaults,
}

pub struct Sending {
    pub traffic: Traffic,
    pub load: Load,
    pub schedule: Option<Schedule>,
    /// Where the run is of a number of tasks.
    pub conversations: Option<u64>,
    pub forecast: Forecast,
    pub defaults: Defaults,
}

impl Work {
    pub fn read(args: &WorkArgs) -> Result<Self, Failure> {
        let (mut reader, mut defaults) = (Reader::new(args.reading.options()), Defaults::default());
        let classes = classes::read(args, &mut reader, &mut defaults)?;
        let mut trace = args.load.trace.as_ref().map(|path| reader.trace(path)).transpose()?;
        if let Some((trace, slice)) = trace.as_mut().zip(args.load.slice) {
            let length = trace.length();
            trace.retain(|row| (slice.start..slice.end).contains(&row.at));
            if trace.rows.is_empty() {
                let path = &trace.file.path;
                return Err(Failure::usage(format!(
                    "--slice holds no row of {path}, which lasts {length} from its first. Widen it"
                )));
            }
        }
        reader.notes.iter().for_each(|note| output::note(&format!("note: {note}")));
        let tokenizer =
            args.workload.tokenizer.as_deref().map(Tokenizer::load).transpose().map_err(Failure::usage)?;
        Ok(Self {
            classes,
            trace: trace.map(Arc::new),
            tokenizer: tokenizer.map(Arc::new),
            context: None,
            defaults,
        })
    }

    /// Those that the classes name.
    pub fn models(&self) -> Vec<&str> {
        self.classes.iter().filter_map(|class| class.model.as_deref()).collect()
    }

    pub fn spends_rows(&self) -> bool {
        self.classes.iter().any(|class| class.rows().is_some_and(|rows| !rows.cache_bust))
    }

    /// The conversations that would reach the end of every dataset.
    pub fn rows(&self) -> u64 {
        let weight: f64 = self.classes.iter().map(|class| class.weight).sum();
        let reach = |class: &Class| Some((class.rows()?.count() as f64 * weight / class.weight) as u64);
        self.classes.iter().filter_map(reach).max().unwrap_or(0)
    }

    /// Chooses the lengths that nothing gives.
    pub fn fit(&mut self, args: &WorkArgs, context: Option<u32>) -> Result<(), Failure> {
        self.context = context;
        let context = context.unwrap_or(u32::MAX);
        let room = |taken: &Spread| context.saturating_sub(taken.most().saturating_add(8));
        for class in &mut self.classes {
            if !class.input_is_given {
                class.input = Spread::fixed((context / 2).min(room(&class.output)).clamp(1, 512));
            }
            if !class.output_is_given {
                class.output = Spread::fixed((context / 4).min(room(&class.input)).clamp(1, 200));
            }
        }
        let said = self.traffic(&Variation::of(args))?.record(None);
        for (class, said) in self.classes.iter().zip(said.classes) {
            let lengths = [("--input-tokens", said.input_tokens), ("--output-tokens", said.output_tokens)];
            for ((flag, length), is_given) in
                lengths.into_iter().zip([class.input_is_given, class.output_is_given])
            {
                length.filter(|_| !is_given).map(|length| self.defaults.or(flag, None, length));
            }
        }
        Ok(())
    }

    fn traffic(&self, variation: &Variation) -> Result<Traffic, Failure> {
        let mut classes = self.classes.clone();
        for (class, input) in classes.iter_mut().zip(variation.input.iter().cycle()) {
            class.input = input.clone();
        }
        Traffic::new(classes, self.trace.clone(), self.tokenizer.clone(), &variation.run_id, variation.seed)
            .map_err(Failure::usage)
    }

    pub fn plan(&self, args: &WorkArgs, variation: &Variation) -> Result<Sending, Failure> {
        let mut traffic = self.traffic(variation)?;
        traffic.after(variation.after);
        let policy = args.workload.overlong;
        let whole = self.survey(
            args,
            variation,
            traffic.clone(),
            policy == Overlong::Refuse && !args.workload.dry_run,
        )?;
        let is_overlong = |sending: &Sending| {
            sending.forecast.findings.iter().any(|it| it.code == words::Code::OverlongPrompts)
        };
        let Some(context) = self.context.filter(|_| policy == Overlong::Skip && is_overlong(&whole)) else {
            return Ok(whole);
        };
        let rest =
            traffic.keep_within(context).then(|| self.survey(args, variation, traffic, false)).transpose()?;
        // A dataset's rows were counted as they were kept, and the survey only estimates them.
        let mut rest = rest.filter(|rest| self.rows() > 0 || !is_overlong(rest)).ok_or_else(|| {
            Failure::usage(format!("no task fits the server's context of {context} tokens. Lower the lengths, or restart the server with more"))
        })?;
        rest.forecast.findings.push(words::finding::overlong_skipped(context));
        Ok(rest)
    }

    fn survey(
        &self,
        args: &WorkArgs,
        variation: &Variation,
        mut traffic: Traffic,
        refuses: bool,
    ) -> Result<Sending, Failure> {
        let mut defaults = self.defaults.clone();
        let load = load::plan(&args.load, variation, &traffic, &mut defaults).map_err(Failure::usage)?;
        let schedule = Schedule::new(&load, traffic.trace.as_ref(), variation.seed);
        let conversations =
            if let StopRule::Requests(tasks) = load.stop { Some(traffic.end_after(tasks)) } else { None };
        let extent = survey::Extent::of(&load, schedule.as_ref(), conversations);
        let (forecast, refusal) = survey::survey(&traffic, extent, self.context, args.workload.dry_run);
        match refusal.filter(|_| refuses) {
            Some(refusal) => Err(Failure::usage(refusal)),
            None => Ok(Sending { traffic, load, schedule, conversations, forecast, defaults }),
        }
    }
}

impl Sending {
    /// An open loop at the highest rate that it will reach.
    pub fn peak_pattern(&self) -> Pattern {
        match (self.load.pattern, &self.schedule) {
            (Pattern::Open { arrival, max_in_flight, .. }, Some(schedule)) => {
                Pattern::Open { rate: schedule.peak_rate(), arrival, max_in_flight }
            }
            (closed, _) => closed,
        }
    }
}
