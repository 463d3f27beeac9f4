//! The threads that grade answers. A slow grader holds up neither the load nor the ledger.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};

use ledger::Record;
use wire::RawText;

use crate::lock::lock;
use crate::requests::answer_in;
use crate::{RequestFactory, Settings};

/// An answer to be graded, with the number of its session and its turn.
pub(crate) struct GradeJob {
    pub factory: Arc<RequestFactory>,
    pub index: u64,
    pub turn: u32,
    pub answer: RawText,
}

/// Starts the graders. Their `grade` records end once the sender is dropped and every answer is graded.
pub(crate) fn start(settings: &Arc<Settings>) -> std::io::Result<(Sender<GradeJob>, Receiver<Record>)> {
    let (cases, inbox) = mpsc::channel::<GradeJob>();
    let (outbox, grades) = mpsc::channel();
    let inbox = Arc::new(Mutex::new(inbox));
    for _ in 0..settings.graders {
        let (inbox, outbox, settings) = (inbox.clone(), outbox.clone(), settings.clone());
        std::thread::Builder::new().name("grader".into()).spawn(move || {
            crate::platform::become_helper();
            let next = || lock(&inbox).recv();
            while let Ok(GradeJob { factory, index, turn, answer }) = next() {
                let verdict = factory.grade(index, turn, &answer_in(&answer), &|| settings.is_interrupted());
                let fault = verdict.as_ref().err().map(|fault| settings.secrets.redact_message(fault));
                let task = factory.task_id(index, turn);
                let _ = outbox.send(Record::Grade { task, verdict: verdict.ok(), fault });
            }
        })?;
    }
    Ok((cases, grades))
}
