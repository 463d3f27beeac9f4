//! A failed attempt's bytes, on their way from a worker to the sample that the run keeps.

use ledger::Exchange;
use wire::Capture;

use crate::Settings;
use crate::flight::Job;

/// What was sent and what came back, with nothing masked yet.
pub(crate) struct RawFailure {
    task: String,
    attempt: u32,
    replica: usize,
    request: Vec<u8>,
    reply: Capture,
}

impl RawFailure {
    pub fn new(task: String, job: &Job, request: Vec<u8>, reply: Capture) -> Self {
        Self { task, attempt: job.attempt, replica: job.prepared.replica, request, reply }
    }

    /// Masks the secrets, and leaves out the prompt and the answer unless the run saves text.
    pub fn into_exchange(self, settings: &Settings) -> Exchange {
        let Settings { addresses, secrets, common_fields, save_text, .. } = settings;
        let request = wire::shown_request(&self.request, addresses[self.replica].tls.is_some(), secrets);
        Exchange {
            task: self.task,
            attempt: self.attempt,
            request: request.map(|request| wire::for_storing(request, common_fields, *save_text)),
            response: self.reply.into_text(secrets, *save_text),
        }
    }
}
