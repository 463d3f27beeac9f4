//! How a server's speed changed during a trial: its pauses, and its slower and faster stretches.
//!
//! The model runs evenly, on a clock of the server's own that stands still in a pause and lags in a slow stretch. So a
//! pause that happened to meet a short queue in a trial also meets long ones in the model's long run.

use super::decoding::{Costs, Decoding};
use super::queue::{Job, Timing};
use super::recording::Recording;

/// Speed is taken to be even for about this many seconds, and as long as this many requests take to end.
const STRETCH_SECONDS: f64 = 15.0;
const STRETCH_REQUESTS: usize = 40;
/// A pause is at least this many seconds long, and this share of the shortest request that it held up.
const SHORTEST_PAUSE: f64 = 0.15;
const PAUSE_SHARE: f64 = 0.2;
/// Only so many of a trial's longest quiet stretches are looked at.
const MOST_PAUSES: usize = 200;

/// The server's own clock against the real one, as a line through these points. Beyond them the two run alike.
#[derive(Clone, Debug, Default)]
pub(super) struct Pace {
    points: Vec<Point>,
    pub pauses: usize,
    /// The seconds of each stretch, and the logarithm of how much slower than usual it was.
    pub stretches: Vec<(f64, f64)>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Point {
    real: f64,
    own: f64,
}

impl Pace {
    pub fn of(decoding: &Decoding, costs: Costs) -> Self {
        let spans = &decoding.spans;
        let mut excess: Vec<_> = spans.iter().map(|span| span.seconds - span.expected(costs)).collect();
        let pauses = take_pauses(decoding, &mut excess);
        let Some(start) = spans.iter().map(|span| span.from).reduce(f64::min) else { return Self::default() };
        let end = spans.iter().map(|span| span.from + span.seconds).fold(start, f64::max);
        let count = (((end - start) / STRETCH_SECONDS) as usize).min(spans.len() / STRETCH_REQUESTS).max(1);
        let length = (end - start) / count as f64;
        let stretch_at = |time: f64| (((time - start) / length) as usize).min(count - 1);
        // Each stretch's seconds as they were, but for pauses, and as they should have been.
        let mut sums = vec![(1e-9, 1e-9); count];
        for (span, excess) in spans.iter().zip(excess) {
            let (sum, expected) =
                (&mut sums[stretch_at(span.from + span.seconds / 2.0)], span.expected(costs));
            *sum = (sum.0 + expected + excess, sum.1 + expected);
        }
        let slowness: Vec<f64> = sums.iter().map(|sum| (sum.0 / sum.1).clamp(0.25, 4.0)).collect();

        let mut times: Vec<_> = (1..=count).map(|at| start + length * at as f64).collect();
        times.extend(pauses.iter().flatten());
        times.sort_by(f64::total_cmp);
        let mut points = vec![Point { real: start, own: start }];
        for real in times {
            let before = points[points.len() - 1];
            let middle = (before.real + real) / 2.0;
            let is_paused = pauses.iter().any(|pause| (pause[0]..pause[1]).contains(&middle));
            let gain = if is_paused { 0.0 } else { (real - before.real) / slowness[stretch_at(middle)] };
            points.push(Point { real, own: before.own + gain });
        }
        let stretches = slowness.iter().map(|slowness| (length, slowness.ln())).collect();
        Self { points, pauses: pauses.len(), stretches }
    }

    /// These paces one after another from time 0, again and again until they last so many seconds.
    pub fn repeated(paces: &[&Self], seconds: f64) -> Self {
        let parts = || paces.iter().flat_map(|pace| pace.points.windows(2));
        let (mut at, mut points) = (Point::default(), vec![Point::default()]);
        if parts().map(|part| part[1].real - part[0].real).sum::<f64>() >= 1.0 {
            for part in parts().cycle() {
                at = Point {
                    real: at.real + part[1].real - part[0].real,
                    own: at.own + part[1].own - part[0].own,
                };
                points.push(at);
                if at.real > seconds {
                    break;
                }
            }
        }
        Self { points, ..Self::default() }
    }

    /// The trial as it would have been on the server's own clock.
    pub fn evened(&self, trial: &Recording) -> Recording {
        let (mut evened, mut near) = (trial.clone(), 0);
        for (job, timing) in evened.jobs.iter_mut().zip(&mut evened.timings) {
            let (real, own) = (job.due, self.own(job.due, &mut near));
            let since = |latency: f64| self.own(real + latency, &mut near.clone()) - own;
            *timing = timing.map(|Timing { ttft, e2e }| Timing { ttft: since(ttft), e2e: since(e2e) });
            job.due = own;
        }
        evened
    }

    /// The real timings of these jobs, where `play` gives their timings on the server's own clock.
    pub fn play(&self, jobs: &[Job], play: impl Fn(&[Job]) -> Vec<Timing>) -> Vec<Timing> {
        let mut near = 0;
        let evened: Vec<_> =
            jobs.iter().map(|&job| Job { due: self.own(job.due, &mut near), ..job }).collect();
        let (mut timings, mut near) = (play(&evened), 0);
        for ((timing, own), real) in timings.iter_mut().zip(&evened).zip(jobs) {
            let ttft = self.real(own.due + timing.ttft, &mut near) - real.due;
            *timing = Timing { ttft, e2e: self.real(own.due + timing.e2e, &mut near.clone()) - real.due };
        }
        timings
    }

    fn own(&self, real: f64, near: &mut usize) -> f64 {
        self.convert(real, near, |point| (point.real, point.own))
    }

    fn real(&self, own: f64, near: &mut usize) -> f64 {
        self.convert(own, near, |point| (point.own, point.real))
    }

    /// From one clock to the other. `near` is the number of points before the time that was last asked for.
    #[inline]
    fn convert(&self, time: f64, near: &mut usize, clocks: impl Fn(&Point) -> (f64, f64)) -> f64 {
        while *near > 0 && clocks(&self.points[*near - 1]).0 > time {
            *near -= 1;
        }
        while self.points.get(*near).is_some_and(|point| clocks(point).0 <= time) {
            *near += 1;
        }
        match (near.checked_sub(1).map(|at| clocks(&self.points[at])), self.points.get(*near).map(clocks)) {
            (Some(from), Some(to)) => from.1 + (time - from.0) * (to.1 - from.1) / (to.0 - from.0),
            (Some(edge), None) | (None, Some(edge)) => edge.1 + time - edge.0,
            (None, None) => time,
        }
    }
}

/// The start and the end of each pause: a quiet stretch that made every request in the batch late. Each is taken off
/// those requests' `excess` seconds.
fn take_pauses(Decoding { spans, quiet, .. }: &Decoding, excess: &mut [f64]) -> Vec<[f64; 2]> {
    let mut quiet: Vec<_> = quiet.iter().filter(|[from, to]| to - from >= SHORTEST_PAUSE).collect();
    quiet.sort_by(|a, b| (b[1] - b[0]).total_cmp(&(a[1] - a[0])));
    let mut pauses = Vec::new();
    for &[from, to] in quiet.into_iter().take(MOST_PAUSES) {
        let middle = (from + to) / 2.0;
        let is_held = |&at: &usize| spans[at].from < middle && middle < spans[at].from + spans[at].seconds;
        let mut held: Vec<_> = (0..spans.len()).filter(is_held).collect();
        held.sort_by(|&a, &b| excess[a].total_cmp(&excess[b]));
        let shortest = held.iter().map(|&at| spans[at].seconds).fold(f64::INFINITY, f64::min);
        if held.len() > 1 && excess[held[0]] >= SHORTEST_PAUSE.max(PAUSE_SHARE * shortest) {
            let lost = excess[held[held.len() / 2]].min(to - from);
            held.iter().for_each(|&at| excess[at] -= lost);
            pauses.push([middle - lost / 2.0, middle + lost / 2.0]);
        }
    }
    pauses
}
