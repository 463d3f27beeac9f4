//! What every format needs besides the figures.

use words::{Language, Phrase};

use crate::printable;

/// The language and the title of a report, and the command that it tells the reader to run to check it.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub language: Language,
    /// The command that recomputes the report.
    pub command: &'a str,
    /// The user's own title for the report.
    pub title: Option<&'a str>,
}

impl Context<'_> {
    /// The text in the report's language, made safe to show.
    pub(crate) fn say(self, text: impl Phrase) -> String {
        printable(&text.say(self.language))
    }
}
