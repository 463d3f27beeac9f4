//! A worksheet's report. The first lines answer the question, and the detail follows.

mod groups;
mod others;
pub(crate) mod scenario;
mod setting;

use audit::{
    Design, Distribution, Evidence, Figure, Item, Reason, RequireVerdict, Scope, State, Status, Views,
    Worksheet,
};
use ledger::{FaultKind, Outcome, Stat};
use words::{Effect, Text, checklist, decimal, label, list, percent, phrase, tasks};

use crate::describe;
use crate::document::{Block, Document, findings, headed, plain};
use crate::figures::{count, evidence, exact_percent, figure, or_dash};

pub(crate) use self::others::claims;
pub(crate) use self::setting::setting;

pub fn worksheet(sheet: &Worksheet) -> Document {
    let lead = [
        answer(sheet).into_iter().chain(verdicts(sheet)).collect(),
        claims(sheet),
        classes(sheet),
        findings(&sheet.findings),
    ];
    Document::new(
        lead.into_iter().chain(details(sheet)).chain(scenario::energy(sheet)).chain(scenario::assumed(sheet)),
    )
}

pub(crate) fn details(sheet: &Worksheet) -> Vec<Vec<Block>> {
    let rest = [
        groups::table(label::turns(), &sheet.turns),
        groups::table(words::server::replicas(), &sheet.replicas),
        others::tool_figures(sheet),
        checks(sheet),
        setting(sheet),
    ];
    let server = sheet.server.iter().flat_map(crate::server::sections);
    [bridge(sheet), rates(sheet)].into_iter().chain(latencies(sheet)).chain(server).chain(rest).collect()
}

pub(crate) fn classes(sheet: &Worksheet) -> Vec<Block> {
    groups::table(label::classes(), &sheet.classes)
}

pub(crate) fn caveats(sheet: &Worksheet) -> Text {
    list([
        sheet.client.as_ref().is_some_and(|client| client.limited).then(label::client_limited),
        (sheet.run.state == State::Interrupted).then(label::interrupted),
    ])
}

/// Of survivors alone, it is an upper bound.
pub(crate) fn attainment(sheet: &Worksheet) -> Text {
    let share = figure(sheet.figures.attainment, percent);
    if sheet.has_effect(Effect::Survivors) { label::at_most(share) } else { share }
}

fn answer(sheet: &Worksheet) -> Vec<Block> {
    let Worksheet { figures, slo, .. } = sheet;
    let (goodput, generated) = (figures.goodput_tokens_per_s, figures.output_tokens_per_s);
    let labels = list([
        [goodput, generated]
            .into_iter()
            .find(|figure| figure.value.is_some())
            .map(|figure| evidence(figure.evidence)),
        Some(if slo.scope == Scope::Latency { label::latency_only() } else { label::latency_and_quality() }),
        Some(caveats(sheet)),
    ]);
    let goodput = match goodput.value {
        Some(_) => label::goodput_is(figure(goodput, decimal), figure(generated, decimal)),
        None => label::goodput_unknown(figure(generated, decimal)),
    };
    let attainment = match (sheet.tasks.good, sheet.tasks.entered.unwrap_or(0)) {
        _ if !sheet.holds().records => label::no_records(),
        (_, 0) => label::none_entered(),
        (Some(good), entered) => label::kept_promise(attainment(sheet), good, tasks(entered)),
        (None, entered) => label::cannot_be_judged(count(sheet.tasks.unjudged), tasks(entered)),
    };
    vec![
        Block::Line(label::goodput(), label::noted(goodput, labels)),
        Block::Line(label::attainment(), attainment),
        Block::Line(label::promise(), describe::noted_promise(slo)),
    ]
}

/// The misses, the verdict on a requirement, and the likely limit.
pub(crate) fn verdicts(sheet: &Worksheet) -> Vec<Block> {
    let (misses, mut lines) = (&sheet.misses, Vec::new());
    let some = |count: Option<u64>| count.filter(|&count| count > 0);
    if let Some(any) = some(misses.any) {
        let late = misses
            .by_limit
            .iter()
            .map(|(metric, &count)| Some(label::over_limit(some(count)?, metric.key())));
        let causes = late.chain([
            some(misses.quality).map(label::failed_quality),
            some(misses.incomplete).map(label::incomplete),
        ]);
        lines.push(Block::Line(label::missed(), label::colon(tasks(any), list(causes))));
    }
    lines.extend(sheet.require.as_ref().map(|require| {
        let verdict = match require.verdict {
            RequireVerdict::Pass => label::pass(),
            RequireVerdict::Fail => label::fail(),
            RequireVerdict::Inconclusive => label::inconclusive(),
        };
        Block::Line(
            label::required(),
            label::verdict_on(verdict, exact_percent(require.attainment), &require.reason),
        )
    }));
    lines.extend(sheet.server.as_ref().map(crate::server::limit));
    lines.extend(crate::scaling::simulation(sheet));
    lines
}

fn bridge(sheet: &Worksheet) -> Vec<Block> {
    let (Worksheet { window, tasks: all, .. }, holds) = (sheet, sheet.holds());
    let [entered, completed, failed, timed_out, cancelled, unfinished] =
        [all.entered, all.completed, all.failed, all.timed_out, all.cancelled, all.unfinished].map(count);
    let (carried_in, carried_out) = (window.carried_in, window.carried_out);
    let window = match (window.seconds, window.design) {
        (None, _) => phrase::unknown(),
        (Some(seconds), Design::Fixed) => label::fixed_window(
            seconds,
            window.start_s,
            tasks(carried_in.tasks),
            carried_in.tokens,
            tasks(carried_out.tasks),
            carried_out.tokens,
        ),
        (Some(seconds), _) if holds.start_times && holds.end_times => label::span_window(seconds),
        (Some(seconds), _) => label::stated_window(seconds),
    };
    let mut lines = Vec::new();
    if holds.records {
        lines.push(Block::Line(
            label::tasks(),
            label::bridge(entered, completed, failed, timed_out, cancelled, unfinished),
        ));
        lines.extend(sheet.reasons.iter().map(|each| Block::SubItem(reason(each))));
        lines.push(Block::Line(
            label::attempts(),
            label::attempts_are(count(sheet.attempts), count(sheet.run.attempts)),
        ));
    } else {
        lines.push(Block::Line(label::tasks(), label::reported_tasks(entered, completed, failed)));
    }
    lines.push(Block::Line(label::window(), window));
    lines
}

fn reason(reason: &Reason) -> Text {
    let cause = match (reason.kind, reason.outcome) {
        (Some(FaultKind::Http), _) => plain(format!("HTTP {}", count(reason.http_status.map(u64::from)))),
        (Some(FaultKind::Connect), _) => label::no_connection(),
        (Some(FaultKind::Tls), _) => plain("TLS"),
        (Some(FaultKind::NoReply), _) => label::no_reply(),
        (Some(FaultKind::StreamError), _) => label::stream_error(),
        (Some(FaultKind::Truncated), _) => label::truncated(),
        (Some(FaultKind::Malformed), _) => label::malformed(),
        (Some(FaultKind::Timeout), _) => label::timed_out(),
        (Some(FaultKind::Stopped), _) => label::cancelled(),
        (Some(FaultKind::Client), _) => label::own_failure(),
        (Some(FaultKind::Other), _) => label::failed(),
        (None, Outcome::Unfinished) => label::no_end(),
        (None, _) => label::never_sent(),
    };
    let counted = match reason.attempts.saturating_sub(reason.tasks) {
        0 => tasks(reason.tasks),
        retried => label::and_retried(tasks(reason.tasks), retried),
    };
    label::colon(
        cause,
        if reason.example.is_empty() { counted } else { label::noted(counted, &reason.example) },
    )
}

fn rates(sheet: &Worksheet) -> Vec<Block> {
    let Worksheet { figures, tokens, tasks, .. } = sheet;
    let row = |name, rate: Figure, total| {
        vec![name, figure(rate, decimal), total, plain(rate.value.map(|_| evidence(rate.evidence)))]
    };
    vec![Block::Table {
        header: vec![label::rates(), label::per_second(), label::in_window(), label::evidence()],
        rows: vec![
            row(label::good_tokens(), figures.goodput_tokens_per_s, count(tokens.good)),
            row(label::system_tokens(), figures.output_tokens_per_s, count(tokens.generated)),
            row(label::user_tokens(), figures.user_tokens_per_s, Text::default()),
            row(label::input_tokens(), figures.input_tokens_per_s, count(tokens.input)),
            row(label::good_tasks(), figures.good_tasks_per_s, count(tasks.good)),
            row(label::entered_tasks(), figures.entered_tasks_per_s, count(tasks.entered)),
        ],
    }]
}

fn latencies(sheet: &Worksheet) -> Vec<Vec<Block>> {
    let all = &sheet.latency_ms;
    let is_known = |views: Views| Stat::ALL.into_iter().any(|stat| views.completed.get(stat).is_some());
    // Without reasoning the answer begins with the first token, and in most logs a task is due when it is sent.
    let says_more = |views: Views| is_known(views) && views.completed != all.ttft.completed;
    let named = [
        (label::ttft(), all.ttft, true),
        (label::ttft_from_send(), all.ttft_from_send, sheet.log.is_none() || says_more(all.ttft_from_send)),
        (label::answer(), all.answer, says_more(all.answer)),
        (label::tpot(), all.tpot, true),
        (label::itl(), all.itl, is_known(all.itl)),
        (label::stall(), all.stall, is_known(all.stall)),
        (label::e2e(), all.e2e, true),
    ];
    let named = || named.iter().filter(|(.., is_shown)| *is_shown).map(|(name, views, _)| (name, views));
    let view = |title, pick: fn(&Views) -> Distribution| {
        let rows = named().map(|(name, views)| {
            let name = words::sentences([name.clone(), plain((views.upper_bounds > 0).then_some("*"))]);
            [name].into_iter().chain(Stat::ALL.map(|stat| or_dash(pick(views).get(stat), decimal))).collect()
        });
        let percentiles = ["p50", "p90", "p95", "p99"].map(plain);
        let header = [title, label::mean()].into_iter().chain(percentiles).chain([label::max()]).collect();
        Block::Table { header, rows: rows.collect() }
    };
    let mut sections = if all.evidence == Evidence::Reported {
        vec![vec![view(label::latency_reported(), |views| views.completed)]]
    } else if named().all(|(_, views)| views.completed == views.entered || !is_known(*views)) {
        vec![vec![view(label::latency_all(), |views| views.entered)]]
    } else {
        let entered = view(label::latency_entered(), |views| views.entered);
        vec![
            vec![view(label::latency_completed(), |views| views.completed)],
            vec![entered, Block::Note(label::dash_means())],
        ]
    };
    let bounded = named().filter(|(_, views)| views.upper_bounds > 0);
    let bounded =
        list(bounded.map(|(name, views)| label::some_of(name, views.upper_bounds, views.completed.count)));
    if let Some(last) = sections.last_mut().filter(|_| !bounded.is_empty()) {
        last.push(Block::Note(label::bounds_mean(bounded)));
    }
    sections
}

pub(crate) fn checks(sheet: &Worksheet) -> Vec<Block> {
    let lines = sheet.checklist.iter().map(|check| {
        let item = match check.item {
            Item::Workload => checklist::workload(),
            Item::Configuration => checklist::configuration(),
            Item::Timing => checklist::timing(),
            Item::Quality => checklist::quality(),
            Item::Output => checklist::output(),
            Item::Scaling => checklist::scaling(),
        };
        let status = match check.status {
            Status::Satisfied => checklist::satisfied(),
            Status::Doubtful => checklist::doubtful(),
            Status::Missing => checklist::missing(),
        };
        Block::Line(label::colon(item, status), check.evidence.clone())
    });
    headed(label::checklist(), lines)
}
