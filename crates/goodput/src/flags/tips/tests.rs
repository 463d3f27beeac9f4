use super::*;
use crate::flags::{cli, commands};

#[test]
fn every_flag_and_command_that_a_tip_names_exists() {
    let cli = cli();
    let texts = Tip::all().flat_map(|tip| [tip.ours, tip.note]).chain(COMMANDS.map(|(_, tip)| tip));
    for text in texts.chain([include_str!("convert.rs")]) {
        let word =
            |rest: &'static str| rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').next().unwrap();
        // One comment names their flag.
        for flag in text.split("--").skip(1).map(word).filter(|&flag| flag != "goodput") {
            assert!(commands(&cli).chain([&cli]).any(|command| has(command, flag)), "--{flag} in: {text}");
        }
        for name in text.split("`goodput ").skip(1).map(word) {
            assert!(commands(&cli).any(|command| command.get_name() == name), "{name} in: {text}");
        }
    }
}

#[test]
fn no_tip_is_for_a_flag_of_run_or_hidden_by_an_earlier_line() {
    let cli = cli();
    let run = cli.find_subcommand("run").unwrap();
    for tip in Tip::all() {
        for name in tip.names.split(' ').filter(|name| !name.ends_with('*')) {
            assert!(!has(run, name), "{name}");
            assert_eq!(Tip::named(name).unwrap().names, tip.names, "{name}");
        }
    }
}
