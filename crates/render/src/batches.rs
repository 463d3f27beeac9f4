//! The report of `calc`: each rate under its usual name, with its formula.

use audit::{BatchFigures, BatchReport, BatchRow};
use words::{Text, batches as say, clauses, label, phrase, rows, sentences};

use crate::answer::{Answer, Step};
use crate::document::{Block, Document, plain};
use crate::figures::or_dash;
use crate::warnings::warnings;

/// The first figures of [`BatchFigures::into_array`], which a table has room for.
const COLUMNS: usize = 6;
/// The most rows of a table in the short report.
const SHORT_ROWS: usize = 14;

/// The report of `calc`, for one batch or many.
pub fn batches(report: &BatchReport) -> Document {
    let warnings = warnings(&report.findings);
    let (short, mut detail) = match &report.rows[..] {
        [only] => (one(report, only), Vec::new()),
        _ => many(report),
    };
    detail.extend([warnings.rest, vec![Block::Note(say::symbols()), Block::Note(say::other_formulas())]]);
    Document::new([answer(report).blocks(), short, warnings.top]).with_detail(detail)
}

fn answer(report: &BatchReport) -> Answer {
    let output = |row: &BatchRow| row.figures.output_tokens_per_s.value.unwrap_or(0.0);
    let mut lines = Vec::new();
    let headline = if let [only] = &report.rows[..] {
        lines.push((say::given(), given(only)));
        say::one_batch(two_places(output(only)), or_dash(only.figures.total_tokens_per_s.value, two_places))
    } else {
        plain(report.rows.iter().max_by(|a, b| output(a).total_cmp(&output(b))).map(|best| {
            let (count, batch) = (rows(report.rows.len() as u64), &best.batch);
            say::fastest_batch(
                count,
                two_places(output(best)),
                batch.batch,
                batch.input_tokens.0,
                batch.output_tokens.0,
            )
        }))
    };
    let one_token = report.rows.iter().any(has_one_token).then(say::one_token);
    lines.push((say::caution(), sentences([Some(say::no_goodput()), one_token])));
    Answer { verdict: None, headline, lines, next: vec![Step::advice(say::measure_live())] }
}

fn given(BatchRow { batch, .. }: &BatchRow) -> Text {
    let total = batch.total_ns.to_string();
    clauses([
        Some(say::batch_is(batch.batch, batch.input_tokens.0, batch.output_tokens.0, total)),
        batch.first_ns.map(|time| say::first_token_is(time.to_string())),
        batch.per_token_ns.map(|time| say::later_token_is(time.to_string())),
    ])
}

fn has_one_token(row: &BatchRow) -> bool {
    row.batch.output_tokens.0 == 1 && !row.batch.decodes_every_token
}

/// Each figure's name and unit.
fn names() -> [(Text, Text); 8] {
    [
        (say::total_rate(), say::tokens_per_s()),
        (say::output_rate(), say::tokens_per_s()),
        (say::decode_rate(), say::tokens_per_s()),
        (say::user_rate(), say::tokens_per_s()),
        (say::per_token(), say::milliseconds()),
        (say::residual(), say::milliseconds()),
        (say::stated_decode_rate(), say::tokens_per_s()),
        (say::stated_user_rate(), say::tokens_per_s()),
    ]
}

fn two_places(value: f64) -> String {
    format!("{value:.2}")
}

fn one(report: &BatchReport, row: &BatchRow) -> Vec<Block> {
    let shown = if row.batch.per_token_ns.is_some() { usize::MAX } else { COLUMNS };
    let absent = if has_one_token(row) { say::undefined } else { phrase::unknown };
    let named = names().into_iter().zip(row.figures.into_array()).zip(report.formulas.into_array());
    let rows = named.take(shown).map(|(((name, unit), figure), formula)| {
        vec![
            name,
            figure.value.map(two_places).map_or_else(absent, plain),
            unit,
            plain(format!("= {formula}")),
        ]
    });
    Block::table([label::figure(), label::value(), say::unit(), say::formula()], rows)
}

/// The short report's table, and the full report's. The short one has the rows if they are few, and else the means.
fn many(report: &BatchReport) -> (Vec<Block>, Vec<Vec<Block>>) {
    let columns = || {
        let rates = [say::total_column(), say::output_column(), say::decode_column(), say::user_column()];
        rates.into_iter().chain([plain("TPOT"), say::residual_column()])
    };
    let cells = |figures: BatchFigures| figures.into_array().map(|figure| or_dash(figure.value, two_places));
    let rows = report.rows.iter().map(|BatchRow { batch, figures }| {
        let sizes = [batch.batch, batch.input_tokens.0, batch.output_tokens.0].map(plain);
        [&[plain(&batch.label)][..], &sizes, &cells(*figures)[..COLUMNS]].concat()
    });
    let each_row = Block::table(
        [say::each_row(), plain("B"), plain("In"), plain("Out")].into_iter().chain(columns()),
        rows,
    );
    let means = |most: usize| {
        let rows = report.averages.iter().take(most).map(|group| {
            [&[plain(&group.label), plain(group.batch), plain(group.rows)], &cells(group.figures)[..COLUMNS]]
                .concat()
        });
        Block::table([say::batch_means(), plain("B"), say::row_count()].into_iter().chain(columns()), rows)
    };
    let named = columns().zip(names()).zip(report.formulas.into_array());
    let formulas =
        named.map(|((column, (name, _)), formula)| vec![column, name, plain(format!("= {formula}"))]);
    let formulas = Block::table([say::formulas(), label::figure(), say::formula()], formulas);
    let (mut short, mut detail) = match report.averages.len().saturating_sub(SHORT_ROWS) {
        _ if report.rows.len() <= SHORT_ROWS => (each_row, vec![means(usize::MAX)]),
        0 => (means(usize::MAX), vec![each_row]),
        more => {
            let first = means(SHORT_ROWS).into_iter().chain([Block::BriefNote(say::more_means(more))]);
            (first.collect(), vec![means(usize::MAX), each_row])
        }
    };
    short.push(Block::Note(say::units()));
    detail.push(formulas);
    (short, detail)
}
