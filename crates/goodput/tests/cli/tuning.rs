//! `tune`, on the simulated server and on scripts that misbehave.

use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::simulator::Served;
use crate::{Place, assert_mentions, schema, wait_until};

/// It notes each start, and leaves a process that ignores SIGTERM and one in a session of its own.
const SERVER: &str = r#"echo "$3" >> starts
case "$3" in
    broken*) echo 'loading the model'; echo "out of memory with $HF_TOKEN" >&2; exit 7 ;;
    silent) exec sleep 600 ;;
    dies) "$1" serve --port "$2" & until [ -e out/*dies/01*/ledger.jsonl ]; do sleep 0.1; done; exit 9 ;;
    stubborn) (trap '' TERM; exec sleep 600) & echo $! >> pids; setsid sleep 600 & echo $! >> pids; set -- "$1" "$2" 1 ;;
esac
echo $$ >> pids
exec "$1" serve --port "$2" --max-queue 0 --step 1ms --slots "$3"
"#;

/// A place with the script, and a port for its server. That refuses a request with no slot, so its capacity is its slots.
struct Tuning {
    place: Place,
    port: u16,
}

impl Tuning {
    fn new() -> Self {
        let place = Place::new().with("PATH", "/usr/bin:/bin");
        place.write("server.sh", SERVER);
        Self { place, port: TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port() }
    }

    fn command(&self, values: &str, flags: &str) -> Command {
        let (program, port) = (env!("CARGO_BIN_EXE_goodput"), self.port);
        let mut command = self.place.command(&format!(
            "tune --url http://127.0.0.1:{port} --concurrency 1 --requests 40 --warmup 0 --input-tokens 20 --output-tokens 30 \
             --slo ttft=1m --require 70% --metrics off --out out {flags}"
        ));
        command.args([
            "--launch",
            &format!("HF_TOKEN=sk-abcdef0123456789abcdef bash server.sh '{program}' {port} {{slots}}"),
        ]);
        command.args(["--try", &format!("slots={values}")]);
        command
    }

    fn json(&self, values: &str, flags: &str) -> (Option<i32>, Value) {
        let output = self.command(values, &format!("{flags} --json")).output().unwrap();
        (output.status.code(), schema::described(&output))
    }

    fn lines(&self, name: &str) -> Vec<String> {
        std::fs::read_to_string(self.place.path(name)).unwrap_or_default().lines().map(Into::into).collect()
    }

    fn is_anything_left(&self) -> bool {
        self.lines("pids").iter().any(|pid| kill(Pid::from_raw(pid.parse().unwrap()), None).is_ok())
    }
}

fn of_each(report: &Value, pointer: &str) -> Value {
    report["ranking"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it.pointer(pointer).cloned().unwrap_or_default())
        .collect()
}

#[test]
fn the_best_setting_is_measured_again_and_a_second_command_measures_only_what_is_new() {
    let tuning = Tuning::new();
    let (code, report) = tuning.json("4,1", "");
    assert_eq!((code, &report["winner"]), (Some(0), &json!("slots=4")));
    assert_eq!(
        (of_each(&report, "/load"), of_each(&report, "/is_fresh")),
        (json!([4.0, 1.0]), json!([true, false]))
    );
    assert!(report["command"].as_str().unwrap().ends_with(&format!(" {} 4", tuning.port)));
    assert_eq!(tuning.lines("starts"), ["1", "4", "4"]);
    let seed = |folder: &str| {
        tuning.place.json(&format!("report out/{folder}"))["manifest"]["workload"]["seed"].clone()
    };
    assert_ne!(seed("02-slots-4"), seed("03-slots-4-fresh"));
    assert_eq!(tuning.place.json("verify out/03-slots-4-fresh")["verified"], true);

    let (_, resumed) = tuning.json("1,2,4", "--csv rows.csv --xlsx rows.xlsx");
    assert_eq!(of_each(&resumed, "/name"), json!(["slots=4", "slots=2", "slots=1"]));
    assert_eq!(tuning.lines("starts"), ["1", "4", "4", "2"]);
    let changed = tuning.command("1", "--seed 5").output().unwrap();
    assert_mentions(&String::from_utf8_lossy(&changed.stderr), &["another workload", "--seed=5"]);
    let relabelled = tuning.command("1", "--set hardware=H100").output().unwrap();
    assert_mentions(&String::from_utf8_lossy(&relabelled.stderr), &["another --set"]);
    assert!(!tuning.is_anything_left());
}

#[test]
fn a_setting_that_crashes_or_never_starts_is_a_result_and_no_value_is_run() {
    let (tuning, hostile) = (Tuning::new(), "broken; touch owned $(touch owned)");
    let (code, report) = tuning.json(&format!("{hostile},silent,dies"), "--wait 5s");
    assert_eq!((code, &report["winner"]), (Some(3), &Value::Null));
    assert_eq!(of_each(&report, "/failure/kind"), json!(["never_started", "never_started", "crashed"]));
    assert_eq!(of_each(&report, "/failure/exit_code"), json!([7, null, 9]));
    assert_eq!(
        report["ranking"][0]["failure"]["log_tail"],
        json!(["loading the model", "out of memory with [redacted]"])
    );
    assert_eq!((&*tuning.lines("starts")[0], tuning.place.path("owned").exists()), (hostile, false));
    for saved in ["report.json", "report.html", "tuning-plan.json"] {
        assert!(!tuning.lines(&format!("out/{saved}")).concat().contains("abcdef0123456789"), "{saved}");
    }
    assert!(TcpStream::connect(("127.0.0.1", tuning.port)).is_err());
}

#[test]
#[cfg(target_os = "linux")]
fn nothing_that_it_started_outlives_it_even_if_it_is_killed() {
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let tuning = Tuning::new();
        let mut child =
            tuning.command("stubborn", "").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        wait_until(|| tuning.place.path("out/01-slots-stubborn/study.json").exists());
        assert!(tuning.lines("pids").len() == 3 && tuning.is_anything_left());
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        let status = child.wait().unwrap();
        if signal == Signal::SIGINT {
            assert_eq!((status.code(), tuning.is_anything_left()), (Some(130), false));
        }
        wait_until(|| !tuning.is_anything_left());
    }
}

#[test]
fn a_server_that_is_there_already_is_not_measured() {
    let mut tuning = Tuning::new();
    let other = Served::start(&tuning.place, "");
    tuning.port = other.1.rsplit(':').next().unwrap().parse().unwrap();
    let output = tuning.command("1", "").output().unwrap();
    assert_mentions(&String::from_utf8_lossy(&output.stderr), &["already answers"]);
    assert_eq!((output.status.code(), tuning.lines("starts").len()), (Some(2), 0));
}

#[test]
fn a_section_named_tune_goes_to_the_command_that_has_its_keys() {
    let place = Place::new();
    place
        .write("new.toml", "[tune]\nlaunch = \"serve {n}\"\nurl = \"localhost:9\"\n[tune.try]\nn = [1, 2]\n");
    let planned = place.output("tune --config new.toml --dry-run");
    assert_mentions(&String::from_utf8_lossy(&planned.stderr), &["serve 1\nserve 2\n"]);
    place.write("old.toml", "[tune]\nprofile = \"absent.json\"\nrate = 1\n");
    assert_mentions(&place.error("hpa tune --config old.toml", 2), &["absent.json"]);
    assert_mentions(&place.error("tune --config old.toml --url localhost:9", 2), &["--launch is required"]);
}
