//! A `goodput` command that a report suggests, quoted so that a shell runs it as it is printed.

use std::fmt;

use ledger::Manifest;

/// The words of a command line.
#[derive(Clone)]
pub(crate) struct Command {
    /// The subcommand and its paths.
    words: Vec<String>,
    /// A switch has no value.
    flags: Vec<(String, Option<String>)>,
}

impl Command {
    /// `job` is a subcommand, such as `report` or `hpa tune`.
    pub fn new(job: &str) -> Self {
        Self { words: job.split(' ').map(str::to_owned).collect(), flags: Vec::new() }
    }

    /// A `run`, `sweep` or `search` with the server and the workload of a stored run. It has no load, length or SLO.
    pub fn like(job: &str, manifest: &Manifest) -> Self {
        Self::new(job).flag("url", &manifest.target.url)
    }

    pub fn path(mut self, path: &str) -> Self {
        self.words.push(if path.starts_with('-') { format!("./{path}") } else { path.into() });
        self
    }

    /// Sets a flag, in place of any value that it had.
    pub fn flag(self, name: &str, value: impl ToString) -> Self {
        self.without(&[name]).repeat(name, value)
    }

    /// Sets a flag, if there is a value.
    pub fn flag_if(self, name: &str, value: Option<impl ToString>) -> Self {
        match value {
            Some(value) => self.flag(name, value),
            None => self,
        }
    }

    /// Adds one more value of a flag that may be given several times.
    pub fn repeat(mut self, name: &str, value: impl ToString) -> Self {
        self.flags.push((name.into(), Some(value.to_string())));
        self
    }

    pub fn switch(mut self, name: &str) -> Self {
        self.flags.push((name.into(), None));
        self
    }

    pub fn without(mut self, names: &[&str]) -> Self {
        self.flags.retain(|(name, _)| !names.contains(&name.as_str()));
        self
    }
}

impl fmt::Display for Command {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("goodput")?;
        self.words.iter().try_for_each(|word| write!(out, " {}", quoted(word)))?;
        self.flags.iter().try_for_each(|(name, value)| match value {
            Some(value) if value.starts_with('-') => write!(out, " --{name}={}", quoted(value)),
            Some(value) => write!(out, " --{name} {}", quoted(value)),
            None => write!(out, " --{name}"),
        })
    }
}

/// The library also quotes `=` and `%`, which every SLO and share has, and which are plain in an argument.
fn quoted(word: &str) -> String {
    let bare = word.replace(['=', '%'], "");
    let is_plain = !word.starts_with('=') && shell_words::quote(&bare) == bare;
    if is_plain { word.into() } else { shell_words::quote(word).into_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_quoted_only_where_a_shell_needs_it() {
        let command = Command::new("report").path("-my run").flag("slo", "e2e=1s").flag("require", "99%");
        let command = command.flag("slo", "ttft=1s,tpot=50ms").flag("rent", "$2;x").switch("full");
        assert_eq!(
            command.to_string(),
            "goodput report './-my run' --require 99% --slo ttft=1s,tpot=50ms --rent '$2;x' --full"
        );
    }
}
