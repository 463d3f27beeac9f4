//! Whether a failed attempt is tried again, and after how long.

use ledger::{Ending, FaultKind, Nanos};

const MAX_BACKOFF: Nanos = Nanos::from_secs(30);

/// How often a failed request is retried, with exponential back-off.
#[derive(Clone, Copy, Debug)]
pub struct RetryPolicy {
    pub retries: u32,
    /// The first wait. Each later one is twice as long.
    pub backoff: Nanos,
}

impl RetryPolicy {
    /// The wait before the next attempt, or `None` if there is to be none. A server that asks for a wait
    /// longer than `timeout` has, in effect, refused the request.
    pub fn delay(
        self,
        task: u64,
        attempt: u32,
        ending: &Ending,
        retry_after: Option<Nanos>,
        timeout: Nanos,
    ) -> Option<Nanos> {
        if attempt > self.retries || !is_transient(ending) || retry_after.is_some_and(|asked| asked > timeout)
        {
            return None;
        }
        let doubled = self.backoff.scaled(2f64.powi(attempt.min(64) as i32 - 1));
        // Multiples of the golden ratio spread evenly, so requests that failed together do not return
        // together.
        let jitter = ((task + u64::from(attempt)) as f64 * 0.618_033_988_749_895).fract() * 0.25;
        let backoff = doubled.min(MAX_BACKOFF.max(self.backoff)).scaled(1.0 + jitter);
        Some(backoff.max(retry_after.unwrap_or_default()))
    }
}

/// Whether the same request might succeed another time.
fn is_transient(ending: &Ending) -> bool {
    match ending.error.as_ref().map(|fault| fault.kind) {
        None | Some(FaultKind::Stopped | FaultKind::Client) => false,
        Some(FaultKind::Http) => matches!(ending.http_status, Some(408 | 409 | 425 | 429 | 500..)),
        Some(_) => !ending.was_rejected(),
    }
}

#[cfg(test)]
mod tests {
    use ledger::Fault;

    use super::*;

    const POLICY: RetryPolicy = RetryPolicy { retries: 8, backoff: Nanos::from_millis(500) };

    fn delay(attempt: u32, status: u16, retry_after: Option<i64>) -> Option<f64> {
        let error = Some(Fault::new(FaultKind::Http, ""));
        let ending = Ending { error, http_status: Some(status), ..Ending::default() };
        POLICY
            .delay(3, attempt, &ending, retry_after.map(Nanos::from_secs), Nanos::from_secs(60))
            .map(Nanos::secs)
    }

    #[test]
    fn the_wait_doubles_up_to_a_ceiling_until_the_retries_are_spent() {
        for (attempt, least) in [(1, 0.5), (2, 1.0), (3, 2.0), (8, 30.0)] {
            assert!(
                (least..=least * 1.25).contains(&delay(attempt, 503, None).unwrap()),
                "attempt {attempt}"
            );
        }
        assert_eq!(delay(9, 503, None), None);
    }

    #[test]
    fn retry_after_is_obeyed_or_the_task_is_given_up() {
        assert_eq!(delay(1, 429, Some(7)), Some(7.0));
        assert_eq!(delay(1, 429, Some(3600)), None);
    }

    #[test]
    fn a_bad_request_and_a_success_are_not_sent_again() {
        assert_eq!(delay(1, 400, None), None);
        assert_eq!(POLICY.delay(0, 1, &Ending::default(), None, Nanos::MAX), None);
    }
}
