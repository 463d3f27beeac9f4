//! The report of `calc`: each rate named for what it counts, with its formula.

use audit::{BatchFigures, BatchRow, BatchSheet};
use words::{Text, label, list, phrase};

use crate::document::{Block, Document, findings, plain};
use crate::figures::or_dash;

/// The first figures of [`BatchFigures::into_array`], which a table has room for.
const COLUMNS: usize = 6;

pub fn batches(sheet: &BatchSheet) -> Document {
    let has_one_token =
        sheet.rows.iter().any(|row| row.batch.output_tokens.0 == 1 && !row.batch.decodes_every_token);
    let notes =
        [Some(label::symbols()), has_one_token.then(label::one_token), Some(label::batch_is_no_goodput())];
    let notes = notes.into_iter().flatten().map(Block::Heading).collect();
    match &sheet.rows[..] {
        [only] => Document::new([one(sheet, only, has_one_token), findings(&sheet.findings), notes]),
        _ => Document::new(
            many(sheet).into_iter().map(|table| vec![table]).chain([findings(&sheet.findings), notes]),
        ),
    }
}

fn names() -> [Text; 8] {
    [
        label::total_rate(),
        label::output_rate(),
        label::decode_rate(),
        label::user_rate(),
        label::per_token(),
        label::residual(),
        label::stated_decode_rate(),
        label::stated_user_rate(),
    ]
}

fn two_places(value: f64) -> String {
    format!("{value:.2}")
}

fn one(sheet: &BatchSheet, BatchRow { batch, figures }: &BatchRow, has_one_token: bool) -> Vec<Block> {
    let given = label::one_batch(
        batch.batch,
        batch.input_tokens.0,
        batch.output_tokens.0,
        batch.total_ns.to_string(),
    );
    let times = [("F", batch.first_ns), ("D", batch.per_token_ns)]
        .map(|(name, time)| Some(plain(format!("{name} = {}", time?))));
    let shown = if batch.per_token_ns.is_some() { usize::MAX } else { COLUMNS };
    let rows =
        names().into_iter().zip(figures.into_array()).zip(sheet.formulas.into_array()).take(shown).map(
            |((name, figure), formula)| {
                let absent = if has_one_token { label::undefined } else { phrase::unknown };
                vec![name, figure.value.map_or_else(absent, |value| plain(two_places(value))), plain(formula)]
            },
        );
    vec![
        Block::Heading(list([Some(given)].into_iter().chain(times))),
        Block::Table {
            header: vec![label::figure(), label::value(), label::formula()],
            rows: rows.collect(),
        },
    ]
}

fn many(sheet: &BatchSheet) -> [Block; 3] {
    let columns = || {
        [
            label::total_column(),
            label::output_column(),
            label::decode_column(),
            label::user_column(),
            label::per_token_column(),
            label::residual(),
        ]
    };
    let with_figures = |lead: Vec<Text>, figures: BatchFigures| -> Vec<_> {
        lead.into_iter()
            .chain(
                figures
                    .into_array()
                    .into_iter()
                    .take(COLUMNS)
                    .map(|figure| or_dash(figure.value, two_places)),
            )
            .collect()
    };
    let rows = sheet.rows.iter().map(|BatchRow { batch, figures }| {
        with_figures(
            vec![
                plain(&batch.label),
                plain(batch.batch),
                plain(batch.input_tokens.0),
                plain(batch.output_tokens.0),
            ],
            *figures,
        )
    });
    let means = sheet.averages.iter().map(|group| {
        with_figures(vec![plain(&group.label), plain(group.batch), plain(group.rows)], group.figures)
    });
    let formulas = columns().into_iter().zip(names()).zip(sheet.formulas.into_array()).map(
        |((column, name), formula)| {
            vec![if column == name { name } else { label::colon(column, name) }, plain(formula)]
        },
    );
    [
        Block::Table {
            header: [label::each_row(), plain("B"), plain("In"), plain("Out")]
                .into_iter()
                .chain(columns())
                .collect(),
            rows: rows.collect(),
        },
        Block::Table {
            header: [label::batch_means(), plain("B"), label::row_count()]
                .into_iter()
                .chain(columns())
                .collect(),
            rows: means.collect(),
        },
        Block::Table { header: vec![label::formulas(), Text::default()], rows: formulas.collect() },
    ]
}
