//! Tips for a flag or a command that is another tool's, and for a misspelt config key or Python keyword.

mod convert;
#[cfg(test)]
mod tests;

use clap::Command;
use serde_json::Value;

/// Other tools' commands, and ours for the same job.
const COMMANDS: [(&str, &str); 6] = [
    ("bench", "`vllm bench serve` is `goodput run` here, and `vllm bench sweep` is `goodput sweep`"),
    ("bench_serving", "SGLang's `bench_serving` is `goodput run` here"),
    ("profile", "`aiperf profile` is `goodput run` here"),
    ("benchmark", "`guidellm benchmark` is `goodput run` here, or `goodput sweep` for several loads"),
    ("mock-server", "`guidellm mock-server` is `goodput serve` here"),
    ("plot export analyze", "`goodput report` reads a run, or another tool's result, and --html draws it"),
];

/// How an option is written.
#[derive(Clone, Copy)]
pub enum Spelling {
    Flag,
    ConfigKey,
    Keyword,
}

/// An option as the user gave it, under a flag's name. A switch has an empty value.
#[derive(Debug)]
pub struct Given {
    name: String,
    value: String,
}

/// A line of `other_tools.txt`.
struct Tip {
    names: &'static str,
    ours: &'static str,
    note: &'static str,
}

/// What to tell a user whose command line has the word `refused`, if that is another tool's flag or command. Every other
/// such flag on the line gets its tip too, so that a pasted command is converted at once.
pub fn for_command_line(words: &[String], refused: &str) -> Vec<String> {
    let cli = super::cli();
    let named = |name: &str| super::commands(&cli).find(|command| command.get_name() == name);
    let theirs = COMMANDS.iter().find(|(names, _)| names.split(' ').any(|name| name == refused));
    if theirs.is_none()
        && (!refused.starts_with('-') || Tip::named(refused.trim_start_matches('-')).is_none())
    {
        return Vec::new();
    }
    let typed = words.iter().take_while(|word| !word.starts_with('-')).filter_map(|word| named(word)).last();
    let command = typed.filter(|_| theirs.is_none()).or(named("run")).expect("there is such a command");
    let all = Given::on_line(words);
    let foreign = all.iter().filter(|given| !has(command, &given.name));
    let of_flags =
        foreign.filter_map(|given| Some(Tip::named(&given.name)?.text(given, &all, command, Spelling::Flag)));
    theirs.map(|(_, tip)| format!("{tip}.")).into_iter().chain(of_flags).collect()
}

/// A tip for a key that `command` does not have: ours for another tool's name, or else our nearest name.
pub fn for_key<'a>(
    key: &str,
    table: impl IntoIterator<Item = (&'a String, &'a Value)>,
    command: &Command,
    spelling: Spelling,
) -> Option<String> {
    const SIMILAR: f64 = 0.8;
    let name = app::Options::name(key);
    let all: Vec<_> = table.into_iter().map(|(key, value)| Given::in_table(key, value)).collect();
    if let (Some(tip), Some(given)) = (Tip::named(&name), all.iter().find(|given| given.name == name)) {
        return Some(tip.text(given, &all, command, spelling));
    }
    let ours = command.get_arguments().filter(|flag| !flag.is_hide_set()).filter_map(|flag| flag.get_long());
    let scored = ours.map(|ours| (strsim::jaro(&name, ours), ours)).filter(|&(score, _)| score > SIMILAR);
    let (_, nearest) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(format!("Did you mean `{}`?", spelling.name(nearest)))
}

/// Whether a command takes this name, as a flag, an alias or a path.
pub fn has(command: &Command, name: &str) -> bool {
    command.get_arguments().any(|flag| {
        flag.get_id() == name || flag.get_all_aliases().is_some_and(|aliases| aliases.contains(&name))
    })
}

impl Given {
    /// A flag's value is every word up to the next flag, as vLLM's `--goodput` takes several.
    fn on_line(words: &[String]) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for word in words {
            if word.starts_with('-') && word.parse::<f64>().is_err() {
                let (name, value) = word.split_once('=').unwrap_or((word, ""));
                all.push(Self {
                    name: app::Options::name(name.trim_start_matches('-')),
                    value: value.into(),
                });
            } else if let Some(Self { value, .. }) = all.last_mut() {
                *value = format!("{value} {word}").trim().into();
            }
        }
        all
    }

    fn in_table(key: &str, value: &Value) -> Self {
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let value = match value {
            Value::String(_) | Value::Number(_) => plain(value),
            Value::Array(items) => {
                items.iter().map(plain).collect::<Vec<_>>().join(if key == "goodput" { " " } else { "," })
            }
            _ => String::new(),
        };
        Self { name: app::Options::name(key), value }
    }
}

impl Tip {
    fn all() -> impl Iterator<Item = Self> {
        let lines = include_str!("tips/other_tools.txt").lines();
        lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
            let mut cells = line.split('|').map(str::trim);
            let [names, ours, note] = [(); 3].map(|()| cells.next().expect("a line has three cells"));
            Self { names, ours, note }
        })
    }

    fn named(name: &str) -> Option<Self> {
        let name = app::Options::name(name);
        let fits =
            |theirs: &str| theirs.strip_suffix('*').map_or(theirs == name, |start| name.starts_with(start));
        Self::all().find(|tip| tip.names.split(' ').any(fits))
    }

    /// Our flags and their values. One whose value is not known has an empty one.
    fn ours(&self, given: &Given, all: &[Given]) -> Vec<(String, String)> {
        let flags = convert::convert(given, all).unwrap_or_else(|| self.ours.into());
        let filled = |flag: &str| {
            let (name, value) = flag.split_once(' ').unwrap_or((flag, ""));
            let is_unknown = value.contains("{}") && given.value.is_empty();
            (name.to_owned(), if is_unknown { String::new() } else { value.replace("{}", &given.value) })
        };
        format!(" {flags}").split(" --").skip(1).map(filled).collect()
    }

    fn text(&self, given: &Given, all: &[Given], command: &Command, spelling: Spelling) -> String {
        let theirs = format!("`{}`", spelling.name(&given.name));
        let ours = self.ours(given, all);
        let sentence = match ours.first() {
            None => format!("{theirs} has no equivalent here."),
            Some((first, _)) => {
                let cli = super::cli();
                let owner = cli
                    .find_subcommand("run")
                    .into_iter()
                    .chain(super::commands(&cli))
                    .find(|other| has(other, first))
                    .filter(|_| !has(command, first));
                let place = owner.map_or("here".into(), |owner| format!("in `goodput {}`", owner.get_name()));
                let separator = if ours.iter().all(|(_, value)| value.is_empty()) {
                    "` or `"
                } else {
                    spelling.separator()
                };
                let ours: Vec<_> = ours.iter().map(|(name, value)| spelling.option(name, value)).collect();
                format!("{theirs} is `{}` {place}.", ours.join(separator))
            }
        };
        // The value may be a URL with a password.
        app::mask_secrets(format!("{sentence} {}", self.note).trim_end())
    }
}

impl Spelling {
    fn name(self, name: &str) -> String {
        match self {
            Self::Flag if name.len() == 1 => format!("-{name}"),
            Self::Flag => format!("--{name}"),
            Self::ConfigKey => name.into(),
            Self::Keyword => name.replace('-', "_"),
        }
    }

    fn option(self, name: &str, value: &str) -> String {
        let name = self.name(name);
        let is_number = value.parse::<f64>().is_ok_and(f64::is_finite);
        let literal = if is_number { value.into() } else { Value::from(value).to_string() };
        match self {
            _ if value.is_empty() => name,
            Self::Flag if value.contains([' ', '"', '{', '&', '*', '$']) => format!("{name} '{value}'"),
            Self::Flag => format!("{name} {value}"),
            Self::ConfigKey => format!("{name} = {literal}"),
            Self::Keyword => format!("{name}={literal}"),
        }
    }

    fn separator(self) -> &'static str {
        match self {
            Self::Flag => " ",
            Self::ConfigKey => "` and `",
            Self::Keyword => ", ",
        }
    }
}
