//! Everything that differs between systems, each with its fallback.

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::time::Duration;

use ledger::TimestampSource;
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

pub(crate) use system::{ask_for_stamps, become_helper, become_worker, delay_acks, receive, unsent_bytes};

/// Raises the limit on open files as far as the system allows, and returns the new limit.
pub fn reserve_descriptors() -> u64 {
    let limit = raise_descriptor_limit();
    // Each time Linux doubles the table of descriptors, the thread that needed one stands still for
    // 10 ms or more. Opening a high one gets that over with.
    let highest = limit.min(1 << 17).saturating_sub(1) as i32;
    if let Ok(descriptor) = fcntl(io::stderr(), FcntlArg::F_DUPFD_CLOEXEC(highest)) {
        let _ = nix::unistd::close(descriptor);
    }
    limit
}

fn raise_descriptor_limit() -> u64 {
    let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) else { return u64::MAX };
    // macOS reports an unlimited hard limit, and refuses a soft one above a ceiling of its own.
    let can_raise_to = |limit| limit > soft && setrlimit(Resource::RLIMIT_NOFILE, limit, hard).is_ok();
    [hard, 1 << 20, 1 << 16, 10_240].into_iter().find(|&limit| can_raise_to(limit)).unwrap_or(soft)
}

/// Whether the error comes from this machine's own lack of descriptors, ports or memory.
pub(crate) fn is_exhaustion(error: &io::Error) -> bool {
    let errno = Errno::from_raw(error.raw_os_error().unwrap_or(0));
    matches!(errno, Errno::EMFILE | Errno::ENFILE | Errno::EADDRNOTAVAIL | Errno::ENOBUFS | Errno::ENOMEM)
}

/// The source of arrival times on this machine. While it lives, kernel timestamps stay switched on.
pub struct Timestamping {
    /// Linux timestamps packets only while some socket asks for it, and starts a moment after the first does.
    keeps_stamps_on: Option<TcpStream>,
}

impl Timestamping {
    /// Uses kernel timestamps if a loopback connection shows that they work. Some sandboxes accept the socket
    /// option and ignore it.
    pub fn probe() -> Self {
        let socket = stamped_socket().inspect_err(|error| log::debug!("no kernel timestamps: {error}"));
        Self { keeps_stamps_on: socket.ok() }
    }

    /// Times bytes by the clock, when their read returns.
    pub fn without_stamps() -> Self {
        Self { keeps_stamps_on: None }
    }

    pub fn stamps(&self) -> TimestampSource {
        if self.keeps_stamps_on.is_some() { TimestampSource::Kernel } else { TimestampSource::Read }
    }
}

fn stamped_socket() -> io::Result<TcpStream> {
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
        let (_, stamp) = receive(receiver.as_fd(), &mut [0])?;
        if stamp.is_some_and(|stamp| (before_write..before_read).contains(&stamp)) {
            log::debug!("kernel timestamps work");
            return Ok(receiver);
        }
    }
    Err(io::Error::other("the system gave none for a packet on loopback"))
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

    #[expect(unsafe_code, reason = "nix has no TCP_QUICKACK")]
    pub fn delay_acks(socket: BorrowedFd, delay: bool) {
        let on = libc::c_int::from(!delay);
        let size = size_of_val(&on) as libc::socklen_t;
        let descriptor = socket.as_raw_fd();
        // SAFETY: the descriptor is open, and the pointer is to an int that outlives the call.
        unsafe {
            libc::setsockopt(descriptor, libc::IPPROTO_TCP, libc::TCP_QUICKACK, (&raw const on).cast(), size)
        };
    }

    /// The bytes that have been written to a socket and have not yet been sent.
    #[expect(unsafe_code, reason = "nix has no SIOCOUTQNSD")]
    pub fn unsent_bytes(socket: BorrowedFd) -> usize {
        const SIOCOUTQNSD: libc::Ioctl = 0x894b;
        let mut bytes: libc::c_int = 0;
        // SAFETY: the descriptor is open, and this request writes one int, to a place that outlives the call.
        unsafe { libc::ioctl(socket.as_raw_fd(), SIOCOUTQNSD, &raw mut bytes) };
        bytes as usize
    }

    /// Tunes this thread to wake on time. By default a timer may fire 50 µs late, and a thread that wakes may
    /// wait out another's time slice. Since Linux 6.12, one that asks for a shorter slice goes first.
    pub fn become_worker() {
        let _ = nix::sys::prctl::set_timerslack(1);
        schedule(libc::SCHED_OTHER, Nanos::from_micros(100));
    }

    /// Makes this a batch thread, which gets its fair share of a core but never preempts a worker on waking.
    pub fn become_helper() {
        schedule(libc::SCHED_BATCH, Nanos::ZERO);
    }

    /// Sets this thread's scheduling policy, unless the user chose one, as with `chrt`. A failure is ignored:
    /// the recorded send lag shows any harm.
    #[expect(unsafe_code, reason = "nix has no sched_setattr")]
    fn schedule(policy: libc::c_int, slice: Nanos) {
        // SAFETY: all zeros is a valid `sched_attr`, and the kernel is given its true size. Id 0 is this thread.
        unsafe {
            let mut attributes: libc::sched_attr = std::mem::zeroed();
            let size = size_of::<libc::sched_attr>();
            let found = libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size, 0);
            if found == 0 && attributes.sched_policy == libc::SCHED_OTHER as u32 {
                (attributes.sched_policy, attributes.sched_runtime) = (policy as u32, slice.0 as u64);
                libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
            }
        }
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

    pub fn delay_acks(_: BorrowedFd, _: bool) {}

    pub fn unsent_bytes(_: BorrowedFd) -> usize {
        0
    }

    pub fn become_worker() {}

    pub fn become_helper() {}
}
