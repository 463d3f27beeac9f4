//! Full disks, shared folders, and output files that are not ordinary files.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Output, Stdio};

use serde_json::{Value, json};

use crate::mock::Mock;
use crate::{Place, assert_mentions, findings, wait_until};

/// Runs a shell's command line, in which `goodput` is the binary under test.
fn shell(place: &Place, line: &str) -> Output {
    let line = line.replace("goodput", "\"$0\"");
    place.prepare("/bin/sh").args(["-c", &line, env!("CARGO_BIN_EXE_goodput")]).output().unwrap()
}

fn with_a_run() -> Place {
    let place = Place::new();
    place.run(&Mock::healthy().url, "--requests 40");
    place
}

#[test]
fn a_file_that_cannot_be_written_whole_leaves_the_old_one() {
    let place = with_a_run();
    for form in ["csv", "html", "md", "xlsx"] {
        place.write("old", "as it was");
        let output = shell(&place, &format!("ulimit -f 1; goodput report out --{form} old"));
        assert_eq!(output.status.code(), Some(2), "{form}");
        assert_eq!(fs::read_to_string(place.path("old")).unwrap(), "as it was");
        assert_eq!(fs::read_dir(place.path("")).unwrap().count(), 2, "no draft is left");
    }
}

#[test]
fn links_pipes_and_standard_output_are_written_through() {
    let place = with_a_run();
    place.write("private.csv", "old");
    fs::set_permissions(place.path("private.csv"), Permissions::from_mode(0o600)).unwrap();
    for (link, file) in [("link", "private.csv"), ("dangling", "new.csv")] {
        symlink(file, place.path(link)).unwrap();
        place.json(&format!("report out --csv {link}"));
        assert!(place.path(link).is_symlink());
        assert_eq!(fs::read_to_string(place.path(file)).unwrap().lines().count(), 41);
    }
    assert_eq!(place.path("private.csv").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let table = fs::read(place.path("new.csv")).unwrap();
    assert!(place.output("report out --csv /dev/stdout").stdout.starts_with(&table));
    shell(&place, "goodput report out --csv /dev/stdout >> both");
    let both = fs::read(place.path("both")).unwrap();
    assert!(both.starts_with(&table) && both.len() > table.len());
    nix::unistd::mkfifo(&place.path("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    let mut writer =
        place.command("report out --csv pipe").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    assert_eq!(fs::read(place.path("pipe")).unwrap(), table);
    assert!(writer.wait().unwrap().success());
}

#[test]
fn a_full_disk_still_gives_a_report_that_counts_what_the_ledger_lacks() {
    let (place, mock) = (Place::new(), Mock::healthy());
    let run = Place::run_flags(&mock.url, "--concurrency 1 --duration 10m --json");
    let output = shell(&place, &format!("ulimit -f 40; goodput {run}"));
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), findings(&report)[0]), (Some(3), "unrecorded_requests"));
    assert_eq!(place.json("report out"), report);

    // The stop may come between the last request's record and its write to the socket.
    let counted = place.records("begin").len() + report["run"]["unrecorded"].as_u64().unwrap() as usize;
    wait_until(|| mock.seen().len() + 1 >= counted);
    assert!(mock.seen().len() <= counted && report["run"]["unrecorded"] != json!(0));
}

#[test]
fn a_folder_takes_one_command_at_a_time() {
    let (place, mock) = (Place::new(), Mock::new(|_, wire| wire.hang()));
    let run = Place::run_flags(&mock.url, "--concurrency 1 --requests 1");
    let sweep = run.replacen("run", "sweep", 1);
    let mut first = place.command(&sweep).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| mock.seen().len() == 1);
    for second in [&sweep, &run.replacen("run", "search", 1)] {
        assert_mentions(&place.error(second, 2), &["another goodput is writing to out"]);
    }
    assert_mentions(&place.error(&run, 2), &["Choose another --out"]);
    first.kill().and_then(|()| first.wait()).unwrap();
    assert_eq!(mock.seen().len(), 1);
}

#[test]
fn a_stored_file_past_its_limit_is_refused_unread() {
    let place = with_a_run();
    for (file, bytes, limit) in [
        ("metrics.jsonl", 20 << 20, "16 MiB"),
        ("metrics.jsonl", 3 << 30, "1 GiB"),
        ("manifest.json", 5 << 30, "64 MiB"),
        ("study.json", 5 << 30, "64 MiB"),
    ] {
        File::create(place.path(&format!("out/{file}"))).unwrap().set_len(bytes).unwrap();
        let output = shell(&place, "ulimit -d 500000; goodput report out");
        assert_eq!(output.status.code(), Some(2));
        assert_mentions(&String::from_utf8_lossy(&output.stderr), &[file, limit]);
    }
}
