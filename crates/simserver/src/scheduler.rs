//! Steps the replica in real time, and hands each token to its request.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use fleet::{Job, Profile, Refusal, Replica, Token};
use ledger::{InputTokens, Nanos};
use tokio::sync::Notify;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::{Instant, sleep_until};

use crate::metrics::Totals;

/// The simulated replica, and the requests that wait for its tokens.
pub(crate) struct Scheduler {
    pub replica: RefCell<Replica>,
    pub totals: RefCell<Totals>,
    listeners: RefCell<HashMap<u64, Listener>>,
    submitted: Cell<u64>,
    work: Notify,
    /// The zero of the replica's time.
    origin: Instant,
}

/// Where one request's tokens go, and the times that its metrics need.
struct Listener {
    tokens: UnboundedSender<()>,
    input: InputTokens,
    cached: Rc<Cell<u32>>,
    output: u32,
    submitted: Instant,
    admitted: Option<Instant>,
    first_token: Instant,
}

/// A request's place in the replica. Dropping it, as a client's disconnect does, frees the slot.
pub(crate) struct Seat {
    pub request: u64,
    /// One message for each token.
    pub tokens: UnboundedReceiver<()>,
    /// The tokens of its prompt that the prefix cache served, once it has been admitted.
    pub cached: Rc<Cell<u32>>,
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
        Rc::new(Self {
            replica: RefCell::new(Replica::new(profile)),
            totals: RefCell::default(),
            listeners: RefCell::default(),
            submitted: Cell::new(0),
            work: Notify::new(),
            origin: Instant::now(),
        })
    }

    /// A number that no request has had.
    pub fn next_request(&self) -> u64 {
        self.submitted.replace(self.submitted.get() + 1)
    }

    pub fn submit(self: &Rc<Self>, job @ Job { request, input, .. }: Job) -> Result<Seat, Refusal> {
        let now = Instant::now();
        self.replica.borrow_mut().submit(job, Nanos::from(now - self.origin))?;
        let ((sender, tokens), cached) = (unbounded_channel(), Rc::<Cell<u32>>::default());
        let listener = Listener {
            tokens: sender,
            input,
            cached: cached.clone(),
            output: 0,
            submitted: now,
            admitted: None,
            first_token: now,
        };
        self.listeners.borrow_mut().insert(request, listener);
        self.work.notify_one();
        Ok(Seat { request, tokens, cached, scheduler: self.clone() })
    }

    /// The requests that are running or queued.
    pub fn requests(&self) -> usize {
        self.listeners.borrow().len()
    }

    pub async fn run(self: Rc<Self>) {
        // Each step starts where the last one ended in the model, so late timers do not add up.
        loop {
            let end = self.replica.borrow_mut().begin_step(&mut &*self);
            let Some(end) = end else {
                self.work.notified().await;
                continue;
            };
            sleep_until(self.origin + end.to_duration()).await;
            self.replica.borrow_mut().end_step(&mut &*self);
        }
    }
}

impl fleet::Listener for &Scheduler {
    const HEARS_EVERY_TOKEN: bool = true;

    fn admitted(&mut self, request: u64, cached: u32) {
        if let Some(listener) = self.listeners.borrow_mut().get_mut(&request) {
            listener.admitted = Some(Instant::now());
            listener.cached.set(cached);
        }
    }

    fn token(&mut self, token: Token) {
        let mut listeners = self.listeners.borrow_mut();
        listeners
            .entry(token.request)
            .and_modify(|it| it.take(token.is_last(), &mut self.totals.borrow_mut()));
        if token.is_last() {
            listeners.remove(&token.request);
        }
    }
}

impl Listener {
    fn take(&mut self, is_last: bool, totals: &mut Totals) {
        let now = Instant::now();
        let _ = self.tokens.send(());
        self.output += 1;
        totals.output_tokens += 1;
        if self.output == 1 {
            self.first_token = now;
            totals.input_tokens += u64::from(self.input.0);
            totals.cached_tokens += u64::from(self.cached.get());
        }
        if is_last {
            let admitted = self.admitted.unwrap_or(self.submitted);
            let decode = (now - self.first_token).as_secs_f64();
            totals.requests += 1;
            totals.queue.observe((admitted - self.submitted).as_secs_f64());
            totals.prefill.observe((self.first_token - admitted).as_secs_f64());
            totals.ttft.observe((self.first_token - self.submitted).as_secs_f64());
            totals.decode.observe(decode);
            totals.tpot.observe(decode / f64::from(self.output.max(2) - 1));
        }
    }
}
