//! Lists of requests, and one request whole.

use audit::{AttemptSummary, Inspection, RequestList, RequestSummary, WholeRequest};
use ledger::{Metric, Outcome, Units};
use words::{Text, Unit, answer, corruption, decimal, inspect as say, list, recorded, requests};

use crate::answer::{Answer, Step};
use crate::command::Command;
use crate::curl::curl;
use crate::describe;
use crate::document::{Block, Document, headed, plain};
use crate::figures::{applies, count, or_dash};
use crate::run::causes::shortened;
use crate::text::json_name;

/// The report of `inspect`.
pub fn inspection(inspection: &Inspection) -> Document {
    match &inspection.request {
        Some(whole) => one(inspection, whole),
        None => lists(inspection),
    }
}

fn lists(inspection: &Inspection) -> Document {
    let Inspection { slowest, failed, wrong, .. } = inspection;
    // With no quality check, a count of wrong answers would read as all being right.
    let wrong = wrong.as_ref().filter(|list| list.count > 0 || slowest.is_none() && failed.is_none());
    let counts = list([
        slowest.as_ref().map(|list| say::were_slow(list.count)),
        failed.as_ref().map(|list| say::did_not_complete(list.count)),
        wrong.map(|list| {
            if inspection.slo.checks_output {
                corruption::were_wrong(list.count)
            } else {
                say::were_wrong(list.count)
            }
        }),
    ]);
    let first =
        [failed.as_ref(), wrong, slowest.as_ref()].into_iter().flatten().find_map(|it| it.requests.first());
    let next = first.zip(inspection.provenance.as_ref()).map(|(request, provenance)| {
        Step::run(say::show_one(), Command::audit("inspect", provenance).flag("request", &request.id))
    });
    let answer = Answer {
        verdict: None,
        headline: say::of_all(requests(inspection.tasks), counts),
        lines: vec![(answer::slo(), describe::slo_with_source(&inspection.slo))],
        next: Vec::from_iter(next),
    };
    let tables = [
        failed.as_ref().map(|it| failures(it, inspection.slo.units)),
        wrong.map(|it| wrong_answers(it, inspection.slo.units)),
        slowest.as_ref().map(|it| slow(it, inspection)),
    ];
    Document::new([answer.blocks()].into_iter().chain(tables.into_iter().flatten()))
}

fn slow(slowest: &RequestList, inspection: &Inspection) -> Vec<Block> {
    let units = inspection.slo.units;
    let is_shown = |metric: &Metric| {
        matches!(metric, Metric::Ttft | Metric::Tpot | Metric::E2e)
            && (applies(*metric, units) || slowest.requests.iter().any(|it| millis(it, *metric).is_some()))
            || inspection.by == Some(*metric)
            || inspection.slo.all().any(|(_, slo)| slo.limit(*metric).is_some())
    };
    let metrics = || Metric::ALL.into_iter().filter(is_shown);
    let title = inspection.by.map_or_else(say::slowest, |metric| say::slowest_by(describe::metric(metric)));
    let header = [title, say::scheduled_column()].into_iter();
    let header = header.chain(metrics().map(|metric| say::millis_column(describe::metric(metric))));
    let has_input = units.leading() != Unit::AudioSeconds;
    let is_traced = slowest.requests.iter().any(|request| request.trace_id.is_some());
    let rows = slowest.requests.iter().map(|request| {
        let latencies = metrics().map(|metric| or_dash(millis(request, metric), decimal));
        let input = has_input.then(|| tokens(request.input_tokens));
        let rest = input.into_iter().chain(work(request, units)).chain([reasons(request)]);
        [plain(&request.id), or_dash(request.scheduled_s, decimal)]
            .into_iter()
            .chain(latencies)
            .chain(rest)
            .chain(is_traced.then(|| plain(request.trace_id.as_deref().unwrap_or("-"))))
            .collect()
    });
    Block::table(
        header
            .chain(has_input.then(say::input_column))
            .chain(work_columns(units))
            .chain([say::missed_column()])
            .chain(is_traced.then(say::trace_id)),
        rows,
    )
}

/// A column for each kind of work: output tokens, inputs and audio.
fn work_columns(units: Units) -> impl Iterator<Item = Text> {
    units.each().map(|unit| match unit {
        Unit::Inputs => words::unit::batch_column(),
        Unit::AudioSeconds => words::unit::audio_column(),
        Unit::Tokens | Unit::Requests => say::output_column(),
    })
}

fn work(request: &RequestSummary, units: Units) -> impl Iterator<Item = Text> {
    units.each().map(|unit| match unit {
        Unit::Inputs => tokens(request.inputs),
        Unit::AudioSeconds => or_dash(request.audio_s, decimal),
        Unit::Tokens | Unit::Requests => tokens(request.output_tokens),
    })
}

fn failures(failed: &RequestList, units: Units) -> Vec<Block> {
    let header = [say::failed(), say::scheduled_column()]
        .into_iter()
        .chain(work_columns(units))
        .chain([say::failure_column(), say::error_column()]);
    let rows = failed.requests.iter().map(|request| {
        let error = plain(request.error.as_deref().map(|error| recorded(&shortened(error))));
        [plain(&request.id), or_dash(request.scheduled_s, decimal)]
            .into_iter()
            .chain(work(request, units))
            .chain([reasons(request), error])
            .collect()
    });
    Block::table(header, rows).into_iter().chain(more(failed)).collect()
}

fn wrong_answers(wrong: &RequestList, units: Units) -> Vec<Block> {
    let has_text = wrong.requests.iter().any(|request| request.answer.is_some());
    let has_rows = wrong.requests.iter().any(|request| request.row.is_some());
    let has_errors = wrong.requests.iter().any(|request| request.word_errors.is_some());
    let header = [say::wrong(), say::scheduled_column()].into_iter().chain(work_columns(units));
    let header =
        header.chain(has_errors.then(words::unit::errors_column)).chain(has_rows.then(say::row_column));
    let has_corrupted = wrong.requests.iter().any(|request| request.output_check.is_some());
    let header = header.chain(has_corrupted.then(corruption::reason_column));
    let rows = wrong.requests.iter().map(|request| {
        let row = request.row.map_or(plain("-"), |row| plain(row.to_string()));
        let cells = [plain(&request.id), or_dash(request.scheduled_s, decimal)];
        cells
            .into_iter()
            .chain(work(request, units))
            .chain(has_errors.then(|| word_errors(request).unwrap_or_else(|| plain("-"))))
            .chain(has_rows.then_some(row))
            .chain(has_corrupted.then(|| broken_rule(request).unwrap_or_else(|| say::reason("quality"))))
            .chain(has_text.then(|| plain(request.answer.as_deref().map(shortened))))
            .collect()
    });
    let mut blocks = Block::table(header.chain(has_text.then(say::answer_column)), rows);
    blocks.extend(more(wrong));
    blocks.extend(
        (wrong.count > 0 && !has_text && units.headline() != Unit::Inputs)
            .then(|| Block::Note(say::text_not_stored())),
    );
    blocks
}

fn word_errors(request: &RequestSummary) -> Option<Text> {
    request.word_errors.map(|it| words::unit::errors_in(it.errors, it.words))
}

fn broken_rule(request: &RequestSummary) -> Option<Text> {
    let check = request.output_check.as_ref()?;
    Some(match &check.source {
        Some(source) => corruption::text_of(source),
        None => corruption::by_rule(corruption::kind(check.corruption?.key()), &check.rule),
    })
}

fn more(list: &RequestList) -> Option<Block> {
    let left = list.count - list.requests.len() as u64;
    (left > 0).then(|| Block::Note(say::more(left)))
}

fn one(
    inspection: &Inspection,
    WholeRequest { summary: request, attempts, exchanges }: &WholeRequest,
) -> Document {
    let headline = match request.good {
        Some(true) => say::met_slo(&request.id),
        Some(false) => say::missed_slo(&request.id, reasons(request)),
        None => say::unjudged(&request.id),
    };
    let shown = |metric: &Metric| *metric != Metric::Answer || request.answer_ms != request.ttft_ms;
    let latencies = Metric::ALL.into_iter().filter(shown);
    let latencies = list(latencies.map(|it| Some(say::millis(describe::metric(it), millis(request, it)?))));
    let origin = list([
        request.scheduled_s.map(say::scheduled_at),
        request.class.as_ref().map(say::of_class),
        request.turn.map(say::of_turn),
        request.row.map(|row| say::of_row(row.to_string())),
    ]);
    let [input, output] = [request.input_tokens, request.output_tokens].map(|it| count(it.map(u64::from)));
    let generates = request.inputs.is_none() && request.audio_s.is_none();
    let payload = list([
        request.inputs.map(words::unit::batch_of),
        request.input_tokens.filter(|_| !generates).map(words::label::tokens_in),
        request.dimensions.map(words::unit::dimensions),
        request.audio_s.map(words::unit::audio_of),
        request.upload_ms.map(words::unit::uploaded_in),
    ]);
    let lines = Block::lines([
        (say::error(), request.error.as_deref().map(recorded)),
        (corruption::heading(), broken_rule(request)),
        (say::latency(), latencies.non_empty()),
        (answer::slo(), Some(describe::limits(inspection.slo.of_class(request.class.as_deref())))),
        (say::tokens(), generates.then(|| say::tokens_are(input, output))),
        (words::unit::payload(), payload.non_empty()),
        (words::unit::errors_label(), word_errors(request)),
        (say::origin(), origin.non_empty()),
        (say::trace_id(), request.trace_id.as_deref().map(plain)),
    ]);
    let mut sections = vec![
        [Block::Headline(None, headline)].into_iter().chain(lines).collect(),
        attempt_table(attempts, generates),
    ];
    sections.push(headed(say::prompt(), paragraphs(request.prompt.as_deref())));
    sections.push(headed(say::answer(), paragraphs(request.answer.as_deref())));
    for exchange in exchanges {
        let sent =
            exchange.request.as_ref().map(|request| Block::Command(plain(curl(request, &[], None, None))));
        sections.push(headed(say::sent_request(exchange.attempt), sent));
        let lines = exchange.response.trim_end().lines().map(|line| Block::Command(plain(line)));
        let nothing = exchange.response.is_empty().then(|| Block::Note(say::nothing_received()));
        sections.push(headed(say::raw_reply(exchange.attempt), lines.chain(nothing)));
    }
    let has_failed =
        attempts.iter().any(|attempt| matches!(attempt.status, Outcome::Failed | Outcome::TimedOut));
    let notes = [
        (inspection.is_run && has_failed && exchanges.is_empty()).then(say::not_in_sample),
        (inspection.is_run && request.prompt.is_none()).then(say::text_not_stored),
    ];
    sections.push(notes.into_iter().flatten().map(Block::Note).collect());
    Document::new(sections)
}

fn paragraphs(text: Option<&str>) -> impl Iterator<Item = Block> {
    text.into_iter().flat_map(str::lines).map(|line| Block::Note(plain(line)))
}

fn attempt_table(attempts: &[AttemptSummary], generates: bool) -> Vec<Block> {
    let has_first_token = generates || attempts.iter().any(|it| it.first_token_ms.is_some());
    let is_shown = [true, true, has_first_token, true, generates, generates, true];
    let shown =
        |cells: Vec<Text>| Vec::from_iter(cells.into_iter().zip(is_shown).filter(|it| it.1).map(|it| it.0));
    let header = [
        say::attempts(),
        say::sent_column(),
        say::first_token_column(),
        say::ended_column(),
        say::output_column(),
        say::cached_column(),
        say::ending_column(),
    ];
    let rows = (1u32..).zip(attempts).map(|(number, it)| {
        let times = [it.sent_ms, it.first_token_ms, it.ended_ms].map(|time| or_dash(time, decimal));
        let status = it.http_status.map(|status| format!("HTTP {status}"));
        let reason = it.finish_reason.as_ref().map(|reason| format!("finish_reason={reason}"));
        let ending = list([say::reason(&json_name(it.status)), plain(status), plain(reason)]);
        [plain(number)]
            .into_iter()
            .chain(times)
            .chain([tokens(it.output_tokens), tokens(it.cached_tokens), ending])
            .collect()
    });
    let mut blocks = Block::table(shown(header.into()), rows.map(shown));
    blocks.extend((!attempts.is_empty()).then(|| Block::Note(say::times_note())));
    blocks
}

fn millis(request: &RequestSummary, metric: Metric) -> Option<f64> {
    match metric {
        Metric::Ttft => request.ttft_ms,
        Metric::Answer => request.answer_ms,
        Metric::Tpot => request.tpot_ms,
        Metric::Stall => request.stall_ms,
        Metric::E2e => request.e2e_ms,
    }
}

fn tokens(count: Option<u32>) -> Text {
    count.map_or(plain("-"), plain)
}

fn reasons(request: &RequestSummary) -> Text {
    list(request.reasons.iter().map(|key| match (Metric::named(key), key.strip_prefix("http_")) {
        (Ok(metric), _) => describe::metric(metric),
        (_, Some(status)) => plain(format!("HTTP {status}")),
        _ => say::reason(key),
    }))
}
