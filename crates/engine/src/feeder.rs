//! Requests made ahead of need, on a thread of their own and in bounded memory.

use std::collections::VecDeque;
use std::sync::Mutex;

use ledger::{InputTokens, OutputTokens};
use wire::Request;

const MOST_BYTES: usize = 64 << 20;

/// A task's request, ready to be written.
pub struct Prepared {
    pub request: Request,
    pub target_output: OutputTokens,
    /// By our own tokenizer. It stands in where the server gives no count.
    pub input_tokens: Option<InputTokens>,
    /// Only if it is to be stored.
    pub prompt: Option<String>,
}

#[derive(Default)]
struct Shelf {
    /// The number of the task at the front. Workers take tasks a little out of order, which leaves holes.
    first: u64,
    requests: VecDeque<Option<Prepared>>,
    count: usize,
    bytes: usize,
}

pub(crate) struct Feeder<'a> {
    make: &'a (dyn Fn(u64) -> Prepared + Sync),
    tasks: u64,
    depth: usize,
    shelf: Mutex<Shelf>,
}

impl<'a> Feeder<'a> {
    pub fn new(make: &'a (dyn Fn(u64) -> Prepared + Sync), tasks: u64, depth: usize) -> Self {
        Self { make, tasks, depth, shelf: Mutex::default() }
    }

    /// Makes one more request, if there is room. Only one thread calls this.
    pub fn make_one(&self) -> bool {
        let next = {
            let shelf = self.shelf();
            let next = shelf.first + shelf.requests.len() as u64;
            if next >= self.tasks || shelf.count >= self.depth || shelf.bytes >= MOST_BYTES {
                return false;
            }
            next
        };
        let prepared = (self.make)(next);
        let mut shelf = self.shelf();
        shelf.count += 1;
        shelf.bytes += prepared.request.bytes().len();
        shelf.requests.push_back(Some(prepared));
        true
    }

    /// `None` if the feeder has fallen behind. The wait then shows as send lag.
    pub fn take(&self, index: u64) -> Option<Prepared> {
        let mut shelf = self.shelf();
        let place = (index - shelf.first) as usize;
        let prepared = shelf.requests.get_mut(place)?.take()?;
        shelf.count -= 1;
        shelf.bytes -= prepared.request.bytes().len();
        while shelf.requests.pop_front_if(|request| request.is_none()).is_some() {
            shelf.first += 1;
        }
        Some(prepared)
    }

    fn shelf(&self) -> std::sync::MutexGuard<'_, Shelf> {
        crate::stage::lock(&self.shelf)
    }
}
