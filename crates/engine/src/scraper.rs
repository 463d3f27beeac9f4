//! Scrapes Prometheus endpoints, each on its own thread so that a slow one delays neither the load nor the
//! others.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use ledger::{MetricsWriter, Nanos, Reading, Scrape};
use wire::{Endpoint, Headers, Redirect, Vocabulary};

use crate::client::{HttpClient, HttpResponse};
use crate::clock::Clock;
use crate::lock::lock;

const SCRAPE_TIMEOUT: Duration = Duration::from_secs(10);
/// The run waits no longer than this for a scrape, before or after its load.
const MAX_WAIT: Duration = Duration::from_secs(2);
/// A server counts a request a moment after it has sent the last of it.
const SETTLING: Duration = Duration::from_millis(150);

/// A Prometheus endpoint to scrape.
#[derive(Clone)]
pub struct Exporter {
    /// Without credentials, so that it can be shown and stored.
    pub url: String,
    endpoint: Endpoint,
    headers: Headers,
    path: String,
    /// The path that answered, if that was another.
    moved: OnceLock<String>,
    vocabulary: Arc<Vocabulary>,
    /// Connected at the first scrape that reaches the endpoint, which may be down when the run begins.
    client: OnceLock<HttpClient>,
}

/// The threads that scrape during a run. They stop when this is dropped.
pub struct Scraper {
    /// Sending to one asks for an extra scrape. The thread drops the message once that is done.
    threads: Vec<Sender<Sender<()>>>,
    /// The threads hold it weakly, so that a scrape that outlasts the run is not written.
    _writer: Arc<Mutex<MetricsWriter>>,
    latest: Arc<Mutex<Vec<Scrape>>>,
}

impl Exporter {
    pub fn new(endpoint: &Endpoint, headers: &Headers, path: &str, vocabulary: Arc<Vocabulary>) -> Self {
        Self {
            url: endpoint.display(path),
            endpoint: endpoint.clone(),
            headers: headers.accepting("text/plain; version=0.0.4, */*;q=0.1"),
            path: path.into(),
            moved: OnceLock::new(),
            vocabulary,
            client: OnceLock::new(),
        }
    }

    /// Whether both are the same page, which would count everything twice.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let page = |it: &Self| {
            let host = it.endpoint.host();
            let is_local = ["localhost", "127.0.0.1", "0.0.0.0", "::1"].contains(&&*host);
            let path = it.moved.get().unwrap_or(&it.path).trim_end_matches('/').to_owned();
            ((!is_local).then_some(host), it.endpoint.port(), path)
        };
        page(self) == page(other)
    }

    /// Scrapes once, before any run. The reading is empty if the page has no metric that we know, as on some
    /// servers before their first request.
    pub fn probe(&self) -> Result<Reading, String> {
        self.read(MAX_WAIT).inspect_err(|cause| self.log_failure(cause))
    }

    fn scrape(&self, clock: Clock) -> Scrape {
        let at_ns = clock.now();
        let result = self.read(SCRAPE_TIMEOUT).inspect_err(|cause| self.log_failure(cause));
        let fault = result.as_ref().err().cloned();
        Scrape { at_ns, took_ns: clock.now() - at_ns, fault, reading: result.unwrap_or_default() }
    }

    fn log_failure(&self, cause: &str) {
        log::debug!("{}", self.headers.secrets.redact(&format!("cannot scrape {}: {cause}", self.url)));
    }

    fn read(&self, timeout: Duration) -> Result<Reading, String> {
        let client = match self.client.get() {
            Some(client) => client,
            None => {
                let client = HttpClient::connect(&self.endpoint, &self.headers)?;
                self.client.get_or_init(|| client)
            }
        };
        let get = |path: &str| client.get_within(path, timeout).map_err(|error| error.to_string());
        let path = self.moved.get().unwrap_or(&self.path);
        let mut response = get(path)?;
        if let Some(other) = self.other_path(path, &response)?
            && let Ok(second) = get(&other)
            && second.status().is_success()
        {
            self.moved.get_or_init(|| other);
            response = second;
        }
        if !response.status().is_success() {
            return Err(format!("it answered HTTP {}", response.status().as_u16()));
        }
        Ok(self.vocabulary.read(&wire::parse_samples(&String::from_utf8_lossy(response.body()))?))
    }

    /// Where else to ask after this answer: where it redirects on the same host, or without a trailing slash.
    fn other_path(&self, path: &str, response: &HttpResponse) -> Result<Option<String>, String> {
        let location = response.headers().get("location").and_then(|location| location.to_str().ok());
        match (response.status().as_u16(), location.and_then(|to| self.endpoint.redirect(path, to))) {
            (300..400, Some(Redirect::SameOrigin(path))) => Ok(Some(path)),
            (300..400, Some(Redirect::Elsewhere(url))) => Err(self
                .headers
                .secrets
                .redact_message(&format!("it redirects to {url}. Give that as --metrics"))),
            (404, _) => Ok(path.strip_suffix('/').map(str::to_owned)),
            _ => Ok(None),
        }
    }
}

impl Scraper {
    pub(crate) fn start(
        exporters: &[Exporter],
        every: Nanos,
        clock: Clock,
        writer: MetricsWriter,
    ) -> std::io::Result<Self> {
        let writer = Arc::new(Mutex::new(writer));
        let latest = Arc::new(Mutex::new(vec![Scrape::default(); exporters.len()]));
        let mut threads = Vec::new();
        for (source, exporter) in exporters.iter().cloned().enumerate() {
            let (sender, asked) = mpsc::channel();
            let (writer, latest) = (Arc::downgrade(&writer), latest.clone());
            let run = move || {
                crate::platform::become_helper();
                loop {
                    // Every endpoint is scraped at the same instants, and any that a slow scrape overran are skipped.
                    let asker = asked.recv_timeout(Nanos(every.0 - clock.now().0 % every.0).to_duration());
                    if matches!(asker, Err(RecvTimeoutError::Disconnected)) {
                        return;
                    }
                    let scrape = exporter.scrape(clock);
                    if let Some(writer) = writer.upgrade() {
                        // A scrape that cannot be written is a gap, and the load goes on.
                        let _ = lock(&writer).append(source, &scrape);
                    }
                    if scrape.fault.is_none() {
                        lock(&latest)[source] = scrape;
                    }
                }
            };
            std::thread::Builder::new().name("scraper".into()).spawn(run)?;
            threads.push(sender);
        }
        Ok(Self { threads, _writer: writer, latest })
    }

    /// Each endpoint's last scrape that succeeded. It is empty until one has.
    pub fn latest(&self) -> Vec<Scrape> {
        lock(&self.latest).clone()
    }

    /// Scrapes every endpoint now and waits, so that the counters are known at the start or end of the load.
    pub fn scrape_now(&self) {
        let (done, wait) = mpsc::channel();
        for thread in &self.threads {
            let _ = thread.send(done.clone());
        }
        drop(done);
        let _ = wait.recv_timeout(MAX_WAIT);
    }

    /// Scrapes every endpoint once the server has had time to count its last requests.
    pub fn scrape_at_rest(&self) {
        std::thread::sleep(SETTLING);
        self.scrape_now();
    }
}
