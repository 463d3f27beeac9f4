//! How much of one side's gain comes from doing less work: shorter answers, or lost requests.

use ledger::Quantity;
use serde::Serialize;
use words::{Finding, finding, percent, phrase, sentences};

use crate::flow::RequestPoint;
use crate::{RunReport, statistics};

/// A smaller difference in length or in losses is not worth a reader's time.
const LEAST: f64 = 0.01;

/// The ways in which one side did less work than the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Attribution {
    pub shorter_output: Option<ShorterOutput>,
    pub lost_requests: Option<LostRequests>,
}

/// One side's answers are shorter. A share is null where that side has no such gain.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ShorterOutput {
    pub side: &'static str,
    pub shorter_by: f64,
    /// The share of its end-to-end gain that it would lose by writing the missing tokens at its own TPOT.
    pub share_of_e2e_gain: Option<f64>,
    /// The share of its gain in requests a second that it would lose with full answers at the same throughput.
    pub share_of_task_rate_gain: Option<f64>,
}

/// One side completed fewer of its requests. The shares are what the other side would gain by dropping as many of its
/// slowest.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct LostRequests {
    pub side: &'static str,
    pub lost: f64,
    pub other_lost: f64,
    pub share_of_ttft_gain: Option<f64>,
    pub share_of_e2e_gain: Option<f64>,
}

pub(super) fn attribute(a: &RunReport, b: &RunReport) -> (Attribution, Vec<Finding>) {
    let attribution = Attribution {
        shorter_output: shorter_output("B", b, a).or_else(|| shorter_output("A", a, b)),
        lost_requests: lost_requests("B", b, a).or_else(|| lost_requests("A", a, b)),
    };
    let shorter = attribution.shorter_output.map(|it| {
        let shares = [
            (it.share_of_e2e_gain, phrase::mean_e2e()),
            (it.share_of_task_rate_gain, phrase::request_rate()),
        ];
        let shares = shares.map(|(share, gain)| Some(phrase::accounts_for(percent(share?), gain)));
        finding::shorter_output(it.side, percent(it.shorter_by), sentences(shares))
    });
    let lost = attribution.lost_requests.map(|it| {
        let shares =
            [(it.share_of_ttft_gain, phrase::mean_ttft()), (it.share_of_e2e_gain, phrase::mean_e2e())];
        let shares = shares.map(|(share, gain)| Some(phrase::may_account_for(percent(share?), gain)));
        finding::lost_requests(it.side, percent(it.lost), percent(it.other_lost), sentences(shares))
    });
    (attribution, shorter.into_iter().chain(lost).collect())
}

fn shorter_output(side: &'static str, this: &RunReport, other: &RunReport) -> Option<ShorterOutput> {
    let (short, long) = (this.lengths.output.mean?, other.lengths.output.mean?);
    let shorter_by = 1.0 - short / long;
    if short <= 0.0 || shorter_by < LEAST {
        return None;
    }
    let e2e = || {
        let gain = other.latency_ms.e2e.completed.mean? - this.latency_ms.e2e.completed.mean?;
        share((long - short) * this.latency_ms.tpot.completed.mean?, gain)
    };
    let task_rate = || {
        let [ours, theirs] = [this, other].map(|report| report.figure(Quantity::TaskRate).value);
        share(ours? * shorter_by, ours? - theirs?)
    };
    Some(ShorterOutput { side, shorter_by, share_of_e2e_gain: e2e(), share_of_task_rate_gain: task_rate() })
}

fn lost_requests(side: &'static str, this: &RunReport, other: &RunReport) -> Option<LostRequests> {
    let [kept, other_kept] = [this, other].map(|report| report.figure(Quantity::SuccessShare).value);
    let (kept, other_kept) = kept.zip(other_kept).filter(|(kept, other)| other - kept >= LEAST - 1e-9)?;
    let by_dropping = |latency: fn(&RequestPoint) -> Option<f64>| {
        let values = |report: &RunReport| -> Vec<_> {
            report.detail.points.iter().filter(|point| point.completed()).filter_map(latency).collect()
        };
        let mean = |values: &[f64]| statistics::mean(values.iter().copied());
        let mut theirs = values(other);
        theirs.sort_by(f64::total_cmp);
        let fastest = &theirs[..(theirs.len() as f64 * kept / other_kept).round() as usize];
        share(mean(&theirs)? - mean(fastest)?, mean(&theirs)? - mean(&values(this))?)
    };
    Some(LostRequests {
        side,
        lost: 1.0 - kept,
        other_lost: 1.0 - other_kept,
        share_of_ttft_gain: by_dropping(RequestPoint::ttft),
        share_of_e2e_gain: by_dropping(|point| Some(point.duration.into())),
    })
}

/// Rounded to a thousandth, so that an exact cause reads as all of the gain.
fn share(part: f64, gain: f64) -> Option<f64> {
    (gain > 1e-9).then(|| ((part / gain).clamp(0.0, 1.0) * 1e3).round() / 1e3)
}
