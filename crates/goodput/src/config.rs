//! `--config FILE`: options in a TOML file, beneath those that are given directly.
//!
//! Keys at the top apply to every command that has such a flag, and those under `[run]` to that command.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use app::{Context, Error, Event, Options};
use clap::Command;
use serde_json::Value;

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
    let table: toml::Table = toml::from_str(&text).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let line = before.filter(|&byte| byte == b'\n').count() + 1;
        format!("line {line}: {}. Write TOML, as in duration = \"60s\"", error.message().trim())
    })?;
    Ok(table.into_iter().map(|(key, value)| (key, as_json(value))).collect())
}

/// JSON has no date-time and no infinity, so each becomes the text that a flag would take.
fn as_json(value: toml::Value) -> Value {
    match value {
        toml::Value::Datetime(instant) => instant.to_string().into(),
        toml::Value::Float(f64::INFINITY) => "inf".into(),
        toml::Value::Array(values) => values.into_iter().map(as_json).collect(),
        toml::Value::Table(table) => table.into_iter().map(|(key, value)| (key, as_json(value))).collect(),
        plain => serde_json::json!(plain),
    }
}

/// The keys that apply to one command. A key that no command has is refused, wherever it stands.
fn for_command(name: &str, mut file: Table) -> Result<Table, String> {
    let cli = flags::cli();
    let command = |name: &str| flags::commands(&cli).find(|command| command.get_name() == name);
    let has = |command: &Command, key: &str| {
        command.get_arguments().any(|flag| flag.get_long() == Some(&Options::name(key)))
    };
    let unknown = |path: &str, name: &str, tip: Option<String>| {
        let tip = tip.map(|tip| tip + " ").unwrap_or_default();
        format!(
            "there is no setting `{path}`. {tip}The keys are the flags that `goodput {name} --help` lists"
        )
    };
    if let Some(Value::Object(sections)) = file.get("hpa").cloned() {
        file.remove("hpa");
        file.extend(sections);
    }
    let (mut shared, mut own) = (Table::new(), Table::new());
    for (key, value) in file.clone() {
        match (command(&key), value) {
            (Some(section), Value::Object(keys)) => {
                if let Some(inner) = keys.keys().find(|inner| !has(section, inner)) {
                    let tip = tips::for_key(inner, &keys, section, Spelling::ConfigKey);
                    return Err(unknown(&format!("{key}.{inner}"), &key, tip));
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
    shared.retain(|key, _| command(name).is_some_and(|command| has(command, key)));
    shared.extend(own);
    // TOML has no null, but `nan` and `-inf` become one.
    match shared.iter().find(|(_, value)| value.is_null()) {
        Some((key, _)) => Err(format!("{key}: give a finite number")),
        None => Ok(shared),
    }
}
