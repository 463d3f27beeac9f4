//! Builds requests ahead of need, on a thread of its own and in bounded memory.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use wire::RawText;
use workload::{Session, Transcript};

use crate::lock::lock;
use crate::pacer::Ticket;
use crate::requests::{PreparedRequest, RequestFactory, answer_in};

const MAX_BYTES: usize = 64 << 20;

/// A request of a session whose children are to be built.
struct Parent {
    session: Arc<Session>,
    turn: u32,
    /// Its messages and any answer, once it has ended. Children that need neither are built as soon as it is sent.
    exchange: Option<(Box<Transcript>, Option<RawText>)>,
}

#[derive(Default)]
struct Queue {
    /// The number of the session whose first request is at the front. Workers take requests a little out of order, which leaves
    /// holes.
    first: u64,
    requests: VecDeque<Option<PreparedRequest>>,
    /// How many of `requests` are not holes, and their size.
    count: usize,
    bytes: usize,
    parents: VecDeque<Parent>,
    /// The later requests that are built, by their session and turn.
    later: HashMap<(u64, u32), PreparedRequest>,
}

/// The requests of a stage that are built and wait for a worker.
pub(crate) struct Feeder<'a> {
    factory: &'a RequestFactory,
    tasks: u64,
    depth: usize,
    /// So many first requests are built whatever their size, since they are taken in any order.
    unordered: u64,
    queue: Mutex<Queue>,
}

impl<'a> Feeder<'a> {
    pub fn new(
        factory: &'a RequestFactory,
        tasks: std::ops::Range<u64>,
        depth: usize,
        unordered: u64,
    ) -> Self {
        let queue = Mutex::new(Queue { first: tasks.start, ..Queue::default() });
        Self { factory, tasks: tasks.end, depth, unordered, queue }
    }

    /// Builds one more request. False if there is no room or no need. Only one thread calls this.
    pub fn make_one(&self) -> bool {
        let parent = lock(&self.queue).parents.pop_front();
        if let Some(parent) = parent {
            self.make_children(parent);
            return true;
        }
        let queue = lock(&self.queue);
        let next = queue.first + queue.requests.len() as u64;
        let is_full = queue.count >= self.depth || queue.bytes >= MAX_BYTES;
        if next >= self.tasks || is_full && next >= self.unordered {
            return false;
        }
        drop(queue);
        let prepared = self.factory.open(next);
        let mut queue = lock(&self.queue);
        queue.count += 1;
        queue.bytes += prepared.request.footprint();
        queue.requests.push_back(Some(prepared));
        true
    }

    fn make_children(&self, Parent { session, turn, exchange }: Parent) {
        let index = self.factory.split.count_among(session.index);
        let mut exchange = exchange.map(|(transcript, text)| (*transcript, text.as_ref().map(answer_in)));
        let mut children = session.children(turn, exchange.is_some()).peekable();
        while let Some(child) = children.next() {
            let own = if children.peek().is_some() { exchange.clone() } else { exchange.take() };
            let prepared = self.factory.turn(&session, child, own);
            lock(&self.queue).later.insert((index, child), prepared);
        }
    }

    /// Asks for the requests that carry this one's messages and its answer, if it got one.
    pub fn answered(
        &self,
        session: Arc<Session>,
        turn: u32,
        asked: Box<Transcript>,
        answer: Option<RawText>,
    ) {
        lock(&self.queue).parents.push_back(Parent { session, turn, exchange: Some((asked, answer)) });
    }

    /// The request for a ticket. `None` if the feeder has fallen behind; the wait then shows as send lag.
    pub fn take(&self, Ticket { index, turn, .. }: Ticket) -> Option<PreparedRequest> {
        let mut queue = lock(&self.queue);
        let prepared = if turn > 0 { queue.later.remove(&(index, turn)) } else { queue.take_first(index) }?;
        if let Some(session) = prepared.session.clone() {
            queue.parents.push_back(Parent { session, turn, exchange: None });
        }
        Some(prepared)
    }
}

impl Queue {
    fn take_first(&mut self, index: u64) -> Option<PreparedRequest> {
        let prepared = self.requests.get_mut((index - self.first) as usize)?.take()?;
        self.count -= 1;
        self.bytes -= prepared.request.footprint();
        while self.requests.pop_front_if(|request| request.is_none()).is_some() {
            self.first += 1;
        }
        Some(prepared)
    }
}
