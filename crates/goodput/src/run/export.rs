//! `--export-metrics`: our own live figures, as Prometheus text.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use audit::Live;
use ledger::Manifest;

use crate::exit::Failure;

const PATIENCE: Duration = Duration::from_secs(2);
const LONGEST_REQUEST: u64 = 64 * 1024;

/// It serves until the process ends, and its counters go on through the runs of a sweep.
pub struct Export {
    pub address: SocketAddr,
    live: Arc<Mutex<Live>>,
}

impl Export {
    pub fn start(address: SocketAddr) -> Result<Self, Failure> {
        let refuse = |error| {
            Failure::usage(format!(
                "cannot listen on {address} ({error}). Give --export-metrics another port"
            ))
        };
        let listener = TcpListener::bind(address).map_err(refuse)?;
        let export = Self { address: listener.local_addr().map_err(refuse)?, live: Arc::default() };
        let live = export.live.clone();
        let serve =
            move || listener.incoming().map_while(Result::ok).for_each(|socket| drop(answer(&socket, &live)));
        std::thread::Builder::new().name("export".into()).spawn(serve).map_err(refuse)?;
        Ok(export)
    }

    pub fn follow(&self, manifest: &Manifest) -> Arc<Mutex<Live>> {
        self.live.lock().iter_mut().for_each(|live| live.begin(manifest));
        self.live.clone()
    }
}

fn answer(mut socket: &TcpStream, live: &Mutex<Live>) -> std::io::Result<()> {
    socket.set_read_timeout(Some(PATIENCE))?;
    socket.set_write_timeout(Some(PATIENCE))?;
    BufReader::new(socket.take(LONGEST_REQUEST)).lines().map_while(Result::ok).find(String::is_empty);
    let text = live.lock().map(|live| render::prometheus(&live.figures)).unwrap_or_default();
    let head = "HTTP/1.1 200 OK\r\ncontent-type: text/plain; version=0.0.4\r\nconnection: close";
    socket.write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{text}", text.len()).as_bytes())
}
