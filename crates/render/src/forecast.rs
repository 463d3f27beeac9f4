//! What a run, or each run of a sweep, would send.

use audit::{Forecast, Lengths, Sides};
use words::{Finding, Text, decimal, label, tasks, whole};

use crate::document::{Block, Document, findings, plain};
use crate::figures::{count, exact_percent, or_dash};

pub fn forecasts(all: &[Forecast]) -> Document {
    let total = |part: fn(&Forecast) -> Option<u64>| all.iter().map(part).sum::<Option<u64>>();
    let headline = total(|run| run.tasks).map_or_else(label::server_decides, |sent| {
        let text = label::would_send(
            tasks(sent),
            count(total(|run| run.tokens.input)),
            count(total(|run| run.tokens.output)),
        );
        let text = if all.iter().all(|run| run.exact) { text } else { label::about(text) };
        all.iter()
            .map(|run| run.seconds)
            .sum::<Option<f64>>()
            .map_or(text.clone(), |seconds| label::over_seconds(text, seconds))
    });
    let stages = all.iter().filter_map(|run| {
        Some(vec![
            plain(run.load?.to_string()),
            count(run.tasks),
            count(run.tokens.input),
            count(run.tokens.output),
        ])
    });
    let stages = Some(stages.collect::<Vec<_>>()).filter(|rows| !rows.is_empty()).map(|rows| Block::Table {
        header: vec![label::load(), label::tasks_column(), label::input_column(), label::output_limit()],
        rows,
    });
    let mut doubts: Vec<Finding> = Vec::new();
    for finding in all.iter().flat_map(|run| &run.findings) {
        doubts.retain(|earlier| earlier.code != finding.code);
        doubts.push(finding.clone());
    }
    Document::new([
        vec![Block::Line(label::dry_run(), headline), Block::Line(Text::default(), label::nothing_sent())],
        findings(&doubts),
        stages.into_iter().collect(),
        all.last().map(lengths).into_iter().collect(),
    ])
}

fn lengths(run: &Forecast) -> Block {
    let row = |name: Text, lengths: &Lengths| {
        let Lengths { min, p10, p50, p90, p99, max, mean, .. } = *lengths;
        let ranks = [min, p10, p50, p90, p99, max]
            .map(|tokens| or_dash(tokens, |tokens| whole(tokens.round() as u64)));
        [name, or_dash(mean, decimal)].into_iter().chain(ranks).collect()
    };
    let both = |class: Option<Text>, Sides { input, output }: &Sides| {
        let name = |side: Text| class.as_ref().map_or(side.clone(), |class| label::colon(class, side));
        [row(name(label::input_column()), input), row(name(label::output_limit()), output)]
    };
    let classes = run.classes.iter().flat_map(|(name, class)| {
        both(Some(label::noted(name, exact_percent((class.share * 1e3).round() / 1e3))), &class.lengths)
    });
    let title = run
        .load
        .map_or_else(label::tokens_a_task, |load| label::noted(label::tokens_a_task(), load.to_string()));
    let header = [title, label::mean(), label::min()]
        .into_iter()
        .chain(["p10", "p50", "p90", "p99"].map(plain))
        .chain([label::max()]);
    Block::Table {
        header: header.collect(),
        rows: both(None, &run.lengths).into_iter().chain(classes).collect(),
    }
}
