//! What was measured, and by what.

use audit::{ClientReport, Lengths, RunReport};
use ledger::{CountSource, Manifest, TimestampSource};
use words::{Text, clauses, decimal, label, list, percent, phrase};

use crate::describe;
use crate::document::{Block, plain};

pub(crate) fn setting(report: &RunReport) -> Vec<Block> {
    let RunReport { lengths, run, .. } = report;
    let manifest = report.source.manifest.as_ref();
    let (cached, reasoning) = (lengths.cached_share.map(percent), lengths.reasoning_share.map(percent));
    let source = report.source.log.as_ref().map(|log| {
        let renamed = log.columns.iter().filter(|(field, column)| !column.starts_with(&**field));
        let renamed = list(renamed.map(|(field, column)| format!("{field} ← {column}")));
        let format = if log.format == "table" { label::a_table() } else { plain(log.format) };
        clauses([label::imported(format), renamed])
    });
    let mut identity = label::run_is(&run.id, &run.row);
    if let Some(manifest) = manifest {
        identity = label::started(identity, &manifest.started_at);
    }
    let generates = report.figures.units.generates();
    let has_input = generates || lengths.input.mean.is_some();
    Block::lines([
        (
            label::input(),
            has_input.then(|| clauses([Some(length(&lengths.input)), cached.map(label::cached)])),
        ),
        (
            label::output(),
            generates.then(|| clauses([Some(length(&lengths.output)), reasoning.map(label::reasoning)])),
        ),
        (label::load(), manifest.map(|it| describe::load(&it.load, &it.workload))),
        (label::workload(), manifest.map(|it| clauses(it.workload.classes.iter().map(describe::class)))),
        (label::server(), manifest.map(describe::server)),
        (label::settings(), Some(describe::settings(&report.source.configuration, manifest))),
        (label::client(), report.client.as_ref().zip(manifest).map(|(own, manifest)| client(own, manifest))),
        (label::source(), source),
        (label::run(), Some(identity)),
    ])
}

fn length(lengths: &Lengths) -> Text {
    let mut spread = match (lengths.mean, lengths.min.zip(lengths.max)) {
        (None, _) => phrase::unknown(),
        (Some(mean), None) => label::on_average(mean),
        (_, Some((min, max))) if min == max => label::each(min as u64),
        (Some(mean), Some((min, max))) => label::spread(mean, min as u64, max as u64),
    };
    if let Some(target) = lengths.target {
        spread = label::noted(spread, label::target(target.round() as u64));
    }
    let sources = list(lengths.sources.keys().map(|source| match source {
        CountSource::Usage => label::the_server(),
        CountSource::Tokenizer => label::the_tokenizer(),
        CountSource::Log => label::the_log(),
        CountSource::Events => label::events(),
    }));
    if sources.is_empty() { spread } else { label::counted_by(spread, sources) }
}

fn client(client: &ClientReport, manifest: &Manifest) -> Text {
    let known = |value: Option<String>| value.map_or_else(phrase::unknown, plain);
    let stamps = match manifest.client.timestamps {
        TimestampSource::Kernel => label::kernel(),
        TimestampSource::Read => label::read_time(),
        TimestampSource::Virtual => label::simulated(),
    };
    let (lag, connect) = (client.send_lag_ms, client.connect_ms);
    let coalesced = known(client.coalesced_share.map(|share| format!("{:.2}%", share * 100.0)));
    clauses([
        Some(match [lag.p99, lag.max].map(|millis| known(millis.map(decimal))) {
            [p99, max] if client.reads == 0 && !manifest.workload.units().generates() => {
                words::unit::client_is(p99, max, stamps)
            }
            [p99, max] => label::client_is(p99, max, coalesced, stamps),
        }),
        connect.mean.map(|mean| label::connecting(connect.count, mean)),
    ])
}
