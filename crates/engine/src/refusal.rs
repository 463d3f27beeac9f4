//! Telling a run that is set up wrongly from a server that is failing under load.

use ledger::{Ending, FaultKind};

/// Whether an attempt was refused for a reason that neither time nor a lighter load would change.
pub fn is_refusal(ending: &Ending) -> bool {
    match ending.error.as_ref().map(|fault| fault.kind) {
        Some(FaultKind::Http) => matches!(ending.http_status, Some(300..=407 | 410..=422 | 501)),
        Some(FaultKind::Connect | FaultKind::Tls) => true,
        Some(FaultKind::Malformed) => ending.first_token_ns.is_none(),
        _ => false,
    }
}

/// Detects a server that refuses everything. It watches the first requests by number, not the first to end,
/// because failures return faster than answers.
#[derive(Default)]
pub(crate) struct RefusalCheck {
    accepted: bool,
    refused: u64,
}

impl RefusalCheck {
    const TASKS: u64 = 3;

    /// Takes the last attempt of a request, in a stage of `tasks` requests. True if the run should stop.
    pub fn is_hopeless(&mut self, index: u64, ending: &Ending, tasks: u64) -> bool {
        if is_refusal(ending) {
            self.refused += u64::from(index < Self::TASKS);
        } else {
            self.accepted |= ending.http_status.is_some_and(|status| status < 300);
        }
        !self.accepted && self.refused >= Self::TASKS.min(tasks)
    }
}

#[cfg(test)]
mod tests {
    use ledger::Fault;

    use super::*;

    fn stops(replies: &[(u64, u16)]) -> bool {
        let mut check = RefusalCheck::default();
        replies.iter().any(|&(index, status)| {
            let error = (status != 200).then(|| Fault::new(FaultKind::Http, ""));
            check.is_hopeless(index, &Ending { error, http_status: Some(status), ..Ending::default() }, 100)
        })
    }

    #[test]
    fn a_run_stops_only_if_all_its_first_requests_are_refused() {
        assert!(stops(&[(1, 401), (0, 401), (2, 401)]));
        assert!(!stops(&[(0, 400), (4, 400), (8, 400), (12, 400)]));
        assert!(!stops(&[(3, 200), (0, 404), (1, 404), (2, 404)]));
        assert!(!stops(&[(0, 429), (1, 500), (2, 503)]));
    }
}
