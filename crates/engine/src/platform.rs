//! Everything that differs between systems, each with its fallback.

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::time::Duration;

use ledger::{Nanos, Stamps};
use nix::errno::Errno;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

pub(crate) use system::{acknowledge_at_once, ask_for_stamps, become_helper, become_worker, receive};

/// Raises the soft limit on open files as far as it will go, and returns it.
pub fn raise_descriptor_limit() -> u64 {
    let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) else { return u64::MAX };
    // macOS reports an unlimited hard limit, and refuses a soft one above a ceiling of its own.
    let candidates =
        [hard, 1 << 20, 1 << 16, 10_240].into_iter().filter(|&wanted| wanted <= hard && wanted > soft);
    candidates
        .into_iter()
        .find(|&wanted| setrlimit(Resource::RLIMIT_NOFILE, wanted, hard).is_ok())
        .unwrap_or(soft)
}

/// The error is this machine's own lack of descriptors, ports or memory.
pub(crate) fn is_exhaustion(error: &io::Error) -> bool {
    let errno = Errno::from_raw(error.raw_os_error().unwrap_or(0));
    matches!(errno, Errno::EMFILE | Errno::ENFILE | Errno::EADDRNOTAVAIL | Errno::ENOBUFS | Errno::ENOMEM)
}

/// How received bytes get their times on this machine.
pub struct Receiving {
    /// Linux stamps packets only while some socket asks for it, and starts a moment after the first does.
    keeps_stamps_on: Option<TcpStream>,
}

impl Receiving {
    /// Kernel stamps, if a loopback connection shows that they work. Some sandboxes take the option and ignore it.
    pub fn probe() -> Self {
        Self { keeps_stamps_on: stamped_socket().ok().flatten() }
    }

    pub fn without_stamps() -> Self {
        Self { keeps_stamps_on: None }
    }

    pub fn stamps(&self) -> Stamps {
        if self.keeps_stamps_on.is_some() { Stamps::Kernel } else { Stamps::Read }
    }
}

fn stamped_socket() -> io::Result<Option<TcpStream>> {
    const PAUSE: Duration = Duration::from_millis(1);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let receiver = TcpStream::connect_timeout(&listener.local_addr()?, Duration::from_secs(1))?;
    let (mut sender, _) = listener.accept()?;
    receiver.set_read_timeout(Some(Duration::from_secs(1)))?;
    sender.set_nodelay(true)?;
    ask_for_stamps(receiver.as_fd())?;
    for _ in 0..100 {
        let before_write = crate::clock::wall();
        sender.write_all(b".")?;
        std::thread::sleep(PAUSE);
        let before_read = crate::clock::wall();
        let (_, stamp): (usize, Option<Nanos>) = receive(receiver.as_fd(), &mut [0])?;
        if stamp.is_some_and(|stamp| (before_write..before_read).contains(&stamp)) {
            return Ok(Some(receiver));
        }
    }
    Ok(None)
}

#[cfg(target_os = "linux")]
mod system {
    use std::io::{self, IoSliceMut};
    use std::os::fd::{AsRawFd, BorrowedFd};

    use ledger::Nanos;
    use nix::libc;
    use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg, setsockopt, sockopt};
    use nix::sys::time::TimeValLike;

    pub fn ask_for_stamps(socket: BorrowedFd) -> io::Result<()> {
        Ok(setsockopt(&socket, sockopt::ReceiveTimestampns, &true)?)
    }

    /// The bytes read, and the wall-clock time at which the last of them arrived.
    pub fn receive(socket: BorrowedFd, buffer: &mut [u8]) -> io::Result<(usize, Option<Nanos>)> {
        #[repr(align(8))]
        struct Control([u8; 64]);
        let (mut control, mut buffers) = (Control([0; 64]), [IoSliceMut::new(buffer)]);
        let message =
            recvmsg::<()>(socket.as_raw_fd(), &mut buffers, Some(&mut control.0), MsgFlags::empty())?;
        let stamp = message.cmsgs().into_iter().flatten().find_map(|control| match control {
            ControlMessageOwned::ScmTimestampns(time) => Some(Nanos(time.num_nanoseconds())),
            _ => None,
        });
        Ok((message.bytes, stamp))
    }

    /// After a write, Linux holds acknowledgements back for 40 ms, and a server that uses Nagle's
    /// algorithm would hold its first token back as long.
    #[expect(unsafe_code, reason = "nix has no TCP_QUICKACK")]
    pub fn acknowledge_at_once(socket: BorrowedFd) {
        let (on, size): (libc::c_int, _) = (1, size_of::<libc::c_int>() as libc::socklen_t);
        // SAFETY: the descriptor is open, and the pointer is to an int that outlives the call.
        unsafe {
            libc::setsockopt(
                socket.as_raw_fd(),
                libc::IPPROTO_TCP,
                libc::TCP_QUICKACK,
                (&raw const on).cast(),
                size,
            )
        };
    }

    /// By default a timer may fire 50 µs late. If this fails, the send lag on record shows it.
    pub fn become_worker() {
        let _ = nix::sys::prctl::set_timerslack(1);
    }

    /// A batch thread gets its fair share of a core, and never pushes a worker off it on waking.
    #[expect(unsafe_code, reason = "nix has no sched_setscheduler")]
    pub fn become_helper() {
        // SAFETY: all zeros is a valid `sched_param`, and it outlives the call. Id 0 is this thread.
        unsafe { libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed()) };
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::io;
    use std::os::fd::BorrowedFd;

    use ledger::Nanos;

    pub fn ask_for_stamps(_: BorrowedFd) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn receive(socket: BorrowedFd, buffer: &mut [u8]) -> io::Result<(usize, Option<Nanos>)> {
        Ok((nix::unistd::read(socket, buffer)?, None))
    }

    pub fn acknowledge_at_once(_: BorrowedFd) {}

    pub fn become_worker() {}

    pub fn become_helper() {}
}
