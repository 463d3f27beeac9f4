//! One simulated replica, served in real time. Internal to `goodput`: no API here is stable.
//!
//! It runs on hyper and shares no code with the client's parsers, so each is a check on the other.

mod api;
mod faults;
mod metrics;
mod scheduler;
mod stream;

pub use api::{Config, OWNER};
pub use faults::Faults;
pub use metrics::Names;

use std::io;
use std::net::SocketAddr;
use std::rc::Rc;
use std::thread::JoinHandle;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio::task::{LocalSet, spawn_local};

/// A simulated OpenAI-compatible server. It serves on a thread of its own until it is dropped.
pub struct Server {
    pub address: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    pub fn start(address: SocketAddr, config: Config) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = listen(&runtime, address)?;
        let address = listener.local_addr()?;
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::Builder::new().name("simserver".into()).spawn(move || {
            LocalSet::new().block_on(&runtime, async {
                spawn_local(accept(listener, config));
                let _ = stopped.await;
            });
        })?;
        Ok(Self { address, running: Some((stop, thread)) })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

/// Listens with a queue long enough for a whole closed loop to connect at once.
fn listen(runtime: &Runtime, address: SocketAddr) -> io::Result<TcpListener> {
    // Entered and not blocked on, since the caller may be inside a runtime of its own.
    let _context = runtime.enter();
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(16 * 1024)
}

async fn accept(listener: TcpListener, config: Config) {
    let api = Rc::new(api::Api::new(config));
    spawn_local(api.scheduler.clone().run());
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            // Out of descriptors, most likely. Some will come free.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let _ = socket.set_nodelay(true);
        let api = api.clone();
        let service = service_fn(move |request| api.clone().answer(request));
        spawn_local(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
    }
}
