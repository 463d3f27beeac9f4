//! What a stranger's shell and programs rely on.

use std::process::Stdio;

use serde_json::Value;

use crate::mock::Mock;
use crate::{Place, assert_mentions};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/logs/worked-example.csv");

pub fn printed(place: &Place, arguments: &str) -> String {
    let output = place.output(arguments);
    assert!(output.status.success(), "{arguments}");
    String::from_utf8(output.stdout).unwrap()
}

pub fn commands(place: &Place, parent: &str) -> Vec<String> {
    let help = printed(place, &format!("{parent} --help"));
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let own = names.filter(|name| !["", "help"].contains(name)).map(|name| format!("{parent} {name}"));
    own.flat_map(|command| commands(place, &command).into_iter().chain([command])).collect()
}

#[test]
fn every_command_has_an_example_and_completions() {
    let place = Place::new();
    let (all, bash) = (commands(&place, ""), printed(&place, "completions bash"));
    assert!(all.len() >= 19, "{all:?}");
    for command in all {
        let help = printed(&place, &format!("{command} --help"));
        assert_mentions(&help[help.find("Example").expect(&command)..], &[&format!("goodput{command}")]);
        assert_mentions(&bash, &[command.rsplit(' ').next().unwrap()]);
    }
    for shell in ["zsh", "fish"] {
        assert_mentions(&printed(&place, &format!("completions {shell}")), &["max-in-flight"]);
    }
    assert_eq!(printed(&place, "--version"), concat!("goodput ", env!("CARGO_PKG_VERSION"), "\n"));
}

#[test]
fn no_color_is_heeded_even_where_colour_is_forced() {
    let has_colour = |place: Place| printed(&place, "--help").contains('\x1b');
    assert!(has_colour(Place::new().with("CLICOLOR_FORCE", "1")));
    assert!(!has_colour(Place::new().with("CLICOLOR_FORCE", "1").with("NO_COLOR", "1")));
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    for arguments in ["--help", "completions zsh", "schema", &format!("report {EXAMPLE} --json")] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = Place::new().command(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!(
            (output.status.code(), &*String::from_utf8_lossy(&output.stderr)),
            (Some(0), ""),
            "{arguments}"
        );
    }
}

#[test]
fn the_library_gives_what_the_command_prints() {
    let sheet = goodput::Audit::of(EXAMPLE).slo("ttft=1s,e2e=12s").flag("require", "90%").run().unwrap();
    let printed = Place::new().json(&format!("report {EXAMPLE} --slo ttft=1s,e2e=12s --require 90%"));
    assert_eq!(serde_json::from_str::<Value>(&sheet.to_json()).unwrap(), printed);
    assert_eq!(
        (sheet.figure("attainment"), sheet.figure("none"), sheet.evidence("none")),
        (Some(0.93), None, "unknown")
    );
    assert_eq!(sheet.findings().next().unwrap().0, "percentiles_pass");
    assert_mentions(&goodput::Audit::of("absent.csv").run().unwrap_err().to_string(), &["absent.csv"]);
}

#[test]
fn the_library_runs_a_load_and_stores_it() {
    let (place, mock) = (Place::new(), Mock::healthy());
    let load = goodput::Load::against(&mock.url).slo("ttft=1m").flag("requests", "5").flag("warmup", "0");
    let sheet = load.clone().flag("save-text", "true").run(place.path("out")).unwrap();
    assert_eq!((sheet.tasks("good"), mock.seen().len()), (Some(5), 5));
    assert!(!sheet.is_interrupted());
    let refused = load.clone().flag("model", "absent").run(place.path("none")).unwrap_err();
    assert!(refused.is_unmeasured() && !load.run(place.path("out")).unwrap_err().is_unmeasured());
    assert_eq!(place.json("verify out")["verified"], true);
    assert_mentions(&load.run(place.path("out")).unwrap_err().to_string(), &["already holds a run"]);
    let cancelled = load.cancel_on(std::sync::Arc::new(true.into())).run(place.path("other"));
    assert_eq!((cancelled.unwrap_err().to_string(), mock.seen().len()), ("the job was cancelled".into(), 5));
}

#[test]
fn the_debug_log_is_off_until_asked_for_and_holds_no_secret() {
    let mock = Mock::new(|request, wire| {
        wire.refuse("500 Internal Server Error", &format!("{:?} {}", request.headers, request.line))
    });
    let log = |place: Place, flag: &str| {
        let flags = format!("{flag} --requests 2 -H x-api-key:SECRET-2");
        let arguments = Place::run_flags(&format!("{}/v1?key=SECRET-3", mock.url), &flags);
        let stderr =
            String::from_utf8(place.with("GOODPUT_API_KEY", "SECRET-1").output(&arguments).stderr).unwrap();
        stderr.lines().filter(|line| line.starts_with('[')).collect::<Vec<_>>().join("\n")
    };
    assert_eq!(log(Place::new(), ""), "");
    for text in
        [log(Place::new().with("RUST_LOG", "warn"), "-v"), log(Place::new().with("RUST_LOG", "trace"), "")]
    {
        assert_mentions(&text, &["DEBUG goodput_engine", "/v1/models", "[redacted]"]);
        assert!(!text.contains("SECRET"), "{text}");
    }
}
