//! Comparing two runs or logs, and ranking any number of runs, logs, sweeps and searches.

mod max_regression;
mod sides;

use audit::{CompareOptions, Ranking, RunReport};

use self::sides::SideSpec;
use crate::files::{self, FilesSpec, Form};
use crate::options::{Texts, parsed};
use crate::saved::SavedReport;
use crate::spec::READING;
use crate::study::{Audited, Judging};
use crate::{AuditSpec, Context, Error, Options, Outcome, Report, Result, Spec};

/// The options that apply to every side.
const JUDGING: [&str; 7] =
    ["slo", "percentiles", "window", "set", "finish-reason", "require", "require-sessions"];
/// The options that only a ranking has a use for.
const OF_A_RANKING: [&str; 8] =
    ["require", "require-sessions", "price", "rent", "demand", "derate", "xlsx", "csv"];
/// The options of a JSON report that are left behind, since a ranking has prices of its own.
const OF_A_COST: [&str; 6] = ["price", "rent", "demand", "derate", "replicas", "screen"];

/// The sides, how to judge them, and the differences that are meant.
pub struct CompareSpec {
    sides: Vec<SideSpec>,
    judging: AuditSpec,
    terms: CompareOptions,
    /// Some option asks for a ranking, even of two runs.
    ranks: bool,
    /// The names, the prices and the gate, as they were given.
    given: Texts,
    files: FilesSpec,
}

impl Spec for CompareSpec {
    fn read(options: &mut Options) -> Result<Self> {
        let ranks = OF_A_RANKING.iter().any(|name| options.has(name));
        let ((max_regression, sides), mut given) = options.record(|options| {
            Ok((options.get("max-regression", max_regression::parse)?, SideSpec::read_all(options)?))
        })?;
        given
            .retain(|name, _| ["names", "max-regression"].iter().chain(&OF_A_RANKING).any(|own| own == name));
        if let Some(names) = given.get_mut("names") {
            *names = vec![names.join(",")];
        }
        Ok(Self {
            sides,
            judging: options.split_off(&[&JUDGING[..], READING].concat()).into_spec()?,
            terms: CompareOptions { vary: options.list("vary", parsed)?, max_regression },
            ranks,
            given,
            files: FilesSpec::read(options, Form::ALL)?,
        })
    }
}

/// Compares two runs or logs, or ranks the sides. It refuses sides that are not alike, and says why.
pub fn compare(spec: &CompareSpec, context: &Context) -> Result<Outcome> {
    let open_all = |judging: &AuditSpec| -> Result<Vec<_>> {
        spec.sides
            .iter()
            .map(|side| context.check_cancelled().and_then(|()| open(side, judging, spec)))
            .collect()
    };
    let mut sides = open_all(&spec.judging)?;
    if let ([Audited::Run(a), Audited::Run(b)], false) = (&sides[..], spec.ranks) {
        return compare_two(spec, [a, b], context);
    }
    if spec.terms.max_regression.is_some() {
        refuse!(
            "--max-regression compares two runs or logs, with no --require and no price. Name one run of each side, \
             or leave it out for a ranking"
        );
    }
    // Every side is held to one requirement: the user's, or else the strictest that any side was measured for.
    let each: Vec<_> = sides.iter().map(|side| side.reports()[0].answers.required()).collect();
    let strictest = [0, 1].map(|at| each.iter().filter_map(|shares| shares[at]).reduce(f64::max));
    let judging = spec.judging.clone().or_require(strictest);
    if each.iter().any(|&shares| shares != strictest) {
        sides = open_all(&judging)?;
    }
    rank(spec, &sides, context)
}

fn compare_two(spec: &CompareSpec, [a, b]: [&RunReport; 2], context: &Context) -> Result<Outcome> {
    let mut comparison = audit::compare(a, b, &spec.terms).map_err(Error::invalid)?;
    for (side, own) in [&mut comparison.a, &mut comparison.b].into_iter().zip(&spec.sides) {
        (side.path, side.name) = (own.path.display().to_string(), own.is_named.then(|| own.name.clone()));
    }
    comparison.options = options(spec);
    comparison.options.remove("set");
    comparison.options.extend(["set-a", "set-b"].map(String::from).into_iter().zip([a, b].map(declared)));
    let command = command(spec, &comparison.options);
    let page = context.page(&command);
    spec.files.write(&[a, b], context, |form| match form {
        Form::Html => Ok(render::comparison_page(&comparison, [a, b], page).into()),
        _ => Ok(render::comparison(&comparison).markdown(page).into()),
    })?;
    Ok(Report::Comparison(Box::new(comparison)).into())
}

fn rank(spec: &CompareSpec, sides: &[Audited], context: &Context) -> Result<Outcome> {
    let (mut entrants, mut options) = (Vec::new(), options(spec));
    let shared = options.get("set").map_or(0, Vec::len);
    for (own, side) in spec.sides.iter().zip(sides) {
        entrants.push_mut(side.entrant(own.name.clone())?).pricing = own.pricing.clone();
        let pairs = declared(side.reports()[0]);
        let pairs = pairs.iter().skip(shared.max(pairs.len().saturating_sub(own.declared.len())));
        options.entry("set".into()).or_default().extend(pairs.map(|pair| format!("{}:{pair}", own.name)));
    }
    let mut ranking = Ranking::of_unlike(entrants, &spec.terms).map_err(Error::invalid)?;
    let command = command(spec, &options);
    ranking.command = (spec.sides.iter().map(|side| side.path.display().to_string()).collect(), options);
    ranking.has_files = !spec.files.is_empty();
    let (page, curves) = (context.page(&command), render::Curve::of_ranking(&ranking));
    spec.files.write(
        &Vec::from_iter(sides.iter().flat_map(Audited::reports)),
        context,
        |form| match form {
            Form::Html => Ok(render::ranking_page(&ranking, page).into()),
            Form::Markdown => Ok(render::ranking(&ranking).markdown(page).into()),
            Form::Workbook => {
                render::levels_workbook(&render::ranking(&ranking), &curves, Some(&ranking), page)
            }
            Form::Csv => Ok(render::levels_table(&curves)),
        },
    )?;
    Ok(Report::Ranking(Box::new(ranking)).into())
}

/// The options that make the comparison again, apart from what is declared of one side.
fn options(spec: &CompareSpec) -> Texts {
    let mut options = spec.judging.masked_parameters();
    options.insert("vary".into(), spec.terms.vary.clone());
    options.extend(spec.given.clone());
    options
}

/// A run's own record of what was declared of it, which has the secrets masked.
fn declared(report: &RunReport) -> Vec<String> {
    report.source.provenance.as_ref().and_then(|it| it.parameters.get("set")).cloned().unwrap_or_default()
}

fn command(spec: &CompareSpec, options: &Texts) -> String {
    files::command("compare", &Vec::from_iter(spec.sides.iter().map(|side| &*side.path)), options)
}

/// A JSON report is computed again from its files, with the comparison's options over its own.
fn open(
    SideSpec { path, declared, .. }: &SideSpec,
    judging: &AuditSpec,
    spec: &CompareSpec,
) -> Result<Audited> {
    let keep = if spec.ranks || spec.sides.len() > 2 { audit::Keep::Nothing } else { spec.files.keep() };
    let Ok(saved) = SavedReport::open(path, None) else {
        let spec = judging.clone().declaring(declared)?;
        return Audited::open(path, Judging { spec: &spec, keep, screen: None });
    };
    if let Some(problem) = saved.changed_files().next() {
        refuse!("{} no longer matches the files that it was made from: {problem}", path.display());
    }
    let mut parameters = saved.provenance.parameters.clone();
    parameters.retain(|name, _| !OF_A_COST.contains(&&**name) || !spec.ranks && !saved.is_study());
    for (name, texts) in judging.parameters.clone() {
        let kept = parameters.entry(name.clone()).or_default();
        if name != "set" {
            kept.clear();
        }
        kept.extend(texts);
    }
    let spec = AuditSpec::stored(&parameters)?.declaring(declared)?;
    Ok(match saved.is_study() {
        true => Audited::Study(saved.reopen_study(&spec, keep, None)?),
        false => Audited::Run(Box::new(saved.recompute(&spec, keep)?)),
    })
}
