//! The command line: from arguments to a job, and from its outcome to text and an exit code.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use app::{Context, Error, Event, JobSpec, Options, Result, Status};
use clap::ArgMatches;
use clap::error::{ContextKind, ErrorKind};
use render::View;

use crate::flags::tips;
use crate::jobs::{self, INTERRUPTED};
use crate::terminal::{self, Terminal, print};
use crate::{config, flags, python, supervise};

pub fn main() -> ExitCode {
    if let [_, job, server @ ..] = &Vec::from_iter(std::env::args_os())[..]
        && job == supervise::NAME
    {
        return supervise::main(server);
    }
    let terminal = Mutex::new(Terminal::default());
    let code = match execute(&parse(std::env::args_os()), &terminal) {
        Ok(Status::Passed) => 0,
        Ok(Status::Failed) => 1,
        Ok(Status::Unmeasured) => 3,
        Ok(Status::Interrupted) | Err(Error::Cancelled) => INTERRUPTED,
        Err(error) => {
            lock(&terminal).line(&format!("error: {error}"));
            if matches!(error, Error::Unmeasured(_)) { 3 } else { 2 }
        }
    };
    ExitCode::from(code)
}

fn parse(words: impl IntoIterator<Item = impl Into<OsString>>) -> ArgMatches {
    let words: Vec<OsString> = words.into_iter().map(Into::into).collect();
    flags::cli().try_get_matches_from(&words).unwrap_or_else(|error| {
        let message = error.to_string();
        // Clap quotes an argument that it cannot place, which may be a URL with a password.
        let ours = with_tips(&error, &words).unwrap_or_else(|| app::mask_secrets(&message));
        if ours == message || !error.use_stderr() {
            error.exit()
        }
        ours.lines().for_each(|line| Terminal::default().line(line));
        std::process::exit(error.exit_code())
    })
}

/// The message for another tool's flag or command. Clap's own would suggest a flag that is only spelt alike.
fn with_tips(error: &clap::Error, words: &[OsString]) -> Option<String> {
    let (kind, refused) = match error.kind() {
        ErrorKind::UnknownArgument => ("flag", error.get(ContextKind::InvalidArg)?.to_string()),
        ErrorKind::InvalidSubcommand => ("command", error.get(ContextKind::InvalidSubcommand)?.to_string()),
        _ => return None,
    };
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let tips: String =
        tips::for_command_line(&words, &refused).iter().map(|tip| format!("  tip: {tip}\n")).collect();
    let more = "docs/other-tools.md maps their commands, flags and metrics to ours.";
    (!tips.is_empty()).then(|| format!("error: there is no {kind} '{refused}'\n\n{tips}\n{more}"))
}

fn execute(matches: &ArgMatches, terminal: &Mutex<Terminal>) -> Result<Status> {
    let (name, matches) = innermost(matches);
    let name = name.as_str();
    terminal::start_log(matches.get_flag("verbose"));
    let cancel = Arc::default();
    let progress = |event: Event| {
        if event.allows_cancelling() {
            jobs::cancel_on_signals(&cancel);
        }
        lock(terminal).show(event);
    };
    let mut context = Context { progress: &progress, cancel: cancel.clone(), ..Context::quiet() };
    let config = matches.get_one::<PathBuf>("config");
    let mut options = options(name, matches, config, &context)?;
    let is_json = options.switch("json")?;
    context.read(&mut options)?;
    lock(terminal).language = context.language;
    let view = view(View { is_full: options.switch("full")?, ..View::short(context.language) });
    let outcome = match name {
        "completions" => return print(&completions(matches)).map(|()| Status::Passed),
        "man" => return print(&flags::man::page()).map(|()| Status::Passed),
        "schema" => return print(include_str!("../report.schema.json")).map(|()| Status::Passed),
        "python" => return python::main(),
        "serve" => {
            jobs::serve(options, &context, |url| {
                print(&format!("{url}\n"))?;
                lock(terminal).line("Serving a simulated model. Ctrl-C stops it.");
                Ok(())
            })?;
            return Ok(Status::Passed);
        }
        "job" => app::job(&job_spec(options, matches, config, &context)?, &context)?,
        _ => jobs::run(name, options, &context)?,
    };
    lock(terminal).end_paragraph();
    match print(&if is_json { outcome.report.json() } else { outcome.report.text(view) }) {
        // A closed terminal or a full disk may be why the job stopped, which the exit code must still say.
        Err(error) if matches!(outcome.status, Status::Interrupted | Status::Unmeasured) => {
            lock(terminal).line(&format!("error: {error}"));
        }
        printed => printed?,
    }
    if outcome.folder.is_some() {
        lock(terminal).line("");
    }
    outcome.notes.iter().for_each(|note| lock(terminal).line(note));
    Ok(outcome.status)
}

/// Fits a view to standard output: in colour on a terminal, and no wider than it.
fn view(plain: View) -> View {
    const NARROWEST: usize = 40;
    let columns = console::Term::stdout().size_checked().map_or(plain.width, |(_, columns)| columns.into());
    // NO_COLOR is the user's own choice, while CLICOLOR_FORCE is often set by a CI service.
    let has_colour = console::colors_enabled() && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty());
    View { has_colour, width: columns.clamp(NARROWEST, plain.width), ..plain }
}

/// The command's whole name, such as `run` or `hpa tune`, and its matches.
fn innermost(matches: &ArgMatches) -> (String, &ArgMatches) {
    let (name, matches) = matches.subcommand().expect("a command is required");
    matches
        .subcommand()
        .map_or((name.into(), matches), |(inner, matches)| (format!("{name} {inner}"), matches))
}

fn options(name: &str, matches: &ArgMatches, config: Option<&PathBuf>, context: &Context) -> Result<Options> {
    let cli = flags::cli();
    let command = flags::command_named(&cli, name).expect("it has matched");
    let mut options = flags::options(command, matches);
    if let Some(path) = config {
        config::add(path, name, &mut options, context)?;
    }
    Ok(options)
}

/// A job's trailing arguments are a `goodput run` of their own, which may name its own config file.
fn job_spec(
    own: Options,
    matches: &ArgMatches,
    config: Option<&PathBuf>,
    context: &Context,
) -> Result<JobSpec> {
    let words: Vec<&str> =
        matches.get_many::<String>("run").into_iter().flatten().map(String::as_str).collect();
    let words = words.strip_prefix(&["run"]).unwrap_or(&words);
    let matches = parse([&["goodput", "run"], words].concat());
    let (_, matches) = innermost(&matches);
    let run = options("run", matches, matches.get_one("config").or(config), context)?;
    let is_config =
        |at: usize| words[at].split('=').next() == Some("--config") || at > 0 && words[at - 1] == "--config";
    let typed = (0..words.len()).filter(|&at| !is_config(at)).map(|at| words[at].to_owned());
    JobSpec::new(own, run, Some(typed.collect()))
}

fn completions(matches: &ArgMatches) -> String {
    let (shell, mut script) = (matches.get_one::<clap_complete::Shell>("shell"), Vec::new());
    clap_complete::generate(*shell.expect("it is required"), &mut flags::cli(), "goodput", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

fn lock(terminal: &Mutex<Terminal>) -> std::sync::MutexGuard<'_, Terminal> {
    terminal.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
