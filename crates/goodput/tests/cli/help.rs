//! The short help, the manual page, and the tips for those who come from another tool.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::surface::{commands, printed};
use crate::{Place, assert_mentions};

#[test]
fn every_short_help_fits_two_screens_and_has_an_example() {
    let place = Place::new().with("COLUMNS", "80");
    for command in commands(&place, "").into_iter().chain([String::new()]) {
        let help = printed(&place, &format!("{command} -h"));
        assert!(help.lines().count() < 50, "{help}");
        assert!(help.lines().all(|line| line.chars().count() <= 80), "{help}");
        // Each line of an example is a comment, a whole command, or the rest of one after a backslash.
        let examples = help.split_once("Examples:\n").expect(&help).1.replace("\\\n", "");
        assert!(examples.lines().all(|line| line.starts_with("  # ") || line.contains("goodput ")), "{help}");
    }
    assert!(!printed(&place, "run -h").contains("--backoff"));
    assert_mentions(&printed(&place, "run --help"), &["--backoff"]);
}

#[test]
fn every_example_that_loads_a_server_passes_a_dry_run() {
    let place = Place::new();
    place.write("chats.jsonl", r#"{"prompt": "Hello"}"#);
    let helps =
        ["", "run", "sweep", "search"].map(|command| printed(&place, &format!("{command} -h"))).concat();
    let helps = helps.replace(" \\\n   ", "");
    let examples: Vec<_> = helps.lines().filter_map(|line| line.strip_prefix("  goodput ")).collect();
    let loads: Vec<_> =
        examples.iter().filter_map(|line| line.split_once(" --url http://localhost:8000")).collect();
    assert!(loads.len() >= 9, "{examples:#?}");
    for (command, flags) in loads {
        assert_eq!(place.json(&format!("{command}{flags} --dry-run"))["format"], 1);
    }
}

#[test]
fn the_manual_has_every_command_and_flag_the_exit_codes_and_the_environment() {
    let place = Place::new();
    let page = printed(&place, "man").replace("\\-", "-");
    assert_mentions(&page, &[".TH goodput 1", "EXIT STATUS", "130", "ENVIRONMENT", "GOODPUT_API_KEY"]);
    for command in commands(&place, "") {
        assert_mentions(&page, &[&format!("goodput{command}")]);
        let help = printed(&place, &format!("{command} --help"));
        let flags = help.lines().filter_map(|line| line.strip_prefix("      --")?.split([' ', '[']).next());
        flags.for_each(|flag| assert_mentions(&page, &[&format!("\\fB--{flag}\\fR")]));
    }
}

#[test]
fn another_tools_command_line_gets_our_flags_with_its_values() {
    for (line, ours) in [
        ("run --request-rate=4", &["`--rate 4` here"][..]),
        ("run --max-concurrency 8", &["`--concurrency 8`"]),
        (
            "bench serve --backend openai-chat --host gpu1 --port 9000 --request-rate inf --max-concurrency 8 \
             --num-prompts 50 --goodput ttft:500 tpot:40 e2el:9000 --top-p 0.9 --model m",
            &[
                "`goodput run`",
                "`--api chat`",
                "`--url http://gpu1:9000`",
                "`--rate inf`",
                "`--max-in-flight 8`",
                "`--requests 50`",
                "`--slo ttft=500ms,tpot=40ms,e2e=9000ms`",
                r#"`--extra-body '{"top_p":0.9}'`"#,
            ],
        ),
        (
            "profile -m m --isl 300 --benchmark-duration 60 --goodput output_token_throughput_per_user:20 --streaming",
            &[
                "`--model m`",
                "`--input-tokens 300`",
                "`--duration 60s`",
                "`--slo speed=20tok/s`",
                "--no-stream",
            ],
        ),
        (
            "run --backend kind=openai_http,target=http://a:1 --profile kind=constant,rate=10 \
             --constraint kind=max_duration,seconds=20 --data kind=synthetic_text,prompt_tokens=128,output_tokens=9",
            &[
                "`--url http://a:1`",
                "`--rate 10 --arrival constant`",
                "`--duration 20s`",
                "--output-tokens 9`",
            ],
        ),
        ("run --num-profile-runs 3", &["`--repeats 3` in `goodput sweep`"]),
        ("run --use-beam-search", &["no equivalent"]),
        ("run --durration 5s", &["'--duration'"]),
    ] {
        let error = Place::new().error(line, 2);
        assert_mentions(&error, ours);
        assert!(!error.contains("'--requests'"), "{error}");
    }
}

#[test]
fn a_tip_repeats_no_secret() {
    let line = "run --api-key SECRET-1 --base-url http://me:SECRET-2@a:1 --extra-inputs api_key:SECRET-3 \
                --backend kind=openai_http,target=http://a:1,api_key=SECRET-4";
    let error = Place::new().error(line, 2);
    assert_mentions(&error, &["GOODPUT_API_KEY"]);
    assert!(!error.contains("SECRET"), "{error}");
}

#[test]
fn a_config_key_and_a_python_keyword_get_the_same_tips_in_their_own_spelling() {
    let place = Place::new();
    for (file, tip) in [
        ("request_rate = 4", "`rate = 4`"),
        ("[run]\nmax-seconds = 30", r#"`duration = "30s"`"#),
        ("concurency = 4", "Did you mean `concurrency`?"),
    ] {
        place.write("a.toml", file);
        assert_mentions(&place.error("run --config a.toml", 2), &[tip]);
    }
    for (options, tip) in [
        (json!({"random_input_len": 9}), "`input_tokens=9`"),
        (json!({"ouput_tokens": 9}), "`output_tokens`?"),
    ] {
        let mut child = place.command("python").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        // A job stops when its input closes, so that stays open until it has answered.
        let mut input = child.stdin.take().unwrap();
        writeln!(input, "{}", json!({"job": "run", "options": options, "run": {}})).unwrap();
        assert_mentions(&String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap(), &[tip]);
    }
}
