//! The part of a run's page about its sessions: the worst of them request by request, and TTFT by context length.

use std::collections::HashSet;

use audit::{CacheReport, Distribution, RequestSpan, RunReport, SessionTimeline, TtftByHit};
use words::{Text, clauses, decimal, label, page, percent, sessions as say, whole};

use super::cards::Card;
use super::chart::{Area, Chart, Dot, Note};
use super::layout::Section;
use super::scale::{Percent, Scale};
use crate::Context;
use crate::document::plain;
use crate::run::sessions::{self as text, Mark};

/// The heights, in pixels, of a session's name and of each row of its requests.
const NAME_HEIGHT: u32 = 26;
const ROW_HEIGHT: u32 = 16;
/// Subagents that run side by side get a row each, up to this many.
const SUBAGENT_ROWS: usize = 4;
/// A request is left out where one that looks the same is already drawn, to within one part in so many of the width.
const RESOLUTION: f64 = 500.0;

/// The card of session attainment, if the report has sessions.
pub(super) fn card(context: Context, report: &RunReport) -> Option<Card> {
    let counts = report.sessions.as_ref()?.counts;
    let unit = say::good_sessions(counts.good?, words::sessions(counts.entered));
    let mut card = context.card(say::attainment_column(), report.figures.session_attainment, percent, unit);
    card.value = context.say(text::share(report));
    Some(card)
}

/// The sections on sessions and on the prefix cache. Each is empty if the report has nothing for it.
pub(super) fn sections(context: Context, report: &RunReport) -> [Section; 2] {
    let timed = report.sessions.as_ref().filter(|_| report.source.has_timeline());
    let worst = timed.map(|sessions| lanes(context, &sessions.worst));
    let by_context = report.cache.as_ref().and_then(|cache| ttft_by_context(context, cache));
    [
        context
            .headed(text::summary(report))
            .and(context.charts(Text::default(), [worst]))
            .and(context.section(Text::default(), text::worst(report, false))),
        context.headed(text::cache(report)).and(context.charts(Text::default(), [by_context])),
    ]
}

/// The style sheet's class for a mark, and its name.
fn look(mark: Mark) -> (&'static str, Text) {
    match mark {
        Mark::Good => ("bar span good", say::met_slo()),
        Mark::Unjudged => ("bar span unjudged", say::not_judged()),
        Mark::InSlowTurnaround => ("bar span late", say::in_slow_turnaround()),
        Mark::Missed => ("bar span missed", say::missed_slo()),
    }
}

/// A lane for each session, with a bar for each of its requests.
fn lanes(context: Context, sessions: &[SessionTimeline]) -> Chart {
    let longest = sessions.iter().map(|session| session.end_s - session.start_s).fold(0.0, f64::max);
    let x = Scale::between(0.0, longest, false);
    let y = (Scale::between(0.0, 1.0, false), Text::default());
    let mut chart = Chart::new(context, say::worst(), (x, say::since_session_began()), y);
    let rows: Vec<_> = sessions.iter().map(|session| rows(&session.spans)).collect();
    let lane_height = |rows: &Vec<u32>| NAME_HEIGHT + ROW_HEIGHT * (rows.iter().max().unwrap_or(&0) + 1);
    let height = rows.iter().map(lane_height).sum::<u32>() + ROW_HEIGHT / 2;
    let down = |pixels: u32| Percent(100.0 * f64::from(pixels) / f64::from(height));

    let (mut top, mut drawn, mut bars) = (0, HashSet::new(), Vec::new());
    for (session, rows) in sessions.iter().zip(&rows) {
        let name = context.say(say::lane(text::name(session), whole(session.start_s.max(0.0) as u64)));
        chart.notes.push(Note { x: Percent(-0.5), y: down(top + NAME_HEIGHT), text: name, is_before: false });
        for (span, row) in session.spans.iter().zip(rows) {
            let [left, right] = [span.start_s, span.end_s].map(|time| x.place(time - session.start_s));
            let (mark, y) = (Mark::of(span), top + NAME_HEIGHT + row * ROW_HEIGHT);
            if !drawn.insert((mark, y, [left, right].map(|edge| (edge / 100.0 * RESOLUTION) as u32))) {
                continue;
            }
            let tip = context.say(tip(span));
            if mark == Mark::Missed {
                let (x, y) = (Percent((left + right) / 2.0), down(y + ROW_HEIGHT / 2 - 2));
                chart.dots.push(Dot { kind: "lost", x, y, tip: tip.clone() });
            }
            let (x, width, height) = (Percent(left), Percent(right - left), down(ROW_HEIGHT - 3));
            bars.push((mark, Area { kind: look(mark).0, x, y: down(y), width, height, tip }));
        }
        top += lane_height(rows);
    }
    // The worse marks are drawn over the others.
    bars.sort_by_key(|&(mark, _)| mark);
    for same in bars.chunk_by(|a, b| a.0 == b.0) {
        let (kind, name) = look(same[0].0);
        chart.legend.push((if same[0].0 == Mark::Missed { "lost" } else { kind }, context.say(name)));
    }
    chart.bars = bars.into_iter().map(|(_, bar)| bar).collect();
    chart.y_ticks.clear();
    (chart.is_wide, chart.height, chart.footnote) = (true, height, context.say(say::lanes_note()));
    chart
}

/// Each request's row in its lane: 0 for the main agent's, and for a subagent's the first that is free.
fn rows(spans: &[RequestSpan]) -> Vec<u32> {
    let mut busy_until = [f64::MIN; SUBAGENT_ROWS];
    let row = |span: &RequestSpan| {
        if !span.is_subagent {
            return 0;
        }
        let free = busy_until.iter().position(|&end| end <= span.start_s).unwrap_or(SUBAGENT_ROWS - 1);
        busy_until[free] = busy_until[free].max(span.end_s);
        free as u32 + 1
    };
    spans.iter().map(row).collect()
}

fn tip(span: &RequestSpan) -> Text {
    let facts = clauses([
        Some(say::took(span.end_s - span.start_s)),
        span.ttft_ms.map(say::ttft_of),
        span.input_tokens.map(say::input_of),
        span.cached_tokens.map(say::cached_of),
    ]);
    label::colon(look(Mark::of(span)).1, facts)
}

/// The median TTFT of each group of context lengths: of hits and of misses, or of all if the server does not say.
fn ttft_by_context(context: Context, cache: &CacheReport) -> Option<Chart> {
    type Series = (&'static str, Text, fn(&TtftByHit) -> Distribution);
    let series: Vec<Series> = if cache.ttft_ms.hit.count + cache.ttft_ms.miss.count > 0 {
        vec![("good", say::cache_hits(), |it| it.hit), ("late", say::cache_misses(), |it| it.miss)]
    } else {
        vec![("good", page::all_requests(), |it| it.all)]
    };
    if cache.by_context.len() < 2 || cache.ttft_ms.all.count == 0 {
        return None;
    }
    let middles = cache.by_context.iter().map(|group| (group.from_tokens + group.to_tokens) as f64 / 2.0);
    let medians = cache.by_context.iter().flat_map(|group| series.iter().map(|it| it.2(&group.ttft_ms).p50));
    let x = (Scale::fitting(middles.clone(), 6.0), words::forecast::input_tokens());
    let y = (Scale::from_zero(medians.flatten()), page::in_ms(plain("TTFT p50")));
    let mut chart = Chart::new(context, say::ttft_by_context(), x, y);
    for (kind, name, pick) in series {
        let mut points = Vec::new();
        for (group, middle) in cache.by_context.iter().zip(middles.clone()) {
            let Distribution { count, p50: Some(median), .. } = pick(&group.ttft_ms) else { continue };
            let lengths = say::input_of(label::range(group.from_tokens, group.to_tokens - 1));
            let facts = clauses([lengths, words::requests(count), say::ttft_of(decimal(median))]);
            chart.dot(kind, (middle, median), context.say(label::colon(&name, facts)));
            points.push((middle, median));
        }
        chart.legend.extend((!points.is_empty()).then(|| (kind, context.say(name))));
        chart.line(kind, points);
    }
    chart.is_wide = true;
    Some(chart)
}
