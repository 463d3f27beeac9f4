//! The thread that checks answers for corruption, and the sample of prompts for the idle server.
//!
//! There is one such thread, since it must see every prompt that was sent before each answer.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};

use ledger::Record;
use workload::{Output, OutputChecker, SentPrompt};

use crate::graders::GradeJob;
use crate::held_results::HeldResults;
use crate::results::Results;

/// The most prompts that are kept for the idle server, and the most bytes of their long texts and images.
pub(crate) const SAMPLE: usize = 300;
const SAMPLE_BYTES: usize = 512 << 20;

/// The prompt of a request whose answer is to be checked.
pub(crate) struct Checked {
    pub prompt: SentPrompt,
    /// A grader is to have the answer afterwards.
    pub is_graded: bool,
    /// Its reply is vectors or scores, which are compared with the idle server's.
    pub is_pooling: bool,
}

impl Checked {
    pub fn hash(&self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::new().hash_one((self.prompt.index, self.prompt.place))
    }

    fn bytes(&self) -> usize {
        self.prompt.transcript.texts.iter().flatten().map(|piece| piece.len()).sum()
    }
}

/// A message from the recorder.
pub(crate) enum CheckJob {
    /// The request with this id has been sent.
    Sent(String, Arc<Checked>),
    /// An answer, with its finish reason.
    Answer(GradeJob, Option<String>),
    /// Vectors or scores, and whether their request is measured.
    Results(GradeJob, Results, bool),
}

/// A uniform sample of a stage's prompts, in random order: those with the least hashes.
#[derive(Default)]
pub(crate) struct PromptSample {
    prompts: BTreeMap<u64, Arc<Checked>>,
    bytes: usize,
}

impl PromptSample {
    pub fn offer(&mut self, checked: &Arc<Checked>) {
        self.bytes += checked.bytes();
        self.prompts.insert(checked.hash(), checked.clone());
        while (self.prompts.len() > SAMPLE || self.bytes > SAMPLE_BYTES)
            && let Some((_, dropped)) = self.prompts.pop_last()
        {
            self.bytes -= dropped.bytes();
        }
    }

    pub fn take(&mut self) -> Vec<Arc<Checked>> {
        std::mem::take(self).prompts.into_values().collect()
    }
}

/// Starts the thread. It passes on each answer that needs a grade, and itself makes the `grade` record of any other.
pub(crate) fn start(graders: Sender<GradeJob>, records: Sender<Record>) -> std::io::Result<Sender<CheckJob>> {
    let (jobs, inbox) = mpsc::channel();
    std::thread::Builder::new().name("checker".into()).spawn(move || {
        crate::platform::become_helper();
        let (mut checker, mut held) = (OutputChecker::default(), HeldResults::default());
        for job in inbox {
            match job {
                CheckJob::Sent(task, checked) => checker.remember(&task, &checked.prompt),
                CheckJob::Results(job, results, is_measured) => {
                    held.add(job, results, is_measured).into_iter().for_each(|it| drop(records.send(it)))
                }
                CheckJob::Answer(mut job, finish_reason) => {
                    let checked = job.checked.take();
                    job.check = checked.as_ref().map(|checked| {
                        let output = Output {
                            text: &job.answer.unescape(),
                            answer: &job.answer.answer(),
                            calls: &job.answer.calls(),
                            finish_reason: finish_reason.as_deref(),
                        };
                        checker.check(job.factory.traffic(), &checked.prompt, &output)
                    });
                    if checked.is_none_or(|checked| checked.is_graded) {
                        graders.send(job).expect("a run with a gate has graders");
                    } else {
                        let _ = records.send(job.into_record(None, None, None));
                    }
                }
            }
        }
        held.into_records().for_each(|record| drop(records.send(record)));
    })?;
    Ok(jobs)
}
