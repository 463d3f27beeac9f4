//! A look over the requests that a run will send: what they add up to, and which will not fit or will repeat.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use audit::{Forecast, Forecaster};
use ledger::{Caveat, Load, Nanos, StopRule, Warmup};
use words::{finding, phrase};
use workload::{Calibrator, Plan, Schedule, Traffic};

use super::load::drains_warmup;
use super::outline::Outliner;
use super::replay::last_due;

/// A sample of this many generated requests stands for a run of any length. A file's rows are all looked at.
const MAX_DRAWN: u64 = 100_000;
/// Recorded sessions have hundreds of requests each, so fewer stand for a run that plays them over and over.
const MAX_REPLAYED: u64 = 2000;
/// Tokenizing is slow, so only this many of a dataset's rows are counted, and the rest estimated.
const MAX_COUNTED: u64 = 2000;
const MAX_ARRIVALS: usize = 100_000_000;

/// The conversations that will be measured. Unknown where the server's speed decides.
pub struct Extent {
    measured: Option<Range<u64>>,
    pub seconds: Option<f64>,
    /// The clock ends the run, and not a count of requests.
    is_timed: bool,
}

impl Extent {
    pub fn of(
        traffic: &Traffic,
        load: &Load,
        schedule: Option<&Schedule>,
        conversations: Option<u64>,
    ) -> Self {
        let (StopRule::Duration(length), Some(schedule)) = (load.stop, schedule) else {
            let last = schedule.zip(conversations).and_then(|(schedule, count)| {
                last_due(traffic, schedule.arrivals().take(MAX_ARRIVALS.min(count as usize)))
                    .filter(|_| count <= MAX_ARRIVALS as u64)
            });
            return Self {
                measured: conversations.map(|count| 0..count),
                seconds: last.map(Nanos::secs),
                is_timed: false,
            };
        };
        let start = match load.warmup {
            _ if drains_warmup(load, traffic.plays_scripts()) => None,
            Warmup::Duration(length) => Some(length),
            Warmup::Requests(tasks) => {
                schedule.arrivals().nth(tasks.saturating_sub(Calibrator::PROBES) as usize)
            }
        };
        let start = start.unwrap_or_default();
        let before =
            |edge: Nanos| schedule.arrivals().take(MAX_ARRIVALS).take_while(|&at| at < edge).count() as u64;
        Self {
            measured: Some(before(start)..before(start + length)),
            seconds: Some(length.secs()),
            is_timed: true,
        }
    }
}

/// The requests that exceed the server's context.
#[derive(Default)]
struct Overlong {
    tasks: u64,
    /// The recorded sessions that have any.
    scripts: HashSet<(usize, usize)>,
    /// The most tokens that one needs, and its row.
    longest: (u32, Option<u64>),
    /// A turn whose input alone is surely too long: its session's number, its row and its tokens.
    refused: Option<(u64, Option<u64>, u32)>,
}

/// The forecast, and the reason to refuse the run if a prompt cannot fit. A dry run also tokenizes a dataset's rows.
pub fn survey(
    traffic: &Traffic,
    extent: Extent,
    context: Option<u32>,
    is_dry: bool,
) -> (Forecast, Option<String>) {
    let rows_of = |(at, class): (usize, &workload::Class)| {
        Some((class.rows()?.count() as f64 / traffic.share(at)) as u64)
    };
    let rows = traffic.classes.iter().enumerate().filter_map(rows_of).max();
    let pass = Some(traffic.one_pass()).filter(|&sessions| sessions > 0);
    let in_files = rows.max(pass).max(traffic.trace.as_ref().map(|trace| trace.rows.len() as u64));
    let reach = in_files.unwrap_or(0).max(if pass.is_some() { MAX_REPLAYED } else { MAX_DRAWN });
    let planned = extent.measured.clone().unwrap_or(0..rows.max(pass).unwrap_or(MAX_DRAWN / 10));
    let looked_at = planned.start..planned.end.min(planned.start + reach);

    let mut rough = traffic.clone();
    let can_count = rough.tokenizer.take().is_some();
    let (mut forecaster, mut overlong) = (Forecaster::default(), Overlong::default());
    // A window of time cuts the sessions that begin in it, which are counted whole.
    let (mut counted, mut is_exact, mut repeats) = (0, !(extent.is_timed && traffic.has_turns()), 0);
    // What exceeds a class's own context is sent with a warning. Servers of vectors often cut it short on purpose.
    let mut long_inputs = BTreeMap::new();
    let mut outliner = Outliner::default();
    for index in looked_at.clone() {
        let mut plan = rough.plan(index);
        let class = &traffic.classes[plan.class];
        let is_near = |plan: &Plan| {
            class.context.is_some_and(|most| plan.inputs.iter().any(|&input| input > most / 2))
                || context.is_some_and(|context| {
                    inputs(traffic, plan).any(|(input, output)| input.saturating_add(output) > context / 2)
                })
        };
        let counts =
            class.rows().is_some() && can_count && counted < MAX_COUNTED && (is_dry || is_near(&plan));
        if counts {
            (plan, counted) = (traffic.counted_plan(index), counted + 1);
        }
        let has_text = traffic.script(&plan).is_some_and(|script| !script.messages.is_empty());
        let is_estimate = class.rows().is_some() && !counts || has_text && !can_count;
        is_exact &= !is_estimate;
        repeats += u64::from(plan.repeated) * plan.turns.len() as u64;
        if is_dry {
            forecaster.add_session(&outliner.outline(&rough, index, &plan), traffic.row_label(index));
        }
        let whole = inputs(traffic, &plan).map(|(input, output)| input.saturating_add(output));
        let longest = if class.is_generation() { whole.max() } else { plan.inputs.iter().copied().max() };
        if let Some((longest, most)) = longest.zip(class.context).filter(|(longest, most)| longest > most) {
            let (_, own) = long_inputs.entry(plan.class).or_insert((most, Overlong::default()));
            (own.tasks, own.longest) = (own.tasks + 1, own.longest.max((longest, plan.row)));
        }
        for (turn, (input, output)) in inputs(traffic, &plan).enumerate() {
            if !class.is_generation() {
                forecaster.add_other(
                    class.name.as_deref(),
                    input,
                    &traffic.describe_inputs(&plan, Default::default()).1,
                );
                continue;
            }
            forecaster.add(class.name.as_deref(), input, output);
            let Some(context) = context.filter(|&it| input.saturating_add(output) > it) else {
                continue;
            };
            overlong.tasks += 1;
            overlong.scripts.extend(plan.replay.map(|replay| (plan.class, replay.script)));
            let step = traffic.script(&plan).map(|script| &script.steps[plan.turns[turn].step as usize]);
            let row = step.map(|step| step.row).or(plan.row);
            overlong.longest = overlong.longest.max((input.saturating_add(output), row));
            // An estimate may be a third too high.
            let least = if is_estimate { input / 3 * 2 } else { input };
            if (turn == 0 || !class.ends_naturally) && least >= context {
                overlong.refused.get_or_insert((index, row, input));
            }
        }
    }

    let count = |range: &Range<u64>| (range.end - range.start) as f64;
    let scale = extent
        .measured
        .as_ref()
        .map(|measured| if measured.is_empty() { 1.0 } else { count(measured) / count(&looked_at) });
    let mut forecast = forecaster.finish(scale, extent.seconds, is_exact);
    let scaled = |tasks: u64| words::requests((tasks as f64 * scale.unwrap_or(1.0)).round() as u64);
    forecast.findings.extend(traffic.caveats.iter().map(Caveat::finding));
    if repeats > 0 {
        let raise =
            if forecast.units.generates() { finding::repeated_prompts } else { words::unit::repeated_inputs };
        forecast.findings.push(raise(scaled(repeats)));
    }
    let warning = |context: u32, overlong: &Overlong| {
        let example = match overlong.longest {
            (tokens, Some(row)) => phrase::row_needs(row.to_string(), tokens),
            (tokens, None) => phrase::longest_needs(tokens),
        };
        finding::overlong_prompts(scaled(overlong.tasks), context, example)
    };
    forecast.findings.extend(long_inputs.values().map(|(most, overlong)| warning(*most, overlong)));
    let (Some(context), 1..) = (context, overlong.tasks) else { return (forecast, None) };
    forecast.findings.push(warning(context, &overlong));
    let refusal = overlong.refused.map(|(index, row, tokens)| {
        let plan = traffic.plan(index);
        let class = &traffic.classes[plan.class];
        let fits = format!("does not fit the server's context of {context} tokens");
        if let Some(script) = traffic.script(&plan) {
            return format!(
                "{}, session {:.80}, entry {}: a prompt of {tokens} tokens {fits}. In all, {} of {} would not fit. \
                 Restart the server with a context of {} tokens, or give --overlong skip to leave those requests \
                 out, or --overlong send to count what the server does with them",
                script.file,
                render::printable(&script.name),
                row.unwrap_or(1),
                scaled(overlong.tasks),
                words::sessions(overlong.scripts.len() as u64),
                overlong.longest.0,
            );
        }
        let file = match (class.rows(), &traffic.trace) {
            (Some(rows), _) => Some(&rows.dataset.file),
            (None, Some(trace)) if !class.input_is_given => Some(&trace.file),
            _ => None,
        };
        let place = file.zip(row).map(|(file, row)| format!("{}, row {row}: ", file.path));
        if place.is_none() && class.input.constant() == Some(tokens) {
            return format!(
                "--input-tokens {tokens} {fits}. Lower it, or restart the server with a longer context"
            );
        }
        format!(
            "{}a prompt of {}{tokens} tokens {fits}. In all, {} would not fit. Give --overlong skip \
             to leave them out, or --overlong send to count what the server does with them",
            place.unwrap_or_default(),
            if is_exact { "" } else { "about " },
            scaled(overlong.tasks),
        )
    });
    (forecast, refusal)
}

/// How much of one pass over the recorded sessions would not fit.
pub fn shortened_sessions(traffic: &Traffic, context: u32) -> Option<Caveat> {
    let plans = (0..traffic.one_pass()).map(|index| traffic.plan(index)).filter(|plan| plan.replay.is_some());
    let is_over = |&(input, output): &(u32, u32)| input.saturating_add(output) > context;
    let each: Vec<_> = plans.map(|plan| inputs(traffic, &plan).filter(is_over).count() as u64).collect();
    let sessions = each.iter().filter(|&&requests| requests > 0).count() as u64;
    (sessions > 0).then(|| Caveat::ShortenedSessions {
        requests: each.iter().sum(),
        sessions,
        of: each.len() as u64,
    })
}

/// Each turn's whole input, if every earlier answer has its full length, and its output limit.
fn inputs(traffic: &Traffic, plan: &Plan) -> impl Iterator<Item = (u32, u32)> {
    plan.turns.iter().map(|turn| (turn.input.saturating_add(traffic.system_tokens_of(plan)), turn.output))
}
