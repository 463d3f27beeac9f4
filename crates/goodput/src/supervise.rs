//! `goodput supervise PROGRAM ARGUMENTS`: runs a server for `tune`, and sees that nothing of it is left behind.
//!
//! It is private to `tune`. A byte on standard input asks the server to stop. If standard input closes, `tune` is in a
//! hurry or gone, and the server gets less time. It exits with the server's code once every process of it has ended.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, getpgid};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

pub const NAME: &str = "supervise";
/// How long a server may take to stop before it is killed.
const GRACE: Duration = Duration::from_secs(20);
const HURRIED_GRACE: Duration = Duration::from_secs(2);
/// A process that outlasts SIGKILL by this long is stuck in the kernel, or is another user's.
const GIVE_UP: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(20);
/// A shell's code for a command that it cannot run.
const NOT_RUN: u8 = 127;

pub fn main(words: &[OsString]) -> ExitCode {
    let Some((program, arguments)) = words.split_first() else { return NOT_RUN.into() };
    let (is_asked, is_hurried) = listen();
    // A process whose parent ends then becomes our child, even if it has left the group.
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true).expect("any process may be a subreaper");
    let mut command = Command::new(program);
    #[cfg(target_os = "linux")]
    end_with_us(&mut command);
    let server = match command.args(arguments).stdin(Stdio::null()).process_group(0).spawn() {
        Ok(child) => Pid::from_raw(child.id() as i32),
        Err(cause) => {
            eprintln!("goodput cannot run {}: {cause}", program.display());
            return NOT_RUN.into();
        }
    };
    let (mut code, mut deadline, mut warned) = (None, None::<Instant>, BTreeSet::new());
    loop {
        let has_children = reap(server, &mut code);
        if !has_children && killpg(server, None).is_err() || deadline.is_some_and(|it| it.elapsed() > GIVE_UP)
        {
            return code.unwrap_or(0).into();
        }
        // A script may start the server in the background and end, but one that failed takes the rest with it.
        let grace = match (is_hurried.load(Ordering::Relaxed), is_asked.load(Ordering::Relaxed), code) {
            (true, _, _) | (_, false, Some(1..)) => Some(HURRIED_GRACE),
            (_, true, _) => Some(GRACE),
            _ => None,
        };
        deadline = deadline.into_iter().chain(grace.map(|grace| Instant::now() + grace)).min();
        if let Some(deadline) = deadline {
            let is_late = Instant::now() >= deadline;
            let strays = children().filter(|&child| getpgid(Some(child)) != Ok(server));
            // A negative id stands for the whole group.
            for target in
                strays.chain([Pid::from_raw(-server.as_raw())]).filter(|&it| warned.insert(it) || is_late)
            {
                let _ = kill(target, if is_late { Signal::SIGKILL } else { Signal::SIGTERM });
            }
        }
        std::thread::sleep(POLL);
    }
}

/// The server gets SIGTERM even if this process is killed too, as by `pkill -9 goodput`.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the signal can only be asked for in the child, before its program starts")]
fn end_with_us(command: &mut Command) {
    // SAFETY: it makes one system call and allocates nothing, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(nix::sys::prctl::set_pdeathsig(Signal::SIGTERM)?)) };
}

/// Flags that say whether the server is to stop, and whether at once.
fn listen() -> (Arc<AtomicBool>, Arc<AtomicBool>) {
    let flags = (Arc::<AtomicBool>::default(), Arc::<AtomicBool>::default());
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, flags.1.clone()).expect("these signals can be caught");
    }
    let (is_asked, is_hurried) = flags.clone();
    std::thread::spawn(move || {
        while std::io::stdin().read_exact(&mut [0]).is_ok() {
            is_asked.store(true, Ordering::Relaxed);
        }
        is_hurried.store(true, Ordering::Relaxed);
    });
    flags
}

/// Collects the children that have ended, and the server's exit code if it is one. False if no child is left.
fn reap(server: Pid, code: &mut Option<u8>) -> bool {
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::StillAlive) => return true,
            Ok(WaitStatus::Exited(child, own)) if child == server => *code = Some(own as u8),
            Ok(WaitStatus::Signaled(child, signal, _)) if child == server => *code = Some(128 + signal as u8),
            Ok(_) => {}
            Err(cause) => return cause != nix::Error::ECHILD,
        }
    }
}

/// Our own children. There are none to be seen on a system without `/proc`.
fn children() -> impl Iterator<Item = Pid> {
    let own = format!("PPid:\t{}", std::process::id());
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let status = std::fs::read(entry.path().join("status")).ok()?;
        status.split(|&byte| byte == b'\n').any(|line| line == own.as_bytes()).then(|| Pid::from_raw(id))
    })
}
