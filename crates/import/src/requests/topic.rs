//! What a column or a key that no reader uses may say of a request's outcome, going by its name and its value.
//!
//! A name alone is no reason for doubt. `error_type` is one only where it has a value, and `cache_status` only
//! where it names a failure.

use ledger::{Finish, Outcome};
use serde_json::Value;

use super::states::{is_error, outcome_named};
use crate::columns::is_among;
use crate::table::{is_blank, words};

/// Words that make a name one of a setting or a score, or of something other than the request.
const UNRELATED: &str = "max min limit allow allowed policy budget threshold expected config enabled on should ignore \
                         after delay backoff interval rate ratio pct percent abs std mean avg margin score unit \
                         tool grader judge eval quality test slo sla prev previous";
/// Words that leave a name one of the request itself.
const OWN: &str = "is was has request req response resp http https stream call api upstream backend server client \
                   gateway proxy result info meta metadata generation inference final grpc rpc job task llm \
                   scheduler return exit flag status outcome code";
const ERRORS: &str =
    "error errors errored err errmsg errno exception traceback fail failed failure failures fault";
const ENDED_EARLY: &str = "cancelled canceled cancel cancellation abort aborted truncated dropped rejected refused \
                           refusal incomplete interrupted disconnected throttled ratelimited limited filtered skipped \
                           timedout timed timeouts";
const SUCCESSES: &str = "success successes succeeded successful ok completed complete finished done";

/// What a name is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Topic {
    /// Any value tells of a failure.
    Error,
    /// Either a flag or a setting in seconds.
    Timeout,
    Success,
    /// The request's own status, of which only a known success is harmless.
    Status,
    /// The status of something or other, of which only a known failure is not.
    OtherStatus,
    FinishReason,
    /// A reply's list of choices, each with a finish reason.
    Choices,
    Retries,
    Attempts,
}

impl Topic {
    pub fn of(name: &str) -> Option<Self> {
        let mut words = words(name);
        words.pop_if(|last| last == "value");
        let (last, before) = words.split_last()?;
        let joined = words.concat();
        let has = |list| words.iter().any(|word| is_among(word, list));
        let holds = |parts: &str| parts.split(' ').any(|part| joined.contains(part));
        let is_own = |words: &[String]| words.iter().all(|word| is_among(word, OWN));
        Some(match &**last {
            _ if joined.ends_with("ratelimited") => Self::Error,
            _ if has(UNRELATED) || holds("最大 上限 率 阈值 间隔") => return None,
            "choices" => Self::Choices,
            _ if holds("finishreason donereason terminationreason endreason 结束原因 停止原因") => {
                Self::FinishReason
            }
            _ if has("retry retries retried") || holds("重试") => Self::Retries,
            _ if has("attempts tries") || holds("attemptcount") => Self::Attempts,
            _ if has(ERRORS) || has(ENDED_EARLY) || holds("错误 异常 失败 报错 取消 中止 中断 截断 拒绝") => {
                Self::Error
            }
            "skip" => Self::Error,
            "timeout" => Self::Timeout,
            _ if joined.ends_with("超时") => Self::Timeout,
            _ if is_among(last, SUCCESSES) && is_own(before) || holds("是否成功 是否完成") => {
                Self::Success
            }
            "flags" if joined == "responseflags" => Self::Error,
            "status" | "statuses" | "outcome" if is_own(before) => Self::Status,
            "code" | "codes" if !before.is_empty() && is_own(before) => Self::Status,
            _ if holds("返回码 响应码 状态码") => Self::Status,
            _ if has("status state outcome result disposition") || holds("stopreason 状态") => {
                Self::OtherStatus
            }
            _ => return None,
        })
    }

    /// Whether this value would say that a request did not simply succeed.
    pub fn is_alarming(self, value: &str) -> bool {
        if is_blank(value) {
            return false;
        }
        let number = value.parse::<f64>().ok();
        let is = |list: &str| list.split(' ').any(|word| value.eq_ignore_ascii_case(word));
        let (is_yes, is_no) = (is("true yes y t 是"), is("false no n f 否"));
        let is_success = || outcome_named(value) == Some(Outcome::Completed);
        match (self, number) {
            // A fraction is a measure of something else, such as an estimate's error.
            (Self::Error, Some(number)) => number.fract() == 0.0 && number != 0.0 && number != 200.0,
            (Self::Error, None) => is_yes || !is_no && is_error(value) && !is_success(),
            (Self::Timeout, _) => is_yes || value == "1",
            (Self::Success, _) => is_no || number == Some(0.0),
            (Self::Status, Some(code)) => code != 0.0 && !(200.0..300.0).contains(&code),
            (Self::Status, None) => !is_success() && !value.starts_with("200 "),
            (Self::OtherStatus, _) => {
                !is_no
                    && (Finish::of(value) == Some(Finish::Bad)
                        || outcome_named(value).is_some() && !is_success())
            }
            (Self::FinishReason, _) => Finish::of(value) != Some(Finish::Good) && !is_success(),
            (Self::Choices, _) => serde_json::from_str::<Vec<Value>>(value).is_ok_and(|choices| {
                let mut reasons = choices.iter().filter_map(|choice| choice["finish_reason"].as_str());
                reasons.any(|reason| Self::FinishReason.is_alarming(reason))
            }),
            (Self::Retries, _) => is_yes || number > Some(0.0),
            (Self::Attempts, _) => number > Some(1.0),
        }
    }
}
