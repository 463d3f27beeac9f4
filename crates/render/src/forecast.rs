//! The report of `--dry-run`: what a run, or each run of a sweep, would send.

use audit::{Forecast, LengthPair, Lengths, SessionShape};
use words::{
    Finding, Text, Unit, decimal, forecast as say, label, percent, requests, sentences, unit, whole,
};

use crate::answer::{Answer, Step};
use crate::document::{Block, Document, plain};
use crate::figures::{count, exact_percent, or_dash};
use crate::warnings::warnings;

/// What one run would send, or each run of a sweep.
pub fn forecasts(all: &[Forecast]) -> Document {
    let levels = all.iter().filter(|run| run.tasks.is_some()).filter_map(|run| {
        let load = plain(run.load?.to_string());
        Some(
            [load, count(run.tasks)]
                .into_iter()
                .chain(totals(all).map(|total| count((total.of)(run))))
                .collect(),
        )
    });
    let header =
        [label::load(), label::tasks_column()].into_iter().chain(totals(all).map(|total| total.name));
    let mut latest: Vec<Finding> = Vec::new();
    for finding in all.iter().flat_map(|run| &run.findings) {
        latest.retain(|earlier| earlier.code != finding.code);
        latest.push(finding.clone());
    }
    let (lengths, warnings) = (all.last().map(lengths).unwrap_or_default(), warnings(&latest));
    let shape = all.last().and_then(|run| run.session_shape.as_ref()).map(shape).unwrap_or_default();
    Document::new([answer(all).blocks(), Block::table(header, levels), lengths, shape, warnings.top])
        .with_detail([warnings.rest])
}

/// One sum over a run's requests.
struct Total {
    name: Text,
    of: fn(&Forecast) -> Option<u64>,
    described: fn(Text) -> Text,
}

/// The sums that apply to these runs' kinds of request.
fn totals(all: &[Forecast]) -> impl Iterator<Item = Total> {
    let units = all.first().map(|run| run.units).unwrap_or_default();
    let audio = |run: &Forecast| run.audio_seconds.map(|seconds| seconds.round() as u64);
    let totals = [
        units.has(Unit::Inputs).then(|| Total {
            name: Unit::Inputs.plural(),
            of: |run| run.inputs,
            described: unit::inputs,
        }),
        units.has(Unit::AudioSeconds).then(|| Total {
            name: Unit::AudioSeconds.plural(),
            of: audio,
            described: unit::audio_of,
        }),
        (units.leading() != Unit::AudioSeconds).then(|| Total {
            name: say::input_tokens(),
            of: |run| run.tokens.input,
            described: label::tokens_in,
        }),
        units.generates().then(|| Total {
            name: say::output_tokens(),
            of: |run| run.tokens.output,
            described: label::tokens_out_at_most,
        }),
    ];
    totals.into_iter().flatten()
}

fn answer(all: &[Forecast]) -> Answer {
    let total = |part: fn(&Forecast) -> Option<u64>| all.iter().map(part).sum::<Option<u64>>();
    let (sent, input, output) =
        (total(|run| run.tasks), count(total(|run| run.tokens.input)), count(total(|run| run.tokens.output)));
    let headline = match sent.map(requests) {
        Some(sent) if all.iter().any(|run| !run.units.headline().is_tokens()) => {
            let sums = words::list(totals(all).map(|it| (it.described)(count(total(it.of)))));
            if all.iter().all(|run| run.exact) {
                unit::would_send(sent, sums)
            } else {
                unit::would_send_about(sent, sums)
            }
        }
        Some(sent) if all.iter().all(|run| run.exact) => say::would_send(sent, input, output),
        Some(sent) => say::would_send_about(sent, input, output),
        None => say::server_decides(),
    };
    let seconds: Option<f64> = all.iter().map(|run| run.seconds).sum();
    let mut lines = Vec::from_iter(seconds.map(|seconds| (say::duration(), say::over_seconds(seconds))));
    lines.extend(all.last().into_iter().flat_map(session_lines).flatten());
    lines.push((say::dry_run(), say::nothing_sent()));
    let next = if sent.is_some() { say::send_them() } else { say::give_requests() };
    Answer { verdict: None, headline, lines, next: vec![Step::advice(next)] }
}

/// The lines on the sessions and on the prefix cache, where there is something to say.
fn session_lines(run: &Forecast) -> [Option<(Text, Text)>; 2] {
    let sessions = run.session_shape.as_ref().map(|shape| {
        let &SessionShape { sessions, subagents, resets, .. } = shape;
        let counted = words::sessions(sessions);
        let counted =
            if run.sessions == Some(sessions) { say::plays(counted) } else { say::sample_is(counted) };
        sentences([Some(counted), (subagents + resets > 0).then(|| say::among_them(subagents, resets))])
    });
    let hits = run.ideal_cache_hit_share.map(percent).map(say::ideal_hits);
    [
        sessions.map(|text| (words::sessions::heading(), text)),
        hits.map(|text| (words::sessions::cache(), text)),
    ]
}

fn header(title: Text) -> impl Iterator<Item = Text> {
    let percentiles = ["p10", "p50", "p90", "p99"].map(plain);
    [title, label::mean(), say::min()].into_iter().chain(percentiles).chain([label::max()])
}

/// A distribution of whole numbers.
fn row(name: Text, lengths: &Lengths) -> Vec<Text> {
    let Lengths { min, p10, p50, p90, p99, max, mean, .. } = *lengths;
    let ranks =
        [min, p10, p50, p90, p99, max].map(|count| or_dash(count, |count| whole(count.round() as u64)));
    [name, or_dash(mean, decimal)].into_iter().chain(ranks).collect()
}

fn shape(shape: &SessionShape) -> Vec<Block> {
    let counts = [
        (say::session_requests(), &shape.requests),
        (say::first_prompt(), &shape.first_input),
        (say::growth(), &shape.growth),
    ];
    let waits = [(say::tool_time(), &shape.tool_ms), (say::think_time(), &shape.think_ms)];
    let in_seconds = waits.into_iter().filter(|(_, millis)| millis.max > Some(0.0)).map(|(name, millis)| {
        let Lengths { min, p10, p50, p90, p99, max, mean, .. } = *millis;
        let values =
            [mean, min, p10, p50, p90, p99, max].map(|it| or_dash(it, |millis| decimal(millis / 1e3)));
        [name].into_iter().chain(values).collect()
    });
    let rows = counts.into_iter().map(|(name, lengths)| row(name, lengths)).chain(in_seconds);
    Block::table(header(words::sessions::heading()), rows)
}

fn lengths(run: &Forecast) -> Vec<Block> {
    let both = |class: Option<Text>, LengthPair { input, output }: &LengthPair| {
        let name = |side: Text| class.as_ref().map_or(side.clone(), |class| label::colon(class, side));
        let sides = [(say::input(), input), (say::output(), output)].into_iter();
        Vec::from_iter(
            sides
                .filter(|it| it.1.mean.is_some() || run.units.headline().is_tokens())
                .map(|(side, lengths)| row(name(side), lengths)),
        )
    };
    let classes = run.classes.iter().flat_map(|(name, class)| {
        both(Some(label::noted(name, exact_percent((class.share * 1e3).round() / 1e3))), &class.lengths)
    });
    let title = run
        .load
        .map_or_else(say::tokens_a_request, |load| label::noted(say::tokens_a_request(), load.to_string()));
    Block::table(header(title), both(None, &run.lengths).into_iter().chain(classes))
}
