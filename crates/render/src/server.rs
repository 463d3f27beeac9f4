//! The server's side of a run, and of a sweep.

use audit::{Agreement, BottleneckKind, Figure, ServerReport, Signals};
use ledger::{Series, SeriesKind, Units};
use words::{Text, decimal, label, percent, phrase, sentences, server as say};

use crate::document::{Block, headed, plain};
use crate::figures::{count, evidence, figure, or_dash};

pub(crate) fn name(series: Series) -> Text {
    say::series(&series.key())
}

fn format_of(series: Series) -> fn(f64) -> String {
    if series.kind() == SeriesKind::Share { percent } else { decimal }
}

/// The likely bottleneck and its evidence, if the metrics show one.
pub(crate) fn bottleneck(report: &ServerReport) -> Option<Text> {
    let name = match report.limit.name? {
        BottleneckKind::Client => say::the_client(),
        BottleneckKind::KvCache => say::the_cache(),
        BottleneckKind::Slots => say::the_slots(),
        BottleneckKind::Prefill => say::prefill(),
        BottleneckKind::Queue => say::the_queue(),
    };
    Some(say::likely(name, &report.limit.evidence))
}

pub(crate) fn sections(report: &ServerReport, units: Units) -> Vec<Vec<Block>> {
    let sources = report.sources.iter().map(|it| say::scraped_from(&it.url, it.scrapes, it.failed));
    let lines = sources.map(|text| Block::Line(say::scraped(), text));
    let notes = report.notes.iter().cloned().map(Block::Note);
    let opening = headed(say::heading(evidence(report.evidence)), lines.chain(notes));
    vec![
        opening,
        if units.generates() { split(report) } else { Vec::new() },
        gauges(report),
        histograms(report, units),
        counts(report),
    ]
}

fn split(report: &ServerReport) -> Vec<Block> {
    let split = &report.ttft_ms;
    let parts = [
        (say::client_wait(), split.client_wait),
        (say::connecting(), split.connecting),
        (say::server_queue(), split.queue),
        (say::prefill(), split.prefill),
        (say::rest(), split.rest),
        (say::in_all(), split.total),
    ];
    if split.attempts == 0 || parts.iter().all(|(_, part)| part.value.is_none()) {
        return Vec::new();
    }
    let parts = parts.into_iter().chain(split.server.value.map(|_| (say::own_ttft(), split.server)));
    let row = |(name, part): (Text, Figure)| {
        vec![name, figure(part, decimal), plain(part.value.map(|_| evidence(part.evidence)))]
    };
    Block::table([say::split(), say::milliseconds(), label::evidence()], parts.map(row))
}

fn gauges(report: &ServerReport) -> Vec<Block> {
    let rows = report.gauges.iter().map(|(&series, gauge)| {
        let [mean, max] =
            [gauge.map(|it| it.mean), gauge.map(|it| it.max)].map(|value| or_dash(value, format_of(series)));
        vec![name(series), mean, max, plain(gauge.map_or(0, |it| it.samples))]
    });
    Block::table([say::gauges(), label::mean(), label::max(), say::samples()], rows)
}

fn histograms(report: &ServerReport, units: Units) -> Vec<Block> {
    let applies = |series| {
        units.headline() != words::Unit::Inputs
            || !matches!(series, Series::Decode | Series::Tpot | Series::Ttft)
    };
    let rows = report.histograms.iter().filter(|it| applies(*it.0)).map(|(&series, spread)| {
        let bounds =
            spread.map_or([None; 3], |it| [it.p50_ms, it.p95_ms, it.p99_ms]).map(|bounds| match bounds {
                Some((least, Some(most))) => label::range(least.to_string(), most.to_string()),
                Some((least, None)) => plain(format!("> {least}")),
                None => plain("-"),
            });
        [name(series), or_dash(spread.map(|it| it.mean_ms), decimal)].into_iter().chain(bounds).collect()
    });
    let header = [say::own_times(), label::mean(), plain("p50"), plain("p95"), plain("p99")];
    let mut blocks = Block::table(header, rows);
    if !blocks.is_empty() {
        blocks.push(Block::Note(say::bucket_note()));
    }
    blocks
}

fn counts(report: &ServerReport) -> Vec<Block> {
    let rows = report.counts.iter().map(|check| {
        let ours = match check.ours_at_most {
            Some(most) if most > check.ours => label::range(check.ours, most),
            Some(_) => plain(check.ours),
            None => plain(format!("≥ {}", words::whole(check.ours))),
        };
        let agreement = match check.agreement {
            Agreement::Equal => say::equal(),
            Agreement::Close => say::close(),
            Agreement::ServerMore => say::server_more(),
            Agreement::ServerLess => say::server_less(),
            Agreement::Unknown => phrase::unknown(),
        };
        vec![name(check.series), ours, count(check.server), agreement]
    });
    Block::table([say::counts(), say::ours(), say::theirs(), Text::default()], rows)
}

pub(crate) fn latency(signals: &Signals) -> Text {
    let stat = match signals.stat.as_str() {
        "mean" => label::mean(),
        "max" => label::max(),
        percentile => plain(percentile),
    };
    say::latency_at(words::fragment::cause(signals.latency.key()), stat)
}

pub(crate) fn best_signal(signals: &Signals) -> Block {
    let best = signals.gauges.iter().find(|it| Some(it.series) == signals.best).map(|best| {
        let (series, latency) = (name(best.series), latency(signals));
        let correlation = best.correlation.map(|r| format!("{r:.2}"));
        match best.passing.zip(best.failing) {
            Some((passing, failing)) if passing < failing.min(1.0) && best.series == Series::Waiting => {
                say::queue_is_late(latency, failing)
            }
            Some((passing, failing)) if passing < failing => {
                let [safe, too_high] = [passing, failing].map(format_of(best.series));
                let why = correlation.map(|r| say::it_tracks(latency, r));
                sentences([Some(say::autoscale_on(series, safe, too_high)), why])
            }
            _ => say::tracks_best(series, latency, correlation),
        }
    });
    Block::Line(say::signal(), best.unwrap_or_else(|| say::none_tracks(latency(signals))))
}

pub(crate) fn signals(signals: &Signals) -> Vec<Block> {
    let rows = signals.gauges.iter().map(|it| {
        let [passing, failing] = [it.passing, it.failing].map(|value| or_dash(value, format_of(it.series)));
        vec![name(it.series), or_dash(it.correlation, |r| format!("{r:.2}")), passing, failing]
    });
    let header = [say::signals(latency(signals)), say::correlation(), say::last_pass(), say::first_fail()];
    Block::table(header, rows)
}
