//! A log that has been read, whatever its format.

use ledger::{Log, Task};

use crate::requests::Unread;
use crate::rows::Rows;

/// What a log says of its run, and its requests, each with all its attempts.
///
/// Times count from the first measured request.
pub struct Imported {
    pub log: Log,
    pub(crate) tasks: Tasks,
    pub(crate) unread: Unread,
}

pub(crate) enum Tasks {
    Whole(Vec<Task>),
    /// A table may have millions of rows, so they are kept compact until they are visited.
    Rows(Box<Rows>),
}

impl Imported {
    pub fn each_task(self, visit: impl FnMut(&mut Task)) {
        match self.tasks {
            Tasks::Whole(mut tasks) => tasks.iter_mut().for_each(visit),
            Tasks::Rows(rows) => rows.each_task(visit),
        }
    }
}
