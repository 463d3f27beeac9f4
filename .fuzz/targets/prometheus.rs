//! Any text is read or refused.
#![no_main]

use std::sync::LazyLock;

use wire::Vocabulary;

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| Vocabulary::new(Vec::new()));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(samples) = wire::parse_samples(&String::from_utf8_lossy(bytes)) {
        VOCABULARY.read(&samples);
    }
});
