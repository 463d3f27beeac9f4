//! The pictures of one run.

use std::collections::HashSet;

use audit::{Bins, Design, Lengths, Standing, TaskRow, Timeline, Worksheet};
use ledger::{Metric, Nanos};
use words::{Text, clauses, decimal, label, page, percent, sentences, whole};

use super::Context;
use super::chart::{Chart, Dot, Note};
use super::scale::{Percent, Scale};

/// With more tasks than this, a dot is left out where one of its kind is already drawn.
const MOST_DOTS: usize = 6000;
/// The tasks that did not complete lie in a strip above the plot.
const STRIP: Percent = Percent(-9.0);

pub(super) struct Bridge {
    pub title: String,
    pub steps: Vec<Step>,
}

pub(super) struct Step {
    pub kind: &'static str,
    pub name: String,
    pub value: String,
    pub tip: String,
    /// In percent of the total.
    pub left: f64,
    pub width: f64,
}

fn look(standing: Standing) -> (&'static str, Text) {
    match standing {
        Standing::Incomplete => ("lost", page::not_completed()),
        Standing::Late => ("late", page::too_slow()),
        Standing::PoorQuality => ("poor", page::poor_quality()),
        Standing::Unjudged => ("unjudged", page::unjudged()),
        Standing::Good => ("good", page::good()),
    }
}

pub(super) fn bridge(
    context: Context,
    sheet: &Worksheet,
    title: Text,
    whole_name: Text,
    parts: [u64; 5],
) -> Option<Bridge> {
    let total = Some(parts.iter().sum::<u64>()).filter(|&total| total > 0)?;
    let step = |kind, name: Text, sign: &str, count: u64, left: u64| Step {
        kind,
        value: format!("{}{}", if count > 0 { sign } else { "" }, whole(count)),
        tip: context.say(label::colon(&name, percent(count as f64 / total as f64))),
        name: context.say(name),
        left: (left as f64 / total as f64 * 100.0).min(99.0),
        width: count as f64 / total as f64 * 100.0,
    };
    let (mut steps, mut left) = (vec![step("all", whole_name, "", total, 0)], total);
    for (standing, count) in Standing::ALL.into_iter().zip(parts) {
        left -= count;
        let (kind, name) = look(standing);
        let name = if standing == Standing::Good && parts[Standing::Unjudged as usize] > 0 {
            page::known_good()
        } else {
            name
        };
        let is_shown = count > 0 || !matches!(standing, Standing::PoorQuality | Standing::Unjudged);
        steps.extend(is_shown.then(|| {
            step(
                if count > 0 { kind } else { "all" },
                name,
                if standing == Standing::Good { "" } else { "−" },
                count,
                left,
            )
        }));
    }
    let unknown = || context.say(words::phrase::unknown());
    steps
        .last_mut()
        .filter(|_| sheet.tasks.good.is_none())
        .into_iter()
        .for_each(|good| good.value = unknown());
    steps.get_mut(1).filter(|_| !sheet.holds().failures).into_iter().for_each(|lost| lost.value = unknown());
    Some(Bridge { title: context.say(title), steps })
}

/// The limit that every task is held to, if there is just one.
fn limit(sheet: &Worksheet, metric: Metric) -> Option<Nanos> {
    sheet.slo.limits.limit(metric).filter(|_| sheet.slo.classes.is_empty())
}

fn millis(metric: Metric) -> Text {
    page::in_ms(label::metric(metric.key()))
}

fn limit_note(context: Context, metric: Metric, limit: Nanos) -> String {
    context.say(format!("{} ≤ {limit}", metric.key()))
}

pub(super) fn scatter(context: Context, sheet: &Worksheet) -> Option<Chart> {
    let has_tpot = sheet.entered().any(|row| row.latency(Metric::Tpot).known().is_some());
    let by_tpot = has_tpot && limit(sheet, Metric::Tpot).is_some() && limit(sheet, Metric::E2e).is_none();
    let metrics = [Metric::Ttft, if by_tpot { Metric::Tpot } else { Metric::E2e }];
    let value = |row: &TaskRow, metric| match metric {
        Metric::Ttft => row.first_token.map(Nanos::millis),
        _ => row.latency(metric).known().map(Nanos::millis),
    };
    let place = |row: &TaskRow| match row.standing {
        Standing::Incomplete => Some((value(row, Metric::Ttft).unwrap_or(0.0), None)),
        _ => Some((value(row, metrics[0])?, Some(value(row, metrics[1])?))),
    };
    let placed = || sheet.entered().filter_map(|row| Some((row, place(row)?)));
    let count = Some(placed().count()).filter(|&count| count > 0)?;
    let limits = metrics.map(|metric| limit(sheet, metric));
    let x = Scale::fitting(placed().map(|(_, (x, _))| x).chain(limits[0].map(Nanos::millis)), 30.0);
    let y = Scale::fitting(placed().filter_map(|(_, (_, y))| y).chain(limits[1].map(Nanos::millis)), 30.0);
    let mut chart =
        Chart::new(context, page::one_dot_a_task(), (x, millis(metrics[0])), (y, millis(metrics[1])));
    (chart.is_wide, chart.height, chart.radius) = (true, 300, if count > 300 { 2.6 } else { 4.0 });
    if limits != [None; 2] {
        let [right, top] = limits.map(|limit| limit.map_or(f64::MAX, Nanos::millis));
        chart.bands.push(chart.area("promise", [f64::MIN, right], top, String::new()));
    }
    limits[0].inspect(|&limit| chart.upright_rule(limit.millis(), limit_note(context, metrics[0], limit)));
    limits[1].inspect(|&limit| chart.level_rule(limit.millis(), limit_note(context, metrics[1], limit)));

    let mut taken = HashSet::new();
    // Misses are drawn last, so that no good task hides one.
    for standing in Standing::ALL.into_iter().rev() {
        let ((kind, name), before) = (look(standing), chart.dots.len());
        for (row, (x, y)) in placed().filter(|(row, _)| row.standing == standing) {
            let (left, top) = chart.at((x, y.unwrap_or(0.0)));
            let top = y.map_or(STRIP, |_| top);
            if count <= MOST_DOTS || taken.insert((standing, (left.0 * 0.9) as i32, (top.0 * 0.4) as i32)) {
                let times = metrics
                    .map(|metric| Some(format!("{} {} ms", metric.key(), decimal(value(row, metric)?))));
                let error = row.error.as_ref().map(|error| format!("{error:.80}"));
                let tip = clauses(
                    [Some(label::colon(format!("{:.40}", row.id), &name))]
                        .into_iter()
                        .chain(times.into_iter().chain([error]).map(|it| it.map(Text::plain))),
                );
                chart.dots.push(Dot { kind, x: left, y: top, tip: context.say(tip) });
            }
        }
        chart.legend.extend((chart.dots.len() > before).then(|| (kind, context.say(name))));
    }
    let silent =
        placed().filter(|(row, _)| row.standing == Standing::Incomplete && row.first_token.is_none()).count();
    chart.notes.extend((silent > 1).then(|| Note {
        x: Percent(0.5),
        y: Percent(STRIP.0 + 3.0),
        text: context.say(page::no_first_token(silent)),
        is_before: false,
    }));
    let unplaced = sheet.entered().count() - count;
    chart.has_strip = placed().any(|(row, _)| row.standing == Standing::Incomplete);
    chart.footnote = context.say(sentences([
        (limits != [None; 2]).then(page::shaded_is_promise),
        chart.has_strip.then(page::lost_lie_above),
        (chart.dots.len() < count).then(|| page::thinned(chart.dots.len(), count)),
        (unplaced > 0).then(|| page::not_drawn(words::tasks(unplaced as u64))),
    ]));
    Some(chart)
}

/// `edge` is a limit, beyond which the bars are of another colour.
fn histogram(
    context: Context,
    title: Text,
    bins: &Bins,
    [x_title, counted]: [Text; 2],
    edge: Option<(f64, String)>,
) -> Chart {
    // A bar stands over its whole numbers.
    let half = bins.grain / 2.0;
    let (low, high) = (bins.bins[0].0 + half, bins.bins[bins.bins.len() - 1].1 + half);
    let reach = edge.as_ref().map_or([low, high], |(edge, _)| [low.min(*edge), high.max(*edge)]);
    let x = match bins.is_logarithmic {
        true => Scale::between(reach[0] / 1.1, reach[1] * 1.1, true),
        // Bars that a far limit would squash keep their shape on a scale of ratios.
        false if reach[1] > 6.0 * high && low > 0.0 => Scale::between(reach[0] / 1.2, reach[1] * 1.2, true),
        false => Scale::between(
            if reach[0] < reach[1] / 2.0 { 0.0 } else { reach[0] * 0.95 },
            reach[1] * 1.04,
            false,
        ),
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
        chart.upright_rule(edge, note);
    }
    chart
}

pub(super) fn latency(context: Context, sheet: &Worksheet, metric: Metric) -> Option<Chart> {
    let limit = limit(sheet, metric);
    let bins = sheet
        .latency_bins(metric, limit)
        .filter(|_| limit.is_some() || !matches!(metric, Metric::Answer | Metric::Stall))?;
    let edge = limit.map(|limit| (limit.millis(), limit_note(context, metric, limit)));
    let mut chart = histogram(
        context,
        page::metric_title(metric.key()),
        &bins,
        [millis(metric), label::tasks_column()],
        edge,
    );
    let views = sheet.latency_ms.of(metric);
    let missing = views.entered.count - views.completed.count;
    chart.footnote = context.say((missing > 0).then(|| page::not_drawn(words::tasks(missing))));
    Some(chart)
}

pub(super) fn gaps(context: Context, sheet: &Worksheet) -> Option<Chart> {
    let mut chart = histogram(
        context,
        page::gaps_title(),
        sheet.gap_bins()?,
        [page::in_ms(label::itl()), page::gaps()],
        None,
    );
    let views = sheet.latency_ms.itl;
    chart.footnote = context.say(
        (views.upper_bounds > 0).then(|| page::some_are_bounds(views.upper_bounds, views.completed.count)),
    );
    Some(chart)
}

pub(super) fn lengths(context: Context, title: Text, lengths: &Lengths) -> Option<Chart> {
    Some(histogram(context, title, &lengths.bins()?, [page::tokens(), page::completed_tasks()], None))
}

/// An empty chart, with the window's edges.
pub(super) fn over_time(
    context: Context,
    sheet: &Worksheet,
    title: Text,
    y: (Scale, Text),
    span: [f64; 2],
) -> Chart {
    let edges = [sheet.window.start_s, sheet.window.start_s + sheet.window.seconds.unwrap_or(0.0)];
    let mut chart = Chart::new(
        context,
        title,
        (Scale::between(span[0], span[1], false), page::seconds_since_warmup()),
        y,
    );
    chart.bands.extend(
        [[span[0], edges[0]], [edges[1], span[1]]]
            .map(|outside| chart.area("outside", outside, f64::MAX, String::new())),
    );
    if sheet.window.design == Design::Fixed {
        edges.into_iter().for_each(|edge| chart.upright_rule(edge, String::new()));
    }
    chart
}

pub(super) fn timelines(context: Context, sheet: &Worksheet) -> Vec<Option<Chart>> {
    let Some(Timeline { start_s, step_s, arrivals_per_s, in_flight, output_tokens_per_s, good_tokens_per_s }) =
        sheet.timeline()
    else {
        return Vec::new();
    };
    let time = |bin: f64| start_s + bin * step_s;
    let edges = [sheet.window.start_s, sheet.window.start_s + sheet.window.seconds.unwrap_or(0.0)];
    let span = [start_s.min(edges[0]), time(in_flight.len() as f64).max(edges[1])];
    let chart = |title: Text, unit: Text, series: &[(&'static str, Text, &[f64])]| {
        let y = Scale::from_zero(series.iter().flat_map(|(.., values)| values.iter().copied()));
        let mut chart = over_time(context, sheet, title, (y, unit), span);
        for (kind, name, values) in series {
            chart.line(kind, values.iter().enumerate().map(|(bin, &value)| (time(bin as f64 + 0.5), value)));
            chart.legend.extend((series.len() > 1).then(|| (*kind, context.say(name))));
        }
        for bin in 0..in_flight.len() {
            let values = clauses(series.iter().map(|(_, name, values)| page::so_many(values[bin], name)));
            let stretch = [time(bin as f64), time(bin as f64 + 1.0)];
            chart.columns.push(chart.area(
                "",
                stretch,
                f64::MAX,
                context.say(label::colon(page::seconds(label::range(stretch[0], stretch[1])), values)),
            ));
        }
        chart
    };
    let rates = [
        ("all", label::throughput_column(), &output_tokens_per_s[..]),
        (
            "good",
            if sheet.tasks.unjudged > Some(0) {
                page::at_least(label::goodput_column())
            } else {
                label::goodput_column()
            },
            &good_tokens_per_s[..],
        ),
    ];
    let known = if sheet.figures.goodput_tokens_per_s.value.is_some() { &rates[..] } else { &rates[..1] };
    let output = sheet.tokens.generated.map(|_| {
        let mut output = chart(page::output_over_time(), page::tokens_per_s(), known);
        (output.is_wide, output.footnote) = (true, context.say(page::timeline_note()));
        output
    });
    let server =
        sheet.server.iter().flat_map(|report| super::server::timelines(context, sheet, report, span));
    [
        output,
        Some(chart(
            page::load_over_time(),
            page::tasks_per_s(),
            &[("good", page::tasks_per_s(), &arrivals_per_s)],
        )),
        Some(chart(
            page::tasks_in_flight(),
            label::tasks_column(),
            &[("good", label::tasks_column(), &in_flight)],
        )),
    ]
    .into_iter()
    .chain(server)
    .collect()
}
