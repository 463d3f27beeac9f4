//! `--wait`, and a server that is still loading.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::mock::{Mock, Request, Wire, hang_up, list_one_model};
use crate::{Place, assert_mentions, bridge, wait_until};

type Answer = fn(&Request, &mut Wire) -> std::io::Result<()>;

/// It answers its first GETs of this path so, and is then healthy. The counter is of those GETs.
fn loading(path: &'static str, times: usize, answer: Answer) -> (Mock, Arc<AtomicUsize>) {
    let asked = Arc::new(AtomicUsize::new(0));
    let counter = asked.clone();
    let get = move |request: &Request, wire: &mut Wire| {
        let is_loading = request.line.contains(path) && counter.fetch_add(1, Ordering::Relaxed) < times;
        if is_loading { answer(request, wire) } else { list_one_model(request, wire) }
    };
    // A server that hangs up is also asked whether it speaks gRPC.
    let post = |request: &Request, wire: &mut Wire| {
        if request.body.is_null() { hang_up() } else { wire.answer(request) }
    };
    (Mock::start(None, Arc::new(get), Arc::new(post)), asked)
}

const UNAVAILABLE: Answer = |_, wire| wire.refuse("503 Service Unavailable", "Loading model");
const NO_MODEL: Answer = |_, wire| wire.status("200 OK", &json!({"data": []}));

#[test]
fn a_run_waits_for_each_way_of_loading_and_says_which() {
    let cases: [(_, Answer, _); 5] = [
        ("/v1/models", UNAVAILABLE, "HTTP 503"),
        ("/health", UNAVAILABLE, "HTTP 503"),
        ("/v1/models", NO_MODEL, "lists no model yet"),
        ("/v1/models", |_, wire| wire.refuse("502 Bad Gateway", ""), "HTTP 502"),
        ("/v1/models", |_, _| hang_up(), "does not answer yet"),
    ];
    std::thread::scope(|scope| {
        for (path, answer, state) in cases {
            scope.spawn(move || {
                let (mock, _) = loading(path, 2, answer);
                let output =
                    Place::new().output(&Place::run_flags(&mock.url, "--model mock --requests 1 --wait 1m"));
                assert_mentions(
                    &String::from_utf8_lossy(&output.stderr),
                    &["Waiting", state, "was ready after"],
                );
                let posts = mock.seen().iter().filter(|request| request.line.starts_with("POST")).count();
                assert_eq!((output.status.code(), posts), (Some(0), 1));
            });
        }
    });
}

#[test]
fn a_503_to_the_first_probe_is_waited_for_and_leaves_nothing_in_the_ledger() {
    let mock = Mock::new(|request, wire| match request.number {
        0 => UNAVAILABLE(request, wire),
        _ => wire.answer(request),
    });
    let report = Place::new().run(&mock.url, "--requests 2 --warmup 1 --wait 1m");
    assert_eq!((bridge(&report), &report["run"]["tasks"]), ([2, 2, 0, 0, 0, 0, 2], &json!(3)));
}

#[test]
fn a_wrong_key_path_or_model_is_not_waited_for() {
    let cases: [(Answer, _, _); 4] = [
        (|_, wire| wire.refuse("401 Unauthorized", "no"), "", "HTTP 401"),
        (|_, wire| wire.refuse("404 Not Found", "no"), "", "HTTP 404"),
        (|_, wire| wire.text("<html>Welcome</html>"), "", "--url"),
        (list_one_model, "--model other", "`other`"),
    ];
    for (answer, flags, cause) in cases {
        let (mock, _) = loading("/v1/models", usize::MAX, answer);
        let error = Place::new().error(&Place::run_flags(&mock.url, &format!("{flags} --wait 20s")), 3);
        assert!(error.contains(cause) && !error.contains("--wait"), "{error}");
    }
}

#[test]
fn the_error_suggests_waiting_or_says_that_the_time_ran_out() {
    // The socket keeps its port from other tests, and refuses connections because it never listens.
    let holder = std::net::TcpStream::connect(("127.0.0.1", Mock::healthy().port)).unwrap();
    let refusing = format!("http://{}", holder.local_addr().unwrap());
    let [unavailable, empty] =
        [UNAVAILABLE, NO_MODEL].map(|answer| loading("/v1/models", usize::MAX, answer).0.url);
    let place = Place::new();
    for (command, url) in [("run", refusing), ("sweep --rate 1,2", unavailable), ("search", empty)] {
        let command = format!("{command} --url {url} --out out");
        assert_mentions(&place.error(&command, 3), &["add --wait 10m"]);
        assert_mentions(
            &place.error(&format!("{command} --wait 200ms"), 3),
            &["not ready within --wait 200ms", &url],
        );
    }
    assert!(!place.path("out").exists());
}

#[test]
fn ctrl_c_ends_the_wait() {
    let ((mock, asked), place) = (loading("/v1/models", usize::MAX, NO_MODEL), Place::new());
    let mut command = place.command(&Place::run_flags(&mock.url, "--wait 1m"));
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| asked.load(Ordering::Relaxed) >= 2);
    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!((child.wait().unwrap().code(), place.path("out").exists()), (Some(130), false));
}
