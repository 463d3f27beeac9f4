//! From a workload's spec and its files to the requests of one run. None of it needs a server.

mod classes;
mod inputs;
mod load;
mod outline;
mod replay;
mod survey;
mod waits;

use std::sync::Arc;

use audit::Forecast;
use import::Reader;
use import::production::Sampling;
use ledger::{Api, Caveat, Load, Pattern, StopRule, Workload};
use words::{Code, live};
use workload::{Class, LengthDistribution, Schedule, Scripts, SystemPrompt, Tokenizer, Trace, Traffic};

pub use self::load::{Defaults, drains_warmup, warmup_time};
pub use self::replay::LONGEST;
use self::replay::Taken;
use crate::spec::{Overlong, PatternSpec, PromptSource, ReplaySpeed, SystemSpec, WorkloadSpec};
use crate::{Context, Error, Result};

/// A workload's files, read once for all the runs of a job.
pub struct Planner {
    classes: Vec<Class>,
    trace: Option<Arc<Trace>>,
    tokenizer: Option<Arc<Tokenizer>>,
    system: Option<SystemPrompt>,
    /// The server's context length, if it is known.
    context_tokens: Option<u32>,
    defaults: Defaults,
    caveats: Vec<Caveat>,
}

/// What one run will send, and when.
pub struct WorkloadPlan {
    pub traffic: Traffic,
    pub load: Load,
    /// A closed loop has none.
    pub schedule: Option<Schedule>,
    /// How many conversations begin, if the run is of a number of requests.
    pub conversations: Option<u64>,
    pub forecast: Forecast,
    pub defaults: Defaults,
}

impl Planner {
    pub fn read(spec: &WorkloadSpec, context: &Context) -> Result<Self> {
        Self::taking(Taken::Sessions, spec, context)
    }

    /// Takes a trace's requests at their own times where it can, so that any stretch of it can be played alone.
    pub fn read_timed(spec: &WorkloadSpec, context: &Context) -> Result<Self> {
        Self::taking(Taken::TimedRequests, spec, context)
    }

    fn taking(taken: Taken, spec: &WorkloadSpec, context: &Context) -> Result<Self> {
        let (mut reader, mut defaults) = (Reader::new(spec.reading.clone()), Defaults::default());
        reader.max_file_bytes = spec.max_file_bytes;
        let mut classes = classes::read(spec, &mut reader, &mut defaults)?;
        let tokenizer = spec.tokenizer.as_deref().map(Tokenizer::load).transpose().map_err(Error::invalid)?;
        reader.tokenizer = tokenizer.map(Arc::new);
        let follows_trace = |class: &Class| class.rows().is_none() && class.sessions.is_none();
        let taken = if classes.iter().any(follows_trace) { taken } else { Taken::Arrivals };
        let trace = replay::read(spec, &mut reader, taken)?.map(Arc::new);
        let system = match &spec.system {
            Some(SystemSpec::File(path)) => Some(reader.system_prompt(path)?),
            Some(SystemSpec::Tokens(tokens)) => Some(SystemPrompt::synthetic(*tokens)),
            None => None,
        };
        for class in &mut classes {
            if follows_trace(class) {
                class.sessions = trace.clone().filter(|trace| trace.scripts.is_some());
            }
            if class.sessions.is_some() && !class.is_generation() {
                refuse!(
                    "the trace is of chat sessions, which cannot be sent as embeddings or rerank. Give --rate"
                );
            }
            if class.prefix.is_some() && class.scripts().is_some_and(Scripts::has_own_prefixes) {
                refuse!(
                    "--prefix-ratio does not apply, since these sessions already say which prefixes they share. Leave it out; \
                     --system-tokens adds a prefix that all of them share"
                );
            }
            if let Err(problem) = class.check_gate() {
                let name = class.name.as_ref().map(|name| format!("class {name}: ")).unwrap_or_default();
                refuse!("{name}{problem}");
            }
        }
        let caveats = [reader.caveats(), classes::shifted_means(spec)].concat();
        reader.notes.iter().for_each(|note| context.note(format!("note: {note}")));
        Ok(Self {
            classes,
            trace,
            tokenizer: reader.tokenizer,
            system,
            context_tokens: None,
            defaults,
            caveats,
        })
    }

    /// Whether each run uses up rows of a dataset, which a later run must skip to stay out of the server's cache.
    pub fn consumes_rows(&self) -> bool {
        self.classes.iter().any(|class| class.rows().is_some_and(|rows| !rows.cache_bust))
    }

    /// How many conversations would reach the end of every dataset.
    pub fn rows(&self) -> u64 {
        let weight: f64 = self.classes.iter().map(|class| class.weight).sum();
        let reach = |class: &Class| Some((class.rows()?.count() as f64 * weight / class.weight) as u64);
        self.classes.iter().filter_map(reach).max().unwrap_or(0)
    }

    /// Refuses prompts of which this API would be sent only a part, and a grader of what it cannot say.
    pub fn check_api(&self, class: usize, api: Api) -> Result<()> {
        let class = &self.classes[class];
        if !matches!(api, Api::Chat | Api::Responses | Api::Anthropic) && classes::grades_calls(class) {
            refuse!(
                "the {} API has no tool calls, so the tool-call grader would fail every answer. Give --api chat, \
                 responses or anthropic",
                api.key()
            );
        }
        classes::check_media(class, api)
    }

    /// Gives a class a context of its own. If it embeds or reranks, that is the most tokens in one input.
    pub fn limit_class(&mut self, class: usize, context_tokens: Option<u32>) {
        self.classes[class].context = context_tokens;
    }

    /// Chooses the lengths that nothing gives, so that they fit the server's context.
    pub fn fit_to(&mut self, spec: &WorkloadSpec, context_tokens: Option<u32>) -> Result<()> {
        self.context_tokens = context_tokens;
        let (seed, system) = (spec.seed, self.system.as_ref().map_or(0, |system| system.tokens));
        if let Some(context) = context_tokens.filter(|&context| system >= context) {
            refuse!(
                "a system prompt of {system} tokens does not fit the server's context of {context} tokens. Shorten it, \
                 or restart the server with more"
            );
        }
        let context = context_tokens.map_or(u32::MAX, |context| context - system);
        for (class, spec) in self.classes.iter_mut().zip(&spec.classes) {
            let context = class.context.map_or(context, |own| own.saturating_sub(system));
            let room = |taken: &LengthDistribution| context.saturating_sub(taken.max().saturating_add(8));
            if !class.is_generation() {
                if spec.input_tokens.is_none() {
                    let half = class.context.map_or(u32::MAX, |context| context / 2);
                    class.input = LengthDistribution::fixed(half.clamp(1, inputs::INPUT_TOKENS));
                }
                continue;
            }
            if spec.source == PromptSource::Agents && context_tokens.is_some() {
                class.sessions = Some(Trace::of_agent_preset(seed, Some(context)).into());
            }
            if spec.input_tokens.is_none() {
                class.input = LengthDistribution::fixed((context / 2).min(room(&class.output)).clamp(1, 512));
            }
            if spec.output_tokens.is_none() {
                let is_worked =
                    class.rows().is_some_and(|rows| rows.dataset.items.iter().any(|it| it.is_worked));
                let usual = if is_worked || classes::grades_calls(class) { 1024 } else { 200 };
                class.output =
                    LengthDistribution::fixed((context / 4).min(room(&class.input)).clamp(1, usual));
            }
            classes::check_room(class)?;
        }
        for (used, spec) in self.traffic(spec)?.record(None).classes.into_iter().zip(&spec.classes) {
            if let (None, Some(length)) = (&spec.input_tokens, used.input_tokens) {
                self.defaults.choose("--input-tokens", length);
            }
            if let (None, Some(length)) = (&spec.output_tokens, used.output_tokens) {
                self.defaults.choose("--output-tokens", length);
            }
        }
        Ok(())
    }

    /// Plans one run. `spec` may differ from the one that was read in its load, seed, run id and lengths.
    /// Earlier runs have taken `rows_consumed` conversations from the datasets.
    pub fn plan(&self, spec: &WorkloadSpec, rows_consumed: u64) -> Result<WorkloadPlan> {
        let mut traffic = self.traffic(spec)?;
        traffic.after(rows_consumed);
        let whole = self.survey(spec, traffic.clone())?;
        let is_overlong =
            |plan: &WorkloadPlan| plan.forecast.findings.iter().any(|it| it.code == Code::OverlongPrompts);
        let context =
            self.context_tokens.or_else(|| self.classes.iter().filter_map(|class| class.context).max());
        let (Overlong::Skip, Some(context), true) = (spec.overlong, context, is_overlong(&whole)) else {
            return Ok(whole);
        };
        let shared = self.context_tokens.unwrap_or(u32::MAX);
        traffic.caveats.extend(survey::shortened_sessions(&traffic, shared));
        if traffic.keep_within(shared) {
            let mut rest = self.survey(spec, traffic)?;
            // A dataset's rows were counted as they were kept, and the survey only estimates them.
            if self.rows() > 0 || !is_overlong(&rest) {
                rest.forecast.findings.push(words::finding::overlong_skipped(context));
                return Ok(rest);
            }
        }
        refuse!(
            "no request fits the server's context of {context} tokens. Lower the lengths, or restart the \
             server with a longer context"
        )
    }

    fn traffic(&self, spec: &WorkloadSpec) -> Result<Traffic> {
        let mut classes = self.classes.clone();
        if let Some(input) = &spec.classes[0].input_tokens {
            classes[0].input = input.clone();
        }
        if let Some(output) = &spec.classes[0].output_tokens {
            classes[0].output = output.clone();
        }
        let traffic =
            Traffic::new(classes, self.trace.clone(), self.tokenizer.clone(), &spec.run_id, spec.seed);
        let mut traffic = traffic.map_err(Error::invalid)?;
        traffic.caveats = self.caveats.clone();
        if makes_up_for_sampling(spec) {
            traffic.caveats.retain(|caveat| !matches!(caveat, Caveat::SampledTrace { .. }));
        }
        (traffic.system, traffic.max_think) = (self.system.clone(), spec.max_think);
        if let PatternSpec::Replay { speed: ReplaySpeed::Factor(speed), .. } = spec.load.pattern
            && traffic.plays_scripts()
        {
            traffic.speed = speed;
        }
        Ok(traffic)
    }

    fn survey(&self, spec: &WorkloadSpec, mut traffic: Traffic) -> Result<WorkloadPlan> {
        let mut defaults = self.defaults.clone();
        let load = load::plan(&spec.load, &traffic, &mut defaults)?;
        let schedule = Schedule::new(&load, traffic.trace.as_ref(), spec.seed);
        let conversations =
            if let StopRule::Requests(count) = load.stop { Some(traffic.end_after(count)) } else { None };
        let extent = survey::Extent::of(&traffic, &load, schedule.as_ref(), conversations);
        if let (Some(trace), Some(seconds), false) = (&traffic.trace, extent.seconds, spec.dry_run) {
            replay::check_length(trace, seconds)?;
        }
        match survey::survey(&traffic, extent, self.context_tokens, spec.dry_run) {
            (_, Some(refusal)) if spec.overlong == Overlong::Refuse && !spec.dry_run => {
                Err(Error::Invalid(refusal))
            }
            (forecast, _) => {
                let overlong = forecast.findings.iter().find(|it| it.code == Code::OverlongPrompts);
                let has_inputs = traffic.classes.iter().any(Class::is_pooling);
                if let Some(overlong) =
                    overlong.filter(|_| has_inputs && spec.refuses_long_inputs && !spec.dry_run)
                {
                    refuse!("{}", overlong.message);
                }
                if let (Pattern::Closed { concurrency }, StopRule::Duration(_)) = (load.pattern, load.stop) {
                    traffic.start_midway(concurrency);
                }
                Ok(WorkloadPlan { traffic, load, schedule, conversations, forecast, defaults })
            }
        }
    }
}

impl WorkloadPlan {
    /// The load's pattern, with an open loop at the highest rate that it will reach.
    pub fn peak_pattern(&self) -> Pattern {
        match (self.load.pattern, &self.schedule) {
            (Pattern::Open { arrival, max_in_flight, .. }, Some(schedule)) => {
                Pattern::Open { rate: schedule.peak_rate(), arrival, max_in_flight }
            }
            (closed, _) => closed,
        }
    }

    /// Tells the user the load, the classes and the defaults.
    pub fn describe(&self, context: &Context) {
        let workload: Workload = self.traffic.record(None);
        context.fact(live::load(), render::load(&self.load, &workload));
        workload.classes.iter().for_each(|class| context.fact(live::requests(), render::class(class)));
        if !self.defaults.0.is_empty() {
            context.fact(live::defaults(), self.defaults.0.join(" "));
        }
        waits::notes(&self.traffic, &self.load).into_iter().for_each(|note| context.note(note));
    }
}

/// Whether a sampled trace is replayed at the whole load, or at a load that the user or a search has set.
fn makes_up_for_sampling(spec: &WorkloadSpec) -> bool {
    match (&spec.load.pattern, spec.reading.sampling) {
        (_, Some(Sampling::Tail)) => false,
        (PatternSpec::Replay { speed: ReplaySpeed::Factor(speed), .. }, sampling) => {
            matches!(sampling, Some(Sampling::Share(share)) if share < 1.0 && share * speed > 0.99)
        }
        _ => true,
    }
}
