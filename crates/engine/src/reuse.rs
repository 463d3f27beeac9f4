//! Whether the server keeps its connections, whatever it says.
//!
//! llama.cpp offers keep-alive and then closes after each stream. With such a server, each attempt's next
//! connection is opened while it runs, so that the next task neither meets a closed one nor waits for a new one.

#[derive(Default)]
pub(crate) struct Reuse {
    /// Connections in a row that closed right after their reply.
    closed_in_a_row: u32,
    /// Replies in progress that have announced a close.
    pub announced: usize,
}

impl Reuse {
    const PROOF: u32 = 2;

    pub fn is_futile(&self) -> bool {
        self.closed_in_a_row >= Self::PROOF
    }

    pub fn closed_after_reply(&mut self) {
        self.closed_in_a_row = self.closed_in_a_row.saturating_add(1);
    }

    pub fn carried_another_reply(&mut self) {
        self.closed_in_a_row = 0;
    }

    /// How many of the connections in use will not be there for the next task.
    pub fn to_replace(&self, in_use: usize) -> usize {
        if self.is_futile() { in_use } else { self.announced }
    }
}
