//! The thread that tokenizes, redacts and writes, so that no worker ever waits for those.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, Sender, TryRecvError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ledger::{Count, CountSource, Ending, LedgerWriter, Nanos, Outcome, OutputTokens, Phase, Record};
use wire::RawText;

use crate::graders::Case;
use crate::pacer::Ticket;
use crate::stage::lock;
use crate::{Script, Settings};

/// Records reach the file this often, so a killed run loses little. Looking at intervals, and not
/// waiting on the channel, spares the workers a wake-up call for each record.
const ROUND: Duration = Duration::from_millis(30);

/// It is shown each record as that is written.
pub type Observer = Box<dyn FnMut(&Record) + Send>;

pub(crate) enum Entry {
    /// The tickets that follow are of this stage.
    Stage(Arc<Script>),
    Due(Ticket),
    End(Record, Ticket, Option<RawText>),
    Record(Record),
}

/// An attempt's end, with what is needed to finish its record.
struct Ended(Record, Case);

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
    /// Answers that wait for their grade.
    pub ungraded: u64,
    pub token_events: u64,
}

pub(crate) struct Recorder {
    pub ledger: LedgerWriter,
    pub settings: Arc<Settings>,
    pub progress: Arc<Mutex<Progress>>,
    pub observer: Observer,
}

impl Recorder {
    /// Runs until every sender is gone and every answer graded, or the ledger cannot be written.
    pub fn run(
        mut self,
        entries: &Receiver<Entry>,
        (cases, grades): (Sender<Case>, Receiver<Record>),
    ) -> Result<LedgerWriter, ledger::Error> {
        crate::platform::become_helper();
        // Tokenizing is slow, and must not hold up the records of attempts that begin meanwhile.
        let (mut to_tokenize, mut script) = (VecDeque::new(), None);
        loop {
            let is_last_round = loop {
                let present = || Arc::clone(script.as_ref().expect("a stage comes before its tasks"));
                match entries.try_recv() {
                    Ok(Entry::Stage(next)) => script = Some(next),
                    Ok(Entry::Due(ticket)) => self.write(&present().due(ticket))?,
                    Ok(Entry::End(record, Ticket { index, .. }, text)) => {
                        let ended = Ended(
                            record,
                            Case { script: present(), index, answer: text.unwrap_or_default() },
                        );
                        if self.can_wait_for_tokenizer(&ended.0) {
                            to_tokenize.push_back(ended);
                        } else {
                            self.write_end(ended, &cases)?;
                        }
                    }
                    Ok(Entry::Record(record)) => self.write(&record)?,
                    Err(cause) => break cause == TryRecvError::Disconnected,
                }
            };
            grades.try_iter().try_for_each(|grade| self.write(&grade))?;
            self.ledger.flush()?;
            let round = Instant::now();
            while let Some(ended) = to_tokenize.pop_front_if(|_| is_last_round || round.elapsed() < ROUND) {
                self.write_end(ended, &cases)?;
            }
            if is_last_round {
                drop(cases);
                self.ledger.flush()?;
                grades.iter().try_for_each(|grade| self.write(&grade).and_then(|()| self.ledger.flush()))?;
                return Ok(self.ledger);
            }
            std::thread::park_timeout(ROUND.saturating_sub(round.elapsed()));
        }
    }

    /// An attempt that will be retried must be written before the next begins.
    fn can_wait_for_tokenizer(&self, record: &Record) -> bool {
        self.settings.tokenizer.is_some()
            && matches!(record, Record::End { retry: false, ending, .. } if lacks_count(ending))
    }

    fn write(&mut self, record: &Record) -> Result<(), ledger::Error> {
        tally(&mut lock(&self.progress), record);
        (self.observer)(record);
        self.ledger.append(record)
    }

    fn write_end(
        &mut self,
        Ended(mut record, case): Ended,
        cases: &Sender<Case>,
    ) -> Result<(), ledger::Error> {
        if let Record::End { ending, grading, .. } = &mut record {
            self.complete(ending, &case.answer);
            if *grading {
                cases.send(case).expect("a run with a gate has graders");
            }
        }
        self.write(&record)
    }

    fn complete(&self, ending: &mut Ending, text: &RawText) {
        let Settings { tokenizer, save_text, secrets, .. } = &*self.settings;
        let tokenizer = tokenizer.as_ref().filter(|_| lacks_count(ending));
        let text = (ending.sent_ns.is_some() && (tokenizer.is_some() || *save_text)).then(|| text.unescape());
        if let Some(tokens) = tokenizer.zip(text.as_ref()).and_then(|(tokenizer, text)| tokenizer.count(text))
        {
            ending.output = Some(Count { tokens: OutputTokens(tokens), source: CountSource::Tokenizer });
        }
        ending.text = text.filter(|_| *save_text).map(|text| secrets.redact(&text));
        ending.prompt = ending.prompt.take().map(|prompt| secrets.redact(&prompt));
        if let Some(fault) = &mut ending.error {
            fault.message = secrets.redact_message(&fault.message);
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
        Record::Grade { .. } => progress.ungraded -= 1,
        Record::End { retry, grading, ending, .. } => {
            progress.ungraded += u64::from(*grading);
            progress.completed += u64::from(ending.outcome == Outcome::Completed);
            progress.not_completed += u64::from(ending.outcome != Outcome::Completed && !retry);
        }
        Record::Cancel { .. } => progress.not_completed += 1,
        _ => {}
    }
}
