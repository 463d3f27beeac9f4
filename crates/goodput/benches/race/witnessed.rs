//! One client's run against the witness, with what it cost. The witness has core 0, and the client core 1.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, io, thread};

use nix::sched::{CpuSet, sched_setaffinity};
use nix::sys::resource::{Usage, UsageWho, getrusage};
use nix::sys::socket::{Backlog, listen};
use nix::sys::time::TimeValLike;
use nix::unistd::Pid;

use crate::race::Options;
use crate::sockets::now;
use crate::witness::{self, Truth};

const SAMPLE_EVERY: Duration = Duration::from_millis(500);

pub struct Witnessed {
    pub truths: Vec<Truth>,
    pub client_micros: f64,
    pub peak_kb: f64,
    /// Some times on the witness's clock, each with the CPU microseconds that the client had used by then.
    pub samples: Vec<(Duration, f64)>,
    pub witness_micros: f64,
}

/// Runs a client in `folder`, where it must get at least `answers` whole answers. `command` is given the server.
pub fn witnessed(
    name: &str,
    folder: &Path,
    options: &Options,
    answers: usize,
    command: impl FnOnce(SocketAddr) -> io::Result<(PathBuf, Vec<String>)>,
) -> io::Result<Witnessed> {
    let door = mio::net::TcpListener::bind(([127, 0, 0, 1], 0).into())?;
    listen(&door, Backlog::MAXALLOWABLE)?;
    let stop = AtomicBool::new(false);
    let (program, arguments) = command(door.local_addr()?)?;
    let mut metered = Command::new(std::env::current_exe()?);
    metered.args(["meter", "--"]).arg(program).args(arguments).current_dir(folder);
    let (tls, certificate) = options.tls.then(witness::tls).transpose()?.unzip();
    if let Some(certificate) = certificate {
        fs::write(folder.join("trusted.pem"), certificate)?;
        metered.env("SSL_CERT_FILE", "trusted.pem");
    }
    let (output, served) = thread::scope(|scope| {
        let witness = scope.spawn(|| {
            let truths = settle_on(0).and_then(|()| witness::serve(door, tls, &options.script(), &stop))?;
            io::Result::Ok((truths, cpu_micros(getrusage(UsageWho::RUSAGE_THREAD)?)))
        });
        let output = metered.output();
        stop.store(true, Ordering::Relaxed);
        (output, witness.join().expect("the witness does not panic"))
    });
    let (output, (truths, witness_micros)) = (output?, served?);
    if !output.status.success() || truths.len() < answers {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(io::Error::other(format!("{name} got {} whole answers: {said}", truths.len())));
    }
    let (client_micros, peak_kb, samples) = serde_json::from_slice(&output.stdout)?;
    Ok(Witnessed { truths, client_micros, peak_kb, samples, witness_micros: witness_micros as f64 })
}

/// Prints the CPU microseconds and the peak kilobytes of a client and all its processes, start-up and report included,
/// and then its samples.
pub fn meter(client: &mut Command) -> io::Result<()> {
    // The time of a process counts only once it has been waited for, so orphans must come here.
    nix::sys::prctl::set_child_subreaper(true)?;
    pin_to(1)?;
    let mut client = client.stdout(io::stderr()).spawn()?;
    pin_to(0)?;
    let (mut together, mut samples) = (0, Vec::new());
    let status = loop {
        if let Some(status) = client.try_wait()? {
            break status;
        }
        let processes = descendants(std::process::id());
        samples.push((now(), processes.iter().copied().filter_map(micros_so_far).sum::<u64>()));
        if processes.len() > 1 {
            together = together.max(processes.into_iter().filter_map(proportional_kb).sum());
        }
        thread::sleep(SAMPLE_EVERY);
    };
    while nix::sys::wait::wait().is_ok() {}
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    println!("{}", serde_json::json!([cpu_micros(usage), usage.max_rss().max(together), samples]));
    if status.success() { Ok(()) } else { Err(io::Error::other(status.to_string())) }
}

fn descendants(process: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists: String =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    let children = lists.split_whitespace().filter_map(|child| child.parse().ok());
    children.flat_map(|child| descendants(child).into_iter().chain([child])).collect()
}

/// A process's memory, with each shared page divided among those that share it.
fn proportional_kb(process: u32) -> Option<i64> {
    let totals = fs::read_to_string(format!("/proc/{process}/smaps_rollup")).ok()?;
    totals.lines().find_map(|line| line.strip_prefix("Pss:")?.trim_end_matches("kB").trim().parse().ok())
}

/// A running process's CPU time, with that of the children that it has waited for. Linux counts it in hundredths.
fn micros_so_far(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let times = status.rsplit_once(") ")?.1.split(' ').skip(11).take(4);
    times.map(|hundredths| Some(hundredths.parse::<u64>().ok()? * 10_000)).sum()
}

fn cpu_micros(usage: Usage) -> i64 {
    (usage.user_time() + usage.system_time()).num_microseconds()
}

pub fn settle_on(core: usize) -> io::Result<()> {
    nix::sys::prctl::set_timerslack(1)?;
    pin_to(core)
}

fn pin_to(core: usize) -> io::Result<()> {
    let mut cores = CpuSet::new();
    cores.set(core)?;
    Ok(sched_setaffinity(Pid::from_raw(0), &cores)?)
}
