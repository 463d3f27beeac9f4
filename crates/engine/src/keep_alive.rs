//! Whether the server really keeps its connections open, whatever its headers say.
//!
//! llama.cpp offers keep-alive and then closes after each stream. With such a server, a replacement
//! connection is opened while each attempt runs, so that the next request neither meets a closed one nor
//! waits for a new one.

#[derive(Default)]
pub(crate) struct KeepAlive {
    /// Connections in a row that closed right after their reply.
    closed_in_a_row: u32,
    /// Replies in progress that have announced a close.
    pub announced: usize,
}

impl KeepAlive {
    /// So many such closes show that the server always closes.
    const PROOF: u32 = 2;

    pub fn always_closes(&self) -> bool {
        self.closed_in_a_row >= Self::PROOF
    }

    pub fn closed_after_reply(&mut self) {
        self.closed_in_a_row = self.closed_in_a_row.saturating_add(1);
    }

    pub fn carried_another_reply(&mut self) {
        self.closed_in_a_row = 0;
    }

    /// How many of the connections in use will not be there for the next request.
    pub fn to_replace(&self, in_use: usize) -> usize {
        if self.always_closes() { in_use } else { self.announced }
    }
}
