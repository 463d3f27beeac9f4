//! The binary's side of the Python library. It is private to the two, which ship in one wheel.
//!
//! `goodput python` reads one [`Call`] from standard input, as a line of JSON. It answers with a line for each
//! [`Event`], and last with a `result` or an `error`. If standard input closes, the caller is gone and the job stops.

mod requests;

use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use app::{Context, Error, Event, JobSpec, Options, Result, Status};
use render::View;
use serde::Deserialize;
use serde_json::{Value, json};
use signal_hook::consts::SIGTERM;

use crate::flags::tips::{self, Spelling};
use crate::terminal::print;
use crate::{config, flags, jobs};

/// The options of `report` and `compare` that write a file or ask a server.
const SIDE_EFFECTS: [&str; 5] = ["html", "md", "xlsx", "csv", "prometheus"];

type Keywords = std::collections::BTreeMap<String, Value>;

/// A job that Python asks for.
#[derive(Deserialize)]
struct Call {
    /// A command's whole name, such as `run` or `hpa tune`. `requests` takes the options of `report`, and gives its rows.
    job: String,
    options: Keywords,
    config: Option<PathBuf>,
    /// For `job`, the options of its run.
    run: Keywords,
    /// Where to write the page of a report that was made before. None of [`SIDE_EFFECTS`] is repeated.
    page: Option<PathBuf>,
}

pub fn main() -> Result<Status> {
    let mut line = String::new();
    std::io::stdin().read_line(&mut line).map_err(Error::invalid)?;
    let call: Call = serde_json::from_str(&line).map_err(Error::invalid)?;
    std::thread::spawn(|| {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        signal_hook::low_level::raise(SIGTERM)
    });
    // A thread of its own writes the lines, so that a caller who is slow to read holds nothing up.
    let (lines, queue) = mpsc::channel::<String>();
    let writer = std::thread::spawn(move || queue.iter().try_for_each(|line| print(&line)));
    let send = move |line: Value| drop(lines.send(line.to_string() + "\n"));
    let last = answer(call, &send).unwrap_or_else(|error| {
        let kind = match error {
            Error::Invalid(_) => "invalid",
            Error::Unmeasured(_) => "unmeasured",
            Error::Cancelled => "cancelled",
        };
        json!({"event": "error", "kind": kind, "message": render::printable(&error.to_string())})
    });
    send(last);
    drop(send);
    writer.join().expect("printing does not panic").map(|()| Status::Passed)
}

fn answer(call: Call, send: &(dyn Fn(Value) + Sync)) -> Result<Value> {
    let Call { job, options, config, run, page } = call;
    let (mut options, mut run) = (checked(&job, options)?, checked("run", run)?);
    let cancel = Arc::default();
    let progress = |event: Event| {
        if event.allows_cancelling() {
            jobs::cancel_on_signals(&cancel);
        }
        send(printable(json!(event)));
    };
    let mut context = Context { progress: &progress, cancel: cancel.clone(), ..Context::quiet() };
    if let Some(path) = &config {
        config::add(path, if job == "requests" { "report" } else { &job }, &mut options, &context)?;
        if job == "job" {
            config::add(path, "run", &mut run, &context)?;
        }
    }
    if let Some(page) = page {
        for name in SIDE_EFFECTS {
            options.get(name, |_| Ok(()))?;
        }
        options.add_text("html", page);
    }
    options.switch("json")?;
    context.read(&mut options)?;
    let view = View { is_full: options.switch("full")?, ..View::short(context.language) };
    let outcome = match job.as_str() {
        "serve" => {
            jobs::serve(options, &context, |url| {
                send(json!({"event": "serving", "url": url}));
                Ok(())
            })?;
            return Ok(json!({"event": "result"}));
        }
        "requests" => {
            let reports = requests::send_rows(&options.into_spec()?, send)?;
            return Ok(json!({"event": "result", "reports": reports}));
        }
        "job" => app::job(&JobSpec::new(options, run, None)?, &context)?,
        _ => jobs::run(&job, options, &context)?,
    };
    for text in outcome.notes {
        progress(Event::Note { text });
    }
    Ok(json!({
        "event": "result",
        "json": outcome.report.json(),
        "text": outcome.report.text(view),
        "status": outcome.status,
        "folder": outcome.folder.map(|folder| folder.display().to_string()),
    }))
}

/// Refuses a keyword that is another tool's, or a misspelling of ours, with ours. The job's spec refuses any other.
fn checked(job: &str, keywords: Keywords) -> Result<Options> {
    let cli = flags::cli();
    if let Some(command) = flags::command_named(&cli, job) {
        let is_known = |key: &str| tips::has(command, &Options::name(key)) || tips::has(&cli, key);
        for key in keywords.keys().filter(|key| !is_known(key)) {
            if let Some(tip) = tips::for_key(key, &keywords, command, Spelling::Keyword) {
                return Err(Error::invalid(format!("there is no option `{key}`. {tip}")));
            }
        }
    }
    Ok(keywords.into())
}

/// Escapes the control characters in an event's text, which may be a server's.
fn printable(mut event: Value) -> Value {
    if let Some(Value::String(text)) = event.get_mut("text") {
        *text = render::printable(text);
    }
    event
}
