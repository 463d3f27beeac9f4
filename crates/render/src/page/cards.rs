//! The key metrics, as a row of cards under the answer.

use audit::{Evidence, Figure, Figures};
use words::{Text, Unit, decimal, page, percent};

use super::layout::{Part, Section};
use crate::Context;
use crate::figures::{error_rate, evidence, figure};

/// One metric, with what it means and what it rests on.
pub(super) struct Card {
    pub name: String,
    pub value: String,
    pub unit: String,
    pub source: String,
    pub kind: &'static str,
}

impl Context<'_> {
    pub(super) fn card(self, name: Text, value: Figure, format: impl Fn(f64) -> String, unit: Text) -> Card {
        Card {
            name: self.say(name),
            value: self.say(figure(value, format)),
            unit: self.say(unit),
            source: self.say(value.value.map(|_| evidence(value.evidence))),
            kind: if value.evidence == Evidence::Measured { "strong" } else { "weak" },
        }
    }

    /// The cards of one run or load level. Attainment is the first.
    pub(super) fn key_cards(self, figures: &Figures) -> Vec<Card> {
        let (unit, errors) = (figures.unit(), figures.word_error_rate());
        let goodput = |unit| {
            self.card(page::goodput(), figures.goodput_in(unit), decimal, page::good_tokens_per_s(unit))
        };
        let mut cards =
            vec![self.card(page::attainment(), figures.attainment, percent, page::of_all_requests())];
        if unit.is_tokens() {
            cards.push(self.card(
                page::good_output(),
                figures.good_output_share,
                percent,
                page::of_all_output(),
            ));
        }
        cards.push(goodput(unit));
        if unit == Unit::Requests {
            cards.extend(figures.units.each().map(goodput));
        } else {
            cards.push(self.card(
                page::throughput(),
                figures.throughput(),
                decimal,
                page::all_tokens_per_s(unit),
            ));
        }
        if unit.is_tokens() {
            cards.push(self.card(
                page::user_speed(),
                figures.user_tokens_per_s,
                decimal,
                page::median_tokens_per_s(),
            ));
        }
        let (name, meaning) = (words::unit::word_error_claim(), words::unit::of_reference_words());
        cards.extend(errors.value.map(|_| self.card(name, errors, error_rate, meaning)));
        cards
    }

    /// `caption` says what the cards are of, where a page has several runs.
    pub(super) fn cards(self, caption: Text, cards: impl IntoIterator<Item = Card>) -> Section {
        let cards = Vec::from_iter(cards);
        self.parts(caption, (!cards.is_empty()).then_some(Part::Cards(cards))).of_kind("cards")
    }
}
