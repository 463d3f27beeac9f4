//! Builds requests ahead of need, on a thread of its own and in bounded memory.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;

use wire::RawText;
use workload::Conversation;

use crate::lock::lock;
use crate::pacer::Ticket;
use crate::requests::{PreparedRequest, RequestFactory};

const MAX_BYTES: usize = 64 << 20;

#[derive(Default)]
struct Queue {
    /// The number of the request at the front. Workers take requests a little out of order, which leaves
    /// holes.
    first: u64,
    requests: VecDeque<Option<PreparedRequest>>,
    /// How many of `requests` are not holes, and their size.
    count: usize,
    bytes: usize,
    /// Conversations whose turn has ended, each with its answer if it got one.
    answered: VecDeque<(Box<Conversation>, Option<RawText>)>,
    /// The next request of each such conversation, once it is built.
    next_turns: HashMap<u64, PreparedRequest>,
}

/// The requests of a stage that are built and wait for a worker.
pub(crate) struct Feeder<'a> {
    factory: &'a RequestFactory,
    tasks: u64,
    depth: usize,
    queue: Mutex<Queue>,
}

impl<'a> Feeder<'a> {
    pub fn new(factory: &'a RequestFactory, tasks: std::ops::Range<u64>, depth: usize) -> Self {
        let queue = Mutex::new(Queue { first: tasks.start, ..Queue::default() });
        Self { factory, tasks: tasks.end, depth, queue }
    }

    /// Builds one more request. False if there is no room or no need. Only one thread calls this.
    pub fn make_one(&self) -> bool {
        let answered = lock(&self.queue).answered.pop_front();
        if let Some((conversation, answer)) = answered {
            let index = self.factory.split.count_among(conversation.index);
            let prepared = self.factory.follow(*conversation, answer.map(|text| text.answer()));
            lock(&self.queue).next_turns.insert(index, prepared);
            return true;
        }
        let queue = lock(&self.queue);
        let next = queue.first + queue.requests.len() as u64;
        if next >= self.tasks || queue.count >= self.depth || queue.bytes >= MAX_BYTES {
            return false;
        }
        drop(queue);
        let prepared = self.factory.open(next);
        let mut queue = lock(&self.queue);
        queue.count += 1;
        queue.bytes += prepared.request.bytes().len();
        queue.requests.push_back(Some(prepared));
        true
    }

    /// Asks for the next turn of a conversation to be built.
    pub fn queue_next_turn(&self, conversation: Box<Conversation>, answer: Option<RawText>) {
        lock(&self.queue).answered.push_back((conversation, answer));
    }

    /// The request for a ticket. `None` if the feeder has fallen behind; the wait then shows as send lag.
    pub fn take(&self, Ticket { index, turn, .. }: Ticket) -> Option<PreparedRequest> {
        let mut queue = lock(&self.queue);
        if turn > 0 {
            return queue.next_turns.remove(&index);
        }
        let place = (index - queue.first) as usize;
        let prepared = queue.requests.get_mut(place)?.take()?;
        queue.count -= 1;
        queue.bytes -= prepared.request.bytes().len();
        while queue.requests.pop_front_if(|request| request.is_none()).is_some() {
            queue.first += 1;
        }
        Some(prepared)
    }
}
