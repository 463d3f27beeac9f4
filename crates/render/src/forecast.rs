//! The report of `--dry-run`: what a run, or each run of a sweep, would send.

use audit::{Forecast, LengthPair, Lengths};
use words::{Finding, Text, decimal, label, study as say, tasks, whole};

use crate::document::{Block, Document, findings, plain};
use crate::figures::{count, exact_percent, or_dash};

/// What one run would send, or each run of a sweep.
pub fn forecasts(all: &[Forecast]) -> Document {
    let total = |part: fn(&Forecast) -> Option<u64>| all.iter().map(part).sum::<Option<u64>>();
    let headline = total(|run| run.tasks).map_or_else(say::server_decides, |sent| {
        let input = count(total(|run| run.tokens.input));
        let output = count(total(|run| run.tokens.output));
        let text = say::would_send(tasks(sent), input, output);
        let text = if all.iter().all(|run| run.exact) { text } else { say::about(text) };
        let seconds: Option<f64> = all.iter().map(|run| run.seconds).sum();
        if let Some(seconds) = seconds { say::over_seconds(text, seconds) } else { text }
    });
    let stages = all.iter().filter_map(|run| {
        let load = plain(run.load?.to_string());
        Some(vec![load, count(run.tasks), count(run.tokens.input), count(run.tokens.output)])
    });
    let header = [label::load(), label::tasks_column(), say::input_column(), say::output_limit()];
    let mut latest: Vec<Finding> = Vec::new();
    for finding in all.iter().flat_map(|run| &run.findings) {
        latest.retain(|earlier| earlier.code != finding.code);
        latest.push(finding.clone());
    }
    Document::new([
        vec![Block::Line(say::dry_run(), headline), Block::Line(Text::default(), say::nothing_sent())],
        findings(&latest),
        Block::table(header, stages),
        all.last().map(lengths).unwrap_or_default(),
    ])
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
        [row(name(say::input_column()), input), row(name(say::output_limit()), output)]
    };
    let classes = run.classes.iter().flat_map(|(name, class)| {
        both(Some(label::noted(name, exact_percent((class.share * 1e3).round() / 1e3))), &class.lengths)
    });
    let title =
        run.load.map_or_else(say::tokens_a_task, |load| label::noted(say::tokens_a_task(), load.to_string()));
    let percentiles = ["p10", "p50", "p90", "p99"].map(plain);
    let header = [title, label::mean(), say::min()].into_iter().chain(percentiles).chain([label::max()]);
    Block::table(header, both(None, &run.lengths).into_iter().chain(classes))
}
