//! What one class of requests sends. A run without `--class` has a single class, with no name.

use std::path::PathBuf;

use ledger::{Api, Prefix, Slo};
use serde_json::Value;
use workload::{GraderKind, LengthDistribution, ThinkTime};

use super::modality::{self, Modality};
use super::server::{APIS, ServerSpec};
use super::values::{self, single, whole};
use crate::options::parsed;
use crate::options::rules::{self, PROMPT_SOURCES};
use crate::{Choices, Options, Result};

const RETRIEVAL: Preset = Preset::Lengths(["normal:4000:900:1000..7000", "lognormal:200:100:16..800"]);
const LONG_CONTEXT: Preset = Preset::Lengths(["16000..31000", "normal:400:120:50..800"]);

/// A typical kind of traffic.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Preset {
    /// Single requests, by their input and output lengths.
    Lengths([&'static str; 2]),
    /// The sessions of coding agents.
    Agent,
}

pub const PRESETS: Choices<Preset> = &[
    ("chat", Preset::Lengths(["lognormal:1000:800:16..6000", "lognormal:220:160:4..1000"])),
    ("retrieval", RETRIEVAL),
    ("code", Preset::Lengths(["lognormal:2200:2000:32..7500", "lognormal:30:40:2..500"])),
    ("long-context", LONG_CONTEXT),
    ("agent", Preset::Agent),
    ("rag", RETRIEVAL),
    ("long_context", LONG_CONTEXT),
];

/// The options that only a class has.
const OWN: &[&str] = &["name", "weight", "model", "slo"];
/// With any of these, a class has a server or a form of request of its own.
const SERVER: &[&str] = &["api", "url", "extra-body", "dimensions"];
/// A class inherits these and the source from the run, unless it has a source of its own.
const LENGTHS: &[&str] = &["input-tokens", "output-tokens", "prefix-ratio", "prefix-groups"];
/// A class always inherits these.
const SHARED: &[&str] = &["grader", "in-order", "cache-bust", "turns", "think-time"];

/// One class of a mix of requests.
#[derive(Clone)]
pub struct ClassSpec {
    pub name: Option<String>,
    pub weight: f64,
    /// The class's own model and SLO, in place of the run's.
    pub model: Option<String>,
    pub slo: Option<Slo>,
    /// The API that the class, the run or a URL names.
    pub api: Option<Api>,
    /// Its own options among [`SERVER`].
    pub server: Options,
    pub modality: Modality,
    pub source: PromptSource,
    pub input_tokens: Option<LengthDistribution>,
    pub output_tokens: Option<LengthDistribution>,
    pub prefix: Option<Prefix>,
    pub grader: Option<GraderKind>,
    pub in_order: bool,
    pub cache_bust: bool,
    pub turns: Option<LengthDistribution>,
    pub think_time: Option<ThinkTime>,
}

/// Where a class's prompts come from.
#[derive(Clone, Debug, PartialEq)]
pub enum PromptSource {
    Synthetic,
    /// Synthetic sessions like those of coding agents.
    Agents,
    /// Synthetic, with both lengths drawn from a file's rows.
    Lengths(PathBuf),
    Dataset(PathBuf),
    /// A dataset with expected answers, which are graded.
    Quality(PathBuf),
}

impl ClassSpec {
    pub fn is_generation(&self) -> bool {
        self.api.is_none_or(Api::is_generation)
    }

    pub fn has_own_server(&self) -> bool {
        self.server.names().next().is_some()
    }

    /// Reads every `class`, or else the single class that the run's own options describe.
    pub(crate) fn read_all(options: &mut Options) -> Result<Vec<Self>> {
        let (tables, run) = (options.tables("class"), options.clone());
        let api = ServerSpec::named_api(&run);
        let only = Self::read_prompts(options, api)?;
        if tables.is_empty() {
            modality::check(&run, api)?;
            run.check(rules::PROMPTS)?;
            return Ok(vec![only]);
        }
        let mut classes: Vec<Self> = Vec::new();
        for (number, table) in (1..).zip(tables) {
            let mut class = Self::read(table, run.clone(), api)
                .map_err(|error| invalid!("--class number {number}: {error}"))?;
            let name = class.name.get_or_insert_with(|| format!("class-{number}"));
            if classes.iter().any(|other| other.name.as_ref() == Some(name)) {
                refuse!("two classes are named {name}. Rename one");
            }
            classes.push(class);
        }
        modality::check_mix(&run, classes.iter().map(|class| class.api))?;
        Ok(classes)
    }

    fn read(table: Value, mut run: Options, run_api: Option<Api>) -> Result<Self> {
        let mut own = class_options(table)?;
        let keys = [OWN, SERVER, LENGTHS, PROMPT_SOURCES, SHARED, modality::OPTIONS].concat();
        if let Some(key) = own.names().find(|name| !keys.contains(name)) {
            refuse!(
                "there is no key `{key}`. Separate the pairs with spaces, as in 'name=chat weight=3 \
                 preset=chat'. The keys are {}",
                keys.join(", ")
            );
        }
        own.clone().choice("api", APIS)?;
        let api = ServerSpec::named_api(&own).or(run_api);
        modality::check(&own, api)?;
        let server = own.split_off(SERVER);
        modality::drop_foreign(&mut run, api);
        if !PROMPT_SOURCES.iter().any(|source| own.has(source)) {
            own.inherit(run.split_off(&[PROMPT_SOURCES, LENGTHS].concat()));
        }
        own.inherit(run.split_off(&[SHARED, modality::OPTIONS].concat()));
        own.check(rules::PROMPTS)?;
        Ok(Self {
            name: own.get("name", values::run_id)?,
            weight: own.get("weight", values::positive)?.unwrap_or(1.0),
            model: own.text("model"),
            slo: own.value("slo")?,
            server,
            ..Self::read_prompts(&mut own, api)?
        })
    }

    fn read_prompts(options: &mut Options, api: Option<Api>) -> Result<Self> {
        let source = (options.path("quality")?.map(PromptSource::Quality))
            .or(options.path("dataset")?.map(PromptSource::Dataset))
            .or(options.path("lengths")?.map(PromptSource::Lengths));
        let preset = options.choice("preset", PRESETS)?;
        let [input, output] = match preset {
            Some(Preset::Lengths(texts)) => texts.map(|text| Some(text.parse().expect("a preset is valid"))),
            _ => [None, None],
        };
        let source = source.or((preset == Some(Preset::Agent)).then_some(PromptSource::Agents));
        let groups = options.get("prefix-groups", whole::<1, 1_000_000>)?.unwrap_or(1);
        let ratio = options.get("prefix-ratio", values::share)?.filter(|&ratio| ratio > 0.0);
        Ok(Self {
            name: None,
            weight: 1.0,
            model: None,
            slo: None,
            api,
            server: Options::default(),
            modality: Modality::read(options)?,
            source: source.unwrap_or(PromptSource::Synthetic),
            input_tokens: options.get("input-tokens", single(parsed))?.or(input),
            output_tokens: options.value("output-tokens")?.or(output),
            prefix: ratio.map(|ratio| Prefix { ratio, groups }),
            grader: options.value("grader")?,
            in_order: options.switch("in-order")?,
            cache_bust: options.switch("cache-bust")?,
            turns: options.get("turns", values::turns)?,
            think_time: options.value("think-time")?,
        })
    }
}

/// A class is a table, or `key=value` pairs apart by spaces, where a key alone is a switch.
fn class_options(class: Value) -> Result<Options> {
    let pairs: Vec<(String, Value)> = match class {
        Value::Object(table) => table.into_iter().collect(),
        text => (text.as_str().unwrap_or_default().split_whitespace())
            .map(|pair| pair.split_once(['=', '＝']).unwrap_or((pair, "true")))
            .map(|(key, value)| (key.into(), value.into()))
            .collect(),
    };
    let mut options = Options::default();
    for (key, value) in pairs {
        let key = Options::name(&key);
        let (name, value) = match key.as_str() {
            "adapter" => ("model", value),
            "shared-prefix" => ("prefix-ratio", value),
            // A switch that the run turns on holds for every class.
            "in-order" | "cache-bust" if value == false || value == "false" => continue,
            switch @ ("in-order" | "cache-bust") => (switch, true.into()),
            name => (name, value),
        };
        if options.has(name) {
            refuse!("`{name}` is given twice. Keep one");
        }
        options.add(name, value);
    }
    Ok(options)
}
