//! A thread for each Prometheus endpoint, so that a slow one holds up neither the load nor the others.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use ledger::{MetricsWriter, Nanos, Reading, Scrape};
use wire::{Endpoint, Headers, Vocabulary};

use crate::client::HttpClient;
use crate::clock::Clock;
use crate::stage::lock;

const LONGEST_SCRAPE: Duration = Duration::from_secs(10);
/// The run waits no longer than this for a scrape, before or after its load.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
/// A server counts a request a moment after it has sent the last of it.
const SETTLING: Duration = Duration::from_millis(150);

/// Somewhere to scrape.
#[derive(Clone)]
pub struct Exporter {
    pub url: String,
    endpoint: Endpoint,
    headers: Headers,
    path: String,
    vocabulary: Arc<Vocabulary>,
    /// It may not be up when the run begins.
    client: OnceLock<HttpClient>,
}

/// Scraping ends when it is dropped.
pub struct Scraper {
    /// Each takes a request for a scrape, with where to say that it is done.
    threads: Vec<Sender<Sender<()>>>,
    _writer: Arc<Mutex<MetricsWriter>>,
}

impl Exporter {
    pub fn new(endpoint: &Endpoint, headers: &Headers, path: &str, vocabulary: Arc<Vocabulary>) -> Self {
        Self {
            url: endpoint.display(path),
            endpoint: endpoint.clone(),
            headers: headers.accepting("text/plain; version=0.0.4, */*;q=0.1"),
            path: path.into(),
            vocabulary,
            client: OnceLock::new(),
        }
    }

    /// A first look, before any run.
    pub fn probe(&self) -> Result<Reading, String> {
        self.read(LONGEST_WAIT)
    }

    fn read(&self, patience: Duration) -> Result<Reading, String> {
        let client = match self.client.get() {
            Some(client) => client,
            None => {
                let client = HttpClient::connect(&self.endpoint, &self.headers)?;
                self.client.get_or_init(|| client)
            }
        };
        let response = client.get_within(&self.path, patience).map_err(|error| error.to_string())?;
        if !response.status().is_success() {
            return Err(format!("it answered HTTP {}", response.status().as_u16()));
        }
        let text = String::from_utf8_lossy(response.body());
        let reading = self.vocabulary.read(&wire::parse_samples(&text)?);
        if reading.values.is_empty() && reading.histograms.is_empty() {
            return Err("it has no metric that goodput knows. Name them with --metric-map".into());
        }
        Ok(reading)
    }
}

impl Scraper {
    pub(crate) fn start(
        exporters: &[Exporter],
        every: Nanos,
        clock: Clock,
        writer: MetricsWriter,
    ) -> std::io::Result<Self> {
        let (writer, mut threads) = (Arc::new(Mutex::new(writer)), Vec::new());
        for (source, exporter) in exporters.iter().cloned().enumerate() {
            let ((sender, asked), writer) = (mpsc::channel(), Arc::downgrade(&writer));
            std::thread::Builder::new()
                .name("scraper".into())
                .spawn(move || scrape(source, &exporter, every, clock, &asked, &writer))?;
            threads.push(sender);
        }
        Ok(Self { threads, _writer: writer })
    }

    /// One more scrape of each, so that the counters are known at an edge of the load.
    pub fn scrape_now(&self) {
        let (done, wait) = mpsc::channel();
        self.threads.iter().for_each(|thread| drop(thread.send(done.clone())));
        drop(done);
        let _ = wait.recv_timeout(LONGEST_WAIT);
    }

    pub fn scrape_at_rest(&self) {
        std::thread::sleep(SETTLING);
        self.scrape_now();
    }
}

/// Whoever asked for a scrape learns that it is done when their sender is dropped.
fn scrape(
    source: usize,
    exporter: &Exporter,
    every: Nanos,
    clock: Clock,
    asked: &Receiver<Sender<()>>,
    writer: &Weak<Mutex<MetricsWriter>>,
) {
    crate::platform::become_helper();
    loop {
        // Every endpoint is scraped at the same instants, and those that a slow scrape overran are left out.
        let asker = asked.recv_timeout(Nanos(every.0 - clock.now().0 % every.0).to_duration());
        if matches!(asker, Err(RecvTimeoutError::Disconnected)) {
            return;
        }
        let at_ns = clock.now();
        let read = exporter.read(LONGEST_SCRAPE);
        let scrape = Scrape {
            at_ns,
            took_ns: clock.now() - at_ns,
            fault: read.clone().err(),
            reading: read.unwrap_or_default(),
        };
        // A scrape that cannot be written is a gap, and the load goes on.
        writer.upgrade().map(|writer| lock(&writer).append(source, &scrape));
    }
}
