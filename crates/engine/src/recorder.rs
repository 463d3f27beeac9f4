//! The thread that tokenizes, redacts and writes, so that no worker ever waits for those.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, TryRecvError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ledger::{Count, CountSource, Ending, LedgerWriter, Nanos, Outcome, OutputTokens, Phase, Record};
use wire::{RawText, Secrets};
use workload::Tokenizer;

use crate::stage::lock;

/// Records reach the file this often, so a killed run loses little. Looking at intervals, and not
/// waiting on the channel, spares the workers a wake-up call for each record.
const ROUND: Duration = Duration::from_millis(30);

pub(crate) type Entry = (Record, Option<RawText>);

/// How a run is getting on, for a display. No report uses it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub now: Nanos,
    /// The end of warm-up.
    pub start: Option<Nanos>,
    /// Warm-up and cool-down apart.
    pub measured_due: u64,
    pub due: u64,
    pub completed: u64,
    pub not_completed: u64,
    pub token_events: u64,
}

pub(crate) struct Recorder {
    pub ledger: LedgerWriter,
    pub tokenizer: Option<Arc<Tokenizer>>,
    pub save_text: bool,
    pub secrets: Secrets,
    pub progress: Arc<Mutex<Progress>>,
}

impl Recorder {
    /// Runs until every sender is gone, or the ledger cannot be written.
    pub fn run(mut self, entries: &Receiver<Entry>) -> Result<LedgerWriter, ledger::Error> {
        crate::platform::become_helper();
        // Tokenizing is slow, and must not hold up the records of attempts that begin meanwhile.
        let mut to_tokenize = VecDeque::new();
        loop {
            let is_last_round = loop {
                match entries.try_recv() {
                    Ok(entry) if self.can_wait_for_tokenizer(&entry.0) => to_tokenize.push_back(entry),
                    Ok(entry) => self.write(entry)?,
                    Err(cause) => break cause == TryRecvError::Disconnected,
                }
            };
            self.ledger.flush()?;
            let round = Instant::now();
            while let Some(entry) = to_tokenize.pop_front_if(|_| is_last_round || round.elapsed() < ROUND) {
                self.write(entry)?;
            }
            if is_last_round {
                return Ok(self.ledger);
            }
            std::thread::park_timeout(ROUND.saturating_sub(round.elapsed()));
        }
    }

    /// An attempt that will be retried must be written before the next begins.
    fn can_wait_for_tokenizer(&self, record: &Record) -> bool {
        self.tokenizer.is_some()
            && matches!(record, Record::End { retry: false, ending, .. } if lacks_count(ending))
    }

    fn write(&mut self, (mut record, text): Entry) -> Result<(), ledger::Error> {
        if let Record::End { ending, .. } = &mut record {
            self.complete(ending, text);
        }
        tally(&mut lock(&self.progress), &record);
        self.ledger.append(&record)
    }

    fn complete(&self, ending: &mut Ending, text: Option<RawText>) {
        let tokenizer = self.tokenizer.as_ref().filter(|_| lacks_count(ending));
        let text = text.filter(|_| tokenizer.is_some() || self.save_text).map(RawText::unescape);
        if let Some(tokens) = tokenizer.zip(text.as_ref()).and_then(|(tokenizer, text)| tokenizer.count(text))
        {
            ending.output = Some(Count { tokens: OutputTokens(tokens), source: CountSource::Tokenizer });
        }
        ending.text = text.filter(|_| self.save_text).map(|text| self.secrets.redact(&text));
        if let Some(fault) = &mut ending.error {
            fault.message = self.secrets.redact_message(&fault.message);
        }
    }
}

fn lacks_count(ending: &Ending) -> bool {
    ending.output.is_none_or(|count| count.source == CountSource::Events && count.tokens.0 > 0)
}

fn tally(progress: &mut Progress, record: &Record) {
    match record {
        Record::Start { at_ns } => progress.start = Some(*at_ns),
        Record::Due { phase, .. } => {
            progress.due += 1;
            progress.measured_due += u64::from(*phase == Phase::Measured);
        }
        Record::End { retry, ending, .. } => {
            progress.completed += u64::from(ending.outcome == Outcome::Completed);
            progress.not_completed += u64::from(ending.outcome != Outcome::Completed && !retry);
        }
        Record::Cancel { .. } => progress.not_completed += 1,
        _ => {}
    }
}
