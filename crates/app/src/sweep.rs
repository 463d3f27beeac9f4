//! Runs at each of several loads.

use audit::Screen;
use ledger::{Axis, Design, Purpose};
use words::live as say;
use workload::LengthDistribution;

use crate::driver::Driver;
use crate::options::Parsed;
use crate::run::dry_run;
use crate::spec::values::{self, whole};
use crate::{Context, Options, Outcome, Result, RunSpec, Spec};

/// A run, and the loads to repeat it at.
pub struct SweepSpec {
    run: RunSpec,
    axis: Axis,
    loads: Vec<f64>,
    repeats: u32,
    /// The percentile check that each load is held to.
    screen: Option<Screen>,
    /// Run every load to its end, even a hopeless overload.
    keep_going: bool,
}

impl Spec for SweepSpec {
    fn read(options: &mut Options) -> Result<Self> {
        let (axis, loads) = read_loads(options)?;
        if let Some(twice) = (1..loads.len()).find(|&at| loads[..at].contains(&loads[at])) {
            refuse!("{} is listed twice. Give it once, with --repeats", loads[twice]);
        }
        if axis == Axis::InputTokens && options.has("class") {
            refuse!("each --class has its own input length. Sweep the mix over --rate or --concurrency");
        }
        Ok(Self {
            axis,
            loads,
            repeats: options.get("repeats", whole::<1, 100>)?.unwrap_or(1),
            screen: options.value("screen")?,
            keep_going: options.switch("keep-going")?,
            run: RunSpec::read_unsharded(options)?,
        })
    }
}

impl SweepSpec {
    /// About how many times as long a run at the `other` load takes as one at `load`.
    fn relative_length(&self, load: f64, other: f64) -> f64 {
        match (self.run.workload.load.requests(), self.axis) {
            (None, _) | (_, Axis::InputTokens) => 1.0,
            (Some(_), Axis::Rate) => load / other,
            // Between a server that gains nothing from more users and one that gains in proportion.
            (Some(_), Axis::Concurrency) => (load / other).sqrt(),
        }
    }
}

/// The option that is a list, and its values. The first value stays in `options`, for the run's spec.
fn read_loads(options: &mut Options) -> Result<(Axis, Vec<f64>)> {
    fn lengths(text: &str) -> Parsed<Vec<f64>> {
        // A distribution may have commas too, as in normal(500,50).
        let is_list = text.chars().all(|letter| letter.is_ascii_digit() || ", ".contains(letter));
        let lengths = text.split(',').map(|length| Ok(length.parse::<LengthDistribution>()?.max().into()));
        if is_list { lengths.collect() } else { Ok(Vec::new()) }
    }
    let counts =
        |text: &str| text.split(',').map(|count| values::concurrency(count).map(f64::from)).collect();
    let mut given = vec![
        (Axis::Rate, options.keep_first("rate", |text| text.split(',').map(values::rate).collect())?),
        (Axis::Concurrency, options.keep_first("concurrency", counts)?),
        (Axis::InputTokens, options.keep_first("input-tokens", lengths)?),
    ];
    let fewest = match given.iter().filter(|(_, loads)| loads.len() > 1).count() {
        0 => 1,
        1 => 2,
        _ => refuse!(
            "a sweep can vary only one setting. Give a list to only one of --concurrency, --rate and \
             --input-tokens"
        ),
    };
    given.retain(|(axis, loads)| loads.len() >= if *axis == Axis::InputTokens { 2 } else { fewest });
    given.into_iter().next().ok_or_else(|| {
        invalid!("say what to sweep, as in --concurrency 1,8,32, --rate 2,4,8 or --input-tokens 256,2048")
    })
}

/// Runs at each load, and finds where goodput peaks. Runs that the folder holds already are not repeated.
pub fn sweep(spec: &SweepSpec, context: &Context) -> Result<Outcome> {
    let &SweepSpec { ref run, axis, ref loads, repeats, keep_going, .. } = spec;
    if run.workload.dry_run {
        let at = |load: f64, round: u32| (Some(load), run.workload.reseeded(round.into()).at(axis, load));
        let runs: Vec<_> =
            loads.iter().flat_map(|&load| (0..repeats).map(move |round| at(load, round))).collect();
        return dry_run(run, &runs, context);
    }
    let screen = spec.screen.as_ref().map(Screen::to_string);
    let [require, require_sessions] = run.record.required();
    let design = Design::Sweep { loads: loads.clone(), repeats, screen, require, require_sessions };
    let mut driver = Driver::open(run, axis, design, loads, context)?;
    driver.stops_early = !keep_going;
    // Round by round, so that a server that drifts moves every load alike.
    let all: Vec<_> = (0..repeats)
        .flat_map(|round| (1u64..).zip(loads).map(move |(place, &load)| (round, place, load)))
        .collect();
    for (at, &(round, place, load)) in all.iter().enumerate() {
        if driver.is_stopped() || !is_wanted(&driver, load, round, keep_going) {
            continue;
        }
        let mut title = say::level(place, loads.len());
        if repeats > 1 {
            title = say::in_round(title, round + 1, repeats);
        }
        let later =
            all[at + 1..].iter().filter(|&&(round, _, load)| is_wanted(&driver, load, round, keep_going));
        let later = later.map(|&(_, _, other)| spec.relative_length(load, other)).sum();
        driver.run(title, load, Purpose::Stage, round.into(), None, later)?;
    }
    driver.finish()
}

/// A load is skipped if it has enough runs, or if one as low has overloaded the server.
fn is_wanted(driver: &Driver, load: f64, round: u32, keep_going: bool) -> bool {
    let settled = driver.runs.iter().filter(|(_, report)| report.is_settled());
    let (overloaded, whole): (Vec<_>, Vec<_>) = settled.partition(|(_, report)| report.overload().is_some());
    let is_hopeless = !keep_going && overloaded.iter().any(|(run, _)| run.load <= load);
    !is_hopeless && whole.iter().filter(|(run, _)| run.load == load).count() <= round as usize
}
