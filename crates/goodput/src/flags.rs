//! The command line's commands and flags, and their values as options for `app`.

#[macro_use]
mod build;
mod fleet;
mod help;
pub mod man;
mod manifests;
mod report;
mod run;
mod shared;
pub mod tips;
mod watch;
mod workload;

use app::Options;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, value_parser};

use self::build::{option, switch};
use self::help::Help;

pub fn cli() -> Command {
    let global = flags! {
        /// Read flags from a TOML file, as in `rate = 4`. Flags on the command line win
        option("config", "FILE").global(true);
        /// Write a debug log to standard error. Secrets are masked, and RUST_LOG sets its level
        switch("verbose").short('v').global(true);
    };
    let completions = Command::new("completions")
        .arg(
            Arg::new("shell")
                .value_name("SHELL")
                .required(true)
                .value_parser(value_parser!(clap_complete::Shell)),
        )
        .about("Print the completions for a shell")
        .examples(&[(
            "Save them, to source from your .bashrc",
            "goodput completions bash > ~/.goodput-completions.bash",
        )]);
    let man = Command::new("man").about("Print the manual page, which covers every command").examples(&[
        ("Read it", "goodput man | man -l -"),
        (
            "Install it, so that `man goodput` works",
            "mkdir -p ~/.local/share/man/man1 && goodput man > ~/.local/share/man/man1/goodput.1",
        ),
    ]);
    let schema = Command::new("schema")
        .about("Print the JSON Schema of the reports that --json prints")
        .examples(&[("Save it, to validate reports with", "goodput schema > report.schema.json")]);
    Command::new("goodput")
        .version(env!("CARGO_PKG_VERSION"))
        .described(
            "Measure how much of an LLM server's output meets a latency and quality SLO",
            "Throughput counts every output token. Goodput counts only those of requests that met the SLO, and \
             attainment is the share of requests that did. Each command's -h shows its common flags, and its --help \
             shows them all. `goodput man` adds the exit codes and the environment variables.",
        )
        .examples(&[
            ("See it work, with no server", "goodput demo"),
            ("Measure your server", "goodput run --url http://localhost:8000"),
            (
                "Find the highest rate that meets your SLO",
                "goodput search --url http://localhost:8000 --slo ttft=1s,tpot=50ms",
            ),
            ("See a command's common flags; --help has them all", "goodput run -h"),
        ])
        .max_term_width(100)
        .subcommand_required(true)
        .arg_required_else_help(true)
        .args(global.into_iter().map(|flag| help::shortened(flag).hide_short_help(true).display_order(1000)))
        .subcommands([run::demo(), run::run(), run::sweep(), run::search(), run::tune()])
        .subcommands([
            report::report(),
            watch::watch(),
            report::inspect(),
            report::compare(),
            report::verify(),
            report::calc(),
        ])
        .subcommands([fleet::serve(), fleet::fit(), fleet::simulate(),
        fleet::what_if(), fleet::hpa()])
        .subcommands([run::job(), run::merge(), completions, man, schema])
        .subcommand(Command::new("python").hide(true))
}

/// The command with this whole name, such as `run` or `hpa tune`.
pub fn command_named<'a>(cli: &'a Command, name: &str) -> Option<&'a Command> {
    name.split(' ').try_fold(cli, Command::find_subcommand)
}

/// Every command, with those of `hpa` beside the others.
pub fn commands(cli: &Command) -> impl Iterator<Item = &Command> {
    cli.get_subcommands().flat_map(|command| command.get_subcommands().chain([command]))
}

/// The flags and paths that were typed for a command, as they were typed.
pub fn options(command: &Command, matches: &ArgMatches) -> Options {
    let mut options = Options::default();
    for flag in command.get_arguments().filter(|flag| !flag.is_trailing_var_arg_set()) {
        let name = flag.get_id().as_str();
        if matches.value_source(name) == Some(ValueSource::CommandLine) {
            matches.get_raw(name).into_iter().flatten().for_each(|text| options.add_text(name, text));
        }
    }
    options
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_flag_is_an_option_of_its_commands_spec() {
        /// The flags that are never taken, beside whichever of these options they need.
        fn unread<S: app::Spec>(name: &str, needed: &[(&str, &str)]) -> Vec<String> {
            const COMPANIONS: [(&str, &str); 6] = [
                ("api", "embeddings"),
                ("seed", "1"),
                ("rate", "1"),
                ("trace", "t"),
                ("concurrency", "1"),
                ("input-tokens", "1,2"),
            ];
            let cli = cli();
            let flags = command_named(&cli, name).unwrap().get_arguments();
            let is_taken = |flag: &str, companions: [&(&str, &str); 2]| {
                let mut options = Options::default();
                let others = needed.iter().chain(companions).filter(|(name, _)| *name != flag);
                others.chain([&(flag, "1")]).for_each(|(name, text)| options.add_text(name, text));
                drop(S::read(&mut options));
                !options.has(flag)
            };
            // The command line takes these itself.
            let names = flags
                .map(|flag| flag.get_id().as_str())
                .filter(|name| !["json", "lang", "full", "title"].contains(name));
            let pairs = || COMPANIONS.iter().flat_map(|a| COMPANIONS.iter().map(move |b| [a, b]));
            let unread = names.filter(|flag| !pairs().any(|pair| is_taken(flag, pair)));
            unread.map(|flag| format!("{name} --{flag}")).collect()
        }
        cli().debug_assert();
        let (live, fleet) = ([("url", "localhost")], [("profile", "p")]);
        let all = [
            unread::<app::DemoSpec>("demo", &[]),
            unread::<app::RunSpec>("run", &live),
            unread::<app::SweepSpec>("sweep", &live),
            unread::<app::SearchSpec>("search", &live),
            unread::<app::TuneSpec>("tune", &live),
            unread::<app::ReportSpec>("report", &[("path", "a")]),
            unread::<app::WatchSpec>("watch", &[("path", "a")]),
            unread::<app::InspectSpec>("inspect", &[("path", "a")]),
            unread::<app::CompareSpec>("compare", &[("a", "a"), ("b", "b")]),
            unread::<app::VerifySpec>("verify", &[("path", "a")]),
            unread::<app::CalcSpec>(
                "calc",
                &[("total", "1s"), ("input-tokens", "1"), ("output-tokens", "1")],
            ),
            unread::<app::ServeSpec>("serve", &[]),
            unread::<app::FitSpec>("fit", &[("runs", "a"), ("out", "b")]),
            unread::<app::SimulateSpec>("simulate", &fleet),
            unread::<app::HpaTuneSpec>("hpa tune", &fleet),
            unread::<app::HpaCheckSpec>("hpa check", &[]),
            unread::<app::HpaReplaySpec>("hpa replay", &[]),
            unread::<app::MergeSpec>("merge", &[("folders", "a"), ("out", "b")]),
        ];
        // A search sets the rate itself, so it refuses these.
        let refused = ["search", "tune"]
            .map(|job| ["ramp", "steps", "daily", "speed"].map(|flag| format!("{job} --{flag}")));
        assert_eq!(all.concat(), refused.concat());
        assert_eq!(
            unread::<app::DemoSpec>("verify", &[]),
            ["verify --path", "verify --files", "verify --md"]
        );
    }
}
