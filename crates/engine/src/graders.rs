//! The threads that grade answers. A slow grader holds up neither the load nor the ledger.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};

use ledger::Record;
use wire::RawText;

use crate::stage::lock;
use crate::{Script, Settings};

pub(crate) struct Case {
    pub script: Arc<Script>,
    pub index: u64,
    pub answer: RawText,
}

/// The records end once the sender is dropped and every case is graded.
pub(crate) fn start(settings: &Arc<Settings>) -> std::io::Result<(Sender<Case>, Receiver<Record>)> {
    let ((cases, inbox), (outbox, grades)) = (mpsc::channel::<Case>(), mpsc::channel());
    let inbox = Arc::new(Mutex::new(inbox));
    for _ in 0..settings.graders {
        let (inbox, outbox, settings) = (inbox.clone(), outbox.clone(), settings.clone());
        std::thread::Builder::new().name("grader".into()).spawn(move || {
            crate::platform::become_helper();
            let next = || lock(&inbox).recv();
            while let Ok(Case { script, index, answer }) = next() {
                let verdict = script.grade(index, &answer.answer(), &|| settings.is_interrupted());
                let fault = verdict.as_ref().err().map(|fault| settings.secrets.redact_message(fault));
                let _ = outbox.send(Record::Grade {
                    task: script.task_id(index, 0),
                    verdict: verdict.ok(),
                    fault,
                });
            }
        })?;
    }
    Ok((cases, grades))
}
