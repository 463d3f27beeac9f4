//! Any file is read or refused, as a log, a trace, a dataset and whatever else users bring.
#![no_main]

use import::Reader;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = std::env::temp_dir().join(format!("import-{}", std::process::id()));
    std::fs::write(&file, bytes).unwrap();
    if let Ok(sheet) = goodput::Audit::of(&file).flag("require", "90%").run() {
        assert!(sheet.tasks("good") <= sheet.tasks("entered"));
    }
    let mut reader = Reader::default();
    match bytes.len() % 6 {
        0 => drop(reader.trace(&file)),
        1 => drop(reader.dataset(&file, None)),
        2 => drop(reader.batches(&file)),
        3 => drop(reader.power(&file)),
        4 => drop(reader.verdicts(&file)),
        _ => drop(reader.claim(&file.to_string_lossy())),
    }
});
