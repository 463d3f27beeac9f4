//! The kinds of work that requests ask for, each with its own unit.

use words::Unit;

use crate::{Api, Class, Origin, Task};

/// The units of the requests in a run or a part of one. With none, it is taken to be of tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Units(u8);

impl Units {
    const OF_REQUESTS: [Unit; 3] = [Unit::Tokens, Unit::Inputs, Unit::AudioSeconds];

    pub fn of(units: impl IntoIterator<Item = Unit>) -> Self {
        let bits = units.into_iter().fold(0, |bits, unit| bits | 1 << unit as u8);
        Self(if bits == 1 { 0 } else { bits })
    }

    #[inline]
    pub fn has(self, unit: Unit) -> bool {
        self.0.max(1) & 1 << unit as u8 != 0
    }

    pub fn each(self) -> impl Iterator<Item = Unit> {
        Self::OF_REQUESTS.into_iter().filter(move |&unit| self.has(unit))
    }

    /// Whether some request answers a prompt with text, so that output tokens and their times apply.
    #[inline]
    pub fn generates(self) -> bool {
        self.has(Unit::Tokens)
    }

    /// The unit of its goodput.
    #[inline]
    pub fn headline(self) -> Unit {
        if self.0.count_ones() > 1 { Unit::Requests } else { self.leading() }
    }

    /// The kind of request that its token counts and token times are of.
    #[inline]
    pub fn leading(self) -> Unit {
        Self::OF_REQUESTS[self.0.max(1).trailing_zeros() as usize]
    }
}

impl Origin {
    #[inline]
    pub fn unit(&self) -> Unit {
        match (self.inputs, self.audio_ns) {
            (Some(_), _) => Unit::Inputs,
            (None, Some(_)) => Unit::AudioSeconds,
            (None, None) => Unit::Tokens,
        }
    }
}

impl Task {
    #[inline]
    pub fn unit(&self) -> Unit {
        self.origin.unit()
    }
}

impl Class {
    pub fn unit(&self) -> Unit {
        match self.api {
            Some(Api::Embeddings | Api::Rerank) => Unit::Inputs,
            Some(Api::Transcriptions) => Unit::AudioSeconds,
            _ => Unit::Tokens,
        }
    }
}

impl crate::Workload {
    pub fn units(&self) -> Units {
        Units::of(self.classes.iter().map(Class::unit))
    }
}
