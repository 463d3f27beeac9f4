//! What the report of one run or log says of its sessions, their turnarounds and the prefix cache.

use audit::{
    AppliedSlo, CacheReport, RequestSpan, RequireVerdict, Requirement, RunReport, SessionCounts,
    SessionTimeline, Sessions, TtftByHit, TurnaroundMarks,
};
use ledger::Stat;
use words::{Effect, Text, decimal, label, list, percent, run, sentences, sessions as say, whole};

use crate::answer::Verdict;
use crate::document::{Block, headed, plain};
use crate::figures::{exact_percent, figure, or_dash};

/// The characters of a session's timeline.
const TIMELINE_WIDTH: usize = 30;
/// A session's id is cut after so many characters, which a UUID fits.
const LONGEST_NAME: usize = 36;

/// How a timeline shows a request. Where several overlap, it shows the last of these.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Mark {
    Good,
    Unjudged,
    InSlowTurnaround,
    Missed,
}

impl Mark {
    pub fn of(span: &RequestSpan) -> Self {
        match span.good {
            Some(false) => Self::Missed,
            _ if span.is_in_slow_turnaround => Self::InSlowTurnaround,
            None => Self::Unjudged,
            Some(true) => Self::Good,
        }
    }
}

/// Whether the answer is about sessions: their verdict is the worst, or nothing is required and there are real ones.
pub(crate) fn lead(report: &RunReport) -> bool {
    match (&report.answers.require_sessions, report.verdict()) {
        (Some(required), verdict) => Some(required.verdict) == verdict,
        (None, Some(_)) => false,
        (None, None) => {
            // Production traffic is a mix, in which only some requests may name a session.
            let is_test = report.source.log.as_ref().is_none_or(|log| !log.is_production);
            let is_real =
                |it: &Sessions| is_test && it.requests_in_window > 1.0 || report.slo.has_turnaround();
            report.sessions.as_ref().is_some_and(|it| it.counts.good.is_some() && is_real(it))
        }
    }
}

/// The requirement that the headline is about.
pub(super) fn leading_requirement(report: &RunReport) -> Option<&Requirement> {
    if lead(report) { &report.answers.require_sessions } else { &report.answers.require }.as_ref()
}

/// Session attainment, as an upper bound if failed requests may be missing.
pub(crate) fn share(report: &RunReport) -> Text {
    let share = figure(report.figures.session_attainment, percent);
    if report.has_effect(Effect::Survivors) { run::at_most(share) } else { share }
}

/// `None` if the answer is not about sessions.
pub(super) fn headline(report: &RunReport) -> Option<Text> {
    if !lead(report) {
        return None;
    }
    let share = share(report);
    let Some(require) = &report.answers.require_sessions else {
        return Some(say::beside_requests(share, super::attainment(report)));
    };
    let required = exact_percent(require.attainment);
    Some(match require.verdict {
        _ if report.figures.session_attainment.value.is_none() => say::no_verdict(required),
        RequireVerdict::Inconclusive => say::not_confirmed(share, required),
        _ => say::against_requirement(share, required),
    })
}

/// A sentence on how many sessions missed and why, if any did.
pub(crate) fn why(counts: &SessionCounts, slo: &AppliedSlo) -> Option<Text> {
    let own = if slo.is_by_group { words::slices::own_threshold } else { say::own_threshold };
    let threshold = slo.limits.turnaround().filter(|_| slo.classes.is_empty());
    let threshold = threshold.map_or_else(own, |limit| plain(limit.to_string()));
    let &SessionCounts { missed, missed_on_request: requests, missed_on_turnaround: slow, .. } = counts;
    let causes = list([
        (requests > 0).then(|| say::had_a_miss(requests)),
        (slow > 0).then(|| say::had_slow_turnaround(slow, threshold)),
    ]);
    match (missed, slow) {
        (0, _) => None,
        (_, 0) => Some(say::each_had_a_miss(words::sessions(missed))),
        _ => Some(say::missed(words::sessions(missed), causes)),
    }
}

/// The verdict on a requirement that the headline is not about.
pub(super) fn other_verdict(report: &RunReport, required: &Option<Requirement>) -> Option<Text> {
    let required = required.as_ref()?;
    let is_leading = leading_requirement(report).is_some_and(|it| std::ptr::eq(it, required));
    let verdict = Verdict::from(required.verdict).word();
    (!is_leading).then(|| say::also_required(exact_percent(required.attainment), verdict))
}

/// The lines of the answer.
pub(super) fn lines(report: &RunReport) -> [(Text, Option<Text>); 3] {
    let sessions = report.sessions.as_ref();
    [
        (say::heading(), sessions.and_then(|sessions| attainment(report, sessions))),
        (say::turnaround(), sessions.and_then(|sessions| turnaround(report, sessions))),
        (say::cache(), report.cache.as_ref().map(|cache| hits(report, cache))),
    ]
}

fn attainment(report: &RunReport, sessions: &Sessions) -> Option<Text> {
    let SessionCounts { entered, good, unjudged, cut, .. } = sessions.counts;
    let share = figure(report.figures.session_attainment, percent);
    let length = format!("{}", (sessions.requests_in_window * 10.0).round() / 10.0);
    Some(sentences([
        Some(say::good_of(good?, words::sessions(entered), share, length)),
        other_verdict(report, &report.answers.require_sessions),
        (unjudged > 0).then(|| run::unjudged(unjudged)),
        (cut > 0).then(|| say::cut(cut)),
    ]))
}

/// Left out where it would only repeat the end-to-end latency, or nothing shows that it is a turnaround.
fn turnaround(report: &RunReport, sessions: &Sessions) -> Option<Text> {
    let turnarounds = &sessions.turnarounds;
    let is_marked = turnarounds.marked_by != TurnaroundMarks::Nothing;
    let count = turnarounds.latency_ms.entered.count + turnarounds.partial;
    if !(report.slo.has_turnaround() || is_marked && Some(count) < report.counts.tasks.entered) {
        return None;
    }
    let seconds = |stat| turnarounds.latency_ms.completed.get(stat).map(|millis| millis / 1e3);
    Some(match [Stat::P50, Stat::P95, Stat::Max].map(seconds) {
        [Some(median), Some(p95), Some(most)] if is_marked => {
            let merged = turnarounds.latency_ms.upper_bounds;
            sentences([
                Some(say::turnaround_is(median, p95, most)),
                (merged > 0).then(|| say::some_merged(merged)),
                (turnarounds.partial > 0)
                    .then(|| say::some_partial(turnarounds.latency_ms.completed.count, turnarounds.partial)),
            ])
        }
        [Some(median), Some(p95), Some(most)] => say::session_wait_is(median, p95, most),
        _ => say::none_whole(),
    })
}

fn hits(report: &RunReport, cache: &CacheReport) -> Text {
    let (hits, mut ideal) =
        (report.figures.cache_hit_share, figure(report.figures.ideal_cache_hit_share, percent));
    if cache.ideal_is_estimated {
        ideal = say::estimated(ideal);
    }
    if hits.value.is_none() {
        return say::hits_unknown(ideal);
    }
    let (tokens, seconds) =
        (figure(cache.lost_tokens, |tokens| whole(tokens as u64)), cache.lost_prefill_seconds);
    let loss = match seconds.value {
        Some(_) => say::loss_in_time(tokens, figure(seconds, decimal)),
        None => say::loss(tokens),
    };
    let is_lost = cache.lost_tokens.upper() > Some(0.0);
    sentences([Some(say::hits(figure(hits, percent), ideal)), is_lost.then_some(loss)])
}

/// The sections of the full report.
pub(super) fn details(report: &RunReport) -> [Vec<Block>; 3] {
    [summary(report), worst(report, true), cache(report)]
}

/// Session attainment with its bounds, and the turnarounds.
pub(crate) fn summary(report: &RunReport) -> Vec<Block> {
    let Some(sessions) = &report.sessions else { return Vec::new() };
    headed(say::heading(), notes(report, sessions).into_iter().chain(turnarounds(sessions)))
}

/// What the ideal cache is, and TTFT by context length and by hit or miss.
pub(crate) fn cache(report: &RunReport) -> Vec<Block> {
    let Some(cache) = &report.cache else { return Vec::new() };
    let ideal = if cache.ideal_is_estimated { say::ideal_estimated() } else { say::ideal_recorded() };
    let share = cache.lost_prefill_share;
    let lost = (share.upper() > Some(0.0)).then(|| say::share_of_prefill(figure(share, percent)));
    let lines = Block::lines([
        (say::hit_share(), Some(sentences([Some(hits(report, cache)), lost]))),
        (say::ideal(), Some(ideal)),
    ]);
    headed(say::prefix_cache(), lines.into_iter().chain(by_context(cache)))
}

fn notes(report: &RunReport, sessions: &Sessions) -> Vec<Block> {
    let share = report.figures.session_attainment;
    let bounds = sessions.lower.filter(|_| share.value.is_some());
    let bounds =
        bounds.map(|lower| say::bounds(figure(share, percent), percent(lower), percent(sessions.upper)));
    let (views, partial) = (sessions.turnarounds.latency_ms, sessions.turnarounds.partial);
    let counts =
        say::turnarounds_are(views.completed.count, views.entered.count - views.completed.count, partial);
    let marks = match sessions.turnarounds.marked_by {
        TurnaroundMarks::Trigger => None,
        TurnaroundMarks::Turn => Some(say::by_turn()),
        TurnaroundMarks::FinishReason => Some(say::by_finish_reason()),
        TurnaroundMarks::Nothing => Some(say::by_nothing()),
    };
    Block::lines([
        (label::attainment(), bounds),
        (say::missed_column(), why(&sessions.counts, &report.slo)),
        (say::turnarounds(), Some(sentences([marks, Some(counts)]))),
    ])
}

fn turnarounds(sessions: &Sessions) -> Vec<Block> {
    let whole = sessions.turnarounds.latency_ms.completed;
    let header =
        [say::turnaround_s(), label::mean()].into_iter().chain(["p50", "p90", "p95", "p99"].map(plain));
    let values = Stat::ALL.map(|stat| or_dash(whole.get(stat), |millis| decimal(millis / 1e3)));
    let row = [say::whole_turnarounds()].into_iter().chain(values).collect();
    Block::table(header.chain([label::max()]), (whole.count > 0).then_some(row))
}

/// A session's id, short enough for a table's first column.
pub(crate) fn name(session: &SessionTimeline) -> String {
    match session.id.char_indices().nth(LONGEST_NAME) {
        Some((end, _)) => format!("{}…", &session.id[..end]),
        None => session.id.clone(),
    }
}

/// The table of the worst sessions. `draws` adds a timeline of characters, which needs a font of fixed width.
pub(crate) fn worst(report: &RunReport, draws: bool) -> Vec<Block> {
    let Some(Sessions { worst: sessions, .. }) = &report.sessions else { return Vec::new() };
    let has_timeline = draws && report.source.has_timeline();
    let columns = 4 + usize::from(report.source.has_timeline()) + usize::from(has_timeline);
    let header = [
        say::worst(),
        say::requests_column(),
        say::missed_column(),
        say::longest_column(),
        say::span_column(),
        say::timeline_column(),
    ];
    let rows = sessions.iter().map(|session| {
        let cells = [
            plain(name(session)),
            plain(session.requests),
            plain(session.missed),
            or_dash(session.longest_turnaround_ms, |millis| decimal(millis / 1e3)),
            plain(format!("{:.0}–{:.0}", session.start_s.floor(), session.end_s.ceil())),
            plain(timeline(session)),
        ];
        cells.into_iter().take(columns).collect()
    });
    let mut blocks = Block::table(header.into_iter().take(columns), rows);
    blocks.extend(has_timeline.then(say::timeline_key).map(Block::Note));
    blocks
}

/// The session from its first request in the window to its last, in equal stretches of time.
fn timeline(session: &SessionTimeline) -> String {
    let per_second = TIMELINE_WIDTH as f64 / (session.end_s - session.start_s);
    let place = |time: f64| (((time - session.start_s) * per_second) as usize).min(TIMELINE_WIDTH - 1);
    let mut marks = [None; TIMELINE_WIDTH];
    for span in &session.spans {
        let covered = marks.iter_mut().take(place(span.end_s) + 1).skip(place(span.start_s));
        covered.for_each(|mark| *mark = Some(Mark::of(span)).max(*mark));
    }
    let character = |mark| match mark {
        None => '.',
        Some(Mark::Good) => '=',
        Some(Mark::Unjudged) => '?',
        Some(Mark::InSlowTurnaround) => '~',
        Some(Mark::Missed) => 'X',
    };
    format!("[{}]", String::from_iter(marks.map(character)))
}

fn by_context(cache: &CacheReport) -> Vec<Block> {
    let TtftByHit { all, hit, miss } = cache.ttft_ms;
    if all.count == 0 {
        return Vec::new();
    }
    let columns = if hit.count + miss.count > 0 { 7 } else { 4 };
    let header = [
        say::by_context(),
        say::requests_column(),
        plain("p50"),
        plain("p95"),
        say::hits_column(),
        say::hit_p50(),
        say::miss_p50(),
    ];
    let row = |name: Text, TtftByHit { all, hit, miss }: TtftByHit| {
        let [p50, p95, of_hits, of_misses] =
            [all.p50, all.p95, hit.p50, miss.p50].map(|it| or_dash(it, decimal));
        let cells = [name, plain(all.count), p50, p95, plain(hit.count), of_hits, of_misses];
        cells.into_iter().take(columns).collect()
    };
    let groups =
        cache.by_context.iter().map(|it| row(label::range(it.from_tokens, it.to_tokens - 1), it.ttft_ms));
    let total = (cache.by_context.len() > 1).then(|| row(say::any_length(), cache.ttft_ms));
    let mut blocks = Block::table(header.into_iter().take(columns), groups.chain(total));
    blocks.extend((columns > 4).then(say::hit_means).map(Block::Note));
    blocks
}
