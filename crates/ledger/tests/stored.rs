//! Reading a stored run: one of format 1, and that run damaged in each way.

use std::fs;
use std::path::Path;

use goodput_ledger::{Error, LEDGER_FILE, LedgerSummary, MANIFEST_FILE, Outcome, StoredRun, Task, TaskKind};

const MANIFEST: &str = include_str!("format-1/manifest.json");
const LEDGER: &str = include_str!("format-1/ledger.jsonl");

fn read_all(path: &Path) -> Result<(Vec<Task>, LedgerSummary), Error> {
    let mut run = StoredRun::open(path)?;
    let tasks = std::iter::from_fn(|| run.next_task().transpose()).collect::<Result<_, _>>()?;
    Ok((tasks, run.closing))
}

fn read(manifest: &str, ledger: &[u8]) -> Result<(Vec<Task>, LedgerSummary), Error> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(MANIFEST_FILE), manifest).unwrap();
    fs::write(folder.path().join(LEDGER_FILE), ledger).unwrap();
    read_all(folder.path())
}

#[test]
fn a_task_has_all_its_attempts_and_the_outcome_of_the_one_that_completed() {
    let (tasks, closing) = read(MANIFEST, LEDGER.as_bytes()).unwrap();
    let summary: Vec<_> = tasks.iter().map(|task| (&*task.id, task.attempts.len(), task.outcome())).collect();
    let expected = [
        ("w0", 1, Outcome::Completed),
        ("t0", 2, Outcome::Completed),
        ("t1", 1, Outcome::Cancelled),
        ("t2", 0, Outcome::Cancelled),
    ];
    assert_eq!((summary, closing.torn_line), (expected.into(), None));
}

#[test]
fn a_recorded_kind_is_read_and_a_missing_one_comes_from_the_id() {
    let kinds = |ledger: &str| {
        read(MANIFEST, ledger.as_bytes()).unwrap().0.iter().take(2).map(|task| task.kind).collect::<Vec<_>>()
    };
    assert_eq!(kinds(LEDGER), [TaskKind::Warmup, TaskKind::Load]);
    assert_eq!(kinds(&LEDGER.replace("w0", "c0.0")), [TaskKind::Probe, TaskKind::Load]);
    let recorded = LEDGER.replace(r#""phase":"warmup""#, r#""kind":"load","phase":"warmup""#);
    assert_eq!(kinds(&recorded), [TaskKind::Load, TaskKind::Load]);
}

#[test]
fn merging_keeps_each_kind() {
    let folder = tempfile::tempdir().unwrap();
    let manifest = MANIFEST.replacen('{', r#"{"shard": {"index": 0, "count": 1},"#, 1);
    let ledger = LEDGER.replace(r#""phase":"warmup""#, r#""kind":"probe","phase":"warmup""#);
    fs::write(folder.path().join(MANIFEST_FILE), manifest).unwrap();
    fs::write(folder.path().join(LEDGER_FILE), ledger).unwrap();
    let merged = folder.path().join("merged");
    goodput_ledger::merge(&[folder.path().into()], &merged).unwrap();
    let kinds: Vec<_> = read_all(&merged).unwrap().0.iter().map(|task| task.kind).collect();
    assert_eq!(kinds, [TaskKind::Probe, TaskKind::Load, TaskKind::Load, TaskKind::Load]);
}

#[test]
fn a_ledger_cut_at_any_byte_keeps_every_whole_record() {
    for length in LEDGER.find('\n').unwrap()..LEDGER.len() {
        let kept = &LEDGER.as_bytes()[..length];
        let (tasks, closing) = read(MANIFEST, kept).unwrap();
        let records: Vec<_> =
            kept.split(|&byte| byte == b'\n').map(serde_json::from_slice::<serde_json::Value>).collect();
        let count = |kind| records.iter().flatten().filter(|record| record["type"] == kind).count();
        assert_eq!(
            (tasks.len(), tasks.iter().map(|task| task.attempts.len()).sum()),
            (count("due"), count("begin"))
        );
        assert_eq!(
            closing.torn_line.is_some(),
            records.last().unwrap().is_err() && !kept.ends_with(b"\n"),
            "{length}"
        );
    }
}

#[test]
fn an_editors_line_ends_and_byte_order_mark_change_nothing() {
    let saved = format!("\u{feff}{}\r\n", LEDGER.replace('\n', "\r\n\r\n"));
    assert_eq!(
        read(&format!("\u{feff}{MANIFEST}"), saved.as_bytes()).unwrap(),
        read(MANIFEST, LEDGER.as_bytes()).unwrap()
    );
}

#[test]
fn no_line_can_go_missing_or_be_repeated_unnoticed() {
    let lines: Vec<_> = LEDGER.lines().collect();
    for index in 0..lines.len() {
        let repeated = [&lines[..=index], &lines[index..]].concat().join("\n");
        assert!(read(MANIFEST, repeated.as_bytes()).is_err(), "line {} repeated", index + 1);
        let missing = [&lines[..index], &lines[index + 1..]].concat().join("\n");
        assert!(
            read(MANIFEST, missing.as_bytes()).ok().is_none_or(|(_, closing)| closing.stop.is_none()),
            "line {} missing",
            index + 1
        );
    }
}

#[test]
fn damage_is_named_by_file_and_line() {
    for (from, to, message) in [
        (r#"{"type":"start""#, r#"{"type:"start""#, "ledger.jsonl, line 5: not a ledger record"),
        (
            r#""sent_ns":2000"#,
            r#""sent_ns":9000"#,
            "line 4: attempt 1 of request \"w0\": its times are out of order",
        ),
        (r#""run":"fixture""#, r#""run":"other""#, "line 1: this is the ledger of run \"other\""),
        (r#""format":1"#, r#""format":2"#, "Upgrade goodput"),
    ] {
        let error = read(MANIFEST, LEDGER.replacen(from, to, 1).as_bytes()).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    assert!(matches!(read(r#"{"format": 7}"#, b""), Err(Error::Newer { found: 7, .. })));
}
