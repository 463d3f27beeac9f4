//! Runs at each of several loads.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use audit::{Keep, Pricing, Screen};
use ledger::{Axis, Design, GridPlan, Purpose, RunFolder, Shape, Study};
use words::live as say;
use workload::LengthDistribution;

use crate::driver::Driver;
use crate::files::{self, FilesSpec, Form};
use crate::options::{Parsed, Texts};
use crate::run::dry_run;
use crate::spec::values::{self, whole};
use crate::study::{Audited, Judging, Summary};
use crate::{AuditSpec, Context, Error, Options, Outcome, Result, RunSpec, Spec, Status};

const MOST_SHAPES: usize = 64;

/// A run, and the loads to repeat it at.
pub struct SweepSpec {
    /// One for each request length, where those vary too.
    runs: Vec<(Shape, RunSpec)>,
    /// The folder that holds them all.
    out: PathBuf,
    files: FilesSpec,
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
        let (axis, loads, shapes) = read_loads(options)?;
        if let Some(twice) = (1..loads.len()).find(|&at| loads[..at].contains(&loads[at])) {
            refuse!("{} is listed twice. Give it once, with --repeats", loads[twice]);
        }
        if (axis == Axis::InputTokens || shapes.len() > 1) && options.has("class") {
            refuse!("each --class has its own lengths and batch. Sweep the mix over --rate or --concurrency");
        }
        let (repeats, screen) =
            (options.get("repeats", whole::<1, 100>)?.unwrap_or(1), options.value("screen")?);
        let (keep_going, files) =
            (options.switch("keep-going")?, FilesSpec::read(options, &[Form::Workbook, Form::Csv])?);
        let (shared, first) = (options.clone(), RunSpec::read_unsharded(options)?);
        if first.workload.classes.iter().all(|class| class.api.is_some_and(ledger::Api::is_pooling)) {
            let units = ledger::Units::of([words::Unit::Inputs]);
            screen.iter().try_for_each(|it: &Screen| it.check_for(units)).map_err(crate::Error::invalid)?;
        }
        let out = first.record.out.clone().unwrap_or_else(|| first.workload.new_folder());
        let mut runs = Vec::new();
        for (place, &shape) in (1..).zip(&shapes) {
            let mut own = shared.clone();
            let Shape { input_tokens, output_tokens, batch } = shape;
            for (name, size) in
                [("input-tokens", input_tokens), ("output-tokens", output_tokens), ("batch", batch)]
            {
                size.inspect(|size| own.replace(name, &size.to_string()));
            }
            let (mut run, id) = (RunSpec::read_unsharded(&mut own)?, &first.workload.run_id);
            (run.record.out, run.workload.run_id) = match shapes.len() {
                1 => (Some(out.clone()), id.clone()),
                _ => (Some(out.join(shape.folder())), format!("{id}-{place}")),
            };
            runs.push((shape, run));
        }
        Ok(Self { runs, out, files, axis, loads, repeats, screen, keep_going })
    }
}

impl SweepSpec {
    /// About how many times as long a run at the `other` load takes as one at `load`.
    fn relative_length(&self, load: f64, other: f64) -> f64 {
        match (self.runs[0].1.workload.load.requests(), self.axis) {
            (None, _) | (_, Axis::InputTokens) => 1.0,
            (Some(_), Axis::Rate) => load / other,
            // Between a server that gains nothing from more users and one that gains in proportion.
            (Some(_), Axis::Concurrency) => (load / other).sqrt(),
        }
    }
}

/// What varies within a sweep and its values, and the request lengths that each get such a sweep. The first value of
/// each list stays in `options`, for the run's spec.
fn read_loads(options: &mut Options) -> Result<(Axis, Vec<f64>, Vec<Shape>)> {
    fn lengths(text: &str) -> Parsed<Vec<f64>> {
        // A distribution may have commas too, as in normal(500,50).
        let is_list = text.chars().all(|letter| letter.is_ascii_digit() || ", ".contains(letter));
        let lengths = text.split(',').map(|length| Ok(length.parse::<LengthDistribution>()?.max().into()));
        if is_list { lengths.collect() } else { Ok(Vec::new()) }
    }
    let counts =
        |text: &str| text.split(',').map(|count| values::concurrency(count).map(f64::from)).collect();
    let rates = options.keep_first("rate", |text| text.split(',').map(values::rate).collect())?;
    let users = options.keep_first("concurrency", counts)?;
    let (mut inputs, outputs) =
        (options.keep_first("input-tokens", lengths)?, options.keep_first("output-tokens", lengths)?);
    let batch = |text: &str| whole::<1, { workload::MAX_BATCH }>(text).map(f64::from);
    let batches = options.keep_first("batch", |text| text.split(',').map(batch).collect())?;
    let (axis, loads) = match (rates.len(), users.len(), inputs.len()) {
        (2.., 2.., _) => {
            refuse!("a sweep has one kind of load. Give a list to only one of --concurrency and --rate")
        }
        (2.., _, _) => (Axis::Rate, rates),
        (_, 2.., _) => (Axis::Concurrency, users),
        (_, _, 2..) => (Axis::InputTokens, std::mem::take(&mut inputs)),
        (1, _, _) => (Axis::Rate, rates),
        (_, 1, _) => (Axis::Concurrency, users),
        _ => {
            refuse!("say what to sweep, as in --concurrency 1,8,32, --rate 2,4,8 or --input-tokens 256,2048")
        }
    };
    let varying = |lengths: Vec<f64>| -> BTreeSet<_> {
        if lengths.len() > 1 {
            lengths.iter().map(|&tokens| Some(tokens as u32)).collect()
        } else {
            [None].into()
        }
    };
    let (inputs, outputs, batches) = (varying(inputs), varying(outputs), varying(batches));
    if inputs.len() * outputs.len() * batches.len() > MOST_SHAPES {
        refuse!(
            "--input-tokens, --output-tokens and --batch make more than {MOST_SHAPES} request lengths. Give fewer"
        );
    }
    let mut shapes = Vec::new();
    for &input_tokens in &inputs {
        for &output_tokens in &outputs {
            shapes.extend(batches.iter().map(|&batch| Shape { input_tokens, output_tokens, batch }));
        }
    }
    Ok((axis, loads, shapes))
}

/// Runs at each load, and finds where goodput peaks. Runs that the folder holds already are not repeated.
pub fn sweep(spec: &SweepSpec, context: &Context) -> Result<Outcome> {
    let &SweepSpec { ref runs, ref out, axis, ref loads, repeats, .. } = spec;
    if runs[0].1.workload.dry_run {
        let mut all = Vec::new();
        for ((_, run), &load) in runs.iter().flat_map(|run| loads.iter().map(move |load| (run, load))) {
            all.extend(
                (0..repeats).map(|round| (Some(load), run.workload.reseeded(round.into()).at(axis, load))),
            );
        }
        return dry_run(&runs[0].1, &all, context);
    }
    let command = files::command("report", &[out], &Texts::new());
    let outcome = match &runs[..] {
        [(_, only)] => sweep_loads(spec, only, context)?,
        _ => sweep_lengths(spec, &command, context)?,
    };
    if !spec.files.is_empty() {
        audited(out)?.write(&spec.files, &Pricing::default(), &command, context)?;
    }
    Ok(outcome)
}

fn audited(folder: &Path) -> Result<Summary> {
    match Audited::open(folder, Judging { spec: &AuditSpec::default(), keep: Keep::Nothing, screen: None })? {
        Audited::Study(summary) => Ok(summary),
        Audited::Run(_) => unreachable!("a sweep's folder holds its plan"),
    }
}

/// Makes a sweep for each request length, and reports on them together.
fn sweep_lengths(spec: &SweepSpec, command: &str, context: &Context) -> Result<Outcome> {
    let out = &spec.out;
    if Study::open(out)?.is_some() {
        refuse!("{} holds a sweep or a search of one request length. Choose another --out", out.display());
    }
    RunFolder::check_free(out)?;
    let plan = GridPlan { format: ledger::FORMAT, shapes: spec.runs.iter().map(|run| run.0).collect() };
    let mut stop = None;
    for (place, (shape, run)) in spec.runs.iter().enumerate() {
        context.note(say::titled(words::study::length_of(place + 1, spec.runs.len()), render::shape(*shape)));
        // Once there is something to report, a server that is gone ends the sweep and is no error.
        stop = match sweep_loads(spec, run, context) {
            Err(Error::Cancelled) if place > 0 => Some(Status::Interrupted),
            Err(cause @ Error::Unmeasured(_)) if place > 0 => {
                context.warn(cause.to_string());
                Some(Status::Unmeasured)
            }
            outcome => {
                Some(outcome?.status).filter(|it| matches!(it, Status::Interrupted | Status::Unmeasured))
            }
        };
        plan.save(out)?;
        if stop.is_some() {
            break;
        }
    }
    let summary = audited(out)?;
    let page = summary.page(context.page(command));
    let outcome = Outcome::save(summary.into(), &page, out, context)?;
    Ok(Outcome { status: stop.unwrap_or(outcome.status), ..outcome })
}

fn sweep_loads(spec: &SweepSpec, run: &RunSpec, context: &Context) -> Result<Outcome> {
    let &SweepSpec { axis, ref loads, repeats, keep_going, .. } = spec;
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
