//! Two sets of sockets, so that those awaiting a first token are served before all others.

use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use ledger::Nanos;
use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};
use nix::errno::Errno;
use nix::sys::select::{FdSet, pselect};
use nix::sys::time::TimeSpec;

const BATCH: usize = 1024;

/// Which of a worker's two sets a socket is in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Lane {
    /// Opening, idle, awaiting a first token, or about to end.
    Urgent,
    /// In the middle of a reply.
    Streaming,
}

impl Lane {
    fn interest(self) -> Interest {
        if self == Self::Urgent { Interest::READABLE | Interest::WRITABLE } else { Interest::READABLE }
    }
}

/// A socket that has an event.
#[derive(Clone, Copy)]
pub(crate) struct Ready {
    pub key: usize,
    /// The peer has closed, so a short read does not mean that nothing is left.
    pub hung_up: bool,
}

struct Set {
    poll: Poll,
    /// When the set was last looked at.
    looked_at: Nanos,
    /// Whatever that look found had arrived after this.
    empty_at: Nanos,
}

/// Waits for events on a worker's sockets.
pub(crate) struct Poller {
    /// One for each lane, in the order of [`Lane`].
    sets: [Set; 2],
    events: Events,
}

impl Poller {
    /// Must be called before any connection is opened, because `pselect` takes only low descriptors.
    pub fn new() -> io::Result<Self> {
        let set = || Poll::new().map(|poll| Set { poll, looked_at: Nanos::ZERO, empty_at: Nanos::ZERO });
        Ok(Self { sets: [set()?, set()?], events: Events::with_capacity(BATCH) })
    }

    pub fn add(&self, socket: &mut TcpStream, key: usize, lane: Lane) -> io::Result<()> {
        self.sets[lane as usize].poll.registry().register(socket, Token(key), lane.interest())
    }

    /// Lists a socket again if it is still ready. Otherwise only new bytes would, and a full socket gets none.
    pub fn requeue(&self, socket: &mut TcpStream, key: usize, lane: Lane) -> io::Result<()> {
        self.sets[lane as usize].poll.registry().reregister(socket, Token(key), lane.interest())
    }

    pub fn remove(&self, socket: &mut TcpStream, lane: Lane) -> io::Result<()> {
        self.sets[lane as usize].poll.registry().deregister(socket)
    }

    /// A time after which everything that the lane now holds has arrived.
    pub fn empty_at(&self, lane: Lane) -> Nanos {
        self.sets[lane as usize].empty_at
    }

    /// Sleeps until one of the lanes has a socket ready, and says for each whether it has.
    /// A poll's own timeout is in whole milliseconds on Linux, and `pselect` has nanoseconds everywhere.
    pub fn wait(&self, lanes: &[Lane], longest: Nanos) -> io::Result<[bool; 2]> {
        let descriptor = |lane: Lane| self.sets[lane as usize].poll.registry().as_fd();
        let mut watched = FdSet::new();
        for &lane in lanes {
            watched.insert(descriptor(lane));
        }
        match pselect(None, &mut watched, None, None, &TimeSpec::from(longest.to_duration()), None) {
            Ok(_) | Err(Errno::EINTR) => {
                Ok([Lane::Urgent, Lane::Streaming].map(|lane| watched.contains(descriptor(lane))))
            }
            Err(errno) => Err(errno.into()),
        }
    }

    /// Notes that [`Self::wait`], called at `at`, found nothing in the lane.
    pub fn found_empty(&mut self, lane: Lane, at: Nanos) {
        self.sets[lane as usize].looked_at = at;
    }

    /// Lists the sockets that have become ready. Each must be read before the lane is looked at again.
    pub fn collect(&mut self, lane: Lane, now: Nanos, ready: &mut Vec<Ready>) -> io::Result<()> {
        let set = &mut self.sets[lane as usize];
        set.empty_at = std::mem::replace(&mut set.looked_at, now);
        loop {
            match set.poll.poll(&mut self.events, Some(Duration::ZERO)) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                other => other?,
            }
            let before = ready.len();
            for event in &self.events {
                ready.push(Ready {
                    key: event.token().0,
                    hung_up: event.is_read_closed() || event.is_error(),
                });
            }
            if ready.len() - before < BATCH {
                return Ok(());
            }
        }
    }
}
