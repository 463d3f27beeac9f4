//! The flags that say what is sent, as classes. A `--class` has the same flags, and falls back on the run's.

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args as _, Command, FromArgMatches, ValueEnum};
use import::{Grading, Reader};
use ledger::{Prefix, Slo};
use serde_json::Value;
use workload::{Class, Gate, GraderKind, Pause, Rows, Source, Spread};

use super::args::{ForceLength, WorkArgs};
use super::setup::Defaults;
use crate::exit::Failure;
use crate::values::{self, List, whole};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Prompts")]
pub struct PromptArgs {
    /// Tokens in each prompt, as the server counts them: 512, 100..900, normal:MEAN:SD or lognormal:MEAN:SD, with :MIN..MAX to bound it [default: 512, or less to fit the context]
    #[arg(long, value_name = "LENGTHS", value_parser = values::inputs)]
    pub input_tokens: Option<List<Spread>>,
    /// Tokens to ask for, in the same forms [default: the file's, else 200, or less to fit the context]
    #[arg(long, value_name = "LENGTHS")]
    output_tokens: Option<Spread>,
    /// Typical lengths of a kind of traffic
    #[arg(long)]
    preset: Option<Preset>,
    /// Draw both lengths from the rows of a table, trace or log
    #[arg(long, value_name = "FILE")]
    lengths: Option<PathBuf>,
    /// Your own prompts: JSON Lines, ShareGPT, an OpenAI batch file, CSV, xlsx, Parquet, or text with one a line
    #[arg(long, value_name = "FILE")]
    dataset: Option<PathBuf>,
    /// Tasks with expected answers, which are sent, timed and graded; `builtin` is a set of 50
    #[arg(long, value_name = "FILE")]
    quality: Option<PathBuf>,
    /// For the tasks that name none: exact, contains, regex, number, choice, json-schema or command [default: exact]
    #[arg(long, value_name = "KIND")]
    grader: Option<GraderKind>,
    /// Send a dataset's rows as the file has them [default: shuffled by --seed]
    #[arg(long)]
    in_order: bool,
    /// Open each of a dataset's prompts with a few words of its own, so that no cache has seen it
    #[arg(long)]
    cache_bust: bool,
    /// The share of each synthetic prompt that it has in common with others
    #[arg(long, value_name = "SHARE", value_parser = values::share, alias = "shared-prefix")]
    prefix_ratio: Option<f64>,
    /// How many different prefixes there are [default: 1]
    #[arg(long, value_name = "N", value_parser = whole::<1, 1_000_000>)]
    prefix_groups: Option<u32>,
    /// Turns in each conversation, as in 4 or 2..6. Each is a task, and carries the real answers [default: 1, or all of a ShareGPT dialogue]
    #[arg(long, value_name = "N", value_parser = values::turns)]
    turns: Option<Spread>,
    /// From an answer to the same user's next task, as in 2s or 1s..5s
    #[arg(long, value_name = "TIME")]
    think_time: Option<Pause>,
}

#[derive(clap::Args)]
struct ClassArgs {
    #[arg(long, value_parser = values::run_id)]
    name: Option<String>,
    #[arg(long, default_value = "1", value_parser = values::positive)]
    weight: f64,
    #[arg(long, alias = "adapter")]
    model: Option<String>,
    #[arg(long)]
    slo: Option<Slo>,
    #[command(flatten)]
    prompts: PromptArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Preset {
    Chat,
    #[value(alias = "rag")]
    Retrieval,
    Code,
    #[value(alias = "long_context")]
    LongContext,
}

impl Preset {
    fn lengths(self) -> [Spread; 2] {
        let spelled = match self {
            Self::Chat => ["lognormal:1000:800:16..6000", "lognormal:220:160:4..1000"],
            Self::Retrieval => ["normal:4000:900:1000..7000", "lognormal:200:100:16..800"],
            Self::Code => ["lognormal:2200:2000:32..7500", "lognormal:30:40:2..500"],
            Self::LongContext => ["16000..31000", "normal:400:120:50..800"],
        };
        spelled.map(|text| text.parse().expect("a preset is valid"))
    }
}

impl PromptArgs {
    fn has_source(&self) -> bool {
        self.preset.is_some() || self.lengths.is_some() || self.dataset.is_some() || self.quality.is_some()
    }

    /// A class with a source of its own takes no lengths from the run.
    fn or(self, run: &Self) -> Self {
        let source = if self.has_source() { &self } else { run }.clone();
        Self {
            input_tokens: self.input_tokens.or(source.input_tokens),
            output_tokens: self.output_tokens.or(source.output_tokens),
            prefix_ratio: self.prefix_ratio.or(source.prefix_ratio),
            prefix_groups: self.prefix_groups.or(source.prefix_groups),
            grader: self.grader.or(run.grader),
            in_order: self.in_order || run.in_order,
            cache_bust: self.cache_bust || run.cache_bust,
            turns: self.turns.or(run.turns.clone()),
            think_time: self.think_time.or(run.think_time),
            ..source
        }
    }

    fn contradiction(&self, has_command: bool) -> Option<String> {
        let given = |flags: &[(&'static str, bool)]| -> Vec<_> {
            flags.iter().filter(|flag| flag.1).map(|flag| flag.0).collect()
        };
        let files = [("--dataset", self.dataset.is_some()), ("--quality", self.quality.is_some())];
        let sources = given(&[
            files[0],
            files[1],
            ("--lengths", self.lengths.is_some()),
            ("--preset", self.preset.is_some()),
        ]);
        let synthetic = given(&[
            ("--input-tokens", self.input_tokens.is_some()),
            ("--prefix-ratio", self.prefix_ratio.is_some()),
        ]);
        let problems = [
            (sources.len() > 1).then(|| {
                format!(
                    "{} and {} both say what to send. Give one, or mix them with --class",
                    sources[0], sources[1]
                )
            }),
            given(&files).first().zip(synthetic.first()).map(|(file, flag)| {
                format!(
                    "{flag} is for synthetic prompts, and those of {file} are sent as they are. Leave it out"
                )
            }),
            (self.prefix_groups.is_some() && self.prefix_ratio.is_none())
                .then(|| "--prefix-groups needs --prefix-ratio. Add it".into()),
            (self.grader == Some(GraderKind::Command) && !has_command)
                .then(|| "--grader command needs --grader-command. Add it".into()),
        ];
        problems.into_iter().flatten().next()
    }
}

/// Lengths that nothing gives are set later, when the server's context is known.
pub fn read(args: &WorkArgs, reader: &mut Reader, defaults: &mut Defaults) -> Result<Vec<Class>, Failure> {
    let mut all = Vec::new();
    for (place, text) in (1..).zip(&args.workload.class) {
        let class =
            parse(text).map_err(|problem| Failure::usage(format!("--class number {place}: {problem}")))?;
        let name = class.name.clone().unwrap_or_else(|| format!("class-{place}"));
        if all.iter().any(|other: &ClassArgs| other.name.as_ref() == Some(&name)) {
            return Err(Failure::usage(format!("two classes are named {name}. Rename one")));
        }
        all.push(ClassArgs { name: Some(name), prompts: class.prompts.or(&args.prompts), ..class });
    }
    if all.is_empty() {
        all.push(ClassArgs {
            name: None,
            weight: 1.0,
            model: None,
            slo: None,
            prompts: args.prompts.clone(),
        });
    }
    // With no file of tasks, the command grades whatever is sent.
    let has_tasks = all.iter().any(|class| class.prompts.quality.is_some());
    let grades_all = args.quality.grader_command.is_some() && !has_tasks;
    let idle = [
        ("--grader", args.prompts.grader.is_some()),
        ("--quality-sample", args.quality.quality_sample < 1.0),
    ];
    if let Some((flag, _)) = idle.into_iter().find(|&(_, is_given)| is_given && !has_tasks && !grades_all) {
        return Err(Failure::usage(format!("{flag} has nothing to grade. Give the tasks as --quality FILE")));
    }
    let build = |class: ClassArgs| {
        let place = class.name.as_ref().map(|name| format!("class {name}: ")).unwrap_or_default();
        build(class, args, grades_all, reader, defaults)
            .map_err(|failure| Failure { message: place + &failure.message, ..failure })
    };
    let classes = all.into_iter().map(build).collect::<Result<Vec<_>, _>>()?;
    let needs_command = |class: &Class| {
        class.gate.is_some()
            && class.rows().is_none_or(|rows| rows.dataset.items.iter().any(|item| item.check.is_none()))
    };
    if args.quality.grader_command.is_some() && !classes.iter().any(needs_command) {
        return Err(Failure::usage(
            "--grader-command would grade nothing, since every task has another grader. Leave out one of them",
        ));
    }
    Ok(classes)
}

fn build(
    class: ClassArgs,
    args: &WorkArgs,
    grades_all: bool,
    reader: &mut Reader,
    defaults: &mut Defaults,
) -> Result<Class, Failure> {
    let ClassArgs { name, weight, model, slo, prompts } = class;
    let quality = &args.quality;
    let command =
        quality.grader_command.clone().map(|line| workload::Command::new(line, quality.grader_timeout));
    prompts.contradiction(command.is_some()).map_or(Ok(()), |problem| Err(Failure::usage(problem)))?;
    let usual =
        prompts.grader.unwrap_or(if command.is_some() { GraderKind::Command } else { GraderKind::Exact });
    let grading = (prompts.quality.is_some() || grades_all)
        .then_some(Grading { usual, has_command: command.is_some() });
    let source = match (prompts.quality.as_ref().or(prompts.dataset.as_ref()), &prompts.lengths) {
        (Some(path), _) => {
            let dataset = Arc::new(reader.dataset(path, grading)?);
            Source::Rows(Rows::new(
                dataset,
                (!prompts.in_order).then_some(args.workload.seed),
                prompts.cache_bust,
            ))
        }
        (None, Some(path)) => Source::Paired(Arc::new(reader.lengths(path)?)),
        (None, None) => Source::Synthetic,
    };
    let [preset_input, preset_output] =
        prompts.preset.map_or([None, None], |preset| preset.lengths().map(Some));
    let input = prompts.input_tokens.map(|mut list| list.0.remove(0)).or(preset_input);
    let output = prompts.output_tokens.or(preset_output);
    let is_real = matches!(source, Source::Rows(_)) || grading.is_some();
    let class = Class {
        name,
        weight,
        model,
        slo,
        source,
        input_is_given: input.is_some(),
        output_is_given: output.is_some(),
        input: input.unwrap_or(Spread::fixed(1)),
        output: output.unwrap_or(Spread::fixed(1)),
        ends_naturally: is_real && args.workload.force_length != ForceLength::Always,
        prefix: prompts
            .prefix_ratio
            .filter(|&ratio| ratio > 0.0)
            .map(|ratio| Prefix { ratio, groups: prompts.prefix_groups.unwrap_or(1) }),
        turns: prompts.turns,
        think: prompts.think_time,
        gate: grading.map(|_| Gate { command, threshold: quality.threshold, sample: quality.quality_sample }),
    };
    if class.gate.is_some() && class.has_turns() {
        return Err(Failure::usage(
            "a graded task is one request, and these are conversations. Add --turns 1",
        ));
    }
    let is_exact = |item: &workload::Item| matches!(item.check, Some(workload::Check::Exact(_)));
    if class.rows().is_some_and(|rows| rows.dataset.items.iter().all(is_exact)) {
        defaults.or("--grader", prompts.grader.map(GraderKind::name), usual.name());
    }
    Ok(class)
}

/// Pairs apart by spaces, or the JSON that a table in a config file becomes.
fn parse(text: &str) -> Result<ClassArgs, String> {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let pairs: Vec<(String, String)> = match serde_json::from_str(text) {
        Ok(Value::Object(fields)) => {
            let spelled = |value: &Value| match value {
                Value::Object(limits) => limits
                    .iter()
                    .map(|(key, limit)| format!("{key}={}", plain(limit)))
                    .collect::<Vec<_>>()
                    .join(","),
                other => plain(other),
            };
            fields.iter().map(|(key, value)| (key.clone(), spelled(value))).collect()
        }
        _ => text
            .split_whitespace()
            .map(|pair| pair.split_once('=').unwrap_or((pair, "true")))
            .map(|(key, value)| (key.into(), value.into()))
            .collect(),
    };
    let command = ClassArgs::augment_args(Command::new("").no_binary_name(true).disable_help_flag(true));
    let mut flags = Vec::new();
    for (key, value) in pairs {
        let key = key.to_lowercase().replace('_', "-");
        let is_named = |arg: &&clap::Arg| {
            arg.get_long() == Some(&key) || arg.get_all_aliases().is_some_and(|all| all.contains(&&*key))
        };
        let Some(arg) = command.get_arguments().find(is_named) else {
            let keys: Vec<_> = command.get_arguments().filter_map(clap::Arg::get_long).collect();
            return Err(format!(
                "there is no key `{key}`. Write pairs apart by spaces, as in 'name=chat weight=3 preset=chat'. The keys are {}",
                keys.join(", ")
            ));
        };
        flags.extend(if arg.get_action().takes_values() {
            Some(format!("--{key}={value}"))
        } else {
            (value != "false").then(|| format!("--{key}"))
        });
    }
    let class = command.try_get_matches_from(flags).and_then(|matches| ClassArgs::from_arg_matches(&matches));
    let class = class.map_err(|error| {
        let message = error.to_string();
        message
            .split("\n\n")
            .next()
            .unwrap_or_default()
            .trim_start_matches("error: ")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    })?;
    if class.prompts.input_tokens.as_ref().is_some_and(|list| list.0.len() > 1) {
        return Err("input-tokens is a list. Give one length, or a range such as 100..900".into());
    }
    Ok(class)
}
