//! Requests made ahead of need, on a thread of their own and in bounded memory.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;

use wire::RawText;
use workload::Conversation;

use crate::pacer::Ticket;
use crate::script::{Prepared, Script};

const MOST_BYTES: usize = 64 << 20;

#[derive(Default)]
struct Shelf {
    /// The number of the task at the front. Workers take tasks a little out of order, which leaves holes.
    first: u64,
    requests: VecDeque<Option<Prepared>>,
    count: usize,
    bytes: usize,
    /// Conversations whose turn has ended, with any answer, and then their next requests.
    answered: VecDeque<(Box<Conversation>, Option<RawText>)>,
    next_turns: HashMap<u64, Prepared>,
}

pub(crate) struct Feeder<'a> {
    script: &'a Script,
    tasks: u64,
    depth: usize,
    shelf: Mutex<Shelf>,
}

impl<'a> Feeder<'a> {
    pub fn new(script: &'a Script, tasks: std::ops::Range<u64>, depth: usize) -> Self {
        let shelf = Mutex::new(Shelf { first: tasks.start, ..Shelf::default() });
        Self { script, tasks: tasks.end, depth, shelf }
    }

    /// Makes one more request, if there is room. Only one thread calls this.
    pub fn make_one(&self) -> bool {
        let answered = self.shelf().answered.pop_front();
        if let Some((conversation, answer)) = answered {
            let index = self.script.deal.among(conversation.index);
            let prepared = self.script.follow(*conversation, answer.map(|text| text.answer()));
            self.shelf().next_turns.insert(index, prepared);
            return true;
        }
        let next = {
            let shelf = self.shelf();
            let next = shelf.first + shelf.requests.len() as u64;
            if next >= self.tasks || shelf.count >= self.depth || shelf.bytes >= MOST_BYTES {
                return false;
            }
            next
        };
        let prepared = self.script.open(next);
        let mut shelf = self.shelf();
        shelf.count += 1;
        shelf.bytes += prepared.request.bytes().len();
        shelf.requests.push_back(Some(prepared));
        true
    }

    pub fn carry_on(&self, conversation: Box<Conversation>, answer: Option<RawText>) {
        self.shelf().answered.push_back((conversation, answer));
    }

    /// `None` if the feeder has fallen behind. The wait then shows as send lag.
    pub fn take(&self, Ticket { index, turn, .. }: Ticket) -> Option<Prepared> {
        let mut shelf = self.shelf();
        if turn > 0 {
            return shelf.next_turns.remove(&index);
        }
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
