//! The threads that grade answers. A slow grader holds up neither the load nor the ledger.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};

use ledger::{Grade, OutputCheck, Record, WordErrors};
use wire::RawText;

use crate::checker::{self, CheckJob, Checked};
use crate::lock::lock;
use crate::requests::answer_in;
use crate::{RequestFactory, Settings};

/// An answer to be graded, with the number of its session and its turn.
pub(crate) struct GradeJob {
    pub factory: Arc<RequestFactory>,
    pub index: u64,
    pub turn: u32,
    pub answer: RawText,
    /// Its prompt, until it has been checked for corruption, and then the result.
    pub checked: Option<Arc<Checked>>,
    pub check: Option<OutputCheck>,
}

impl GradeJob {
    pub fn into_record(
        self,
        verdict: Option<Grade>,
        fault: Option<String>,
        word_errors: Option<WordErrors>,
    ) -> Record {
        let task = self.factory.task_id(self.index, self.turn);
        Record::Grade { task, verdict, fault, output_check: self.check, word_errors }
    }
}

/// Starts the checker, and the graders behind it. Their `grade` records end once the sender is dropped and every answer is graded.
pub(crate) fn start(settings: &Arc<Settings>) -> std::io::Result<(Sender<CheckJob>, Receiver<Record>)> {
    let (cases, inbox) = mpsc::channel::<GradeJob>();
    let (outbox, grades) = mpsc::channel();
    let inbox = Arc::new(Mutex::new(inbox));
    for _ in 0..settings.graders {
        let (inbox, outbox, settings) = (inbox.clone(), outbox.clone(), settings.clone());
        std::thread::Builder::new().name("grader".into()).spawn(move || {
            crate::platform::become_helper();
            let next = || lock(&inbox).recv();
            while let Ok(job) = next() {
                let is_cancelled = || settings.is_interrupted();
                let (verdict, word_errors) =
                    job.factory.grade(job.index, job.turn, &answer_in(&job.answer), &is_cancelled);
                let fault = verdict.as_ref().err().map(|fault| settings.secrets.redact_message(fault));
                let _ = outbox.send(job.into_record(verdict.ok(), fault, word_errors));
            }
        })?;
    }
    Ok((checker::start(cases, outbox)?, grades))
}
