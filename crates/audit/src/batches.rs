//! The arithmetic of a static batch: B prompts go in together, and each gets the same number of tokens.

use std::collections::BTreeMap;

use ledger::{Batch, Nanos};
use serde::Serialize;
use words::{Finding, finding};

use crate::{Evidence, Figure, statistics};

/// The report of `calc`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct BatchReport {
    pub format: u32,
    /// The figures of the only row. Unknown if there are several.
    pub figures: BatchFigures,
    pub formulas: Formulas,
    pub rows: Vec<BatchRow>,
    /// The mean over the rows of each batch size.
    pub averages: Vec<BatchGroup>,
    pub findings: Vec<Finding>,
}

/// One batch as it was given, and its figures.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct BatchRow {
    #[serde(flatten)]
    pub batch: Batch,
    pub figures: BatchFigures,
}

/// The mean figures of the batches with one label and size.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct BatchGroup {
    pub label: String,
    pub batch: u32,
    pub rows: usize,
    pub figures: BatchFigures,
}

/// The formula of each figure.
pub type Formulas = BatchFigures<&'static str>;

/// The rates that a static batch can be quoted at.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct BatchFigures<T = Figure> {
    /// Input and output together.
    pub total_tokens_per_s: T,
    pub output_tokens_per_s: T,
    /// The whole batch, after the first token.
    pub decode_tokens_per_s: T,
    pub user_tokens_per_s: T,
    pub per_token_ms: T,
    /// The time that the first token and the stated time for each later one do not explain.
    pub residual_ms: T,
    /// These two go by the stated time for a token, and not by the total.
    pub stated_decode_tokens_per_s: T,
    pub stated_user_tokens_per_s: T,
}

impl<T> BatchFigures<T> {
    pub fn into_array(self) -> [T; 8] {
        [
            self.total_tokens_per_s,
            self.output_tokens_per_s,
            self.decode_tokens_per_s,
            self.user_tokens_per_s,
            self.per_token_ms,
            self.residual_ms,
            self.stated_decode_tokens_per_s,
            self.stated_user_tokens_per_s,
        ]
    }

    fn from_array([a, b, c, d, e, f, g, h]: [T; 8]) -> Self {
        Self {
            total_tokens_per_s: a,
            output_tokens_per_s: b,
            decode_tokens_per_s: c,
            user_tokens_per_s: d,
            per_token_ms: e,
            residual_ms: f,
            stated_decode_tokens_per_s: g,
            stated_user_tokens_per_s: h,
        }
    }
}

/// `findings` are the findings that arose in reading the batches.
pub fn calculate(batches: Vec<Batch>, mut findings: Vec<Finding>) -> BatchReport {
    let formulas = batches.first().map_or(BatchFigures::from_array([""; 8]), formulas);
    let rows: Vec<_> =
        batches.into_iter().map(|batch| BatchRow { figures: figures(&batch), batch }).collect();
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for BatchRow { batch, figures } in &rows {
        groups.entry((batch.label.clone(), batch.batch)).or_default().push(figures.into_array());
    }
    let averages = groups.into_iter().map(|((label, batch), rows)| {
        let mean = |column: usize| {
            Figure::new(statistics::mean(rows.iter().filter_map(|row| row[column].value)), Evidence::Reported)
        };
        let figures = BatchFigures::from_array(std::array::from_fn(mean));
        BatchGroup { label, batch, rows: rows.len(), figures }
    });
    let figures =
        if let [only] = &rows[..] { only.figures } else { BatchFigures::from_array([Figure::UNKNOWN; 8]) };
    let is_unexplained = |row: &&BatchRow| {
        row.figures.residual_ms.value.is_some_and(|ms| ms.abs() > 0.05 * row.batch.total_ns.millis())
    };
    let unexplained = rows.iter().filter(is_unexplained).count() as u64;
    if unexplained > 0 {
        findings.push(finding::unexplained_time(words::rows(unexplained)));
    }
    BatchReport { format: 1, figures, formulas, averages: averages.collect(), rows, findings }
}

fn figures(batch: &Batch) -> BatchFigures {
    let (size, input, output) =
        (f64::from(batch.batch), f64::from(batch.input_tokens.0), f64::from(batch.output_tokens.0));
    let prompts = if batch.shares_prompt { 1.0 } else { size };
    let steps =
        Some(if batch.decodes_every_token { output } else { output - 1.0 }).filter(|&steps| steps > 0.0);
    let (total, first) = (batch.total_ns.secs(), batch.first_ns.map(Nanos::secs));
    let stated = steps.and(batch.per_token_ns).map(Nanos::secs);
    let per_token = first.zip(steps).map(|(first, steps)| (total - first) / steps).or(stated);
    let decoding = steps.map_or(Some(0.0), |steps| stated.map(|stated| stated * steps));
    let over = |part: f64, whole| Figure::ratio(Some(part), whole, Evidence::Reported);
    let millis = |seconds: Option<f64>| Figure::new(seconds.map(|seconds| seconds * 1e3), Evidence::Reported);
    BatchFigures {
        total_tokens_per_s: over(prompts * input + size * output, Some(total)),
        output_tokens_per_s: over(size * output, Some(total)),
        decode_tokens_per_s: over(size, per_token),
        user_tokens_per_s: over(1.0, per_token),
        per_token_ms: millis(per_token),
        residual_ms: millis(
            first.zip(decoding).map(|(first, decoding)| ((total - first - decoding) * 1e9).round() / 1e9),
        ),
        stated_decode_tokens_per_s: over(size, stated),
        stated_user_tokens_per_s: over(1.0, stated),
    }
}

fn formulas(batch: &Batch) -> Formulas {
    let [decode, user, per_token] = match (batch.first_ns, batch.decodes_every_token) {
        (Some(_), false) => ["B·(Out−1)/(T−F)", "(Out−1)/(T−F)", "(T−F)/(Out−1)"],
        (Some(_), true) => ["B·Out/(T−F)", "Out/(T−F)", "(T−F)/Out"],
        (None, _) => ["B/D", "1/D", "D"],
    };
    let total = if batch.shares_prompt { "(In+B·Out)/T" } else { "B·(In+Out)/T" };
    BatchFigures::from_array([total, "B·Out/T", decode, user, per_token, "T−F−(Out−1)·D", "B/D", "1/D"])
}
