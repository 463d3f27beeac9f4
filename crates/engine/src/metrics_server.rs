//! An HTTP server for Prometheus to scrape our own live metrics from.

use std::future::ready;
use std::io;
use std::net::SocketAddr;
use std::thread::JoinHandle;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

const CONTENT_TYPE: &str = "text/plain; version=0.0.4";
const TIMEOUT: Duration = Duration::from_secs(2);

/// Answers every request with Prometheus text, on a thread of its own. Dropping it frees its port.
pub struct MetricsServer {
    pub address: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl MetricsServer {
    /// Listens at `address`, and calls `text` for each request.
    pub fn start(address: SocketAddr, text: impl Fn() -> String + Send + Sync + 'static) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let handle = runtime.handle().clone();
        let _context = handle.enter();
        runtime.spawn(serve(TcpListener::from_std(listener)?, text));
        let (stop, stopped) = oneshot::channel();
        let run = move || drop(runtime.block_on(stopped));
        let thread = std::thread::Builder::new().name("export".into()).spawn(run)?;
        Ok(Self { address, running: Some((stop, thread)) })
    }
}

impl Drop for MetricsServer {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

/// Takes one connection at a time, so that its clients cannot use up the descriptors that the load needs.
async fn serve(listener: TcpListener, text: impl Fn() -> String) {
    let answer = |_| ready(hyper::Response::builder().header("content-type", CONTENT_TYPE).body(text()));
    let mut http = http1::Builder::new();
    http.keep_alive(false).half_close(true);
    loop {
        match listener.accept().await {
            Ok((socket, _)) => {
                let exchange = http.serve_connection(TokioIo::new(socket), service_fn(answer));
                let _ = tokio::time::timeout(TIMEOUT, exchange).await;
            }
            // Out of descriptors, most likely. Some will come free.
            Err(_) => tokio::time::sleep(TIMEOUT).await,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::TcpStream;

    use super::*;

    #[test]
    fn it_serves_until_dropped_and_its_port_can_be_used_again() {
        let mut address = "127.0.0.1:0".parse().unwrap();
        for text in ["up 1\n", "up 2\n"] {
            let server = MetricsServer::start(address, || text.into()).unwrap();
            address = server.address;
            let mut socket = TcpStream::connect(address).unwrap();
            socket.write_all(b"GET /metrics HTTP/1.1\r\nhost: h\r\n\r\n").unwrap();
            let reply = io::read_to_string(socket.take(4096)).unwrap();
            assert!(reply.starts_with("HTTP/1.1 200") && reply.ends_with(text), "{reply}");
        }
    }
}
