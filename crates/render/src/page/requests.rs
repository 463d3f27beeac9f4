//! Charts of one run's requests: where they were lost, and how their latencies and lengths are distributed.

use std::collections::HashSet;

use audit::{Bins, Lengths, RequestStatus, RunReport, TaskRow};
use ledger::{Metric, Nanos};
use words::{Text, clauses, label, page, percent, sentences, whole};

use super::chart::{Chart, Dot, Note};
use super::scale::{Percent, Scale};
use crate::Context;

/// With more requests than this, a dot is left out where one of its kind is already drawn.
const MAX_DOTS: usize = 6000;
/// The requests that did not complete lie in a strip above the plot.
const STRIP: Percent = Percent(-9.0);

/// A chart of a total, less what each kind of miss takes from it.
pub(super) struct Waterfall {
    pub title: String,
    pub steps: Vec<Step>,
}

/// One bar of a waterfall.
pub(super) struct Step {
    pub kind: &'static str,
    pub name: String,
    pub value: String,
    pub tip: String,
    /// In percent of the total.
    pub left: f64,
    pub width: f64,
}

pub(crate) fn status_name(status: RequestStatus) -> Text {
    look(status).1
}

/// The style sheet's class for a status, and its name.
fn look(status: RequestStatus) -> (&'static str, Text) {
    match status {
        RequestStatus::Incomplete => ("lost", page::not_completed()),
        RequestStatus::Late => ("late", page::too_slow()),
        RequestStatus::PoorQuality => ("poor", page::poor_quality()),
        RequestStatus::Unjudged => ("unjudged", page::unjudged()),
        RequestStatus::Good => ("good", page::good()),
    }
}

/// `amount` gives the requests or the tokens that have each status.
pub(super) fn waterfall(
    context: Context,
    report: &RunReport,
    [title, whole_name]: [Text; 2],
    amount: fn(&RunReport, RequestStatus) -> u64,
) -> Option<Waterfall> {
    let parts = RequestStatus::ALL.map(|status| amount(report, status));
    let total = Some(parts.iter().sum::<u64>()).filter(|&total| total > 0)?;
    let step = |kind, name: Text, sign: &str, count: u64, left: u64| Step {
        kind,
        value: format!("{}{}", if count > 0 { sign } else { "" }, whole(count)),
        tip: context.say(label::colon(&name, percent(count as f64 / total as f64))),
        name: context.say(name),
        left: (left as f64 / total as f64 * 100.0).min(99.0),
        width: count as f64 / total as f64 * 100.0,
    };
    let mut steps = vec![step("all", whole_name, "", total, 0)];
    let mut left = total;
    for (status, count) in RequestStatus::ALL.into_iter().zip(parts) {
        left -= count;
        if count == 0 && matches!(status, RequestStatus::PoorQuality | RequestStatus::Unjudged) {
            continue;
        }
        let (kind, name) = look(status);
        let (name, sign, is_known) = match status {
            RequestStatus::Good => {
                let has_unjudged = amount(report, RequestStatus::Unjudged) > 0;
                (
                    if has_unjudged { page::at_least(name) } else { name },
                    "",
                    report.counts.tasks.good.is_some(),
                )
            }
            RequestStatus::Incomplete => (name, "−", report.source.contents().failures),
            _ => (name, "−", true),
        };
        let mut bar = step(if count > 0 { kind } else { "all" }, name, sign, count, left);
        if !is_known {
            bar.value = context.say(words::phrase::unknown());
        }
        steps.push(bar);
    }
    Some(Waterfall { title: context.say(title), steps })
}

fn millis(metric: Metric) -> Text {
    page::in_ms(label::metric(metric.key()))
}

pub(super) fn limit_note(context: Context, metric: Metric, limit: Nanos) -> String {
    format!("{} ≤ {limit}", context.say(label::metric(metric.key())))
}

/// One dot a request: its TTFT against its TPOT or its end-to-end time, with the SLO shaded.
pub(super) fn scatter(context: Context, report: &RunReport) -> Option<Chart> {
    let has_tpot = report.entered().any(|row| row.latency(Metric::Tpot).known().is_some());
    let by_tpot = has_tpot
        && report.slo.shared_limit(Metric::Tpot).is_some()
        && report.slo.shared_limit(Metric::E2e).is_none();

    // Where requests have no TTFT in common, they are placed by when they were sent.
    let by_time = !report.unit.is_tokens();
    let metrics = [Metric::Ttft, if by_tpot && !by_time { Metric::Tpot } else { Metric::E2e }];
    let value = |row: &TaskRow, metric| match metric {
        Metric::Ttft => row.first_token.map(Nanos::millis),
        _ => row.latency(metric).known().map(Nanos::millis),
    };
    let across = |row: &TaskRow| if by_time { Some(row.due.secs()) } else { value(row, Metric::Ttft) };
    let place = |row: &TaskRow| match row.status {
        RequestStatus::Incomplete => Some((across(row).unwrap_or(0.0), None)),
        _ => Some((across(row)?, Some(value(row, metrics[1])?))),
    };
    let placed = || report.entered().filter_map(|row| Some((row, place(row)?)));
    let count = Some(placed().count()).filter(|&count| count > 0)?;
    let limits =
        metrics.map(|metric| report.slo.shared_limit(metric).filter(|_| !by_time || metric == Metric::E2e));
    let all_across = placed().map(|(_, (x, _))| x);
    let (title, x) = match by_time {
        true => {
            (words::unit::one_dot_a_request(), (Scale::from_zero(all_across), page::seconds_since_warmup()))
        }
        false => (
            page::one_dot_a_request(),
            (Scale::fitting(all_across.chain(limits[0].map(Nanos::millis)), 30.0), millis(metrics[0])),
        ),
    };
    let y = Scale::fitting(placed().filter_map(|(_, (_, y))| y).chain(limits[1].map(Nanos::millis)), 30.0);
    let mut chart = Chart::new(context, title, x, (y, millis(metrics[1])));
    (chart.is_wide, chart.height, chart.radius) = (true, 300, if count > 300 { 2.6 } else { 4.0 });
    if limits != [None; 2] {
        let [right, top] = limits.map(|limit| limit.map_or(f64::MAX, Nanos::millis));
        chart.bands.push(chart.area("promise", [f64::MIN, right], top, String::new()));
    }
    if let Some(limit) = limits[0] {
        chart.vertical_rule(limit.millis(), limit_note(context, metrics[0], limit));
    }
    if let Some(limit) = limits[1] {
        chart.horizontal_rule(limit.millis(), limit_note(context, metrics[1], limit));
    }

    let mut taken = HashSet::new();
    // Misses are drawn last, so that no good request hides one.
    for status in RequestStatus::ALL.into_iter().rev() {
        let ((kind, name), before) = (look(status), chart.dots.len());
        for (row, (x, y)) in placed().filter(|(row, _)| row.status == status) {
            let (left, top) = chart.at((x, y.unwrap_or(0.0)));
            let top = y.map_or(STRIP, |_| top);
            if count <= MAX_DOTS || taken.insert((status, (left.0 * 0.9) as i32, (top.0 * 0.4) as i32)) {
                let times = metrics.map(|metric| Some(page::so_many(value(row, metric)?, millis(metric))));
                let error = row.error.as_ref().map(|error| words::recorded(&format!("{error:.80}")));
                let details = clauses(times.into_iter().chain([error]));
                let tip = clauses([label::colon(format!("{:.40}", row.id), &name), details]);
                chart.dots.push(Dot { kind, x: left, y: top, tip: context.say(tip) });
            }
        }
        if chart.dots.len() > before {
            chart.legend.push((kind, context.say(name)));
        }
    }
    let incomplete = || placed().filter(|(row, _)| row.status == RequestStatus::Incomplete);
    let silent = incomplete().filter(|(row, _)| row.first_token.is_none()).count();
    if silent > 1 && !by_time {
        let text = context.say(page::no_first_token(silent));
        chart.notes.push(Note { x: Percent(0.5), y: Percent(STRIP.0 + 3.0), text, is_before: false });
    }
    let unplaced = report.entered().count() - count;
    chart.has_strip = incomplete().next().is_some();
    chart.footnote = context.say(sentences([
        (limits != [None; 2]).then(page::shaded_is_slo),
        chart.has_strip.then(if by_time { words::unit::lost_lie_above } else { page::lost_lie_above }),
        (chart.dots.len() < count).then(|| page::thinned(chart.dots.len(), count)),
        (unplaced > 0).then(|| page::not_drawn(words::requests(unplaced as u64))),
    ]));
    Some(chart)
}

/// A threshold in milliseconds, and its label.
type Edge = (f64, String);

/// `axes` are the titles of x and y. The bars beyond `edge` are of another colour.
fn histogram(context: Context, title: Text, bins: &Bins, axes: [Text; 2], edge: Option<Edge>) -> Chart {
    let [x_title, counted] = axes;
    // A bar stands over its whole numbers.
    let half = bins.grain / 2.0;
    let (low, high) = (bins.bins[0].0 + half, bins.bins[bins.bins.len() - 1].1 + half);
    let [from, to] = edge.as_ref().map_or([low, high], |(edge, _)| [low.min(*edge), high.max(*edge)]);

    let x = if bins.is_logarithmic {
        Scale::between(from / 1.1, to * 1.1, true)
    } else if to > 6.0 * high && low > 0.0 {
        // Bars that a far limit would squash keep their shape on a logarithmic scale.
        Scale::between(from / 1.2, to * 1.2, true)
    } else {
        Scale::between(if from < to / 2.0 { 0.0 } else { from * 0.95 }, to * 1.04, false)
    };
    let most = bins.bins.iter().map(|bin| bin.2).max().unwrap_or(0) as f64;
    let mut chart =
        Chart::new(context, title, (x, x_title), (Scale::from_zero([most]), counted.clone())).counting();
    for &(from, to, count) in bins.bins.iter().filter(|bin| bin.2 > 0) {
        let kind =
            if edge.as_ref().is_some_and(|(edge, _)| to > edge * (1.0 + 1e-9)) { "late" } else { "good" };
        let tip = context
            .say(label::colon(label::range((from + bins.grain).min(to), to), page::so_many(count, &counted)));
        // The rarest bar is still seen.
        let mut bar =
            chart.area(kind, [from + half, to + half], (count as f64).max(most / 70.0), String::new());
        bar.width.0 = (bar.width.0 * 0.9).max(0.4);
        chart.bars.push(bar);
        chart.columns.push(chart.area(kind, [from + half, to + half], f64::MAX, tip));
    }
    if let Some((edge, note)) = edge {
        chart.legend.push(("bar good", context.say(page::within_threshold())));
        chart.legend.push(("bar late", context.say(page::over_threshold())));
        chart.vertical_rule(edge, note);
    }
    chart
}

pub(super) fn latency(context: Context, report: &RunReport, metric: Metric) -> Option<Chart> {
    let limit = report.slo.shared_limit(metric);
    if limit.is_none() && matches!(metric, Metric::Answer | Metric::Stall) {
        return None;
    }
    let bins = report.latency_bins(metric, limit)?;
    let edge = limit.map(|limit| (limit.millis(), limit_note(context, metric, limit)));
    let axes = [millis(metric), page::requests()];
    let mut chart = histogram(context, page::metric_title(metric.key()), &bins, axes, edge);
    let views = report.latency_ms.of(metric);
    let missing = views.entered.count - views.completed.count;
    chart.footnote = context.say((missing > 0).then(|| page::not_drawn(words::requests(missing))));
    Some(chart)
}

pub(super) fn gaps(context: Context, report: &RunReport) -> Option<Chart> {
    let axes = [page::in_ms(label::itl()), page::gaps()];
    let mut chart = histogram(context, page::gaps_title(), report.gap_bins()?, axes, None);
    let views = report.latency_ms.itl;
    let bounded = views.upper_bounds;
    chart.footnote =
        context.say((bounded > 0).then(|| page::some_are_bounds(bounded, views.completed.count)));
    Some(chart)
}

pub(super) fn lengths(context: Context, title: Text, lengths: &Lengths) -> Option<Chart> {
    Some(histogram(context, title, &lengths.bins()?, [page::tokens(), page::successful_requests()], None))
}
