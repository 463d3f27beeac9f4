//! `--config FILE`: a TOML file becomes flags, so that both are checked by the same code.
//!
//! Keys at the top apply to every command that has such a flag, and those under `[run]` to that command.

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command};
use serde_json::Value;

use crate::exit::Failure;

/// The file, once it has been read.
pub static USED: std::sync::OnceLock<PathBuf> = std::sync::OnceLock::new();

/// A flag on the command line also displaces these keys, which are its alternatives.
const DISPLACES: [(&str, &[&str]); 16] = [
    ("daily", &["concurrency", "rate", "ramp", "steps", "requests", "trace"]),
    ("url", &["url"]),
    ("metrics", &["metrics"]),
    (
        "concurrency",
        &[
            "rate",
            "arrival",
            "burstiness",
            "max-in-flight",
            "ramp",
            "steps",
            "daily",
            "bursts",
            "trace",
            "speed",
            "slice",
        ],
    ),
    ("rate", &["concurrency", "ramp", "steps", "daily", "speed"]),
    ("ramp", &["concurrency", "rate", "steps", "daily", "requests"]),
    ("steps", &["concurrency", "rate", "ramp", "daily", "requests"]),
    ("trace", &["concurrency", "rate", "arrival", "burstiness", "ramp", "steps", "daily", "bursts"]),
    ("arrival", &["burstiness"]),
    ("requests", &["duration", "cooldown"]),
    ("duration", &["requests"]),
    ("class", &["class"]),
    ("preset", &["input-tokens", "output-tokens", "lengths", "dataset", "quality"]),
    ("lengths", &["input-tokens", "output-tokens", "preset", "dataset", "quality"]),
    ("dataset", &["input-tokens", "prefix-ratio", "prefix-groups", "preset", "lengths", "quality"]),
    ("quality", &["input-tokens", "prefix-ratio", "prefix-groups", "preset", "lengths", "dataset"]),
];

/// The arguments, with those of the file put in ahead of the command's own.
pub fn expand(cli: &Command, mut arguments: Vec<OsString>) -> Result<Vec<OsString>, Failure> {
    // A mistake in the arguments is left for the real parse to report.
    let Ok(matches) = cli.clone().ignore_errors(true).try_get_matches_from(&arguments) else {
        return Ok(arguments);
    };
    let Some((outer, given)) = matches.subcommand() else { return Ok(arguments) };
    let (name, given) = given.subcommand().unwrap_or((outer, given));
    // The commands of `hpa` stand beside the others.
    let inner = cli.get_subcommands().flat_map(Command::get_subcommands).cloned();
    let cli = &cli.clone().subcommands(inner);
    let (Some(path), Some(command)) = (given.get_one::<PathBuf>("config"), cli.find_subcommand(name)) else {
        return Ok(arguments);
    };
    USED.get_or_init(|| path.clone());
    let flags = read(path)
        .and_then(|file| flags(cli, command, given, file))
        .map_err(|problem| Failure::usage(format!("{}: {problem}", path.display())))?;
    let is_command = |at: &usize| arguments[*at] == name && arguments[at - 1] != "--config";
    let after_command = (1..arguments.len()).find(is_command).map_or(arguments.len(), |at| at + 1);
    arguments.splice(after_command..after_command, flags.into_iter().map(OsString::from));
    Ok(arguments)
}

fn read(path: &Path) -> Result<BTreeMap<String, Value>, String> {
    const LARGEST: u64 = 16 << 20;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("{error}. Give --config the path of a TOML file"))?;
    if bytes.len() as u64 > LARGEST {
        return Err("it holds more than 16 MiB. Give --config the path of a TOML file".into());
    }
    let text = String::from_utf8(bytes).map_err(|_| "it is not UTF-8, as TOML must be. Save it as UTF-8")?;
    // The parser's own message quotes the line, which may hold a key.
    toml::from_str(&text).map_err(|error| {
        let line = text
            .bytes()
            .take(error.span().map_or(0, |span| span.start))
            .filter(|&byte| byte == b'\n')
            .count()
            + 1;
        format!("line {line}: {}. Write TOML, as in duration = \"60s\"", error.message().trim())
    })
}

fn flags(
    cli: &Command,
    command: &Command,
    given: &ArgMatches,
    mut file: BTreeMap<String, Value>,
) -> Result<Vec<String>, String> {
    if let Some(Value::Object(inner)) = file.get("hpa").filter(|it| it.is_object()).cloned() {
        file.remove("hpa");
        file.extend(inner);
    }
    let (mut shared, mut own) = (BTreeMap::new(), BTreeMap::new());
    for (key, value) in file {
        match (cli.find_subcommand(&key), value) {
            (Some(section), Value::Object(keys)) => {
                for (inner, value) in keys {
                    find(section, &inner).ok_or_else(|| unknown(&format!("{key}.{inner}"), section))?;
                    own.extend((key == command.get_name()).then_some((long(&inner), value)));
                }
            }
            (_, value) if cli.get_subcommands().any(|any| find(any, &key).is_some()) => {
                drop(shared.insert(long(&key), value))
            }
            _ => return Err(unknown(&key, command)),
        }
    }
    // At the top, it is a run's file of tasks, and no file of verdicts.
    shared.retain(|key, _| key != "quality" || command.get_name() != "report");
    shared.retain(|key, _| key != "metrics" || command.get_name() != "serve");
    shared.extend(own);

    let is_given = |key: &str| {
        find(command, key)
            .is_some_and(|arg| given.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine))
    };
    let mut flags = Vec::new();
    for (key, value) in shared {
        let Some(arg) = find(command, &key) else { continue };
        let is_displaced = DISPLACES.iter().any(|(flag, keys)| keys.contains(&&*key) && is_given(flag));
        if !is_displaced && (!is_given(&key) || matches!(arg.get_action(), ArgAction::Append)) {
            flags.extend(spell(arg, &key, &value).map_err(|problem| format!("{key}: {problem}"))?);
        }
    }
    Ok(flags)
}

/// One key as flags.
fn spell(arg: &Arg, key: &str, value: &Value) -> Result<Vec<String>, String> {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    if !arg.get_action().takes_values() {
        return Ok(value
            .as_bool()
            .ok_or("give true or false")?
            .then(|| format!("--{key}"))
            .into_iter()
            .collect());
    }
    let items: Vec<_> = match value {
        Value::Object(_) if matches!(key, "extra-body" | "class") => vec![value.to_string()],
        Value::Object(pairs) => {
            pairs.iter().map(|(name, value)| format!("{name}={}", plain(value))).collect()
        }
        Value::Array(items) => items.iter().map(plain).collect(),
        _ => vec![plain(value)],
    };
    let items = if matches!(arg.get_action(), ArgAction::Append) { items } else { vec![items.join(",")] };
    let flags: Vec<_> = items.iter().map(|item| format!("--{key}={item}")).collect();
    let alone = Command::new("").no_binary_name(true).arg(
        Arg::new("value")
            .long(key.to_owned())
            .action(ArgAction::Append)
            .value_parser(arg.get_value_parser().clone()),
    );
    alone.try_get_matches_from(&flags).map_err(|error| match error.source() {
        Some(cause) => cause.to_string(),
        None => {
            let choices: Vec<_> =
                arg.get_possible_values().iter().map(|choice| choice.get_name().to_owned()).collect();
            if choices.is_empty() {
                "give it a value".into()
            } else {
                format!("use one of {}", choices.join(", "))
            }
        }
    })?;
    Ok(flags)
}

fn find<'a>(command: &'a Command, key: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|arg| arg.get_long() == Some(&long(key)))
}

fn long(key: &str) -> String {
    key.to_ascii_lowercase().replace('_', "-")
}

fn unknown(key: &str, command: &Command) -> String {
    format!(
        "there is no setting `{key}`. The keys are the flags that `goodput {} --help` lists",
        command.get_name()
    )
}
