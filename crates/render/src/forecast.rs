//! The report of `--dry-run`: what a run, or each run of a sweep, would send.

use audit::{Forecast, LengthPair, Lengths};
use words::{Finding, Text, decimal, forecast as say, label, requests, whole};

use crate::answer::{Answer, Step};
use crate::document::{Block, Document, plain};
use crate::figures::{count, exact_percent, or_dash};
use crate::warnings::warnings;

/// What one run would send, or each run of a sweep.
pub fn forecasts(all: &[Forecast]) -> Document {
    let levels = all.iter().filter(|run| run.tasks.is_some()).filter_map(|run| {
        let load = plain(run.load?.to_string());
        Some(vec![load, count(run.tasks), count(run.tokens.input), count(run.tokens.output)])
    });
    let header = [label::load(), label::tasks_column(), say::input_tokens(), say::output_tokens()];
    let mut latest: Vec<Finding> = Vec::new();
    for finding in all.iter().flat_map(|run| &run.findings) {
        latest.retain(|earlier| earlier.code != finding.code);
        latest.push(finding.clone());
    }
    let (lengths, warnings) = (all.last().map(lengths).unwrap_or_default(), warnings(&latest));
    Document::new([answer(all).blocks(), Block::table(header, levels), lengths, warnings.top])
        .with_detail([warnings.rest])
}

fn answer(all: &[Forecast]) -> Answer {
    let total = |part: fn(&Forecast) -> Option<u64>| all.iter().map(part).sum::<Option<u64>>();
    let (sent, input, output) =
        (total(|run| run.tasks), count(total(|run| run.tokens.input)), count(total(|run| run.tokens.output)));
    let headline = match sent.map(requests) {
        Some(sent) if all.iter().all(|run| run.exact) => say::would_send(sent, input, output),
        Some(sent) => say::would_send_about(sent, input, output),
        None => say::server_decides(),
    };
    let seconds: Option<f64> = all.iter().map(|run| run.seconds).sum();
    let mut lines = Vec::from_iter(seconds.map(|seconds| (say::duration(), say::over_seconds(seconds))));
    lines.push((say::dry_run(), say::nothing_sent()));
    let next = if sent.is_some() { say::send_them() } else { say::give_requests() };
    Answer { verdict: None, headline, lines, next: vec![Step::advice(next)] }
}

fn lengths(run: &Forecast) -> Vec<Block> {
    let row = |name: Text, lengths: &Lengths| {
        let Lengths { min, p10, p50, p90, p99, max, mean, .. } = *lengths;
        let ranks = [min, p10, p50, p90, p99, max]
            .map(|tokens| or_dash(tokens, |tokens| whole(tokens.round() as u64)));
        [name, or_dash(mean, decimal)].into_iter().chain(ranks).collect()
    };
    let both = |class: Option<Text>, LengthPair { input, output }: &LengthPair| {
        let name = |side: Text| class.as_ref().map_or(side.clone(), |class| label::colon(class, side));
        [row(name(say::input()), input), row(name(say::output()), output)]
    };
    let classes = run.classes.iter().flat_map(|(name, class)| {
        both(Some(label::noted(name, exact_percent((class.share * 1e3).round() / 1e3))), &class.lengths)
    });
    let title = run
        .load
        .map_or_else(say::tokens_a_request, |load| label::noted(say::tokens_a_request(), load.to_string()));
    let percentiles = ["p10", "p50", "p90", "p99"].map(plain);
    let header = [title, label::mean(), say::min()].into_iter().chain(percentiles).chain([label::max()]);
    Block::table(header, both(None, &run.lengths).into_iter().chain(classes))
}
