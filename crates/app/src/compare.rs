//! Comparing two runs or logs.

mod max_regression;

use std::path::{Path, PathBuf};

use audit::{CompareOptions, RunReport};

use crate::compute::audit;
use crate::files::{self, FilesSpec, Form};
use crate::options::{Texts, parsed, required};
use crate::saved::SavedReport;
use crate::spec::READING;
use crate::{AuditSpec, Context, Error, Options, Outcome, Report, Result, Spec};

/// Two sides, how to judge both, and the differences that are meant.
pub struct CompareSpec {
    /// Each side's path, and the `KEY=VALUE` pairs that are declared of it alone.
    sides: [(PathBuf, Vec<String>); 2],
    both: AuditSpec,
    terms: CompareOptions,
    /// `--max-regression` as it was given.
    gate_text: Option<String>,
    files: FilesSpec,
}

impl Spec for CompareSpec {
    fn read(options: &mut Options) -> Result<Self> {
        let gate =
            options.get("max-regression", |text| Ok((text.to_owned(), max_regression::parse(text)?)))?;
        let (gate_text, max_regression) = gate.unzip();
        let mut side =
            |name, set| Ok::<_, Error>((required("each side", options.path(name)?)?, options.texts(set)));
        Ok(Self {
            sides: [side("a", "set-a")?, side("b", "set-b")?],
            both: options
                .split_off(&[&["slo", "percentiles", "window", "set", "finish-reason"], READING].concat())
                .into_spec()?,
            terms: CompareOptions { vary: options.list("vary", parsed)?, max_regression },
            gate_text,
            files: FilesSpec::read(options, &[Form::Html, Form::Markdown])?,
        })
    }
}

/// Compares two runs, logs or JSON reports, or says why they are not alike.
pub fn compare(spec: &CompareSpec, context: &Context) -> Result<Outcome> {
    let [(a, set_a), (b, set_b)] = &spec.sides;
    let (first, second) = (side(spec, a, set_a)?, side(spec, b, set_b)?);
    context.check_cancelled()?;
    let mut comparison = audit::compare(&first, &second, &spec.terms).map_err(Error::invalid)?;
    [comparison.a.path, comparison.b.path] = [a, b].map(|path| path.display().to_string());
    comparison.options = options(spec, [&first, &second]);
    let command = files::command("compare", &[a, b], &comparison.options);
    let page = context.page(&command);
    spec.files.write(&[&first, &second], context, |form| match form {
        Form::Html => Ok(render::comparison_page(&comparison, [&first, &second], page).into()),
        _ => Ok(render::comparison(&comparison).markdown(page).into()),
    })?;
    Ok(Report::Comparison(Box::new(comparison)).into())
}

/// The options that make the comparison again.
fn options(spec: &CompareSpec, sides: [&RunReport; 2]) -> Texts {
    let mut options = spec.both.parameters.clone();
    options.remove("set");
    // Each side's own record of its settings has the secrets masked.
    for (name, side) in ["set-a", "set-b"].into_iter().zip(sides) {
        let pairs = side.source.provenance.as_ref().and_then(|it| it.parameters.get("set"));
        options.insert(name.into(), pairs.cloned().unwrap_or_default());
    }
    options.insert("vary".into(), spec.terms.vary.clone());
    options.insert("max-regression".into(), spec.gate_text.iter().cloned().collect());
    options
}

/// A JSON report is computed again from its files, with the comparison's options over its own.
fn side(spec: &CompareSpec, path: &Path, own: &[String]) -> Result<RunReport> {
    let Ok(saved) = SavedReport::open(path, None) else {
        return audit(path, &spec.both.clone().declaring(own)?, spec.files.keep());
    };
    if saved.is_study() {
        refuse!(
            "{} is the report of a sweep or a search. Name one of the runs in its folder",
            path.display()
        );
    }
    if let Some(problem) = saved.changed_files().next() {
        refuse!("{} no longer matches the files that it was made from: {problem}", path.display());
    }
    let mut parameters = saved.provenance.parameters.clone();
    for (name, texts) in spec.both.parameters.clone() {
        let kept = parameters.entry(name.clone()).or_default();
        if name != "set" {
            kept.clear();
        }
        kept.extend(texts);
    }
    saved.recompute(&AuditSpec::stored(&parameters)?.declaring(own)?, spec.files.keep())
}
