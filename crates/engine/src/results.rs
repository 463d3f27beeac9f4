//! Proof that a reply of vectors or scores is whole. It is parsed on the recorder's thread, after its time was taken.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use ledger::{Api, Count, CountSource, Ending, Fault, FaultKind, Outcome, Quirk};
use wire::{Asked, Pooled};

use crate::failure::RawFailure;

/// While more than this waits to be parsed, workers parse their own replies. That bounds the memory, and the
/// delay shows as send lag.
const MAX_WAITING_BYTES: usize = 256 << 20;
/// The first replies of a class that vote on the length of its vectors.
const VOTERS: usize = 5;

/// What is known of a request that embeds or reranks.
#[derive(Clone, Copy)]
pub(crate) struct Expected {
    pub asked: Asked,
    /// Its class's index in the run.
    pub class: usize,
    /// The words in its inputs. No tokenizer makes fewer tokens of them.
    pub words: u32,
    /// Its second input differs from the first only at its end, and its third only at its beginning.
    pub tests_truncation: bool,
}

/// The reply to such a request, before or after it is parsed.
pub(crate) struct Results {
    pub expected: Expected,
    unparsed: Option<Vec<u8>>,
    /// Each input's vector, or its score alone.
    pub values: Vec<Vec<f32>>,
    /// The exchange, in case the reply turns out to have failed.
    pub raw: Option<Box<RawFailure>>,
}

/// The bytes of the replies that wait to be parsed.
#[derive(Default)]
pub struct Backlog(AtomicUsize);

impl Backlog {
    pub(crate) fn is_full(&self) -> bool {
        self.0.load(Ordering::Relaxed) > MAX_WAITING_BYTES
    }
}

impl Results {
    pub fn new(expected: Expected, body: Vec<u8>, backlog: &Backlog) -> Self {
        backlog.0.fetch_add(body.len(), Ordering::Relaxed);
        Self { expected, unparsed: Some(body), values: Vec::new(), raw: None }
    }

    /// Parses the reply unless that has been done, and fails its attempt if anything is wrong with it.
    pub fn parse(&mut self, ending: &mut Ending, backlog: &Backlog) {
        let Some(body) = self.unparsed.take() else { return };
        backlog.0.fetch_sub(body.len(), Ordering::Relaxed);
        let Expected { asked, words, tests_truncation, .. } = self.expected;
        let Pooled { values, input } = match Pooled::parse(&body, asked) {
            Ok(pooled) => pooled,
            Err(fault) => return fail(ending, fault),
        };
        ending.input = input.map(|tokens| Count { tokens, source: CountSource::Usage }).or(ending.input);
        if ending.input.is_some_and(|count| count.tokens.0 < words)
            || tests_truncation && ignores_end(&values)
        {
            ending.quirks.push(Quirk::TruncatedInput);
        }
        if asked.api == Api::Embeddings {
            ending.dimensions = Some(values[0].len() as u32);
            let is_zero = |vector: &Vec<f32>| vector.iter().all(|&value| value == 0.0);
            ending.quirks.extend(values.iter().any(is_zero).then_some(Quirk::ZeroVector));
        }
        if values.len() > 1 && !tests_truncation && values.iter().all(|each| *each == values[0]) {
            ending.quirks.push(Quirk::IdenticalResults);
        }
        self.values = values;
    }
}

/// The lengths of the vectors in each class's first replies. The commonest is the right one, so that one bad reply to a
/// probe does not fail the whole run.
#[derive(Default)]
pub(crate) struct Dimensions(HashMap<usize, Vec<u32>>);

impl Dimensions {
    /// Fails an attempt whose vectors have another length.
    pub fn check(&mut self, class: usize, ending: &mut Ending) {
        let Some(found) = ending.dimensions else { return };
        let votes = self.0.entry(class).or_default();
        if votes.len() < VOTERS {
            votes.push(found);
        }
        let count = |length: &&u32| votes.iter().filter(|vote| vote == length).count();
        // Of equals, this gives the earliest.
        let usual = *votes.iter().rev().max_by_key(count).unwrap_or(&found);
        if found != usual {
            let problem = wire::wrong_dimensions(found as usize, usual as usize);
            fail(ending, Fault::new(FaultKind::InvalidResult, problem));
        }
    }
}

/// Whether a new end moved a vector a hundred times less than a new beginning did.
fn ignores_end(vectors: &[Vec<f32>]) -> bool {
    let squared = |other: &[f32]| vectors[0].iter().zip(other).map(|(a, b)| (a - b).powi(2)).sum::<f32>();
    squared(&vectors[1]) * 1e4 < squared(&vectors[2])
}

fn fail(ending: &mut Ending, fault: Fault) {
    (ending.outcome, ending.error) = (Outcome::Failed, Some(fault));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(lengths: &[u32]) -> Vec<bool> {
        let mut dimensions = Dimensions::default();
        let passes = |&length: &u32| {
            let mut ending = Ending { dimensions: Some(length), ..Ending::default() };
            dimensions.check(0, &mut ending);
            ending.error.is_none()
        };
        lengths.iter().map(passes).collect()
    }

    #[test]
    fn a_wrong_first_reply_is_outvoted() {
        assert_eq!(passes(&[7, 8, 8, 8, 7]), [true, false, true, true, false]);
    }

    #[test]
    fn a_server_that_goes_wrong_under_load_never_becomes_right() {
        assert_eq!(passes(&[8, 8, 8, 7, 7, 7, 7, 7])[3..], [false; 5]);
    }
}
