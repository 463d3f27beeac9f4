//! How a worker opens, writes and reads its connections, and what each way of closing means.
//!
//! An `io::Error` returned from here is the client's own, and halts the run. A server's failure is recorded
//! in the ledger instead.

use std::io::{self, ErrorKind};
use std::os::fd::AsFd;

use ledger::{Fault, FaultKind, Nanos, TimestampSource};
use wire::Progress;

use super::Worker;
use crate::flight::{Flight, stopped};
use crate::poller::{Lane, Ready};
use crate::read_mode::ReadMode;
use crate::shared::Shared;
use crate::transport::{MAX_IDLE_READS, Received};
use crate::{Settings, platform, tls};

const REST_AFTER_LOST_SPARE: Nanos = Nanos::from_millis(100);
/// If the server closed an idle connection just as our request left, we see that within this time plus two
/// round trips.
const CROSSING: Nanos = Nanos::from_millis(250);
/// The reset that shows that a request was never read follows the close within this time plus two round
/// trips.
const RESET_FOLLOWS: Nanos = Nanos::from_millis(25);
/// A socket gets one read a turn, so that a flood on it starves nothing else. One that is about to be closed gets
/// this many, to take in what has arrived, unless its last turn showed a flood.
const LAST_READS: u32 = 4;

impl Worker {
    pub(super) fn dial_spare(&mut self, replica: usize, now: Nanos) -> io::Result<()> {
        match self.pool.dial(&self.settings, replica, now) {
            Ok(key) => self.pool.park(key, now)?,
            Err(_) => self.dial_after[replica] = now + REST_AFTER_LOST_SPARE,
        }
        Ok(())
    }

    /// Puts an attempt on the given spare, or else on a new connection.
    pub(super) fn launch(
        &mut self,
        mut flight: Flight,
        spare: Option<usize>,
        shared: &Shared,
    ) -> io::Result<()> {
        let replica = flight.job.prepared.replica;
        let key = match spare.map_or_else(|| self.pool.dial(&self.settings, replica, self.clock.now()), Ok) {
            Ok(key) => key,
            Err(error) => {
                let now = self.clock.now();
                self.conclude(flight.finish(now, Some(opening_fault(&error))), now, shared);
                return if platform::is_exhaustion(&error) { Err(error) } else { Ok(()) };
            }
        };
        let connection = &mut self.pool.connections[key];
        let deadline = flight.deadline();
        let is_open = connection.opened_in.is_some();
        flight.on_idle_connection = is_open;
        connection.flight = Some(flight);
        let sent = if is_open { self.send(key) } else { Ok(()) };
        self.pool.set_deadline(key, deadline);
        sent.or_else(|error| self.on_write_error(key, error, shared))
    }

    fn send(&mut self, key: usize) -> io::Result<()> {
        let connection = &mut self.pool.connections[key];
        let Some(flight) = &mut connection.flight else { return Ok(()) };
        let request = &flight.job.prepared.request;
        connection.transport.stage(request)?;
        let sent = self.clock.now();
        let written = connection.transport.flush(Some(request));
        // After a write Linux delays them, and a server that uses Nagle's algorithm would delay its first token.
        platform::delay_acks(connection.transport.socket.as_fd(), false);
        flight.sent = Some(sent);
        let Settings { ref tokenizer, save_text, .. } = *self.settings;
        flight.reserve(tokenizer.is_some() || save_text || flight.job.prepared.needs_answer());
        if flight.job.prepared.is_upload {
            flight.uploaded = None;
            self.uploading.push(key);
            self.watch_uploads();
        }
        written
    }

    /// Notes the end of each upload whose last byte has left. A write only puts bytes in the kernel's buffer, which may
    /// hold a whole image.
    pub(super) fn watch_uploads(&mut self) {
        self.uploading.retain(|&key| {
            let Some(connection) = self.pool.connections.get_mut(key) else { return false };
            let (transport, flight) = (&connection.transport, connection.flight.as_mut());
            let Some(flight) = flight.filter(|it| it.sent.is_some() && it.uploaded.is_none()) else {
                return false;
            };
            let is_sending = transport.has_unsent() || platform::unsent_bytes(transport.socket.as_fd()) > 0;
            flight.uploaded = (!is_sending).then(|| self.clock.now());
            is_sending
        });
    }

    /// Handles a socket's event. `now` is a time before the read, so a socket that is drained was empty then.
    pub(super) fn serve(&mut self, ready: Ready, now: Nanos, shared: &Shared) -> io::Result<()> {
        let Ready { key, hung_up } = ready;
        // The connection may have closed since it was listed. Serving a new one in its place does no harm.
        let Some(connection) = self.pool.connections.get_mut(key) else { return Ok(()) };
        let Some(flight) = &mut connection.flight else { return self.serve_spare(key) };
        if flight.closed_at.is_some() {
            return self.look_for_reset(key, false, shared);
        }
        let written = if connection.opened_in.is_some() {
            connection.transport.flush(Some(&flight.job.prepared.request))
        } else {
            match connection.transport.advance(&mut self.buffers) {
                Ok(false) => return Ok(()),
                Ok(true) => {
                    let now = self.clock.now();
                    self.opening_time = now - connection.dialled_at;
                    connection.opened_in = Some(self.opening_time);
                    flight.connect = now - flight.begun;
                    self.send(key)
                }
                Err(error) => return self.finish(key, self.clock.now(), Some(opening_fault(&error)), shared),
            }
        };
        match written {
            Ok(()) => self.read(key, hung_up, now, shared),
            Err(error) => self.on_write_error(key, error, shared),
        }
    }

    /// Handles an event on a spare: it has opened, or the server has closed it, which is no failure.
    pub(super) fn serve_spare(&mut self, key: usize) -> io::Result<()> {
        let Some(connection) = self.pool.connections.get_mut(key) else { return Ok(()) };
        let now = self.clock.now();
        if connection.opened_in.is_none() {
            match connection.transport.advance(&mut self.buffers) {
                Ok(false) => return Ok(()),
                Ok(true) => {
                    self.opening_time = now - connection.dialled_at;
                    connection.opened_in = Some(self.opening_time);
                    self.pool.park(key, now)?;
                }
                Err(_) => {
                    self.lose_spare(key, now);
                    return Ok(());
                }
            }
        }
        let transport = &mut self.pool.connections[key].transport;
        for _ in 0..MAX_IDLE_READS {
            match transport.receive(&mut self.buffers) {
                Ok(None) if transport.flush(None).is_ok() => return Ok(()),
                Ok(Some(Received { bytes, closed: false, .. })) if transport.take_idle_bytes(bytes) => {}
                _ => break,
            }
        }
        self.lose_spare(key, now);
        Ok(())
    }

    fn lose_spare(&mut self, key: usize, now: Nanos) {
        let connection = &self.pool.connections[key];
        if !connection.reused {
            self.dial_after[connection.replica] = now + REST_AFTER_LOST_SPARE;
        } else if now - connection.drained_at <= CROSSING {
            self.keep_alive.closed_after_reply();
        }
        self.pool.close(key);
    }

    fn read(&mut self, key: usize, hung_up: bool, began: Nanos, shared: &Shared) -> io::Result<()> {
        let connection = &mut self.pool.connections[key];
        let Some(flight) = &mut connection.flight else { return Ok(()) };
        let empty_at = self.pool.poller.empty_at(connection.lane).max(connection.drained_at);
        let mut reads_left = if hung_up && connection.unread_since.is_none() { LAST_READS } else { 1 };
        let earliest = connection.unread_since.take().unwrap_or(empty_at);
        let was_spent = flight.will_close();
        let progress = flight.progress();
        let events = flight.token_events();
        let heard_at = flight.heard_at;
        // `Some` once the connection has closed, with the error if it broke.
        let closed = loop {
            let received = match connection.transport.receive(&mut self.buffers) {
                Ok(Some(received)) => received,
                Ok(None) => break None,
                Err(error) => break Some(Some(error)),
            };
            if !received.bytes.is_empty() {
                let arrival = self.converter.arrival(received.stamp, earliest, self.clock.now());
                let read = flight.feed(connection.transport.http2.as_deref_mut(), received.bytes, arrival);
                self.tuner.activity.token_events += u64::from(read.token_events);
                self.tuner.activity.reads += u64::from(read.token_events > 0);
            }
            if received.closed {
                break Some(None);
            }
            if !hung_up && !received.filled {
                break None;
            }
            reads_left -= 1;
            if reads_left == 0 {
                connection.unread_since = Some(earliest);
                self.pool.poller.requeue(&mut connection.transport.socket, key, connection.lane)?;
                break None;
            }
        };
        connection.drained_at = began;
        if connection.transport.http2.is_some() {
            // It may have pings to answer. If the connection has broken, the next read says so.
            let _ = connection.transport.flush(None);
        }
        self.keep_alive.announced += usize::from(flight.will_close() && !was_spent);
        let new_events = flight.token_events() - events;
        let is_shed = connection.lane == Lane::Streaming && matches!(self.tuner.mode, ReadMode::Shedding(_));
        flight.gaps_given_up |= is_shed && new_events > 1;
        if new_events > 0
            && let Some((now, before)) = flight.heard_at.zip(heard_at)
        {
            self.acks.observe(key, now - before);
        }
        if events == 0 && new_events > 0 && self.tuner.mode != ReadMode::Eager && self.acks.admit(key) {
            platform::delay_acks(connection.transport.socket.as_fd(), true);
        }

        if flight.progress() == Progress::Ended {
            let at = flight.heard_at.unwrap_or(began);
            self.finish(key, at, None, shared)?;
            return if closed.is_some() { self.serve_spare(key) } else { Ok(()) };
        }
        if let Some(error) = closed {
            return self.on_close(key, error, shared);
        }
        // A reply's end is read as promptly as a first token if it frees a slot or a later request, has no kernel timestamp, or
        // would be hidden in a long batch.
        let end_is_urgent = is_shed
            || shared.stage.pattern.slots().is_some()
            || flight.job.prepared.session.is_some()
            || self.settings.receiving.stamps() == TimestampSource::Read;
        let is_near_end =
            flight.token_events() + 2 * new_events >= flight.job.prepared.target_output.0 as usize;
        let lane = match connection.lane {
            _ if flight.progress() > Progress::Open || end_is_urgent && is_near_end => Lane::Urgent,
            Lane::Urgent if events == 0 && new_events > 0 && !connection.transport.has_unsent() => {
                Lane::Streaming
            }
            lane => lane,
        };
        if flight.progress() != progress {
            let deadline = flight.deadline();
            self.pool.set_deadline(key, deadline);
        }
        self.pool.move_to(key, lane)
    }

    /// A server may refuse a request and close before all of it is written. Its reply then says more than the
    /// error.
    fn on_write_error(&mut self, key: usize, error: io::Error, shared: &Shared) -> io::Result<()> {
        if self.pool.connections[key].transport.socket.peek(&mut [0]).is_ok_and(|length| length > 0) {
            return self.read(key, true, self.clock.now(), shared);
        }
        self.on_close(key, Some(error), shared)
    }

    /// The connection has closed under an attempt.
    ///
    /// A server that closes an idle connection as our request crosses it has not failed, and the request
    /// is written again. One that read the request and then closed has. Only the first answers our bytes
    /// with a reset, so a clean close waits a moment to see whether one follows.
    fn on_close(&mut self, key: usize, error: Option<io::Error>, shared: &Shared) -> io::Result<()> {
        let now = self.clock.now();
        let connection = &mut self.pool.connections[key];
        let Some(flight) = &mut connection.flight else { return Ok(()) };
        let round_trips = connection.opened_in.unwrap_or_default().scaled(2.0);
        let is_prompt = now - flight.sent.unwrap_or(now) <= CROSSING + round_trips;
        let may_have_crossed = flight.on_idle_connection && flight.heard_at.is_none() && is_prompt;
        match error {
            None if may_have_crossed => {
                flight.closed_at = Some(now);
                self.pool.set_deadline(key, now + RESET_FOLLOWS + round_trips);
                self.look_for_reset(key, false, shared)
            }
            Some(error)
                if may_have_crossed && (connection.reused || error.kind() == ErrorKind::BrokenPipe) =>
            {
                self.resend(key, shared)
            }
            None => self.finish(key, now, None, shared),
            Some(error) => {
                let kind = if flight.heard_at.is_some() { FaultKind::Truncated } else { FaultKind::NoReply };
                let fault = Fault::new(kind, format!("the connection broke: {error}"));
                self.finish(key, now, Some(fault), shared)
            }
        }
    }

    fn look_for_reset(&mut self, key: usize, is_last_look: bool, shared: &Shared) -> io::Result<()> {
        if self.pool.connections[key].transport.socket.take_error()?.is_some() {
            self.resend(key, shared)
        } else if is_last_look {
            self.finish(key, self.clock.now(), None, shared)
        } else {
            Ok(())
        }
    }

    /// Writes the request again on a new connection. That one was never idle, so this happens at most once an
    /// attempt.
    fn resend(&mut self, key: usize, shared: &Shared) -> io::Result<()> {
        if self.pool.connections[key].reused {
            self.keep_alive.closed_after_reply();
        }
        let flight = self.pool.connections[key].flight.take();
        self.pool.close(key);
        let Some(mut flight) = flight else { return Ok(()) };
        (flight.resent, flight.sent, flight.closed_at) = (true, None, None);
        if shared.is_over() {
            let now = self.clock.now();
            self.conclude(flight.finish(now, Some(stopped())), now, shared);
            return Ok(());
        }
        self.launch(flight, None, shared)
    }

    pub(super) fn expire_connections(&mut self, shared: &Shared) -> io::Result<()> {
        let now = self.clock.now();
        while let Some((_, key)) = self.pool.next_deadline().filter(|&(deadline, _)| deadline <= now) {
            if self.pool.connections[key].flight.is_none() {
                self.pool.close(key);
            } else {
                let fault = Fault::new(FaultKind::Timeout, format!("no end within {}", shared.stage.timeout));
                self.abandon(key, fault, now, shared)?;
            }
        }
        Ok(())
    }

    /// Reads what has arrived, then ends the attempt with `cause` if its deadline is still no later than
    /// `limit`.
    pub(super) fn abandon(
        &mut self,
        key: usize,
        cause: Fault,
        limit: Nanos,
        shared: &Shared,
    ) -> io::Result<()> {
        let connection = &self.pool.connections[key];
        if connection.flight.as_ref().is_some_and(|flight| flight.closed_at.is_some()) {
            return self.look_for_reset(key, true, shared);
        }
        if connection.opened_in.is_some() {
            self.read(key, true, self.clock.now(), shared)?;
        }
        match self.pool.connections.get(key).and_then(|connection| connection.flight.as_ref()) {
            Some(flight) if flight.deadline() <= limit => {
                self.finish(key, self.clock.now(), Some(cause), shared)
            }
            _ => Ok(()),
        }
    }

    /// Ends the attempt on a connection, then keeps the connection as a spare or closes it.
    fn finish(&mut self, key: usize, at: Nanos, cause: Option<Fault>, shared: &Shared) -> io::Result<()> {
        let connection = &mut self.pool.connections[key];
        let Some(flight) = connection.flight.take() else { return Ok(()) };
        self.acks.stream_ended(key);
        self.keep_alive.announced -= usize::from(flight.will_close());
        let ended = flight.closed_at.unwrap_or(at);
        let finished = flight.finish(ended, cause);
        if std::mem::replace(&mut connection.reused, true) && finished.reusable {
            self.keep_alive.carried_another_reply();
        }
        let is_reusable =
            finished.reusable && !connection.transport.has_unsent() && !self.keep_alive.always_closes();
        self.conclude(finished, at, shared);
        if is_reusable {
            return self.pool.park(key, at);
        }
        self.pool.close(key);
        Ok(())
    }
}

fn opening_fault(error: &io::Error) -> Fault {
    match tls::explain(error) {
        Some(explained) => Fault::new(FaultKind::Tls, explained),
        None if platform::is_exhaustion(error) => Fault::new(FaultKind::Client, error.to_string()),
        None => Fault::new(FaultKind::Connect, error.to_string()),
    }
}
