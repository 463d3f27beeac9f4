//! A tool's summary held against its own records, where the records' metrics would depend on it.

use ledger::{Metric, Nanos, Pattern, Quantity};
use words::{finding, phrase};

use super::Draft;

/// A count that is below this share of another is a different count, and not another tokenizer's.
pub(super) const SHORTFALL: f64 = 0.8;

impl Draft {
    /// Says so if the summary counts requests that have no record.
    pub(super) fn check_count(&mut self) {
        let stated: f64 =
            [Quantity::Completed, Quantity::Failed].into_iter().filter_map(|it| self.stated(it)).sum();
        if self.log.holds.records && stated as usize > self.tasks.len() {
            self.log.findings.push(finding::fewer_records(self.tasks.len(), stated as usize));
        }
    }

    /// Drops a stated duration in which the requests cannot have run. With no start times, every rate depends on it.
    pub(super) fn check_duration(&mut self) {
        let Some(stated) = self.stated(Quantity::Seconds).filter(|_| !self.log.holds.start_times) else {
            return;
        };
        let attempts = self.tasks.iter().flat_map(|task| &task.attempts);
        let lengths =
            attempts.filter_map(|it| Some(it.ending.ended_ns.or(it.ending.first_token_ns)? - it.begun));
        let slots =
            match self.log.pattern {
                Some(
                    Pattern::Closed { concurrency: cap } | Pattern::Open { max_in_flight: Some(cap), .. },
                ) if cap > 0 => f64::from(cap),
                _ => f64::INFINITY,
            };
        let longest = lengths.clone().max().unwrap_or_default().secs();
        let least = longest.max(lengths.map(Nanos::secs).sum::<f64>() / slots);
        if stated < least * 0.95 {
            self.log.reported.remove(&Quantity::Seconds);
            self.log.findings.push(finding::impossible_duration(stated, least));
        }
    }

    /// SGLang's benchmark takes each answer to be as long as it asked, unless the stream has usage. It also counts
    /// the text that it received, and where that is far shorter, the metrics that depend on its count are marked.
    pub(super) fn check_lengths(&mut self, retokenized: Option<f64>) {
        let Some((stated, counted)) = self.stated(Quantity::OutputTokens).zip(retokenized) else { return };
        if counted <= 0.0 || counted >= stated * SHORTFALL {
            return;
        }
        self.log.findings.push(finding::asked_lengths(stated as u64, counted as u64));
        for (quantity, reported) in &mut self.log.reported {
            use Quantity::{Latency, OutputRate, OutputTokens, TotalRate};
            if matches!(quantity, OutputTokens | OutputRate | TotalRate | Latency(Metric::Tpot, _)) {
                reported.definition = Some(phrase::asked_length());
            }
        }
    }
}
