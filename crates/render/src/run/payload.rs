//! What a report says of batches, audio, images and uploads.

use audit::{LengthReport, RunReport};
use words::{Text, clauses, decimal, percent, unit as say};

use crate::describe;
use crate::figures::{error_rate, figure};

/// The lines that they add to the answer.
pub(super) fn lines(report: &RunReport) -> [(Text, Option<Text>); 3] {
    let errors = report.figures.word_error_rate();
    let factor = report.lengths.payload.as_ref().and_then(|payload| payload.real_time_factor);
    let speed = factor.and_then(|it| Some(say::real_time_factor(decimal(it.p50?), decimal(it.p99?))));
    [
        (say::word_errors(), errors.value.map(|_| say::word_error_rate(figure(errors, error_rate)))),
        (say::speed(), speed),
        (say::upload(), uploads(report)),
    ]
}

/// In a mix, each class has its own sentence, since images and audio delay different latencies.
fn uploads(report: &RunReport) -> Option<Text> {
    let upload = |lengths: &LengthReport, latencies: &audit::Latencies| {
        let (payload, millis) = (lengths.payload.as_ref()?, latencies.upload?.completed.mean?);
        let (size, latency) = (size(payload.mean_upload_bytes?), describe::metric(payload.upload_share_of?));
        let share = payload.upload_share?;
        Some(say::upload_is(
            size,
            millis,
            if share < 0.001 { "<0.1%".into() } else { percent(share) },
            latency,
        ))
    };
    let of_classes = report.groups.classes.iter().map(|class| {
        let audit::GroupKey::Class(name) = &class.key else { return None };
        Some(words::label::colon(name, upload(&class.lengths, &class.latency_ms)?))
    });
    let of_all = upload(&report.lengths, &report.latency_ms).filter(|_| report.unit != words::Unit::Requests);
    words::sentences(of_classes).non_empty().or(of_all)
}

fn size(bytes: f64) -> String {
    if bytes < 1e6 { format!("{} kB", decimal(bytes / 1e3)) } else { format!("{} MB", decimal(bytes / 1e6)) }
}

/// The size of the requests, other than the tokens of a prompt and its answer.
pub(super) fn sizes(report: &RunReport) -> Option<Text> {
    let payload = report.lengths.payload.as_ref()?;
    // A mean over an embedder's and a reranker's batches describes neither.
    let is_alone = report.groups.classes.len() <= 1;
    let input = report.lengths.input.mean.filter(|_| is_alone && report.unit == words::Unit::Inputs);
    let sizes = [
        payload
            .mean_inputs
            .filter(|_| is_alone)
            .map(|mean| say::mean_inputs(((mean * 10.0).round() / 10.0).to_string())),
        input.map(|mean| say::mean_input_tokens(mean.round() as u64)),
        payload.dimensions.map(say::dimensions),
        payload.mean_audio_seconds.map(say::mean_audio),
        payload.tokens_per_image.map(|tokens| say::tokens_per_image(tokens.round() as u64)),
    ];
    clauses(sizes).non_empty()
}
