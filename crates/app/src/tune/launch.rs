//! `--launch`: the user's command for their server, and the values that are filled into it.
//!
//! The command is split into words once, before any value is filled in. So a value is only ever text within one word.

use std::path::Path;

use serde_json::Value;
use wire::Secrets;

use crate::options::Parsed;
use crate::spec::Tried;

const LONGEST_COMMAND: usize = 32_768;
const LONGEST_VALUE: usize = 1024;
const SHELLS: [&str; 7] = ["sh", "bash", "dash", "zsh", "ksh", "fish", "ssh"];
const OPERATORS: [&str; 5] = ["&&", "||", "|", ";", "&"];
const REDIRECTS: [&str; 4] = [">", "1>", "2>", "&>"];
/// The flags whose values are all keys, however they look.
const KEY_FLAGS: [&str; 3] = ["--api-key", "--hf-token", "-hft"];

/// A command with a `{name}` for each setting.
pub struct Launch {
    words: Vec<String>,
}

/// A command that is ready to start.
pub struct ServerCommand {
    /// The `NAME=value` words that it began with.
    pub variables: Vec<(String, String)>,
    /// The program and its arguments.
    pub words: Vec<String>,
}

impl Launch {
    /// The message does not repeat the command, which may hold a key.
    pub fn new(text: &str, tried: &Tried) -> Parsed<Self> {
        if text.len() > LONGEST_COMMAND {
            return Err(format!("it is longer than {LONGEST_COMMAND} bytes. Put it in a script"));
        }
        let words = shell_words::split(text).map_err(|_| "a quote in it is not closed. Close it")?;
        if let Some(operator) =
            words.iter().take_while(|word| !is_shell(word)).find_map(|word| shell_syntax(word))
        {
            return Err(format!(
                "it has `{operator}`, and no shell reads it. Put the steps in a script that takes the values as arguments; \
                 the server's output is saved for you"
            ));
        }
        let launch = Self { words };
        if launch.words.iter().all(|word| variable(word).is_some()) {
            return Err("it names no program. Give the command that starts your server".into());
        }
        let used: Vec<_> = launch.words.iter().flat_map(|word| placeholders(word)).collect();
        if let Some(name) = used.iter().find(|&&name| tried.0.iter().all(|it| it.0 != name)) {
            return Err(format!("{{{name}}} has no values. Add --try {name}=A,B"));
        }
        if let Some((name, _)) = tried.0.iter().find(|it| !used.contains(&&*it.0)) {
            return Err(format!(
                "it has no {{{name}}}, so --try {name} would change nothing. Write {{{name}}} where the value goes"
            ));
        }
        launch.check_scripts(tried)?;
        Ok(launch)
    }

    /// A value inside the script of `sh -c`, or after `ssh`, would be read by a shell.
    fn check_scripts(&self, tried: &Tried) -> Parsed<()> {
        let mut from_shell = self.words.iter().skip_while(|word| !is_shell(word)).peekable();
        let is_remote = from_shell.peek().is_some_and(|word| word.ends_with("ssh"));
        let takes_script =
            |word: &&String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
        let after_flag = from_shell.skip_while(|word| !is_remote && !takes_script(word));
        // An option's own value, such as `pipefail`, may come before the script.
        let words = after_flag
            .filter(|word| is_remote || !word.starts_with('-') && !word.chars().all(char::is_alphabetic));
        let script = words.take(if is_remote { usize::MAX } else { 1 });
        let is_plain =
            |value: &String| value.chars().all(|c| c.is_alphanumeric() || "-_./:=,+@%".contains(c));
        let inside: Vec<_> = script.flat_map(|script| placeholders(script)).collect();
        match tried.0.iter().find(|(name, values)| inside.contains(&&**name) && !values.iter().all(is_plain))
        {
            Some((name, _)) => Err(format!(
                "{{{name}}} is inside a shell's script, which would run its value. Pass it as an argument, as in \
                 sh -c 'server \"$1\"' sh {{{name}}}"
            )),
            None => Ok(()),
        }
    }

    /// The flag that a setting is the value of, as in `max_num_seqs`.
    pub fn flag_of(&self, name: &str) -> Option<String> {
        let placeholder = format!("{{{name}}}");
        let at = self.words.iter().position(|word| word.ends_with(&placeholder))?;
        let flag = match self.words[at].strip_suffix(&placeholder)? {
            "" => self.words[..at].last()?,
            joined => joined.strip_suffix('=')?,
        };
        flag.starts_with('-').then(|| flag.trim_start_matches('-').replace('-', "_"))
    }

    /// The number that the command itself gives to one of these flags.
    pub fn fixed_count(&self, flags: &[&str]) -> Option<u32> {
        let words: Vec<_> = self.words.iter().flat_map(|word| word.splitn(2, '=')).collect();
        let is_flag = |word: &str| {
            word.starts_with('-') && flags.contains(&&*word.trim_start_matches('-').replace('-', "_"))
        };
        words.windows(2).find(|pair| is_flag(pair[0]))?[1].parse().ok()
    }

    /// A word that is only an empty value is left out, so that a setting can be a switch.
    pub fn filled(&self, values: &[(&str, &str)]) -> ServerCommand {
        let fill = |text: &str| {
            let mut filled = String::new();
            for (at, part) in text.split('{').enumerate() {
                let value = values
                    .iter()
                    .find_map(|(name, value)| Some((value, part.strip_prefix(name)?.strip_prefix('}')?)));
                match value.filter(|_| at > 0) {
                    Some((value, rest)) => filled.extend([*value, rest]),
                    None => filled.extend([if at > 0 { "{" } else { "" }, part]),
                }
            }
            filled
        };
        let variables: Vec<_> = self
            .words
            .iter()
            .map_while(|word| variable(word))
            .map(|(name, value)| (name.into(), fill(&shellexpand::tilde(value))))
            .collect();
        let words = self.words[variables.len()..].iter().filter_map(|word| {
            Some(fill(&shellexpand::tilde(word))).filter(|filled| !filled.is_empty() || word.is_empty())
        });
        ServerCommand { words: words.collect(), variables }
    }
}

impl ServerCommand {
    pub fn add_secrets_to(&self, secrets: &mut Secrets) {
        secrets.add_declared("", &self.line());
        self.variables.iter().for_each(|(name, value)| secrets.add_declared(name, value));
        let words: Vec<_> = self.words.iter().flat_map(|word| word.splitn(2, '=')).collect();
        for at in (0..words.len()).filter(|&at| KEY_FLAGS.contains(&words[at])) {
            let keys = words[at + 1..]
                .iter()
                .take_while(|word| !word.starts_with('-'))
                .flat_map(|word| word.split(','));
            keys.for_each(|key| secrets.add_named("api-key", key));
        }
    }

    /// As it would be typed in a shell.
    pub fn line(&self) -> String {
        let variables =
            self.variables.iter().map(|(name, value)| format!("{name}={}", shell_words::quote(value)));
        variables.chain([shell_words::join(&self.words)]).collect::<Vec<_>>().join(" ")
    }
}

/// One `--try`. A value that has a comma is in double quotes, as in CSV.
pub fn values_to_try(text: &str) -> Parsed<(String, Vec<String>)> {
    const ADVICE: &str = "give a name from the command and its values, as in slots=1,2,4";
    let (name, list) = text
        .split_once('=')
        .filter(|(name, list)| is_name(name.trim()) && !list.trim().is_empty())
        .ok_or(ADVICE)?;
    // An array in a config file arrives as JSON.
    if let Ok(values @ [_, ..]) = serde_json::from_str::<Vec<Value>>(list).as_deref() {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        return checked(name, values.iter().map(text).collect());
    }
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).trim(csv::Trim::All).from_reader(list.as_bytes());
    let values = reader.deserialize().next().and_then(Result::ok).filter(|_| !list.contains(['\n', '\r']));
    checked(name, values.ok_or(ADVICE)?)
}

fn checked(name: &str, values: Vec<String>) -> Parsed<(String, Vec<String>)> {
    // Numbers with a full-width comma between them are tried again with a plain one.
    let is_wide_list = |value: &String| value.contains('，') && !value.contains(char::is_alphabetic);
    if values
        .iter()
        .any(|value| value.len() > LONGEST_VALUE || value.contains(char::is_control) || is_wide_list(value))
    {
        return Err(format!("give values of at most {LONGEST_VALUE} bytes, with no control character"));
    }
    Ok((name.trim().into(), values))
}

fn is_shell(word: &str) -> bool {
    Path::new(word).file_name().is_some_and(|name| SHELLS.iter().any(|shell| name == *shell))
}

/// The sign in a word that only a shell would understand.
fn shell_syntax(word: &str) -> Option<&'static str> {
    let has_variable =
        word.split('$').skip(1).any(|rest| rest.starts_with(|c: char| c == '{' || c.is_ascii_uppercase()));
    let redirect = REDIRECTS.into_iter().find(|sign| word.starts_with(sign));
    OPERATORS.into_iter().find(|sign| word == *sign).or(redirect).or(has_variable.then_some("$"))
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

/// The names in braces. JSON's braces hold none, and `${NAME}` is a shell's.
fn placeholders(word: &str) -> impl Iterator<Item = &str> {
    let names = word.match_indices('{').filter(|&(at, _)| !word[..at].ends_with('$'));
    names.filter_map(|(at, _)| Some(word[at + 1..].split_once('}')?.0)).filter(|name| is_name(name))
}

/// The name and the value of a word that sets an environment variable.
fn variable(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| is_name(name) && !name.contains('-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(command: &str, tried: &[&str]) -> Parsed<Launch> {
        Launch::new(command, &Tried(tried.iter().map(|text| values_to_try(text).unwrap()).collect()))
    }

    #[test]
    fn a_value_stays_inside_its_word_and_is_not_filled_in_again() {
        let command = r#"GPUS={gpus} serve --name=a{n}b {eager} --config '{"level":3}' """#;
        let launch = launch(command, &["gpus=\"0,1\",2", "n=1", "eager=,--eager"]).unwrap();
        let filled = launch.filled(&[("gpus", "0,1"), ("n", "{gpus}; $(x) 'y'"), ("eager", "")]);
        assert_eq!(filled.variables, [("GPUS".into(), "0,1".into())]);
        assert_eq!(filled.words, ["serve", "--name=a{gpus}; $(x) 'y'b", "--config", r#"{"level":3}"#, ""]);
        assert_eq!(shell_words::split(&filled.line()).unwrap()[1..], filled.words);
    }

    #[test]
    fn keys_are_masked_however_the_command_gives_them() {
        let command = "TOKEN=hunter2222 serve --api-key 123456789012 second-key,third-key -hft hf_abcdefgh --tp=2 -n {n}";
        let (launch, mut secrets) = (launch(command, &["n=1"]).unwrap(), Secrets::default());
        let filled = launch.filled(&[("n", "1")]);
        filled.add_secrets_to(&mut secrets);
        let masked = secrets.redact(&filled.line()).replace("[redacted]", "*");
        assert_eq!(masked, "TOKEN=* serve --api-key * *,* -hft * '--tp=2' -n 1");
        assert_eq!(launch.fixed_count(&["tp"]), Some(2));
    }

    #[test]
    fn a_setting_is_known_by_the_flag_before_it() {
        let launch =
            launch("vllm --max-num-seqs {a} --max-num-batched-tokens={b} model-{c}", &["a=1", "b=1", "c=1"])
                .unwrap();
        let flags = ["a", "b", "c"].map(|name| launch.flag_of(name));
        assert_eq!(flags, [Some("max_num_seqs".into()), Some("max_num_batched_tokens".into()), None]);
    }

    #[test]
    fn a_command_that_cannot_be_run_as_it_is_meant_is_refused() {
        for (command, tried, cause) in [
            ("serve {n} > log", "n=1", "no shell reads it"),
            ("serve {n} 2>/dev/null", "n=1", "no shell reads it"),
            ("serve $MODEL {n}", "n=1", "no shell reads it"),
            ("ssh box serve {n}", "n=x;y", "would run its value"),
            ("bash -c -o pipefail 'serve {n}'", "n=x;y", "would run its value"),
            ("serve {n} {m}", "n=1", "{m} has no values"),
            ("serve", "n=1", "it has no {n}"),
            ("serve '{n}", "n=1", "not closed"),
            ("N={n}", "n=1", "names no program"),
            ("env /bin/bash -ec 'serve {n}'", "n=1,$(id)", "would run its value"),
        ] {
            assert!(launch(command, &[tried]).is_err_and(|problem| problem.contains(cause)), "{command}");
        }
        assert!(launch("sh -c 'serve \"$1\" ${HOME} {n}' sh {m}", &["n=1,2", "m=$(id)"]).is_ok());
    }
}
