//! Replies that go on without end, as fast as they can be read.

use std::io;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::mock::{Mock, Wire};
use crate::{Place, bridge, wait_until};

const OPEN: &str = "HTTP/1.1 200 OK\r\n\r\n";

pub fn flood(wire: &mut Wire, opening: &str, piece: &str) -> io::Result<()> {
    let piece = piece.repeat((1 << 20) / piece.len());
    wire.raw(opening)?;
    std::iter::repeat(&piece).try_for_each(|piece| wire.raw(piece))
}

#[test]
fn a_flood_times_out_and_the_requests_beside_it_complete() {
    let token = format!("data: {}\n\n", json!({"choices": [{"delta": {"content": "a".repeat(1 << 16)}}]}));
    for (opening, piece) in [
        (OPEN, ": ping\n".to_owned()),
        ("", "HTTP/1.1 100 Continue\r\n\r\n".into()),
        ("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n0\r\n", "x: y\r\n".into()),
        (OPEN, token),
    ] {
        let mock = Mock::new(move |request, wire| match request.number {
            0 => flood(wire, opening, &piece),
            _ => wire.answer(request),
        });
        let report = Place::new().run(&mock.url, "--concurrency 2 --workers 1 --requests 4 --timeout 1s");
        assert_eq!(bridge(&report), [4, 3, 0, 1, 0, 0, 3], "{opening}: {}", report["reasons"]);
    }
}

#[test]
fn a_signal_is_heard_through_a_flood() {
    let (place, mock) = (Place::new(), Mock::new(|_, wire| flood(wire, OPEN, ": ping\n")));
    let mut command = place.command(&Place::run_flags(&mock.url, "--concurrency 2 --requests 2 --json"));
    let child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| mock.seen().len() == 2);
    kill(Pid::from_raw(child.id() as i32), Signal::SIGTERM).unwrap();
    let output = child.wait_with_output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), bridge(&report)), (Some(130), [2, 0, 0, 0, 2, 0, 0]));
}

#[test]
fn a_reply_that_takes_many_turns_to_read_arrives_whole() {
    let mock = Mock::new(|_, wire| {
        let token = format!("data: {}\n\n", json!({"choices": [{"delta": {"content": "a".repeat(1000)}}]}));
        let end = json!({"choices": [{"delta": {}, "finish_reason": "length"}]});
        wire.raw(&format!("{OPEN}{}data: {end}\n\ndata: [DONE]\n\n", token.repeat(4000)))?;
        wire.hang()
    });
    let report = Place::new().run(&mock.url, "--requests 2 --output-tokens 4000 --timeout 1m");
    assert_eq!((bridge(&report)[1], &report["tokens"]["generated"]), (2, &json!(8000)));
}

#[test]
fn the_text_of_a_flood_is_not_kept() {
    let token = format!("data: {}\n\n", json!({"choices": [{"delta": {"content": "a".repeat(1 << 16)}}]}));
    let (place, mock) = (
        Place::new(),
        Mock::new(move |_, wire| wire.raw(OPEN).and(wire.raw(&token.repeat(20))).and(crate::mock::hang_up())),
    );
    place.run(&mock.url, "--requests 1 --save-text");
    let end = &place.records("end")[0];
    assert_eq!((&end["output"]["tokens"], &end["text"]), (&json!(20), &Value::Null));
}
