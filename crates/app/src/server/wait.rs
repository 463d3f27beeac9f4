//! `--wait`: telling a server that is still loading from one that is addressed wrongly, and waiting for it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use engine::{HttpClient, HttpError};
use ledger::Nanos;
use render::Panel;
use serde_json::Value;
use wire::Endpoint;
use words::{Text, clauses, live as say};

use crate::spec::Access;
use crate::{Context, Error, Event, Progress, Result};

/// How the error begins when the time is up.
pub const NOT_READY: &str = "the server was not ready within --wait";
const ASK_EVERY: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

/// The system's words for a port that nothing serves yet. A container's forwarded port accepts, and then closes.
const NOT_LISTENING: [&str; 7] = [
    "connection refused",
    "connection reset",
    "closed the connection",
    "broken pipe",
    "timed out",
    "unreachable",
    "no route to host",
];

/// The time that a job may spend waiting for its server, counted from when it first asked.
pub struct Wait {
    limit: Option<Nanos>,
    began: Instant,
    has_waited: AtomicBool,
}

/// Why a server cannot be used now.
pub(super) struct Obstacle {
    /// The cause and the fix.
    pub message: String,
    /// Present if waiting may mend it.
    pub loading: Option<Loading>,
}

/// What a server does while it starts.
#[derive(Clone, Copy)]
pub(super) enum Loading {
    NoAnswer,
    Status(u16),
    NoModel,
}

impl Wait {
    pub fn new(limit: Option<Nanos>) -> Self {
        Self { limit, began: Instant::now(), has_waited: AtomicBool::new(false) }
    }

    pub fn is_wanted(&self) -> bool {
        self.limit.is_some()
    }

    /// Returns when it is time to ask the server again. With no time left, `message` becomes the job's error.
    pub fn pause(&self, state: &Text, message: &str, context: &Context) -> Result<()> {
        let Some(limit) = self.limit else {
            return Err(Error::unmeasured(format!("{message}. If it is still starting, add --wait 10m")));
        };
        let (waited, whole) = (self.began.elapsed(), limit.to_duration());
        if waited >= whole {
            return Err(Error::unmeasured(format!("{NOT_READY} {limit}: {message}")));
        }
        self.has_waited.store(true, Ordering::Relaxed);
        let parts = vec![state.clone(), say::waited(say::clock(waited.as_secs_f64()), limit.to_string())];
        let progress = Progress::new(&say::waiting(), None, &clauses(&parts), context.language);
        let panel = Panel::new(say::waiting(), None, parts);
        (context.progress)(Event::Progress(Box::new(Progress { panel, ..progress })));
        while self.began.elapsed() < whole.min(waited + ASK_EVERY) {
            context.check_cancelled()?;
            std::thread::sleep(TICK);
        }
        context.check_cancelled()
    }

    /// Says how long the server took, if it had to be waited for.
    pub fn end(&self, context: &Context) {
        if self.has_waited.swap(false, Ordering::Relaxed) {
            context.note(say::is_ready(say::clock(self.began.elapsed().as_secs_f64())));
        }
    }
}

impl Obstacle {
    pub fn of_connection(message: String) -> Self {
        let lowercase = message.to_lowercase();
        let is_loading = NOT_LISTENING.iter().any(|words| lowercase.contains(words));
        Self { message, loading: is_loading.then_some(Loading::NoAnswer) }
    }

    pub fn of_request(url: &str, cause: &HttpError) -> Self {
        let message = format!("{url}: {cause}");
        match cause {
            HttpError::TimedOut { .. } => Loading::NoAnswer.because(message),
            HttpError::Failed(_) => Self::of_connection(message),
        }
    }
}

impl<S: Into<String>> From<S> for Obstacle {
    fn from(message: S) -> Self {
        Self { message: message.into(), loading: None }
    }
}

impl Loading {
    pub fn because(self, message: String) -> Obstacle {
        Obstacle { message, loading: Some(self) }
    }

    pub fn at(self, endpoint: &Endpoint) -> Text {
        let url = endpoint.display("");
        match self {
            Self::NoAnswer => say::not_listening(url),
            Self::Status(status) => say::unavailable(url, status.to_string()),
            Self::NoModel => say::lists_no_model(url),
        }
    }
}

/// Looks for the signs of loading that do not stop a run which is not told to wait. Some servers list their model while
/// they load it, and a run that names its model needs no list.
pub(super) fn check_ready(access: &Access, is_unlisted: bool) -> std::result::Result<(), Obstacle> {
    let Access { endpoint, headers, .. } = access;
    let client = HttpClient::connect(endpoint, headers).map_err(Obstacle::of_connection)?;
    let answered = |path: &str, status: u16| {
        Loading::Status(status).because(format!("{} answered HTTP {status}", endpoint.display(path)))
    };
    let path = endpoint.models_path();
    let models = match client.get(&path) {
        Ok(models) => models,
        Err(cause @ HttpError::TimedOut { .. }) => {
            return Err(Obstacle::of_request(&endpoint.display(&path), &cause));
        }
        // It may speak gRPC.
        Err(HttpError::Failed(_)) => return Ok(()),
    };
    match models.status().as_u16() {
        status @ (502 | 504) => Err(answered(&path, status)),
        200 if !is_unlisted && is_empty_list(&serde_json::from_slice(models.body()).unwrap_or_default()) => {
            Err(Loading::NoModel.because(format!("{} lists no model", endpoint.display(&path))))
        }
        200 => match endpoint.root_path("/health") {
            path if client.get(&path).is_ok_and(|health| health.status() == 503) => Err(answered(&path, 503)),
            _ => Ok(()),
        },
        _ => Ok(()),
    }
}

/// Whether this is a list of models with none in it, and not some other page. Ollama's has a null.
pub(super) fn is_empty_list(list: &Value) -> bool {
    list.get("data").is_some_and(Value::is_null)
        || list.get("data").unwrap_or(list).as_array().is_some_and(Vec::is_empty)
}
