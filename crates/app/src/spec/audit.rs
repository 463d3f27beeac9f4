//! Every option that bears on a report's figures.

use std::collections::BTreeMap;
use std::path::PathBuf;

use audit::{AuditOptions, Every, Grouping, Interval, Pricing, ScenarioInputs};
use import::production::{Assumption, Sampling};
use import::{DateOrder, DecimalMark, Reader};
use ledger::{Configuration, Finish, FinishRules, Slo, Statistic};
use wire::Secrets;

use super::slices;
use super::values::{self, whole};
use crate::options::Texts;
use crate::{Choices, Options, Result, Spec};

pub const DECIMAL_MARKS: Choices<DecimalMark> =
    &[("point", DecimalMark::Point), ("comma", DecimalMark::Comma)];
pub const DATE_ORDERS: Choices<DateOrder> = &[("dmy", DateOrder::DayFirst), ("mdy", DateOrder::MonthFirst)];

/// The options that [`reading`] takes.
pub(crate) const READING: &[&str] =
    &["map", "encoding", "decimal", "dates", "utc-offset", "where", "sampling", "assume"];

/// How to judge a run or a log. The default uses the run's own SLO and window.
#[derive(Clone, Default)]
pub struct AuditSpec {
    pub(crate) slo: Option<Slo>,
    pub(crate) percentiles: Vec<Statistic>,
    pub(crate) window: Option<Interval>,
    pub(crate) grouping: Grouping,
    /// The window counts from the Unix epoch.
    pub(crate) is_window_dated: bool,
    pub(crate) every: Option<Every>,
    pub(crate) declared: BTreeMap<String, String>,
    pub(crate) require: Option<f64>,
    pub(crate) require_sessions: Option<f64>,
    pub(crate) finish_reasons: FinishRules,
    /// An outside evaluator's verdicts on the answers.
    pub(crate) quality: Option<PathBuf>,
    pub(crate) server_metrics: Option<PathBuf>,
    /// A file of claimed figures, or the figures themselves.
    pub(crate) claim: Option<String>,
    /// Runs that a claimed figure may have come from.
    pub(crate) other_runs: Vec<PathBuf>,
    pub(crate) plan: ScenarioInputs,
    pub(crate) price: Option<audit::Price>,
    /// A run on several replicas, and the verdicts on its answers.
    pub(crate) fleet: Option<PathBuf>,
    pub(crate) fleet_quality: Option<PathBuf>,
    /// A replica's profile, whose measured range the traffic is compared with.
    pub(crate) profile: Option<PathBuf>,
    /// The energy used, and what the meter covers.
    pub(crate) energy: Option<(EnergySource, String)>,
    pub(crate) reading: import::Options,
    /// All of the above as the user wrote it. A JSON report stores this, so that `verify` can compute it again.
    pub(crate) parameters: Texts,
}

#[derive(Clone)]
pub(crate) enum EnergySource {
    Joules(f64),
    PowerLog(PathBuf),
}

impl Spec for AuditSpec {
    fn read(options: &mut Options) -> Result<Self> {
        for alias in ["power", "watts", "tdp"] {
            options.rename(alias, "energy");
        }
        let (spec, parameters) = options.record(|options| {
            let grouping = slices::grouping(options, 1000)?;
            let reading = import::Options { by: grouping.by.clone(), ..reading(options)? };
            // Beside --timezone, a date with no offset could be meant in either zone.
            let offset = (!options.has("timezone")).then_some(reading.utc_offset);
            let window = options.get("window", |text| match slices::dated_window(text, offset) {
                Some(dates) => dates.map(|dates| (dates, true)),
                None => text.parse().map(|times| (times, false)),
            })?;
            Ok(Self {
                grouping,
                every: slices::every(options, &reading)?,
                slo: options.value("slo")?,
                percentiles: options.get("percentiles", values::percentiles)?.unwrap_or_default(),
                window: window.map(|(window, _)| window),
                is_window_dated: window.is_some_and(|(_, is_dated)| is_dated),
                declared: declared(&options.texts("set"), &mut Secrets::default())?,
                require: options.get("require", values::required_share)?,
                require_sessions: options.get("require-sessions", values::required_share)?,
                finish_reasons: finish_reasons(options)?,
                quality: options.path("quality")?,
                server_metrics: options.path("server-metrics")?,
                claim: options.text("claim"),
                other_runs: options.paths("other-run")?,
                plan: ScenarioInputs {
                    replicas: options.get("replicas", whole::<1, 1_000_000>)?,
                    derate: options.get("derate", values::positive_share)?,
                    demand: options.get("demand", values::demand)?,
                    rent: options.get("rent", values::rent)?,
                },
                price: options.get("price", values::price)?,
                fleet: options.path("fleet")?,
                fleet_quality: options.path("fleet-quality")?,
                profile: options.path("profile")?,
                energy: energy(options)?,
                reading,
                parameters: Texts::new(),
            })
        })?;
        Ok(Self { parameters, ..spec })
    }
}

impl AuditSpec {
    /// Reads the parameters that a JSON report stores.
    pub(crate) fn stored(parameters: &Texts) -> Result<Self> {
        let options: Options = parameters.iter().map(|(name, texts)| (name, texts.clone().into())).collect();
        options.into_spec().map_err(|cause| {
            invalid!(
                "the report's parameters cannot be used ({cause}). If a newer goodput wrote them, upgrade"
            )
        })
    }

    /// What the audit itself needs of it.
    pub(crate) fn options(&self) -> AuditOptions {
        AuditOptions {
            slo: self.slo.clone(),
            percentiles: self.percentiles.clone(),
            window: self.window,
            grouping: self.grouping.clone(),
            every: self.every.clone(),
            require: self.require,
            require_sessions: self.require_sessions,
            declared: self.declared.clone(),
            finish_reasons: self.finish_reasons.clone(),
            is_chosen_by_outcome: self.reading.chooses_by_outcome(),
            ..AuditOptions::default()
        }
    }

    pub(crate) fn pricing(&self) -> Pricing {
        Pricing { plan: self.plan.clone(), price: self.price.clone() }
    }

    /// Requires these shares of good requests and of good sessions, where the spec requires none already.
    pub(crate) fn or_require(mut self, [requests, sessions]: [Option<f64>; 2]) -> Self {
        for (name, own, share) in [
            ("require", &mut self.require, requests),
            ("require-sessions", &mut self.require_sessions, sessions),
        ] {
            if let (None, Some(share)) = (*own, share) {
                *own = Some(share);
                self.parameters.insert(name.into(), vec![share.to_string()]);
            }
        }
        self
    }

    /// Declares more `KEY=VALUE` pairs, over the spec's own.
    pub(crate) fn declaring(mut self, pairs: &[String]) -> Result<Self> {
        if !pairs.is_empty() {
            let all = self.parameters.entry("set".into()).or_default();
            all.extend_from_slice(pairs);
            self.declared = declared(all, &mut Secrets::default())?;
        }
        Ok(self)
    }

    /// The parameters with their secrets masked, fit to be stored and shown.
    pub(crate) fn masked_parameters(&self) -> Texts {
        let (mut parameters, mut secrets) = (self.parameters.clone(), Secrets::default());
        if let Some(pairs) = parameters.get_mut("set")
            && declared(pairs, &mut secrets).is_ok()
        {
            pairs.iter_mut().for_each(|pair| *pair = secrets.redact(pair));
        }
        parameters
    }
}

/// What the user says that finish reasons mean. A name alone is good.
pub(crate) fn finish_reasons(options: &mut Options) -> Result<FinishRules> {
    let rules = options.list("finish-reason", |text| {
        let (reason, meaning) = text.rsplit_once('=').unwrap_or((text, "good"));
        let reason = reason.trim();
        match meaning.trim().to_lowercase().as_str() {
            "good" if !reason.is_empty() => Ok((reason.to_owned(), Finish::Good)),
            "bad" if !reason.is_empty() => Ok((reason.to_owned(), Finish::Bad)),
            _ => Err("write the reason and then =good or =bad, as in eos=good. For a server that sends none, none=good".into()),
        }
    })?;
    Ok(FinishRules(rules.into_iter().collect()))
}

fn energy(options: &mut Options) -> Result<Option<(EnergySource, String)>> {
    let joules = options.get("energy", values::energy)?.map(EnergySource::Joules);
    let source = joules.or(options.path("power-log")?.map(EnergySource::PowerLog));
    let boundary = options.text("energy-boundary").filter(|boundary| !boundary.trim().is_empty());
    if source.is_some() && boundary.is_none() {
        refuse!(
            "an energy reading needs --energy-boundary. Say what the meter covers, as in --energy-boundary \
             'whole server, at the wall'"
        );
    }
    Ok(source.zip(boundary))
}

/// What the user says of a table that does not say it itself.
pub(crate) fn reading(options: &mut Options) -> Result<import::Options> {
    let filter = |text: String| text.parse().map_err(|problem| invalid!("--where {text}: {problem}"));
    let filters = options.texts("where").into_iter().map(filter);
    Ok(import::Options {
        map: options.list("map", values::pair)?,
        encoding: options.get("encoding", import::encoding_named)?,
        decimal: options.choice("decimal", DECIMAL_MARKS)?,
        dates: options.choice("dates", DATE_ORDERS)?,
        utc_offset: options.get("utc-offset", Reader::utc_offset)?.unwrap_or_default(),
        filters: filters.collect::<Result<_>>()?,
        sampling: options.get("sampling", sampling)?,
        assumptions: options.list("assume", assumption)?,
        ..import::Options::default()
    })
}

fn sampling(text: &str) -> std::result::Result<Sampling, String> {
    if text.trim().eq_ignore_ascii_case("tail") {
        return Ok(Sampling::Tail);
    }
    let advice = "give the share of requests that have a record, as in 10%, or tail for tail sampling";
    values::positive_share(text).map(Sampling::Share).map_err(|_| advice.into())
}

fn assumption(text: &str) -> std::result::Result<Assumption, String> {
    match &*text.trim().to_lowercase().replace('_', "-") {
        "failures-logged" => Ok(Assumption::FailuresLogged),
        "first-chunk-is-token" => Ok(Assumption::FirstChunkIsToken),
        _ => Err("give failures-logged, first-chunk-is-token, or both".into()),
    }
}

/// Parses the `KEY=VALUE` pairs of `set`. Any secret among the values is added to `secrets`, and masked.
pub(crate) fn declared(pairs: &[String], secrets: &mut Secrets) -> Result<BTreeMap<String, String>> {
    let mut declared = BTreeMap::new();
    for (position, pair) in (1..).zip(pairs) {
        let (key, value) = pair.split_once(['=', '＝']).unwrap_or_default();
        let (key, value) = (Configuration::field(key), value.trim());
        if key.is_empty() || value.is_empty() {
            refuse!("--set number {position} needs a key and a value, as in --set precision=fp8");
        }
        let is_count = matches!(&*key, "devices" | "replicas" | "concurrency");
        let value: &str = if is_count { &words::typed::plain(value) } else { value };
        if is_count && !value.parse::<u32>().is_ok_and(|count| count > 0) {
            let hint = if key == "devices" { "; name the kind with --set hardware=H100" } else { "" };
            refuse!("--set {key} is a count, as in --set {key}=8{hint}");
        }
        secrets.add_declared(&key, value);
        declared.insert(key, secrets.redact(value));
    }
    Ok(declared)
}
