//! One worker's connections: which are spare, which lane each is in, and when each needs attention.

use std::collections::BTreeSet;
use std::io;

use ledger::Nanos;
use slab::Slab;

use crate::Settings;
use crate::flight::Flight;
use crate::poller::{Lane, Poller};
use crate::transport::Transport;

/// Under the 5 s after which uvicorn, Node and llama.cpp close an idle connection themselves.
const MAX_IDLE: Nanos = Nanos::from_secs(4);

/// A connection to one replica, with the attempt that it carries, if any.
pub(crate) struct Connection {
    pub transport: Transport,
    pub replica: usize,
    /// Not boxed: following a pointer would cost a cache miss for every token.
    pub flight: Option<Flight>,
    pub dialled_at: Nanos,
    /// How long it took to open, once it has.
    pub opened_in: Option<Nanos>,
    /// It has already carried a whole request and reply.
    pub reused: bool,
    /// The socket was empty at this time.
    pub drained_at: Nanos,
    /// If its last turn left bytes unread, a time before any of them arrived.
    pub unread_since: Option<Nanos>,
    pub lane: Lane,
    deadline: Nanos,
    serial: u64,
}

/// One worker's connections. A spare is one that carries no attempt.
pub(crate) struct Pool {
    pub poller: Poller,
    pub connections: Slab<Connection>,
    /// For each replica, its spares as (still opening, serial, key): open ones first, and the oldest of
    /// those. A server with a thread for each connection, such as llama.cpp, gives its threads to the oldest,
    /// so it may not read a younger one at all.
    spares: Vec<BTreeSet<(bool, u64, usize)>>,
    deadlines: BTreeSet<(Nanos, usize)>,
    /// How many connections are in the streaming lane.
    pub streaming: usize,
    dialled: u64,
}

impl Pool {
    pub fn new(replicas: usize) -> io::Result<Self> {
        Ok(Self {
            poller: Poller::new()?,
            connections: Slab::new(),
            spares: vec![BTreeSet::new(); replicas],
            deadlines: BTreeSet::new(),
            streaming: 0,
            dialled: 0,
        })
    }

    pub fn spares(&self, replica: usize) -> usize {
        self.spares[replica].len()
    }

    /// Whether a request could be sent without a new connection, whichever replica it is for.
    pub fn has_spares(&self) -> bool {
        self.spares.iter().all(|spares| !spares.is_empty())
    }

    pub fn opening_spares(&self) -> usize {
        self.spares.iter().map(|spares| spares.range((true, 0, 0)..).count()).sum()
    }

    pub fn in_use(&self) -> usize {
        self.connections.len() - self.spares.iter().map(BTreeSet::len).sum::<usize>()
    }

    /// Starts a connection, which is not a spare until it is parked.
    pub fn dial(&mut self, settings: &Settings, replica: usize, now: Nanos) -> io::Result<usize> {
        let mut transport = Transport::dial(&settings.addresses[replica], settings.receiving.stamps())?;
        self.poller.add(&mut transport.socket, self.connections.vacant_key(), Lane::Urgent)?;
        self.dialled += 1;
        Ok(self.connections.insert(Connection {
            transport,
            replica,
            flight: None,
            dialled_at: now,
            opened_in: None,
            reused: false,
            drained_at: now,
            unread_since: None,
            lane: Lane::Urgent,
            deadline: Nanos::MAX,
            serial: self.dialled,
        }))
    }

    /// Leaves a connection for the next pass if it is still opening, and says whether it is.
    pub fn put_off_handshake(&mut self, key: usize) -> io::Result<bool> {
        let Some(Connection { opened_in: None, transport, lane, .. }) = self.connections.get_mut(key) else {
            return Ok(false);
        };
        self.poller.requeue(&mut transport.socket, key, *lane).map(|()| true)
    }

    pub fn take_spare(&mut self, replica: usize) -> Option<usize> {
        self.spares[replica].pop_first().map(|(_, _, key)| key)
    }

    /// Makes a connection a spare. Called again once a spare has opened, to move it up the order.
    pub fn park(&mut self, key: usize, now: Nanos) -> io::Result<()> {
        let Connection { serial, replica, opened_in, .. } = self.connections[key];
        self.spares[replica].remove(&(true, serial, key));
        self.spares[replica].insert((opened_in.is_none(), serial, key));
        self.set_deadline(key, now + MAX_IDLE);
        self.move_to(key, Lane::Urgent)
    }

    pub fn close(&mut self, key: usize) {
        let Connection { serial, replica, opened_in, deadline, lane, .. } = self.connections.remove(key);
        self.spares[replica].remove(&(opened_in.is_none(), serial, key));
        self.deadlines.remove(&(deadline, key));
        self.streaming -= usize::from(lane == Lane::Streaming);
    }

    pub fn move_to(&mut self, key: usize, lane: Lane) -> io::Result<()> {
        let connection = &mut self.connections[key];
        if connection.lane == lane {
            return Ok(());
        }
        self.poller.remove(&mut connection.transport.socket, connection.lane)?;
        self.poller.add(&mut connection.transport.socket, key, lane)?;
        connection.lane = lane;
        self.streaming = if lane == Lane::Streaming { self.streaming + 1 } else { self.streaming - 1 };
        Ok(())
    }

    pub fn set_deadline(&mut self, key: usize, deadline: Nanos) {
        let old = std::mem::replace(&mut self.connections[key].deadline, deadline);
        if old != deadline {
            self.deadlines.remove(&(old, key));
            self.deadlines.insert((deadline, key));
        }
    }

    /// The connection whose deadline comes first.
    pub fn next_deadline(&self) -> Option<(Nanos, usize)> {
        self.deadlines.first().copied()
    }
}
