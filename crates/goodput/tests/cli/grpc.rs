//! JetStream's gRPC, against a server on the `h2` crate, which holds a client to the protocol.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use h2::server::SendResponse;
use h2::{Reason, RecvStream};
use hyper::body::Bytes;
use hyper::{HeaderMap, Request, Response};

use crate::{Place, assert_mentions, bridge, findings};

#[derive(Clone, Copy, PartialEq)]
pub enum Act {
    Answer,
    /// The second token comes long after the first.
    Hesitate,
    Reset,
    Status(&'static str),
    /// The answer goes on, and the connection takes no other.
    Drain,
    GoAway,
    /// Messages with no token, without end.
    Flood,
}

/// The `Decode` calls take the acts in turn. Returns the server's address.
pub fn serve(acts: &'static [Act]) -> String {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let (address, calls) = (listener.local_addr().unwrap().to_string(), Arc::new(AtomicUsize::new(0)));
    let accept = async move {
        while let Ok((socket, _)) = listener.accept().await {
            let calls = calls.clone();
            tokio::spawn(async move {
                socket.set_nodelay(true).unwrap();
                let mut connection = h2::server::handshake(socket).await.ok()?;
                while let Some(Ok((request, respond))) = connection.accept().await {
                    let is_decode = request.uri().path() == "/jetstream_proto.Orchestrator/Decode";
                    let act = if is_decode {
                        acts[calls.fetch_add(1, Ordering::Relaxed) % acts.len()]
                    } else {
                        Act::Answer
                    };
                    match act {
                        Act::Drain => connection.graceful_shutdown(),
                        Act::GoAway => connection.abrupt_shutdown(Reason::ENHANCE_YOUR_CALM),
                        _ => {}
                    }
                    tokio::spawn(answer(request, respond, act));
                }
                Some(())
            });
        }
    };
    std::thread::spawn(move || runtime.block_on(accept));
    address
}

/// Three messages hold four token ids, and a last one holds none.
async fn answer(
    request: Request<RecvStream>,
    mut respond: SendResponse<Bytes>,
    act: Act,
) -> Result<(), h2::Error> {
    let (mut body, mut bytes) = (request.into_body(), Vec::new());
    while let Some(piece) = body.data().await.transpose()? {
        body.flow_control().release_capacity(piece.len())?;
        bytes.extend(piece);
    }
    assert_eq!(u32::from_be_bytes(bytes[1..5].try_into().unwrap()) as usize, bytes.len() - 5);
    let mut stream = respond.send_response(Response::new(()), false)?;
    if act == Act::Flood {
        let empty = Bytes::from(b"\0\0\0\0\x04\x1a\x02\x0a\0".repeat(10_000));
        loop {
            stream.reserve_capacity(empty.len());
            if std::future::poll_fn(|context| stream.poll_capacity(context)).await.transpose()?.is_none() {
                return Ok(());
            }
            stream.send_data(empty.clone(), false)?;
        }
    }
    let (one, two) = (
        &b"\0\0\0\0\x0a\x1a\x08\x0a\x06\x0a\x01g\x12\x01g"[..],
        b"\0\0\0\0\x0b\x1a\x09\x0a\x07\x0a\x01g\x12\x02gg",
    );
    for (at, message) in [one, two, one, b"\0\0\0\0\x04\x1a\x02\x0a\0"].into_iter().enumerate() {
        tokio::time::sleep(Duration::from_millis(if act == Act::Hesitate && at == 1 { 800 } else { 5 }))
            .await;
        if act == Act::Reset && at == 1 {
            stream.send_reset(Reason::INTERNAL_ERROR);
        }
        stream.send_data(Bytes::from_static(message), false)?;
    }
    let status = if let Act::Status(code) = act { code } else { "0" };
    let trailers = [("grpc-status", status), ("grpc-message", "no%20room")];
    stream.send_trailers(HeaderMap::from_iter(
        trailers.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())),
    ))
}

#[test]
fn the_url_alone_finds_it_and_token_ids_are_the_count_even_of_a_prompt_wider_than_the_window() {
    let report =
        Place::new().run(&serve(&[Act::Answer]), "--requests 6 --concurrency 2 --input-tokens 40000");
    assert_eq!((bridge(&report), &report["tokens"]["generated"]), ([6, 6, 0, 0, 0, 0, 6], &24.into()));
    assert_eq!(
        (&report["manifest"]["target"]["api"], &report["figures"]["output_tokens_per_s"]["evidence"]),
        (&"jetstream".into(), &"measured".into())
    );
    assert!(report["tokens"]["input"].is_null() && report["configuration"]["model"].is_null());
}

#[test]
fn a_reset_a_status_or_a_goaway_fails_only_the_attempt_that_it_hit() {
    use Act::*;
    let url = serve(&[Answer, Reset, Answer, Status("8"), Answer, Drain, Answer, GoAway, Answer, Answer]);
    let report = Place::new().run(&format!("grpc://{url}"), "--requests 20 --concurrency 3");
    assert_eq!(bridge(&report), [20, 14, 6, 0, 0, 0, 14]);
    assert_mentions(
        &report["reasons"].to_string(),
        &["reset the stream (INTERNAL_ERROR)", "RESOURCE_EXHAUSTED: no room"],
    );
}

#[test]
fn a_flood_of_messages_times_out_alone() {
    let url = serve(&[Act::Flood, Act::Answer]);
    let report = Place::new().run(&format!("grpc://{url}"), "--requests 2 --concurrency 2 --timeout 1s");
    assert_eq!(bridge(&report), [2, 1, 0, 1, 0, 0, 1]);
}

#[test]
fn a_wait_that_hides_behind_the_first_token_is_found() {
    let report = Place::new().run(&serve(&[Act::Hesitate]), "--api jetstream --requests 2");
    assert!(findings(&report).contains(&"early_first_token"));
}
