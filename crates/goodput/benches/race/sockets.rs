//! What the witness and the floor share. None of it is the product's code, which they are there to check.

use std::io::{self, IoSliceMut};
use std::os::fd::{AsFd, AsRawFd};
use std::time::{Duration, SystemTime};

use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};
use nix::sys::select::{FdSet, pselect};
use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg, setsockopt, sockopt};
use nix::sys::time::TimeSpec;

/// On the wall clock, as the kernel's stamps are.
pub fn now() -> Duration {
    SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

pub fn stamp_and_hurry(socket: &impl AsFd) -> io::Result<()> {
    setsockopt(socket, sockopt::ReceiveTimestampns, &true)?;
    Ok(setsockopt(socket, sockopt::TcpNoDelay, &true)?)
}

pub fn watch(poll: &Poll, socket: &mut TcpStream, key: usize) -> io::Result<()> {
    poll.registry().register(socket, Token(key), Interest::READABLE)
}

/// Sleeps until the deadline or a socket is ready, whichever is first, and lists the ready ones.
pub fn wait(poll: &mut Poll, events: &mut Events, deadline: Duration) -> io::Result<()> {
    poll.poll(events, Some(Duration::ZERO))?;
    if events.is_empty() {
        let timeout = deadline.saturating_sub(now()).min(Duration::from_millis(100));
        let mut watched = FdSet::new();
        watched.insert(poll.registry().as_fd());
        pselect(None, &mut watched, None, None, &TimeSpec::from(timeout), None)?;
    }
    Ok(())
}

/// The bytes of one read, and when the last of them arrived.
pub fn receive<'a>(socket: &TcpStream, buffer: &'a mut [u8]) -> io::Result<(&'a [u8], Duration)> {
    #[repr(align(8))]
    struct Control([u8; 64]);
    let (mut control, mut buffers) = (Control([0; 64]), [IoSliceMut::new(buffer)]);
    let message = recvmsg::<()>(socket.as_raw_fd(), &mut buffers, Some(&mut control.0), MsgFlags::empty())?;
    let stamp = match message.cmsgs()?.next() {
        Some(ControlMessageOwned::ScmTimestampns(time)) => time.into(),
        _ => now(),
    };
    let length = message.bytes;
    Ok((&buffer[..length], stamp))
}
