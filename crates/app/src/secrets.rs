//! The secrets that the debug log must not show.

use std::sync::{LazyLock, Mutex, PoisonError};

use wire::Secrets;

/// The log belongs to the process, so its secrets do too.
static HIDDEN: LazyLock<Mutex<Secrets>> = LazyLock::new(Mutex::default);

pub(crate) fn hide(secrets: &Secrets) {
    if log::max_level() > log::LevelFilter::Off {
        HIDDEN.lock().unwrap_or_else(PoisonError::into_inner).add_all(secrets);
    }
}

/// A line of the debug log, with every key, password and token that a spec or a URL holds masked.
pub fn mask_secrets(line: &str) -> String {
    wire::mask_urls(&HIDDEN.lock().unwrap_or_else(PoisonError::into_inner).redact(line))
}
