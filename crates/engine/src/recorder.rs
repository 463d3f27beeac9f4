//! The thread that parses vectors, tokenizes, redacts and writes, so that no worker ever waits for those.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, Sender, TryRecvError};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use ledger::{Count, CountSource, Ending, Fault, LedgerWriter, Nanos, Outcome, OutputTokens, Phase, Record};
use wire::RawText;
use workload::Describer;

use crate::checker::{CheckJob, Checked};
use crate::failure::RawFailure;
use crate::graders::{self, GradeJob};
use crate::lock::lock;
use crate::pacer::Ticket;
use crate::results::{Dimensions, Results};
use crate::{RequestFactory, Settings};

/// Records reach the file this often, so a killed run loses little. Looking at intervals, and not
/// waiting on the channel, spares the workers a wake-up call for each record.
const ROUND: Duration = Duration::from_millis(30);

/// A reply that never completed and has more text than this is a flood.
const MAX_UNFINISHED_TEXT: usize = 1 << 20;

/// Called on the recorder's thread with each record, as it is written.
pub type Observer = Box<dyn FnMut(&Record) + Send>;

/// A message from a worker or the control thread to the recorder.
pub(crate) enum Entry {
    /// The tickets that follow belong to this stage.
    Stage(Arc<RequestFactory>),
    Due(Ticket),
    /// A request whose answer is to be checked is about to be sent.
    Sending(Ticket, Arc<Checked>),
    /// An `end` record that still lacks its text, with the reply's text and the prompt if those were kept.
    End(Record, Ticket, Option<RawText>, Option<Arc<Checked>>),
    /// An `end` record whose vectors or scores have yet to be found whole.
    Results(Record, Ticket, Results, Option<Arc<Checked>>),
    Failure(Box<RawFailure>),
    Record(Record),
}

/// What the engine knows of a run beyond its records, for a progress display. No report uses it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub now: Nanos,
    /// Answers that wait for their grade.
    pub ungraded: u64,
    /// The answers that have been checked for corruption since the stage began, and those that had some.
    pub checked: u64,
    pub corrupted: u64,
    pub token_events: u64,
    /// A write to the ledger has failed.
    pub is_unwritable: bool,
}

impl Progress {
    pub(crate) fn begin_stage(&mut self) {
        (self.checked, self.corrupted) = (0, 0);
    }
}

pub(crate) struct Recorder {
    pub ledger: LedgerWriter,
    pub settings: Arc<Settings>,
    pub progress: Arc<Mutex<Progress>>,
    pub observer: Observer,
}

impl Recorder {
    /// The thread runs until every sender is gone and every answer is graded.
    pub fn spawn(self, entries: Receiver<Entry>) -> std::io::Result<JoinHandle<LedgerWriter>> {
        let (cases, grades) = graders::start(&self.settings)?;
        thread::Builder::new().name("recorder".into()).spawn(move || self.run(&entries, cases, &grades))
    }

    fn run(
        mut self,
        entries: &Receiver<Entry>,
        cases: Sender<CheckJob>,
        grades: &Receiver<Record>,
    ) -> LedgerWriter {
        crate::platform::become_helper();
        // Tokenizing is slow, and must not hold up the records of attempts that begin meanwhile.
        let mut to_tokenize = VecDeque::new();
        let (mut factory, mut describer) = (None, Describer::default());
        let mut dimensions = Dimensions::default();
        loop {
            let is_last_round = loop {
                let current =
                    || Arc::clone(factory.as_ref().expect("a load is recorded before its requests"));
                match entries.try_recv() {
                    Ok(Entry::Stage(next)) => {
                        factory = Some(next);
                        describer.next_stage();
                    }
                    Ok(Entry::Due(ticket)) => self.write(&current().due(ticket, &mut describer)),
                    Ok(Entry::Sending(Ticket { index, turn, phase, .. }, checked)) => {
                        if phase == Phase::Measured {
                            lock(&current().sample).offer(&checked);
                        }
                        if !checked.is_pooling {
                            let _ = cases.send(CheckJob::Sent(current().task_id(index, turn), checked));
                        }
                    }
                    Ok(Entry::Results(
                        mut record,
                        Ticket { index, turn, phase, .. },
                        mut results,
                        checked,
                    )) => {
                        if self.prove(&mut record, &mut results, &mut dimensions) {
                            let answer = RawText::default();
                            let case =
                                GradeJob { factory: current(), index, turn, answer, checked, check: None };
                            let _ = cases.send(CheckJob::Results(case, results, phase == Phase::Measured));
                        }
                        self.write(&record);
                    }
                    Ok(Entry::End(record, Ticket { index, turn, .. }, text, checked)) => {
                        let answer = text.unwrap_or_default();
                        let case = GradeJob { factory: current(), index, turn, answer, checked, check: None };
                        if self.can_wait_for_tokenizer(&record, &case.answer) {
                            to_tokenize.push_back((record, case));
                        } else {
                            self.write_end(record, case, &cases);
                        }
                    }
                    Ok(Entry::Failure(raw)) => self.ledger.keep_failure(&raw.into_exchange(&self.settings)),
                    Ok(Entry::Record(record)) => self.write(&record),
                    Err(cause) => break cause == TryRecvError::Disconnected,
                }
            };
            grades.try_iter().for_each(|grade| self.write(&grade));
            self.flush();
            let round = Instant::now();
            while (is_last_round || round.elapsed() < ROUND)
                && let Some((record, case)) = to_tokenize.pop_front()
            {
                self.write_end(record, case, &cases);
            }
            if is_last_round {
                drop(cases);
                self.flush();
                for grade in grades {
                    self.write(&grade);
                    self.flush();
                }
                return self.ledger;
            }
            thread::park_timeout(ROUND.saturating_sub(round.elapsed()));
        }
    }

    /// Completes the record of a reply of vectors or scores. True if they are to be compared with the idle server's.
    fn prove(&mut self, record: &mut Record, results: &mut Results, dimensions: &mut Dimensions) -> bool {
        let Record::End { ending, grading, .. } = record else { return false };
        results.parse(ending, &self.settings.backlog);
        dimensions.check(results.expected.class, ending);
        if let Some(raw) = results.raw.take()
            && ending.error.is_some()
            && lock(&self.settings.failures).admits(ending)
        {
            self.ledger.keep_failure(&raw.into_exchange(&self.settings));
        }
        self.complete(ending, None);
        *grading &= ending.outcome == Outcome::Completed;
        *grading
    }

    /// An attempt that will be retried must be written before the next begins.
    fn can_wait_for_tokenizer(&self, record: &Record, text: &RawText) -> bool {
        self.settings.tokenizer.is_some()
            && matches!(record, Record::End { retry: false, ending, .. } if lacks_count(ending) && !is_flood(ending, text))
    }

    fn write(&mut self, record: &Record) {
        tally(&mut lock(&self.progress), record);
        (self.observer)(record);
        // A ledger that cannot be written goes on counting what it lacks, and the next flush reports the failure.
        let _ = self.ledger.append(record);
    }

    fn flush(&mut self) {
        if self.ledger.flush().is_err() {
            lock(&self.progress).is_unwritable = true;
        }
    }

    fn write_end(&mut self, mut record: Record, case: GradeJob, cases: &Sender<CheckJob>) {
        if let Record::End { task, attempt, ending, grading, .. } = &mut record {
            // A failed request for vectors has no text to count.
            let has_text = ending.output.is_some() || case.answer.is_longer_than(0);
            self.complete(ending, has_text.then_some(&case.answer));
            if let Ending { error: Some(Fault { kind, message }), http_status, .. } = &**ending {
                log::debug!("attempt {attempt} of {task}: {kind:?}, HTTP {http_status:?}: {message:?}");
            }
            if *grading {
                let job = CheckJob::Answer(case, ending.finish_reason.clone());
                cases.send(job).expect("the checker runs until the recorder ends");
            }
        }
        self.write(&record);
    }

    /// Counts the output tokens if the server did not, adds the text if it is to be saved, and masks secrets.
    fn complete(&self, ending: &mut Ending, text: Option<&RawText>) {
        let Settings { tokenizer, save_text, secrets, .. } = &*self.settings;
        let needs_count = tokenizer.is_some() && lacks_count(ending);
        if let Some(text) = text
            && ending.sent_ns.is_some()
            && (needs_count || *save_text)
            && !is_flood(ending, text)
        {
            let text = text.unescape();
            if needs_count
                && let Some(tokens) = tokenizer.as_ref().and_then(|tokenizer| tokenizer.count(&text))
            {
                ending.output = Some(Count { tokens: OutputTokens(tokens), source: CountSource::Tokenizer });
            }
            ending.text = save_text.then(|| secrets.redact(&text));
        }
        ending.server_date = ending.server_date.filter(|_| self.settings.is_shard);
        ending.prompt = ending.prompt.take().map(|prompt| secrets.redact(&prompt));
        // The server may write anything there. A known reason stays, even if a key is the same word.
        if let Some(reason) =
            ending.finish_reason.as_mut().filter(|reason| ledger::Finish::of(reason).is_none())
        {
            *reason = secrets.redact(reason);
        }
        for quirk in &mut ending.quirks {
            if let ledger::Quirk::UnknownField(name) = quirk {
                *name = secrets.redact(name);
            }
        }
        if let Some(fault) = &mut ending.error {
            fault.message = secrets.redact_message(&fault.message);
        }
    }
}

/// A flood's text is neither tokenized nor saved, since it would come faster than that can be done.
fn is_flood(ending: &Ending, text: &RawText) -> bool {
    ending.outcome != Outcome::Completed && text.is_longer_than(MAX_UNFINISHED_TEXT)
}

fn lacks_count(ending: &Ending) -> bool {
    ending.output.is_none_or(|count| count.source == CountSource::Events && count.tokens.0 > 0)
}

fn tally(progress: &mut Progress, record: &Record) {
    match record {
        Record::Grade { output_check, .. } => {
            progress.ungraded -= 1;
            if let Some(check) = output_check {
                progress.checked += 1;
                progress.corrupted += u64::from(check.corruption.is_some());
            }
        }
        Record::End { grading: true, .. } => progress.ungraded += 1,
        _ => {}
    }
}
