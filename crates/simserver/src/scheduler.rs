//! Steps the replica in real time, and hands each token to its request.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use fleet::{Profile, QueueFull, Replica};
use ledger::{InputTokens, OutputTokens};
use tokio::sync::Notify;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::{Instant, sleep_until};

pub(crate) struct Scheduler {
    replica: RefCell<Replica>,
    listeners: RefCell<HashMap<u64, UnboundedSender<()>>>,
    submitted: Cell<u64>,
    work: Notify,
}

/// A request's place in the replica. Dropping it, as a client's disconnect does, frees the slot.
pub(crate) struct Seat {
    pub request: u64,
    /// One message for each token.
    pub tokens: UnboundedReceiver<()>,
    scheduler: Rc<Scheduler>,
}

impl Drop for Seat {
    fn drop(&mut self) {
        if self.scheduler.listeners.borrow_mut().remove(&self.request).is_some() {
            self.scheduler.replica.borrow_mut().cancel(self.request);
        }
    }
}

impl Scheduler {
    pub fn new(profile: Profile) -> Rc<Self> {
        let replica = RefCell::new(Replica::new(profile));
        Rc::new(Self { replica, listeners: RefCell::default(), submitted: Cell::new(0), work: Notify::new() })
    }

    pub fn submit(self: &Rc<Self>, input: InputTokens, output: OutputTokens) -> Result<Seat, QueueFull> {
        let request = self.submitted.replace(self.submitted.get() + 1);
        self.replica.borrow_mut().submit(request, input, output)?;
        let (sender, tokens) = unbounded_channel();
        self.listeners.borrow_mut().insert(request, sender);
        self.work.notify_one();
        Ok(Seat { request, tokens, scheduler: self.clone() })
    }

    pub async fn run(self: Rc<Self>) {
        // Each step starts where the last one ended in the model, so late timers do not add up.
        let mut step_ends = Instant::now();
        loop {
            let step = self.replica.borrow_mut().begin_step();
            let Some(step) = step else {
                self.work.notified().await;
                step_ends = Instant::now();
                continue;
            };
            step_ends += step.to_duration();
            sleep_until(step_ends).await;
            let mut listeners = self.listeners.borrow_mut();
            self.replica.borrow_mut().end_step(|token| {
                listeners.get(&token.request).map(|listener| listener.send(()));
                if token.is_last {
                    listeners.remove(&token.request);
                }
            });
        }
    }
}
