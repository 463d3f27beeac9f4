//! A look over the requests that a run will send: what they add up to, and which will not fit or will repeat.

use std::ops::Range;

use audit::{Forecast, Forecaster};
use ledger::{Caveat, Load, Nanos, StopRule, Warmup};
use words::{finding, phrase};
use workload::{Calibrator, Plan, Schedule, Traffic};

use super::load::drains_warmup;

/// A sample of this many generated requests stands for a run of any length. A file's rows are all looked at.
const MAX_DRAWN: u64 = 100_000;
/// Tokenizing is slow, so only this many of a dataset's rows are counted, and the rest estimated.
const MAX_COUNTED: u64 = 2000;
const MAX_ARRIVALS: usize = 100_000_000;

/// The conversations that will be measured. Unknown where the server's speed decides.
pub struct Extent {
    measured: Option<Range<u64>>,
    pub seconds: Option<f64>,
}

impl Extent {
    pub fn of(load: &Load, schedule: Option<&Schedule>, conversations: Option<u64>) -> Self {
        let (StopRule::Duration(length), Some(schedule)) = (load.stop, schedule) else {
            let last = schedule
                .zip(conversations)
                .and_then(|(schedule, count)| schedule.arrivals().take(MAX_ARRIVALS).nth(count as usize - 1));
            return Self { measured: conversations.map(|count| 0..count), seconds: last.map(Nanos::secs) };
        };
        let start = match load.warmup {
            _ if drains_warmup(load) => None,
            Warmup::Duration(length) => Some(length),
            Warmup::Requests(tasks) => {
                schedule.arrivals().nth(tasks.saturating_sub(Calibrator::PROBES) as usize)
            }
        };
        let start = start.unwrap_or_default();
        let before =
            |edge: Nanos| schedule.arrivals().take(MAX_ARRIVALS).take_while(|&at| at < edge).count() as u64;
        Self { measured: Some(before(start)..before(start + length)), seconds: Some(length.secs()) }
    }
}

/// The requests that exceed the server's context.
#[derive(Default)]
struct Overlong {
    tasks: u64,
    /// The most tokens that one needs, and its row.
    longest: (u32, Option<u64>),
    /// A turn whose input alone is surely too long: its class, its row and its tokens.
    refused: Option<(usize, Option<u64>, u32)>,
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
    let reach =
        rows.max(traffic.trace.as_ref().map(|trace| trace.rows.len() as u64)).unwrap_or(0).max(MAX_DRAWN);
    let planned = extent.measured.clone().unwrap_or(0..rows.unwrap_or(MAX_DRAWN / 10));
    let looked_at = planned.start..planned.end.min(planned.start + reach);

    let mut rough = traffic.clone();
    let can_count = rough.tokenizer.take().is_some();
    let (mut forecaster, mut overlong) = (Forecaster::default(), Overlong::default());
    let (mut counted, mut is_exact, mut repeats) = (0, true, 0);
    for index in looked_at.clone() {
        let mut plan = rough.plan(index);
        let class = &traffic.classes[plan.class];
        let is_near = |plan: &Plan| {
            context.is_some_and(|context| {
                inputs(plan).any(|(input, output)| input.saturating_add(output) > context / 2)
            })
        };
        let counts =
            class.rows().is_some() && can_count && counted < MAX_COUNTED && (is_dry || is_near(&plan));
        if counts {
            (plan, counted) = (traffic.counted_plan(index), counted + 1);
        }
        let is_estimate = class.rows().is_some() && !counts;
        is_exact &= !is_estimate;
        repeats += u64::from(plan.repeated) * plan.turns.len() as u64;
        for (turn, (input, output)) in inputs(&plan).enumerate() {
            forecaster.add(class.name.as_deref(), input, output);
            let Some(context) = context.filter(|&context| input.saturating_add(output) > context) else {
                continue;
            };
            overlong.tasks += 1;
            overlong.longest = overlong.longest.max((input.saturating_add(output), plan.row));
            // An estimate may be a third too high.
            let least = if is_estimate { input / 3 * 2 } else { input };
            if (turn == 0 || !class.ends_naturally) && least >= context {
                overlong.refused.get_or_insert((plan.class, plan.row, input));
            }
        }
    }

    let count = |range: &Range<u64>| (range.end - range.start) as f64;
    let scale = extent
        .measured
        .as_ref()
        .map(|measured| if measured.is_empty() { 1.0 } else { count(measured) / count(&looked_at) });
    let mut forecast = forecaster.finish(scale, extent.seconds, is_exact);
    let scaled = |tasks: u64| words::tasks((tasks as f64 * scale.unwrap_or(1.0)).round() as u64);
    forecast.findings.extend(traffic.caveats.iter().map(Caveat::finding));
    if repeats > 0 {
        forecast.findings.push(finding::repeated_prompts(scaled(repeats)));
    }
    let (Some(context), 1..) = (context, overlong.tasks) else { return (forecast, None) };
    let example = match overlong.longest {
        (tokens, Some(row)) => phrase::row_needs(row.to_string(), tokens),
        (tokens, None) => phrase::longest_needs(tokens),
    };
    forecast.findings.push(finding::overlong_prompts(scaled(overlong.tasks), context, example));
    let refusal = overlong.refused.map(|(class, row, tokens)| {
        let class = &traffic.classes[class];
        let file = match (class.rows(), &traffic.trace) {
            (Some(rows), _) => Some(&rows.dataset.file),
            (None, Some(trace)) if !class.input_is_given => Some(&trace.file),
            _ => None,
        };
        let place = file.zip(row).map(|(file, row)| format!("{}, row {row}: ", file.path));
        let fits = format!("does not fit the server's context of {context} tokens");
        if place.is_none() && class.input.constant() == Some(tokens) {
            return format!("--input-tokens {tokens} {fits}. Lower it, or restart the server with more");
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

/// Each turn's whole input, if every earlier answer has its full length, and its output limit.
fn inputs(plan: &Plan) -> impl Iterator<Item = (u32, u32)> {
    plan.turns.iter().scan(0u32, |held, turn| {
        let input = held.saturating_add(turn.input);
        *held = input.saturating_add(turn.output);
        Some((input, turn.output))
    })
}
