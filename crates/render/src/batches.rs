//! The report of `calc`: each rate named for what it counts, with its formula.

use audit::{BatchFigures, BatchReport, BatchRow};
use words::{Text, label, list, phrase, study as say};

use crate::document::{Block, Document, findings, plain};
use crate::figures::or_dash;

/// The first figures of [`BatchFigures::into_array`], which a table has room for.
const COLUMNS: usize = 6;

/// The report of `calc`, for one batch or many.
pub fn batches(report: &BatchReport) -> Document {
    let has_one_token =
        report.rows.iter().any(|row| row.batch.output_tokens.0 == 1 && !row.batch.decodes_every_token);
    let notes = [Some(say::symbols()), has_one_token.then(say::one_token), Some(say::batch_is_no_goodput())];
    let notes = notes.into_iter().flatten().map(Block::Heading).collect();
    match &report.rows[..] {
        [only] => Document::new([one(report, only, has_one_token), findings(&report.findings), notes]),
        _ => Document::new(many(report).into_iter().chain([findings(&report.findings), notes])),
    }
}

fn names() -> [Text; 8] {
    [
        say::total_rate(),
        say::output_rate(),
        say::decode_rate(),
        say::user_rate(),
        say::per_token(),
        say::residual(),
        say::stated_decode_rate(),
        say::stated_user_rate(),
    ]
}

fn two_places(value: f64) -> String {
    format!("{value:.2}")
}

fn one(report: &BatchReport, BatchRow { batch, figures }: &BatchRow, has_one_token: bool) -> Vec<Block> {
    let total = batch.total_ns.to_string();
    let given = say::one_batch(batch.batch, batch.input_tokens.0, batch.output_tokens.0, total);
    let times = [("F", batch.first_ns), ("D", batch.per_token_ns)]
        .map(|(name, time)| Some(plain(format!("{name} = {}", time?))));
    let shown = if batch.per_token_ns.is_some() { usize::MAX } else { COLUMNS };
    let absent = if has_one_token { say::undefined } else { phrase::unknown };
    let named = names().into_iter().zip(figures.into_array()).zip(report.formulas.into_array());
    let rows = named.take(shown).map(|((name, figure), formula)| {
        vec![name, figure.value.map(two_places).map_or_else(absent, plain), plain(formula)]
    });
    let heading = Block::Heading(list([Some(given)].into_iter().chain(times)));
    let header = vec![label::figure(), label::value(), say::formula()];
    vec![heading, Block::Table { header, rows: rows.collect() }]
}

fn many(report: &BatchReport) -> [Vec<Block>; 3] {
    let columns = || {
        [
            say::total_column(),
            say::output_column(),
            say::decode_column(),
            say::user_column(),
            say::per_token_column(),
            say::residual(),
        ]
    };
    let cells = |figures: BatchFigures| figures.into_array().map(|figure| or_dash(figure.value, two_places));
    let rows = report.rows.iter().map(|BatchRow { batch, figures }| {
        let sizes = [batch.batch, batch.input_tokens.0, batch.output_tokens.0].map(plain);
        [&[plain(&batch.label)][..], &sizes, &cells(*figures)[..COLUMNS]].concat()
    });
    let means = report.averages.iter().map(|group| {
        [&[plain(&group.label), plain(group.batch), plain(group.rows)], &cells(group.figures)[..COLUMNS]]
            .concat()
    });
    let named = columns().into_iter().zip(names()).zip(report.formulas.into_array());
    let formulas = named.map(|((column, name), formula)| {
        vec![if column == name { name } else { label::colon(column, name) }, plain(formula)]
    });
    let row_names = [say::each_row(), plain("B"), plain("In"), plain("Out")];
    let mean_names = [say::batch_means(), plain("B"), say::row_count()];
    [
        Block::table(row_names.into_iter().chain(columns()), rows),
        Block::table(mean_names.into_iter().chain(columns()), means),
        Block::table([say::formulas(), Text::default()], formulas),
    ]
}
