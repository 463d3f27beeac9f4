//! A verdict as a badge, for the formats that set it apart from its sentence.

use words::{Language, Text, claims};

use crate::answer::{Answer, Verdict};

/// A verdict's word, and whether that is for or against.
pub(crate) struct Badge {
    pub word: Text,
    pub verdict: Verdict,
}

impl Badge {
    /// Those of a requirement, and those of a vendor's claim.
    fn all() -> impl Iterator<Item = Self> {
        let of_claims = [
            (claims::supported(), Verdict::Pass),
            (claims::not_checkable(), Verdict::Inconclusive),
            (claims::contradicted(), Verdict::Fail),
        ];
        let own = [Verdict::Pass, Verdict::Inconclusive, Verdict::Fail].map(|it| (it.word(), it));
        own.into_iter().chain(of_claims).map(|(word, verdict)| Self { word, verdict })
    }

    /// The badge that a table's cell is the word of.
    pub fn of_cell(cell: &Text) -> Option<Self> {
        Self::all().find(|badge| badge.word == *cell)
    }

    /// An answer's badge and its headline. Where nothing was required, the headline may begin with a verdict.
    pub fn of_answer(answer: &Answer, language: Language) -> (Option<Self>, String) {
        let headline = answer.headline.get(language);
        if let Some(verdict) = answer.verdict {
            return (Some(Self { word: verdict.word(), verdict }), headline.into());
        }
        let split = Self::all().find_map(|badge| {
            let rest = headline.strip_prefix(badge.word.get(language))?.strip_prefix([':', '：'])?;
            Some((Some(badge), crate::text::capitalised(rest.trim_start())))
        });
        split.unwrap_or((None, headline.into()))
    }
}
