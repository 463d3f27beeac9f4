//! A ledger that opens keeps its bridge, and its tasks when it is merged.
#![no_main]

use std::fs;

use goodput::Audit;

const MANIFEST: &str = include_str!("../../crates/goodput/tests/format-1/run/manifest.json");

libfuzzer_sys::fuzz_target!(|records: &[u8]| {
    let run = std::env::temp_dir().join(format!("ledger-{}", std::process::id()));
    let merged = run.join("merged");
    let _ = (fs::remove_dir_all(&merged), fs::create_dir(&run));
    fs::write(run.join("manifest.json"), MANIFEST)
        .and_then(|()| fs::write(run.join("ledger.jsonl"), records))
        .unwrap();
    let Ok(sheet) = Audit::of(&run).run() else { return };
    let outcomes = ["completed", "failed", "timed_out", "cancelled", "unfinished"].map(|it| sheet.tasks(it));
    assert_eq!(sheet.tasks("entered"), outcomes.into_iter().sum());
    Audit::of(&run).window("0s..200ms").flag("require", "90%").run().unwrap();
    ledger::merge(&[run], &merged).unwrap();
    assert_eq!(Audit::of(&merged).run().unwrap().tasks("good"), sheet.tasks("good"));
});
