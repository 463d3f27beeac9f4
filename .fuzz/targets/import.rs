//! Any file is read or refused, as a log, a trace, a dataset and whatever else users bring.
//!
//! The first byte chooses the reader, and the rest is the file.
#![no_main]

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use audit::{Audit, AuditOptions, Subject};
use import::{Grading, Options, Reader};
use ledger::{LedgerSummary, Metric, Quantity, Stat};

/// A folder in memory, where there is one.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let shared = Path::new("/dev/shm");
    let parent = if shared.is_dir() { shared.into() } else { std::env::temp_dir() };
    let folder = parent.join(format!("goodput-fuzz-{}", std::process::id()));
    std::fs::create_dir_all(&folder).unwrap();
    folder
});

fn audit(mut reader: Reader, file: &Path) {
    let Ok(imported) = reader.log(file) else { return };
    let options = AuditOptions { require: Some(0.9), ..AuditOptions::default() };
    let mut audit = Audit::new(Subject::Log(Box::new(imported.log.clone())), options);
    imported.each_task(|task| audit.add(task));
    let mut report = audit.finish(&LedgerSummary::default());
    let claim = [(Quantity::OutputRate, 1.4), (Quantity::Latency(Metric::Ttft, Some(Stat::Mean)), 500.0)];
    report.check_claims(&claim.into(), &[]);
    assert!(report.counts.tasks.good <= report.counts.tasks.entered);
}

/// A trace's sessions can be played to their end: each request waits only for earlier ones.
fn sessions(mut reader: Reader, file: &Path) {
    let Ok(trace) = reader.trace(file) else { return };
    for script in trace.scripts.iter().flat_map(|scripts| &scripts.sessions) {
        for (place, step) in (0u32..).zip(&script.steps) {
            assert!(step.after.iter().all(|&earlier| earlier < place));
        }
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((choice, contents)) = bytes.split_first() else { return };
    // Only its name tells a dataset's table from its plain text.
    let file = FOLDER.join(if choice % 16 == 5 { "file.csv" } else { "file" });
    std::fs::write(&file, contents).unwrap();
    let mut reader = Reader::default();
    let grading = Some(Grading { usual: None, has_command: false });
    match choice % 16 {
        1 => {
            let map = [("submitted_days", "a"), ("ttft_ms", "b"), ("error", "c"), ("ignore", "d")];
            let map = map.map(|(field, column)| (field.into(), column.into())).into();
            audit(Reader::new(Options { map, ..Options::default() }), &file);
        }
        2 => sessions(reader, &file),
        3 => drop(reader.lengths(&file)),
        4 => drop(reader.dataset(&file, None)),
        5 | 6 => drop(reader.dataset(&file, grading)),
        7 => drop(reader.batches(&file)),
        8 => drop(reader.power(&file)),
        9 => drop(reader.verdicts(&file)),
        10 => drop(reader.claim(&file.to_string_lossy())),
        11 => drop(reader.manifests(&file)),
        _ => audit(reader, &file),
    }
});
