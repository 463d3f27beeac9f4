//! Other APIs, several replicas and a proxy.

use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::mock::{Mock, Request, Wire};
use crate::{Place, assert_mentions, bridge, findings, grpc};

fn fields(request: &Request) -> Vec<&str> {
    request.body.as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn anthropic_gets_its_own_key_and_only_its_own_fields() {
    let mock = Mock::new(|_, wire| {
        wire.open()?;
        wire.event(json!({"type": "content_block_delta", "delta": {"text": "a"}}))?;
        wire.event(json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 3}}))?;
        wire.end()
    });
    let place = Place::new().with("ANTHROPIC_API_KEY", "sk-ant-1").with("OPENAI_API_KEY", "sk-other");
    place.write("one.jsonl", r#"{"system": "Be brief.", "prompt": "Hello"}"#);
    let report = place.run(&mock.url, "--api anthropic --dataset one.jsonl");
    let request = &mock.seen()[0];
    assert_eq!(
        (&*request.line, fields(request)),
        ("POST /v1/messages HTTP/1.1", vec!["max_tokens", "messages", "model", "stream", "system"])
    );
    assert_eq!(
        (&*request.headers["x-api-key"], request.prompt(), &report["tokens"]["good"]),
        ("sk-ant-1", "Hello", &json!(3))
    );
    assert!(
        request.headers.contains_key("anthropic-version")
            && !format!("{:?}", request.headers).contains("sk-other")
    );
}

#[test]
fn hidden_reasoning_makes_a_verdict_on_tpot_an_estimate() {
    let mock = Mock::new(|_, wire| {
        wire.open()?;
        (0..5).try_for_each(|_| wire.event(json!({"type": "response.output_text.delta", "delta": "a"})))?;
        let usage = json!({"output_tokens": 105, "output_tokens_details": {"reasoning_tokens": 100}});
        wire.event(
            json!({"type": "response.completed", "response": {"status": "completed", "usage": usage}}),
        )?;
        wire.end()
    });
    let report = Place::new().run(&format!("{}/v1/responses", mock.url), "--requests 2 --slo tpot=1s");
    assert_eq!(fields(&mock.seen()[0]), ["input", "max_output_tokens", "model", "stream"]);
    assert!(findings(&report).contains(&"hidden_reasoning"));
    assert_eq!(report["figures"]["attainment"], json!({"value": 1.0, "evidence": "estimated"}));
}

#[test]
fn a_server_that_lists_its_models_as_openai_does_gets_no_field_that_openai_refuses() {
    let list = |_: &Request, wire: &mut Wire| {
        wire.status("200 OK", &json!({"data": [{"id": "o9", "owned_by": "system"}]}))
    };
    let mock = Mock::start(None, Arc::new(list), Arc::new(|request, wire| wire.answer(request)));
    Place::new().run(&mock.url, "--requests 1");
    assert_eq!(
        fields(&mock.seen()[0]),
        ["max_completion_tokens", "messages", "model", "stream", "stream_options"]
    );
}

#[test]
fn without_a_stream_ttft_is_unknown() {
    let choice = json!({"message": {"content": "a b"}, "finish_reason": "stop"});
    let mock = Mock::new(move |_, wire| {
        wire.status("200 OK", &json!({"choices": [choice], "usage": {"completion_tokens": 2}}))
    });
    let place = Place::new();
    assert!(place.run(&mock.url, "--no-stream --requests 3")["figures"]["attainment"]["value"].is_null());
    assert_eq!(place.json("report out --slo e2e=1m")["tokens"]["good"], 6);
    assert!(
        mock.seen()
            .iter()
            .all(|request| request.body["stream"] == false && request.body["stream_options"].is_null())
    );
}

#[test]
fn jetstream_s_http_route_is_found_and_spoken() {
    let get = |request: &Request, wire: &mut Wire| match request.line.contains("/v1/health") {
        true => wire.status("200 OK", &json!({"is_live": "True"})),
        false => wire.refuse("404 Not Found", "Not Found"),
    };
    let captured = include_str!("../../../wire/tests/captures/jetstream-0.3.0-acd4f5a/http-generate.http");
    let mock = Mock::start(None, Arc::new(get), Arc::new(move |_, wire| wire.raw(captured)));
    assert_eq!(Place::new().run(&mock.url, "--requests 3")["tokens"]["good"], 15);
    assert_eq!(
        (&*mock.seen()[0].line, fields(&mock.seen()[0])),
        ("POST /v1/generate HTTP/1.1", vec!["max_tokens", "text_content"])
    );
}

#[test]
fn replicas_take_turns_and_each_has_its_figures() {
    let (sound, broken) = (Mock::healthy(), Mock::new(|_, wire| wire.refuse("500 Oops", "broken")));
    let report = Place::new().run(&sound.url, &format!("--url {} --requests 20", broken.url));
    assert_eq!(
        (sound.seen().len(), broken.seen().len(), &report["configuration"]["replicas"]),
        (10, 10, &json!("2"))
    );
    let good = |mock: &Mock| {
        let is_its = |replica: &&Value| replica["url"] == format!("{}/v1/chat/completions", mock.url);
        report["replicas"].as_array().unwrap().iter().find(is_its).unwrap()["tasks"]["good"].clone()
    };
    assert_eq!([good(&sound), good(&broken)], [10, 0]);
    assert!(
        broken.seen()[0].headers["host"].ends_with(&broken.port.to_string())
            && findings(&report).contains(&"replica_misses")
    );
}

/// It opens tunnels to loopback, and keeps each request's head.
fn tunnelling_proxy() -> (String, Arc<Mutex<String>>) {
    let (listener, heads) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<String>>::default());
    let (address, kept) = (listener.local_addr().unwrap().to_string(), heads.clone());
    let pipe = |mut from: TcpStream, mut to: TcpStream| {
        std::thread::spawn(move || (std::io::copy(&mut from, &mut to).ok(), to.shutdown(Shutdown::Both).ok()))
    };
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head: Vec<_> = BufReader::new(&client)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let Some(target) = head.first().and_then(|line| line.strip_prefix("CONNECT ")?.split(' ').next())
            else {
                continue;
            };
            let server = TcpStream::connect(target).unwrap();
            *kept.lock().unwrap() += &head.join("\n");
            let _ = client.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
            pipe(client.try_clone().unwrap(), server.try_clone().unwrap());
            pipe(server, client);
        }
    });
    (address, heads)
}

#[test]
fn a_proxy_is_used_only_when_named_and_is_recorded_without_its_password() {
    let ((proxy, heads), server) = (tunnelling_proxy(), grpc::serve(&[grpc::Act::Answer]));
    let report = Place::new()
        .run(&format!("grpc://{server}"), &format!("--proxy http://me:hunter2@{proxy} --requests 4"));
    assert_eq!(
        (bridge(&report)[6], &report["manifest"]["target"]["proxy"]),
        (4, &json!(format!("http://{proxy}")))
    );
    assert_mentions(
        &heads.lock().unwrap(),
        &[&format!("CONNECT {server} "), "proxy-authorization: Basic bWU6aHVudGVyMg=="],
    );
    assert!(findings(&report).contains(&"through_proxy") && !report.to_string().contains("hunter2"));

    let forwarder = Mock::healthy();
    Place::new().run("http://model.invalid:81", &format!("--proxy {} --model m --requests 1", forwarder.url));
    assert_eq!(forwarder.seen()[0].line, "POST http://model.invalid:81/v1/chat/completions HTTP/1.1");
}
