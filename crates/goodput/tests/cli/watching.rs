//! `watch`, on files and standard input.

mod otlp;

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::{Place, assert_mentions, schema, wait_until};

const JUDGING: &str = "--slo ttft=1s --by model";
const ALL: &str = "goodput_window_tasks{window=\"all\"}";

/// A `watch` that is killed when it is dropped.
struct Watch {
    child: Option<Child>,
    /// Where it serves its metrics, and where it receives spans.
    metrics: String,
    traces: String,
    token: String,
}

/// LiteLLM's record of request `n`, of which every tenth is slow and every 25th fails.
fn record(n: u32) -> String {
    let (start, fails) = (1_772_323_200.013 + f64::from(n) / 10.0, n % 25 == 24);
    let line = json!({
        "id": format!("r{n}"), "litellm_call_id": format!("c{n}"), "call_type": "acompletion", "stream": true,
        "model": (["a", "b\"\\"][n as usize % 2]), "status": if fails { "failure" } else { "success" },
        "startTime": start, "completionStartTime": start + if n.is_multiple_of(10) { 1.5 } else { 0.25 }, "endTime": start + 3.1,
        "prompt_tokens": 100 + n % 13, "completion_tokens": if fails { 0 } else { 40 },
        "messages": [{"role": "user", "content": "a private prompt"}], "end_user": "a private name",
    });
    format!("{line}\n")
}

fn records(numbers: std::ops::Range<u32>) -> String {
    numbers.map(record).collect()
}

fn append(place: &Place, name: &str, text: &str) {
    File::options()
        .create(true)
        .append(true)
        .open(place.path(name))
        .unwrap()
        .write_all(text.as_bytes())
        .unwrap();
}

pub fn piped(place: &Place, flags: &str, file: &str) -> std::process::Output {
    place.command(&format!("watch - {flags}")).stdin(File::open(place.path(file)).unwrap()).output().unwrap()
}

impl Watch {
    fn start(place: &Place, flags: &str) -> Self {
        let mut command =
            place.command(&format!("watch {flags} {JUDGING} --join-wait 0s --export-metrics 0 --json"));
        let child =
            command.stdout(Stdio::piped()).stderr(File::create(place.path("said")).unwrap()).spawn().unwrap();
        let said = || fs::read_to_string(place.path("said")).unwrap();
        wait_until(|| said().contains("of requests") || said().contains("error:"));
        let address = |path: &str| {
            let said = said();
            said.split_whitespace()
                .find_map(|word| word.strip_prefix("http://")?.strip_suffix(path))
                .unwrap_or_default()
                .into()
        };
        let watch = Self {
            child: Some(child),
            metrics: address("/metrics"),
            traces: address("/v1/traces"),
            token: String::new(),
        };
        assert!(!watch.metrics.is_empty(), "{}", said());
        watch
    }

    /// The head and the body of the reply.
    fn ask(&self, address: &str, head: &str, body: &[u8]) -> (String, Vec<u8>) {
        let (mut socket, mut reply) = (TcpStream::connect(address).unwrap(), Vec::new());
        let head = format!(
            "{head}\r\n{}host: h\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
            self.token,
            body.len()
        );
        socket.write_all(&[head.as_bytes(), body].concat()).unwrap();
        socket.read_to_end(&mut reply).unwrap();
        let end = reply.windows(4).position(|four| four == b"\r\n\r\n").unwrap();
        (String::from_utf8_lossy(&reply[..end]).into(), reply.split_off(end + 4))
    }

    fn metric(&self, series: &str) -> Option<f64> {
        let page = String::from_utf8(self.ask(&self.metrics, "GET /metrics HTTP/1.1", b"").1).unwrap();
        page.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
    }

    fn wait_for(&self, requests: u32) {
        wait_until(|| self.metric(ALL) >= Some(requests.into()));
        assert_eq!(self.metric(ALL), Some(requests.into()));
    }

    fn problems(&self, problem: &str) -> f64 {
        self.metric(&format!("goodput_watch_problem_records_total{{problem=\"{problem}\"}}")).unwrap()
    }

    fn stop(mut self, signal: Signal) -> Value {
        let child = self.child.take().unwrap();
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(0));
        schema::described(&output)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take() {
            child.kill().and_then(|()| child.wait()).unwrap();
        }
    }
}

fn assert_same_figures(watched: &Value, reported: &Value) {
    for key in [
        "tasks",
        "attempts",
        "misses",
        "tokens",
        "figures",
        "latency_ms",
        "groups",
        "error_budget",
        "require",
        "window",
    ] {
        assert_eq!(watched[key], reported[key], "{key}");
    }
}

#[test]
fn watch_and_report_give_the_same_figures_however_the_records_are_saved() {
    let place = Place::new();
    // The last is a retry of the first failure, and comes long after it.
    let retry = record(25).replace("\"c25\"", "\"c24\"").replace("\"r25\"", "\"again\"");
    let text =
        records(300..500) + &records(0..300) + &record(7) + "not a record\n{\"startTime\": 17\n" + &retry;
    place.write("log.jsonl", &text);
    let flags = format!("{JUDGING} --group-slo a:ttft=2s --require 99% --json");
    let reported = schema::described(&place.output(&format!("report log.jsonl {flags}")));
    assert_eq!((&reported["tasks"]["entered"], &reported["attempts"]), (&json!(500), &json!(501)));

    let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(text.as_bytes()).unwrap();
    place.write("packed", packed.finish().unwrap());
    place.write("windows", format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n\r\n")));
    place.write("wide", Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes)));
    for file in ["log.jsonl", "packed", "windows", "wide"] {
        let output = piped(&place, &flags, file);
        let watched = schema::described(&output);
        assert_same_figures(&watched, &reported);
        assert_eq!((crate::findings(&watched), output.status.code()), (crate::findings(&reported), Some(1)));
    }
}

#[test]
fn a_followed_file_counts_each_request_once_through_rotations_and_kills() {
    let place = Place::new();
    let follow = || Watch::start(&place, "log.jsonl --out kept");
    let (watch, torn) = (follow(), record(50));
    assert_eq!((watch.metric(ALL), watch.metric("goodput_attainment{window=\"5m\"}")), (Some(0.0), None));
    append(&place, "log.jsonl", &(records(0..50) + &torn[..90]));
    watch.wait_for(50);
    // 5 are slow, and 2 others fail.
    assert_eq!(watch.metric("goodput_attainment{window=\"5m\"}"), Some(0.86));
    assert_eq!(watch.metric("goodput_burn_rate{window=\"1h\"}"), Some(14.0));
    assert_eq!(watch.metric(r#"goodput_attainment{group="b\"\\",model="b\"\\",window="5m"}"#), Some(0.96));
    assert_mentions(&place.error("watch log.jsonl --out kept", 2), &["kept"]);

    append(&place, "log.jsonl", &torn[90..]);
    fs::rename(place.path("log.jsonl"), place.path("log.jsonl.1")).unwrap();
    append(&place, "log.jsonl", &records(51..100));
    watch.wait_for(100);
    drop(watch);
    append(&place, "log.jsonl", &records(100..120));
    fs::copy(place.path("log.jsonl"), place.path("log.jsonl.0")).unwrap();
    place.write("log.jsonl", records(120..200));
    let watch = follow();
    watch.wait_for(200);
    assert_eq!([watch.problems("repeated"), watch.problems("malformed")], [0.0; 2]);
    let watched = watch.stop(Signal::SIGINT);

    place.write("all.jsonl", records(0..200));
    assert_same_figures(&watched, &place.json(&format!("report all.jsonl {JUDGING}")));
    assert_same_figures(&watched, &place.json(&format!("report kept {JUDGING}")));
    assert_mentions(&place.error("report kept --by tenant", 2), &["does not hold tenant"]);
    for file in fs::read_dir(place.path("kept")).unwrap() {
        assert!(!fs::read_to_string(file.unwrap().path()).unwrap().contains("private"));
    }
}

#[test]
fn the_same_input_piped_in_again_counts_nothing_twice() {
    let place = Place::new();
    place.write("log.jsonl", records(0..30));
    for _ in 0..2 {
        assert_eq!(
            schema::described(&piped(&place, "--out kept --json", "log.jsonl"))["tasks"]["entered"],
            30
        );
    }
    assert_eq!(place.json("report kept --by model")["groups"][1]["tasks"]["entered"], 15);
}

#[test]
fn a_filter_saves_what_it_chose_and_not_the_names_that_it_chose_by() {
    let place = Place::new();
    let log = records(0..30) + &records(30..40).replace("private name", "private other");
    let filter = "--where tenant=a-private-name";
    place.write("log.jsonl", log.replace("a private ", "a-private-"));
    let output =
        piped(&place, &format!("{filter} --by model --group-slo typo:e2e=1s --out kept"), "log.jsonl");
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_mentions(&said, &["--where=", "names typo"]);
    for file in fs::read_dir(place.path("kept")).unwrap() {
        assert!(!fs::read_to_string(file.unwrap().path()).unwrap().contains("private"));
    }
    let entered = |flags: &str| place.json(&format!("report kept {flags}"))["tasks"]["entered"].take();
    assert_eq!([filter, "", &format!("--where model=a {filter}")].map(entered), [30, 40, 15]);
    assert_mentions(
        &place.error("watch log.jsonl --out kept --where tenant=b", 2),
        &["does not hold tenant"],
    );
}

#[test]
fn lines_that_were_rotated_out_of_reach_rule_out_a_pass_for_good() {
    let place = Place::new();
    place.write("log.jsonl", records(1..10));
    Watch::start(&place, "log.jsonl --out kept").wait_for(9);
    place.write("log.jsonl", records(11..20));
    let watch = Watch::start(&place, "log.jsonl --out kept");
    watch.wait_for(18);
    assert_eq!(watch.problems("malformed"), 1.0);
    assert!(crate::findings(&place.json("report kept")).contains(&"malformed_records"));
}

#[test]
fn what_cannot_be_watched_is_refused_with_the_fix() {
    let place = Place::new();
    place.write("log.gz", b"\x1f\x8b\x08");
    place.write("empty", "\n");
    for (flags, advice) in [
        ("", "--otlp 4318"),
        ("a --otlp 0", "Give one"),
        (".", "a folder"),
        ("log.gz", "compressed"),
        ("no/log", "does not exist"),
        ("a --out .", "other files"),
        ("a --keep 1d", "--out"),
        ("a --windows 10ms", "1s or more"),
        ("a --token-file empty", "holds no token"),
    ] {
        assert_mentions(&place.error(&format!("watch {flags}"), 2), &[advice]);
    }
    place.write("table.csv", "a,b\n1,2\n");
    let output = piped(&place, "", "table.csv");
    assert_eq!(output.status.code(), Some(2));
    assert_mentions(&String::from_utf8_lossy(&output.stderr), &["none of its 2 lines", "goodput report"]);
}
