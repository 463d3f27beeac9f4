//! Finding a server's metrics, and reading each page once.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use crate::mock::{Mock, Request, Wire};
use crate::{Place, findings};

/// A server whose other pages are written by `page`, from the path and the number of requests so far.
fn server(owner: &'static str, page: fn(&str, u64, &mut Wire) -> io::Result<()>) -> Mock {
    let asked = Arc::new(AtomicU64::new(0));
    let seen = asked.clone();
    let get = move |request: &Request, wire: &mut Wire| match request.line.split(' ').nth(1).unwrap() {
        "/v1/models" => wire.status("200 OK", &json!({"data": [{"id": "m", "owned_by": owner}]})),
        path => page(path, seen.load(Ordering::Relaxed), wire),
    };
    let post = move |request: &Request, wire: &mut Wire| {
        asked.fetch_add(1, Ordering::Relaxed);
        wire.answer(request)
    };
    Mock::start(None, Arc::new(get), Arc::new(post))
}

/// The output tokens that the server's counters give for five requests of 20.
fn counted(mock: &Mock, flags: &str) -> Value {
    let report = Place::new().run(&mock.url, &format!("--requests 5 {flags}"));
    report["server"]["counters"]["output_tokens"].clone()
}

#[test]
fn a_page_that_is_empty_until_the_first_request_is_scraped_from_zero() {
    let mock = server("nvidia", |_, asked, wire| match asked {
        0 => wire.text(""),
        _ => wire.text(&format!("dynamo_frontend_output_tokens_total {}", 20 * asked)),
    });
    assert_eq!(counted(&mock, ""), 100.0);
}

#[test]
fn a_page_that_never_has_a_known_metric_is_a_gap() {
    let mock = server("us", |_, _, wire| wire.text("up 1"));
    let report = Place::new().run(&mock.url, "--requests 2 --metrics auto");
    assert!(
        findings(&report).contains(&"scrape_gaps") && report["findings"].to_string().contains("--metric-map")
    );
}

#[test]
fn a_page_is_found_with_or_without_its_slash_and_counts_once() {
    let slashed = server("lmdeploy", |path, asked, wire| match path {
        "/metrics/" => wire.text(&format!("lmdeploy:generation_tokens_total {}", 20 * asked)),
        _ => wire.raw("HTTP/1.1 307 Moved\r\nlocation: /metrics/\r\ncontent-length: 0\r\n\r\n"),
    });
    assert_eq!(counted(&slashed, ""), 100.0);
    assert_eq!(
        counted(&slashed, &format!("--metrics auto --metrics localhost:{}/metrics/", slashed.port)),
        100.0
    );
    let plain = server("us", |path, asked, wire| match path {
        "/metrics" => wire.text(&format!("vllm:generation_tokens_total {}", 20 * asked)),
        _ => wire.refuse("404 Not Found", ""),
    });
    assert_eq!(counted(&plain, &format!("--metrics {}/metrics/", plain.url)), 100.0);
}

#[test]
fn a_front_end_and_its_engines_count_a_request_once() {
    let mock = server("us", |path, asked, wire| match path {
        "/front" => wire.text(&format!("dynamo_frontend_output_tokens_total {}", 20 * asked)),
        _ => wire.text(&format!("vllm:generation_tokens_total {}", 10 * asked)),
    });
    let flags = ["front", "a", "b"].map(|page| format!("--metrics {}/{page}", mock.url));
    assert_eq!(counted(&mock, &flags.join(" ")), 100.0);
}

#[test]
fn another_version_s_notes_on_the_server_may_be_worded_otherwise() {
    let (mock, place) =
        (server("llamacpp", |_, _, wire| wire.text("llamacpp:requests_deferred 0")), Place::new());
    let mut report = place.run(&mock.url, "--requests 2");
    report["server"]["notes"][0] = json!("Other words.");
    let verifies = |report: &Value| {
        place.write("old.json", report.to_string());
        place.output("verify old.json").status.success()
    };
    assert!(!verifies(&report));
    report["provenance"]["version"] = json!("0.1.0");
    assert!(verifies(&report));
}
