//! `--config FILE`: options in a TOML file, beneath those that are given directly.
//!
//! Keys at the top apply to every command that has such a flag, and those under `[run]` to that command.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use app::{Context, Error, Event, Options};
use clap::Command;
use serde_json::{Number, Value};
use toml::de::{DeTable, DeValue};

use crate::flags;
use crate::flags::tips::{self, Spelling};

type Table = BTreeMap<String, Value>;

/// Adds the file's options for the command `name`, and says which of them the direct ones displace.
pub fn add(path: &Path, name: &str, options: &mut Options, context: &Context) -> app::Result<()> {
    let own = read(path)
        .and_then(|file| for_command(name, file))
        .map_err(|problem| Error::in_file(path, problem))?;
    let displaced = options.add_file(path, own.into());
    if !displaced.is_empty() {
        let text =
            format!("note: the flags replace these settings of {}: {}", path.display(), displaced.join(", "));
        (context.progress)(Event::Note { text });
    }
    Ok(())
}

fn read(path: &Path) -> Result<Table, String> {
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
    let table = DeTable::parse(&text).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let line = before.filter(|&byte| byte == b'\n').count() + 1;
        format!("line {line}: {}. Write TOML, as in duration = \"60s\"", error.message().trim())
    })?;
    Ok(entries(table.get_ref()).collect())
}

fn entries(table: &DeTable) -> impl Iterator<Item = (String, Value)> {
    table.iter().map(|(key, value)| (key.get_ref().to_string(), as_json(value.get_ref())))
}

/// A value that JSON cannot hold, such as a date-time or `inf`, becomes the text that a flag would take.
///
/// It works on the parser's own tree, because `toml::Value` cannot hold a seed above `i64::MAX`.
fn as_json(value: &DeValue) -> Value {
    match value {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Boolean(switch) => (*switch).into(),
        DeValue::Integer(integer) => i128::from_str_radix(integer.as_str(), integer.radix())
            .ok()
            .and_then(Number::from_i128)
            .map_or_else(|| integer.to_string().into(), Value::Number),
        DeValue::Float(float) if matches!(float.as_str(), "inf" | "+inf") => "inf".into(),
        DeValue::Float(float) => float.as_str().parse::<f64>().ok().into(),
        DeValue::Datetime(instant) => instant.to_string().into(),
        DeValue::Array(values) => values.iter().map(|value| as_json(value.get_ref())).collect(),
        DeValue::Table(table) => entries(table).collect(),
    }
}

/// The keys that apply to one command. A key that no command has is refused, wherever it stands.
fn for_command(name: &str, mut file: Table) -> Result<Table, String> {
    let cli = flags::cli();
    let command = |name: &str| flags::command_named(&cli, name);
    let has = |command: &Command, key: &str| {
        command.get_arguments().any(|flag| flag.get_long() == Some(&Options::name(key)))
    };
    let unknown = |path: &str, name: &str, tip: Option<String>| {
        let tip = tip.map(|tip| tip + " ").unwrap_or_default();
        format!(
            "there is no setting `{path}`. {tip}The keys are the flags that `goodput {name} --help` lists"
        )
    };
    // The commands of `hpa` may have sections of their own name alone. `[tune]` is then for whichever command has its keys.
    for inner in command("hpa").into_iter().flat_map(Command::get_subcommands) {
        let fits = |command: &Command, section: &Value| {
            section.as_object().is_some_and(|keys| keys.keys().all(|key| has(command, key)))
        };
        let (own_name, outer) = (inner.get_name(), command(inner.get_name()));
        let is_inner = |section: &&Value| outer.is_none() || fits(inner, section);
        if let Some(section) = file.get(own_name).filter(|it| it.is_object()).filter(is_inner).cloned() {
            file.retain(|key, _| key != own_name || outer.is_some_and(|outer| fits(outer, &section)));
            file.insert(format!("hpa {own_name}"), section);
        }
    }
    if let Some(Value::Object(sections)) = file.get("hpa").cloned() {
        file.remove("hpa");
        let whole = |name: String| {
            Some(format!("hpa {name}")).filter(|whole| command(whole).is_some()).unwrap_or(name)
        };
        file.extend(sections.into_iter().map(|(name, section)| (whole(name), section)));
    }
    let (mut shared, mut own) = (Table::new(), Table::new());
    for (key, value) in file.clone() {
        match (command(&key), value) {
            (Some(section), Value::Object(keys)) => {
                if let Some(inner) = keys.keys().find(|inner| !has(section, inner)) {
                    let tip = tips::for_key(inner, &keys, section, Spelling::ConfigKey);
                    return Err(unknown(&format!("{}.{inner}", key.replace(' ', ".")), &key, tip));
                }
                if key == name {
                    own.extend(keys.into_iter().map(|(key, value)| (Options::name(&key), value)));
                }
            }
            _ if !flags::commands(&cli).any(|any| has(any, &key)) => {
                let tip = command(name).and_then(|own| tips::for_key(&key, &file, own, Spelling::ConfigKey));
                return Err(unknown(&key, name, tip));
            }
            (_, value) => drop(shared.insert(Options::name(&key), value)),
        }
    }
    // At the top, these two have the meaning that `run` gives them, and not this command's.
    shared.retain(|key, _| !matches!((name, key.as_str()), ("report", "quality") | ("serve", "metrics")));
    // A file that was written before these commands had these flags means the same as it did.
    shared.retain(|key, _| {
        !matches!(
            (name, key.as_str()),
            (
                "compare",
                "require" | "require-sessions" | "rent" | "price" | "demand" | "derate" | "xlsx" | "csv"
            ) | ("sweep", "xlsx" | "csv")
                | ("hpa tune", "rent")
        )
    });
    shared.retain(|key, _| command(name).is_some_and(|command| has(command, key)));
    shared.extend(own);
    // TOML has no null, but `nan` and `-inf` become one.
    match shared.iter().find(|(_, value)| value.is_null()) {
        Some((key, _)) => Err(format!("{key}: give a finite number")),
        None => Ok(shared),
    }
}
