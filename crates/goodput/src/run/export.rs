//! `--export-metrics`: our own live figures, as Prometheus text.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use audit::Live;
use engine::MetricsServer;
use ledger::Manifest;

use crate::exit::Failure;

/// It serves until it is dropped, and its counters go on through the runs of a sweep.
pub struct Export {
    pub server: MetricsServer,
    live: Arc<Mutex<Live>>,
}

impl Export {
    pub fn start(address: SocketAddr) -> Result<Self, Failure> {
        let live = Arc::<Mutex<Live>>::default();
        let shown = live.clone();
        let text = move || shown.lock().map(|live| render::prometheus(&live.figures)).unwrap_or_default();
        let server = MetricsServer::start(address, text).map_err(|error| {
            Failure::usage(format!(
                "cannot listen on {address} ({error}). Give --export-metrics another port"
            ))
        })?;
        Ok(Self { server, live })
    }

    pub fn follow(&self, manifest: &Manifest) -> Arc<Mutex<Live>> {
        self.live.lock().iter_mut().for_each(|live| live.begin(manifest));
        self.live.clone()
    }
}
