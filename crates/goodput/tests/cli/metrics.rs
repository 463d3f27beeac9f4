//! Scraping, and holding the server's figures against ours.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use crate::mock::{Mock, Request, Wire, pause};
use crate::{Place, assert_mentions, bridge, findings};

fn exporter(answer: impl Fn(u64, &mut Wire) -> std::io::Result<()> + Send + Sync + 'static) -> Mock {
    let scrapes = AtomicU64::new(0);
    let get = move |_: &Request, wire: &mut Wire| answer(scrapes.fetch_add(1, Ordering::Relaxed), wire);
    Mock::start(None, Arc::new(get), Arc::new(|_, wire| wire.hang()))
}

/// A server, and an exporter that counts `factor` tokens for each that it gave.
fn counting(factor: u64) -> (Mock, Mock) {
    let tokens = Arc::new(AtomicU64::new(1000));
    let seen = tokens.clone();
    let server = Mock::new(move |request, wire| {
        tokens.fetch_add(request.limit() * factor, Ordering::Relaxed);
        wire.answer(request)
    });
    (
        server,
        exporter(move |_, wire| {
            wire.text(&format!("vllm:generation_tokens_total {}\n", seen.load(Ordering::Relaxed)))
        }),
    )
}

#[test]
fn our_counts_are_held_against_the_server_s() {
    for (factor, agreement, finding) in [
        (1, "equal", None),
        (2, "server_more", Some("other_traffic")),
        (0, "server_less", Some("server_counts_less")),
    ] {
        let ((server, exporter), place) =
            (counting(factor), Place::new().with("GOODPUT_API_KEY", "sk-secret"));
        let report = place.run(&server.url, &format!("--metrics {} --requests 5", exporter.url));
        let expected = json!([{"series": "output_tokens", "ours": 100, "ours_at_most": 100, "server": 100 * factor, "agreement": agreement}]);
        assert_eq!(report["server"]["counts"], expected);
        assert_eq!(
            findings(&report).into_iter().find(|code| ["other_traffic", "server_counts_less"].contains(code)),
            finding
        );
        assert!(place.output("verify out/report.json").status.success());
    }
}

#[test]
fn a_scrape_that_fails_or_hangs_leaves_a_gap_and_the_load_alone() {
    let failing = exporter(|scrape, wire| {
        if scrape % 8 >= 4 { wire.refuse("500 Oops", "") } else { wire.text("vllm:num_requests_waiting 3") }
    });
    let hanging = exporter(|_, wire| wire.hang());
    let flags = format!(
        "--metrics {} --metrics {} --scrape-interval 200ms --rate 10 --arrival constant --duration 3s",
        failing.url, hanging.url
    );
    let report = Place::new().run(&Mock::healthy().url, &flags);
    assert_eq!(bridge(&report), [30, 30, 0, 0, 0, 0, 30]);
    let (server, has_gaps) = (&report["server"], |source: &Value| source["gaps_s"] != json!([]));
    assert!(
        server["sources"].as_array().unwrap().iter().all(has_gaps)
            && server["gauges"]["waiting"]["mean"] == 3.0,
        "{server}"
    );
    assert_mentions(&report["findings"].to_string(), &["scrape_gaps", "HTTP 500"]);
}

#[test]
fn our_own_figures_are_served_while_the_run_goes_on() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let heard = Arc::new(std::sync::Mutex::new(String::new()));
    let text = heard.clone();
    let mock = Mock::new(move |request, wire| {
        while request.number == 3 && !text.lock().unwrap().contains("goodput_tasks_due_total 4") {
            let mut socket = std::net::TcpStream::connect(("127.0.0.1", port))?;
            std::io::Write::write_all(&mut socket, b"GET /metrics HTTP/1.1\r\n\r\n")?;
            *text.lock().unwrap() = std::io::read_to_string(socket)?;
            pause(20);
        }
        if request.number == 1 { wire.refuse("500 Oops", "") } else { wire.answer(request) }
    });
    Place::new().run(&mock.url, &format!("--export-metrics {port} --concurrency 1 --requests 4"));
    let lines = [
        "goodput_good_output_tokens_total 40\n",
        "goodput_tasks_ended_total{outcome=\"failed\"} 1\n",
        "goodput_tasks_in_flight 1\n",
        "goodput_ttft_seconds_count 2\n",
    ];
    assert_mentions(&heard.lock().unwrap(), &lines);
}

/// Ten tasks, one a second. Each waits 800 ms for its first token, and has 100 good tokens.
fn report_with(scrape: impl Fn(i64) -> Value) -> Value {
    const EPOCH: i64 = 1_800_000_000;
    let place = Place::new();
    let rows: String =
        (EPOCH..EPOCH + 10).map(|at| format!("{at},{at}.8,{}.0,completed,100\n", at + 1)).collect();
    place.write("log.csv", format!("submitted_s,first_token_s,completed_s,status,output_tokens\n{rows}"));
    let header = json!({"format": 1, "is_wall_clock": true, "sources": [{"url": "pod", "interval_ns": 1_000_000_000}]});
    let lines = (-1..12).map(|second| {
        let mut line = scrape(second);
        (line["source"], line["took_ns"], line["at_ns"]) =
            (0.into(), 0.into(), ((EPOCH + second) * 1_000_000_000 - 500_000_000).into());
        line
    });
    place.write(
        "metrics",
        [header].into_iter().chain(lines).map(|line| format!("{line}\n")).collect::<String>(),
    );
    place.json("report log.csv --slo ttft=1s --server-metrics metrics")
}

#[test]
fn ttft_is_split_percentiles_are_bounds_and_the_limit_is_named() {
    for (gauges, limit) in [
        (json!({"waiting": 2, "slots_used": 1, "kv_used": 0.4}), json!("slots")),
        (json!({"waiting": 2, "slots_used": 0.5, "kv_used": 0.99}), json!("kv_cache")),
        (json!({"waiting": 2, "slots_used": 0.5}), json!("prefill")),
        (json!({"waiting": 2}), json!("queue")),
        (json!({"waiting": 0, "slots_used": 1}), Value::Null),
    ] {
        let report = report_with(|second| {
            let count = (second + 50) as f64;
            let times = |each: f64| json!({"count": count, "sum": count * each, "buckets": [[0.3, count * 0.6], [1.0, count * 0.92]]});
            json!({"values": gauges, "histograms": {"queue": times(0.5), "prefill": times(0.25)}})
        });
        let server = &report["server"];
        let parts = ["client_wait", "queue", "prefill", "rest", "total"]
            .map(|part| server["ttft_ms"][part]["value"].as_f64().unwrap().round());
        assert_eq!((parts, &server["limit"]["name"]), ([0.0, 500.0, 250.0, 50.0, 800.0], &limit));
        let percentiles = ["p50_ms", "p90_ms", "p99_ms"].map(|key| &server["histograms"]["queue"][key]);
        assert_eq!(json!(percentiles), json!([[0.0, 300.0], [300.0, 1000.0], [1000.0, null]]));
    }
}

#[test]
fn energy_is_cut_to_the_window_and_a_reset_makes_it_unknown() {
    let report = report_with(|second| json!({"values": {"energy_joules": 9000 + 300 * second}}));
    assert_eq!(
        (&report["energy"]["joules"]["value"], &report["energy"]["joules_per_good_token"]["value"]),
        (&json!(3000.0), &json!(3.0))
    );
    assert_mentions(report["energy"]["boundary"].as_str().unwrap(), &["accelerators alone"]);

    // The counter has climbed past its old value by the end.
    let count = |second: i64| if second < 3 { 100 } else { 90 * (second - 3) };
    let report = report_with(
        |second| json!({"values": {"energy_joules": count(second), "output_tokens": count(second)}}),
    );
    assert!(report["energy"].is_null() && findings(&report).contains(&"counter_reset"));
    assert_eq!(
        (&report["server"]["counters"]["output_tokens"], &report["server"]["counts"][0]["agreement"]),
        (&Value::Null, &json!("unknown"))
    );
}
