//! The manual page, made from the same definitions as `--help`.

use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use super::help::{ENVIRONMENT, EXIT_CODES};

type Render = fn(&Man, &mut dyn std::io::Write) -> std::io::Result<()>;

/// One page in roff, with a section for each command.
pub fn page() -> String {
    let cli = super::cli().disable_help_subcommand(true);
    let parts: [Render; 5] = [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_description_section,
        Man::render_options_section,
    ];
    let mut page = parts.map(|part| rendered(&cli, part)).concat();
    // A flag or a variable must not be hyphenated.
    page = page.replacen("\n.SH ", "\n.nh\n.ad l\n.SH ", 1);
    let commands = runnable(&cli);
    let about = |command: &Command| command.get_about().map(ToString::to_string).unwrap_or_default();
    page += &terms("COMMANDS", commands.iter().map(|(name, command)| (name.clone(), about(command) + ".")));
    page += &examples(&cli, "SH");
    let run = cli.find_subcommand("run").expect("there is such a command");
    page.extend(commands.iter().map(|(name, command)| section(name, command, run)));
    page += &terms("EXIT STATUS", EXIT_CODES);
    page + &terms("ENVIRONMENT", ENVIRONMENT)
}

/// The commands that do something, each with the words that call it.
fn runnable(parent: &Command) -> Vec<(String, &Command)> {
    let mut all = Vec::new();
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let own = if command.has_subcommands() {
            runnable(command)
        } else {
            vec![(command.get_name().into(), command)]
        };
        all.extend(own.into_iter().map(|(name, inner)| (format!("{} {name}", parent.get_name()), inner)));
    }
    all
}

fn section(name: &str, command: &Command, run: &Command) -> String {
    let mut roff = Roff::new();
    let paths = command.get_positionals().flat_map(|path| path.get_value_names().unwrap_or_default());
    let paths: String = paths.map(|name| format!(" {name}")).collect();
    roff.control("SH", [name.to_uppercase().as_str()])
        .text([bold(name), roman(format!(" [OPTIONS]{paths}"))]);
    let about = command.get_long_about().or(command.get_about()).map(ToString::to_string).unwrap_or_default();
    for paragraph in about.split("\n\n") {
        roff.control("PP", []).text([roman(paragraph)]);
    }
    // A sweep and a search have some seventy flags in common with a run.
    let is_like_run = matches!(command.get_name(), "sweep" | "search");
    if is_like_run {
        roff.control("PP", []).text([roman("It also takes the flags of "), bold("goodput run"), roman(".")]);
    }
    let own = command.clone().disable_help_flag(true).mut_args(|flag| {
        let is_shared = is_like_run && run.get_arguments().any(|of_run| of_run.get_help() == flag.get_help());
        if is_shared { flag.hide(true) } else { flag }
    });
    let options = rendered(&own, Man::render_options_section).replace("\n.SH ", "\n.SS ");
    roff.to_roff() + &options + &examples(command, "SS")
}

fn rendered(command: &Command, part: Render) -> String {
    let mut bytes = Vec::new();
    part(&Man::new(command.clone()), &mut bytes).expect("writing to memory does not fail");
    String::from_utf8_lossy(&bytes).into_owned()
}

fn examples(command: &Command, heading: &str) -> String {
    let mut roff = Roff::new();
    roff.control(heading, ["EXAMPLES"]).control("nf", []);
    for line in command.get_after_help().map(ToString::to_string).unwrap_or_default().lines().skip(1) {
        roff.text([roman(line.strip_prefix("  ").unwrap_or(line))]);
    }
    roff.control("fi", []).to_roff()
}

fn terms<S: Into<String>>(heading: &str, entries: impl IntoIterator<Item = (S, S)>) -> String {
    let mut roff = Roff::new();
    roff.control("SH", [heading]);
    for (term, meaning) in entries {
        roff.control("TP", []).text([bold(term)]).text([roman(meaning)]);
    }
    roff.to_roff()
}
