//! The options of `tune`: the server's command, the values to try, and the search that each setting gets.

use std::collections::BTreeMap;
use std::path::PathBuf;

use audit::{Pricing, ScenarioInputs};
use fleet::{Dimension, Setting, Settings};
use ledger::{Axis, Nanos, TuningStep};
use wire::Secrets;

use super::launch::{Launch, ServerCommand, values_to_try};
use crate::files::{FilesSpec, Form};
use crate::fit::{BUDGET, CACHE, SLOTS};
use crate::options::{Texts, required};
use crate::spec::{Tried, values};
use crate::{Options, Result, SearchSpec, Spec};

/// The time for each search, unless `--budget` gives one for them all.
const USUAL_SEARCH: Nanos = Nanos::from_secs(300);
const USUAL_WAIT: &str = "15m";
/// It is added to the seed for fresh traffic, far past the seeds of any search's trials.
const FRESH_SEEDS: u64 = 1_000_000;
/// The names of a setting that is the number of GPUs, and of each kind of parallelism, whose product that is.
const GPUS: [&str; 2] = ["devices", "gpus"];
const PARALLELISM: [[&str; 4]; 3] = [
    ["tp", "tp_size", "tensor_parallel", "tensor_parallel_size"],
    ["dp", "dp_size", "data_parallel", "data_parallel_size"],
    ["pp", "pp_size", "pipeline_parallel", "pipeline_parallel_size"],
];

/// A server's command and its settings, and how to find the capacity of each.
pub struct TuneSpec {
    launch: Launch,
    tried: Tried,
    /// Each combination, as the places of its values.
    pub(super) combinations: Vec<Vec<usize>>,
    /// The search as the user described it, and its options.
    pub(super) search: SearchSpec,
    options: Options,
    /// For all the searches together.
    pub(super) budget: Option<Nanos>,
    pub(super) pricing: Pricing,
    /// `--rent` as it was given.
    pub(super) rent_flag: Texts,
    pub(super) out: PathBuf,
    pub(super) files: FilesSpec,
    /// Those of the command, and of the requests.
    pub(super) secrets: Secrets,
    /// What must be unchanged for a tuning to be resumed.
    pub(super) terms: BTreeMap<String, String>,
}

impl Spec for TuneSpec {
    fn read(options: &mut Options) -> Result<Self> {
        let (command, budget) = (options.text("launch"), options.get("budget", values::some_time)?);
        let (rent, rent_flag) = options.record(|options| options.get("rent", values::rent))?;
        let files = FilesSpec::read(options, Form::ALL)?;
        let (tried, shared) = (Tried::read(options, values_to_try), options.clone());
        let search = SearchSpec::read(options)?;
        let command = required("--launch", command)?;
        let mut tried = tried?;
        // Neighbours in the list must be neighbours in size.
        for (_, values) in tried.0.iter_mut().filter(|(_, values)| numbers(values).is_some()) {
            values.sort_by(|a, b| number(a).unwrap_or(0.0).total_cmp(&number(b).unwrap_or(0.0)));
        }
        let launch = Launch::new(&command, &tried).map_err(|problem| invalid!("--launch: {problem}"))?;
        let (run, mut secrets) = (&search.run, search.run.server.secrets.clone());
        for places in tried.combinations() {
            launch.filled(&tried.pairs(&places)).add_secrets_to(&mut secrets);
        }
        let [require, require_sessions] = run.record.required().map(|share| share.map(|it| it.to_string()));
        let flags = run
            .flags
            .iter()
            .filter(|flag| !["--rate=", "--concurrency="].iter().any(|it| flag.starts_with(it)));
        let terms = [
            ("--launch", Some(secrets.redact(&command))),
            ("--slo", run.record.slo.as_ref().map(ToString::to_string)),
            ("--require", require),
            ("--require-sessions", require_sessions),
            (
                "--set",
                Some(
                    serde_json::json!(
                        run.record.declared.iter().filter(|it| it.1.is_some()).collect::<BTreeMap<_, _>>()
                    )
                    .to_string(),
                ),
            ),
            ("kind of load", Some(search.axis.key().into())),
            ("workload", Some(Vec::from_iter(flags.cloned()).join(" "))),
        ];
        let spec = Self {
            combinations: tried.combinations(),
            terms: terms.into_iter().filter_map(|(name, text)| Some((name.into(), text?))).collect(),
            out: run.record.out.clone().unwrap_or_else(|| run.workload.new_folder()),
            pricing: Pricing { plan: ScenarioInputs { rent, ..ScenarioInputs::default() }, price: None },
            options: shared,
            rent_flag,
            launch,
            tried,
            search,
            budget,
            files,
            secrets,
        };
        // A mistake in any setting is found now, and not after hours.
        for setting in 0..spec.combinations.len() {
            let own = spec.declaring(setting).into_spec::<SearchSpec>()?;
            let devices =
                own.run.record.declared.get("devices").cloned().flatten().and_then(|it| it.parse().ok());
            spec.pricing
                .plan
                .rent
                .as_ref()
                .map(|rent| rent.of_replica(devices))
                .transpose()
                .map_err(crate::Error::invalid)?;
        }
        Ok(spec)
    }
}

impl TuneSpec {
    pub(super) fn pairs(&self, setting: usize) -> Vec<(&str, &str)> {
        self.tried.pairs(&self.combinations[setting])
    }

    pub(super) fn name(&self, setting: usize) -> String {
        self.secrets.redact(&Tried::name(&self.pairs(setting)))
    }

    pub(super) fn command(&self, setting: usize) -> ServerCommand {
        self.launch.filled(&self.pairs(setting))
    }

    /// A setting's command as it is shown and stored, with secrets masked.
    pub(super) fn command_line(&self, setting: usize) -> String {
        self.secrets.redact(&self.command(setting).line())
    }

    pub(super) fn dimensions(&self) -> Vec<Dimension> {
        let dimension = |(name, values): &(String, Vec<String>)| Dimension {
            values: values.len(),
            is_ordered: numbers(values).is_some(),
            is_known: values.iter().all(|value| self.known(&[(name, value)]) != Settings::default()),
        };
        self.tried.0.iter().map(dimension).collect()
    }

    pub(super) fn settings(&self) -> Vec<Setting> {
        let has_one_price = self.pricing.plan.rent.as_ref().is_some_and(|rent| !rent.is_per_gpu);
        let setting = |(at, places): (usize, &Vec<usize>)| {
            let pairs = self.pairs(at);
            Setting {
                places: places.clone(),
                known: self.known(&pairs),
                gpus: self.gpus(&pairs).filter(|_| !has_one_price).map_or(1.0, f64::from),
            }
        };
        self.combinations.iter().enumerate().map(setting).collect()
    }

    /// The settings that the replica model has a term for.
    fn known(&self, pairs: &[(&str, &str)]) -> Settings {
        let count =
            |names: &[&str], of_llama_cpp: &[&str]| self.count(pairs, &[names, of_llama_cpp].concat());
        Settings {
            slots: count(SLOTS, &["np"]),
            token_budget: count(BUDGET, &["b", "batch_size"]),
            kv_tokens: count(CACHE, &[]),
            ..Settings::default()
        }
    }

    /// `None` unless a setting bears on it. The command may then fix another kind of parallelism.
    fn gpus(&self, pairs: &[(&str, &str)]) -> Option<u32> {
        let tried = PARALLELISM.map(|names| self.count(pairs, &names));
        let each = tried
            .iter()
            .zip(PARALLELISM)
            .map(|(tried, names)| tried.or(self.launch.fixed_count(&names)).unwrap_or(1));
        self.count(pairs, &GPUS)
            .or(tried.iter().any(Option::is_some).then(|| each.fold(1, u32::saturating_mul)))
    }

    /// The value of the setting whose flag, or else whose name, is one of these.
    fn count(&self, pairs: &[(&str, &str)], names: &[&str]) -> Option<u32> {
        let is_named = |name: &str| {
            let is_own = name.len() > 1 && names.contains(&&*name.to_lowercase().replace('-', "_"));
            is_own || self.launch.flag_of(name).is_some_and(|flag| names.contains(&&*flag))
        };
        pairs.iter().find(|(name, _)| is_named(name))?.1.parse().ok().filter(|&count| count > 0)
    }

    /// The options of a search, with a setting's values recorded in its runs.
    fn declaring(&self, setting: usize) -> Options {
        let (mut options, pairs) = (self.options.clone(), self.pairs(setting));
        // `gpus` is a count only if it is a number: it may as well list them.
        let plain = pairs
            .iter()
            .filter(|(name, value)| !value.is_empty() && ledger::Configuration::field(name) != "devices");
        plain.for_each(|(name, value)| options.add_text("set", format!("{name}={value}")));
        self.gpus(&pairs).inspect(|gpus| options.add_text("set", format!("devices={gpus}")));
        options
    }

    /// The time for each of so many searches.
    pub(super) fn time_for_each(&self, searches: usize) -> Nanos {
        self.budget
            .map_or(USUAL_SEARCH, |budget| budget.scaled(1.0 / searches as f64).max(Nanos::from_secs(1)))
    }

    pub(super) fn search_of(&self, setting: usize, step: &TuningStep, time: Nanos) -> Result<SearchSpec> {
        let mut options = self.declaring(setting);
        if !options.has("wait") {
            options.add_text("wait", USUAL_WAIT);
        }
        options.replace(
            if self.search.axis == Axis::Rate { "rate" } else { "concurrency" },
            &step.start.to_string(),
        );
        let mut spec: SearchSpec = options.into_spec()?;
        spec.terms.budget_ns = time;
        spec.run.record.out = Some(self.out.join(&step.folder));
        if step.is_fresh {
            spec.run.workload = spec.run.workload.reseeded(FRESH_SEEDS);
            spec.run.workload.run_id += "-fresh";
        }
        Ok(spec)
    }
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

fn numbers(values: &[String]) -> Option<Vec<f64>> {
    values.iter().map(|value| number(value)).collect()
}
