//! Runs that are interrupted, killed, frozen or flooded, or that lose their server, key or disk.

mod disks;
pub mod floods;
mod mishaps;

use std::io::Write;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::mock::{Mock, pause};
use crate::{Place, assert_mentions, bridge, findings, wait_until};

fn start(place: &Place, mock: &Mock, flags: &str) -> Child {
    let mut command = place.command(&Place::run_flags(&mock.url, &format!("{flags} --json")));
    command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
}

fn signal(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
}

/// Ten tasks: three complete, four hang after two tokens, and three wait for a slot.
fn stuck_run(place: &Place) -> Child {
    let mock = Mock::new(|request, wire| match request.number {
        0..3 => wire.answer(request),
        _ => wire.open().and_then(|()| wire.tokens(2)).and_then(|()| wire.hang()),
    });
    let child = start(place, &mock, "--rate 1000 --max-in-flight 4 --requests 10 --timeout 2m");
    wait_until(|| {
        [("due", 10), ("begin", 7), ("end", 3)]
            .iter()
            .all(|&(kind, count)| place.records(kind).len() == count)
    });
    wait_until(|| mock.seen().len() == 7);
    pause(300);
    child
}

#[test]
fn ctrl_c_writes_the_report_with_every_task_in_it() {
    let place = Place::new();
    let child = stuck_run(&place);
    signal(&child, Signal::SIGINT);
    let output = child.wait_with_output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &report["run"]["state"]), (Some(130), &json!("interrupted")));
    assert_eq!(
        (bridge(&report), &report["tokens"]["generated"]),
        ([10, 3, 0, 0, 7, 0, 3], &json!(3 * 20 + 4 * 2))
    );
    assert_eq!(std::fs::read(place.path("out/report.json")).unwrap(), output.stdout);
}

#[test]
fn a_killed_run_keeps_every_attempt_and_survives_a_torn_line() {
    let place = Place::new();
    let mut child = stuck_run(&place);
    child.kill().and_then(|()| child.wait()).unwrap();
    let mut ledger = std::fs::OpenOptions::new().append(true).open(place.path("out/ledger.jsonl")).unwrap();
    ledger.write_all(br#"{"type":"end","task":"t3","att"#).unwrap();
    let report = place.json("report out");
    assert_eq!((bridge(&report), &report["attempts"]), ([10, 3, 0, 0, 0, 7, 3], &json!(7)));
    assert_mentions(&findings(&report).join(" "), &["interrupted", "torn_ledger", "uncounted_tokens"]);
}

#[test]
fn a_miss_that_a_frozen_client_caused_marks_the_run_client_limited() {
    let [frozen, sent] = [(); 2].map(|()| Arc::new(AtomicBool::new(false)));
    let flags = (frozen.clone(), sent.clone());
    let mock = Mock::new(move |_, wire| {
        wire.open()?;
        wait_until(|| flags.0.load(Ordering::SeqCst));
        wire.tokens(1)?;
        pause(3000);
        wire.tokens(1)?;
        wire.finish(Some((5, 2)))?;
        flags.1.store(true, Ordering::SeqCst);
        Ok(())
    });
    let place = Place::new();
    let child = start(&place, &mock, "--requests 1 --slo ttft=2900ms");
    wait_until(|| mock.seen().len() == 1);
    signal(&child, Signal::SIGSTOP);
    pause(100);
    frozen.store(true, Ordering::SeqCst);
    wait_until(|| sent.load(Ordering::SeqCst));
    signal(&child, Signal::SIGCONT);
    let report: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!((bridge(&report)[6], &report["client"]["coalesced_share"]), (0, &json!(1.0)));
    assert!(findings(&report).contains(&"client_limited"));
    assert_eq!(place.json("report out --slo ttft=1m")["client"]["limited"], false);
}

#[test]
fn a_hang_up_stops_the_run_though_nothing_can_be_printed_unless_it_is_ignored() {
    // Under nohup a child would inherit the ignored signal. One that is handled here has its default there.
    signal_hook::flag::register(signal_hook::consts::SIGHUP, Arc::default()).unwrap();
    for (trap, code, state) in [("", 130, "interrupted"), ("trap '' HUP;", 0, "complete")] {
        let hung_up = Arc::new(AtomicBool::new(false));
        let may_answer = hung_up.clone();
        let mock = Mock::new(move |request, wire| {
            wait_until(|| may_answer.load(Ordering::SeqCst));
            if code == 0 {
                pause(200)
            } else {
                wire.hang()?
            }
            wire.answer(request)
        });
        // Writes to /dev/full fail, as they do to a terminal that has closed.
        let terminal = if code == 0 || !cfg!(target_os = "linux") { "/dev/null" } else { "/dev/full" };
        let script =
            format!("{trap} exec \"$0\" {} >{terminal} 2>&1", Place::run_flags(&mock.url, "--requests 1"));
        let place = Place::new();
        let mut child =
            place.prepare("/bin/sh").args(["-c", &script, env!("CARGO_BIN_EXE_goodput")]).spawn().unwrap();
        wait_until(|| mock.seen().len() == 1);
        signal(&child, Signal::SIGHUP);
        hung_up.store(true, Ordering::SeqCst);
        assert_eq!(child.wait().unwrap().code(), Some(code));
        let report: Value =
            serde_json::from_slice(&std::fs::read(place.path("out/report.json")).unwrap()).unwrap();
        assert_eq!(report["run"]["state"], state);
    }
}
