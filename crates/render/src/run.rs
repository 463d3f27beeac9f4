//! The report of one run or log. The first lines answer the question, and the detail follows.

mod claims;
mod groups;
pub(crate) mod scenario;
mod setting;

use audit::{
    CheckStatus, ChecklistItem, Counts, Distribution, Evidence, Figure, LatencyViews, Reason, RequireVerdict,
    RunReport, State, WindowDesign,
};
use ledger::{FaultKind, Metric, Outcome, Stat};
use words::{Effect, Finding, Text, checklist, decimal, label, list, percent, phrase, tasks};

use crate::describe;
use crate::document::{Block, Document, findings, headed, plain, with_code};
use crate::figures::{count, evidence, exact_percent, figure, or_dash};

pub(crate) use self::claims::claims;
pub(crate) use self::setting::setting;

/// The report of one run or log.
pub fn run_report(report: &RunReport) -> Document {
    let lead = [
        mishaps(report),
        answer(report).into_iter().chain(verdicts(report)).collect(),
        claims(report),
        classes(report),
        findings(&other_findings(report)),
    ];
    let last = [scenario::energy(report)].into_iter().chain(scenario::assumed(report));
    Document::new(lead.into_iter().chain(details(report)).chain(last))
}

/// What spoiled the run, which comes before any figure.
pub(crate) fn mishaps(report: &RunReport) -> Vec<Block> {
    report.mishaps().map(mishap_line).collect()
}

pub(crate) fn mishap_line(finding: &Finding) -> Block {
    Block::Line(words::mishap::heading(), with_code(&finding.message, finding.code))
}

pub(crate) fn other_findings(report: &RunReport) -> Vec<Finding> {
    report.findings.iter().filter(|&finding| report.mishaps().all(|it| it != finding)).cloned().collect()
}

pub(crate) fn details(report: &RunReport) -> Vec<Vec<Block>> {
    let rest = [
        groups::table(label::turns(), &report.groups.turns),
        groups::table(words::server::replicas(), &report.groups.replicas),
        claims::tool_figures(report),
        checks(report),
        setting(report),
    ];
    let server = report.server.iter().flat_map(crate::server::sections);
    [outcomes(report), rates(report)].into_iter().chain(latencies(report)).chain(server).chain(rest).collect()
}

pub(crate) fn classes(report: &RunReport) -> Vec<Block> {
    groups::table(label::classes(), &report.groups.classes)
}

pub(crate) fn caveats(report: &RunReport) -> Text {
    list([
        report.had_outage().then(words::mishap::server_went_away),
        report.client.as_ref().is_some_and(|client| client.limited).then(label::client_limited),
        (report.run.state == State::Interrupted).then(label::interrupted),
    ])
}

/// The attainment, as an upper bound if failed requests may be missing.
pub(crate) fn attainment(report: &RunReport) -> Text {
    let share = figure(report.figures.attainment, percent);
    if report.has_effect(Effect::Survivors) { label::at_most(share) } else { share }
}

fn answer(report: &RunReport) -> Vec<Block> {
    let RunReport { figures, slo, .. } = report;
    let (goodput, generated) = (figures.goodput_tokens_per_s, figures.output_tokens_per_s);
    let known = [goodput, generated].into_iter().find(|figure| figure.value.is_some());
    let labels =
        list([known.map(|it| evidence(it.evidence)), Some(describe::scope(slo)), Some(caveats(report))]);
    let goodput = match goodput.value {
        Some(_) => label::goodput_is(figure(goodput, decimal), figure(generated, decimal)),
        None => label::goodput_unknown(figure(generated, decimal)),
    };
    let attainment = match (report.counts.tasks.good, report.counts.tasks.entered.unwrap_or(0)) {
        _ if !report.source.contents().records => label::no_records(),
        (_, 0) => label::none_entered(),
        (Some(good), entered) => label::met_slo(attainment(report), good, tasks(entered)),
        (None, entered) => label::cannot_be_judged(count(report.counts.tasks.unjudged), tasks(entered)),
    };
    vec![
        Block::Line(label::goodput(), label::noted(goodput, labels)),
        Block::Line(label::attainment(), attainment),
        Block::Line(label::promise(), describe::slo_with_source(slo)),
    ]
}

/// The misses, the verdict on `--require`, and the likely bottleneck.
pub(crate) fn verdicts(report: &RunReport) -> Vec<Block> {
    let (misses, mut lines) = (&report.counts.misses, Vec::new());
    let some = |count: Option<u64>| count.filter(|&count| count > 0);
    if let Some(any) = some(misses.any) {
        let over = |metric: &Metric, count| Some(label::over_limit(some(count)?, metric.key()));
        let late = misses.by_limit.iter().map(|(metric, &count)| over(metric, count));
        let quality = some(misses.quality).map(label::failed_quality);
        let causes = late.chain([quality, some(misses.incomplete).map(label::incomplete)]);
        lines.push(Block::Line(label::missed(), label::colon(tasks(any), list(causes))));
    }
    lines.extend(report.answers.require.as_ref().map(|require| {
        let verdict = match require.verdict {
            RequireVerdict::Pass => label::pass(),
            RequireVerdict::Fail => label::fail(),
            RequireVerdict::Inconclusive => label::inconclusive(),
        };
        let share = exact_percent(require.attainment);
        Block::Line(label::required(), label::verdict_on(verdict, share, &require.reason))
    }));
    lines.extend(report.server.as_ref().filter(|_| !report.had_outage()).map(crate::server::bottleneck));
    lines.extend(crate::scaling::simulation(report));
    lines
}

fn outcomes(report: &RunReport) -> Vec<Block> {
    let (window, all) = (report.window, report.counts.tasks);
    let [entered, completed, failed, timed_out, cancelled, unfinished] =
        [all.entered, all.completed, all.failed, all.timed_out, all.cancelled, all.unfinished].map(count);
    let (carried_in, carried_out) = (window.carried_in, window.carried_out);
    let window = match (window.seconds, window.design) {
        (None, _) => phrase::unknown(),
        (Some(seconds), WindowDesign::Fixed) => label::fixed_window(
            seconds,
            window.start_s,
            tasks(carried_in.tasks),
            carried_in.tokens,
            tasks(carried_out.tasks),
            carried_out.tokens,
        ),
        (Some(seconds), _) if report.source.has_timeline() => label::span_window(seconds),
        (Some(seconds), _) => label::stated_window(seconds),
    };
    let mut lines = Vec::new();
    if report.source.contents().records {
        let outcomes = label::bridge(entered, completed, failed, timed_out, cancelled, unfinished);
        lines.push(Block::Line(label::tasks(), outcomes));
        lines.extend(report.counts.reasons.iter().map(reason).map(Block::SubItem));
        let attempts = label::attempts_are(count(report.counts.attempts), count(report.run.attempts));
        lines.push(Block::Line(label::attempts(), attempts));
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
    let detail = if reason.example.is_empty() { counted } else { label::noted(counted, &reason.example) };
    label::colon(cause, detail)
}

fn rates(report: &RunReport) -> Vec<Block> {
    let RunReport { figures, tokens, counts: Counts { tasks, .. }, .. } = report;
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

fn latencies(report: &RunReport) -> Vec<Vec<Block>> {
    let all = &report.latency_ms;
    let is_known =
        |views: LatencyViews| Stat::ALL.into_iter().any(|stat| views.completed.get(stat).is_some());
    // Without reasoning the answer begins with the first token, and in most logs a request is due when it is sent.
    let says_more = |views: LatencyViews| is_known(views) && views.completed != all.ttft.completed;
    let shows_from_send = report.source.log.is_none() || says_more(all.ttft_from_send);
    let named = [
        (label::ttft(), all.ttft, true),
        (label::ttft_from_send(), all.ttft_from_send, shows_from_send),
        (label::answer(), all.answer, says_more(all.answer)),
        (label::tpot(), all.tpot, true),
        (label::itl(), all.itl, is_known(all.itl)),
        (label::stall(), all.stall, is_known(all.stall)),
        (label::e2e(), all.e2e, true),
    ];
    let named = || named.iter().filter(|(.., is_shown)| *is_shown).map(|(name, views, _)| (name, views));
    let view = |title, pick: fn(&LatencyViews) -> Distribution| {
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
    if let Some(last) = sections.last_mut()
        && !bounded.is_empty()
    {
        last.push(Block::Note(label::bounds_mean(bounded)));
    }
    sections
}

pub(crate) fn checks(report: &RunReport) -> Vec<Block> {
    let lines = report.checklist.iter().map(|check| {
        let item = match check.item {
            ChecklistItem::Workload => checklist::workload(),
            ChecklistItem::Configuration => checklist::configuration(),
            ChecklistItem::Timing => checklist::timing(),
            ChecklistItem::Quality => checklist::quality(),
            ChecklistItem::Output => checklist::output(),
            ChecklistItem::Scaling => checklist::scaling(),
        };
        let status = match check.status {
            CheckStatus::Satisfied => checklist::satisfied(),
            CheckStatus::Doubtful => checklist::doubtful(),
            CheckStatus::Missing => checklist::missing(),
        };
        Block::Line(label::colon(item, status), check.evidence.clone())
    });
    headed(label::checklist(), lines)
}
