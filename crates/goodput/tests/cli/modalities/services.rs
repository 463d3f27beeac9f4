//! One run that loads an embedder, a reranker and a chat model.

use std::sync::Arc;

use serde_json::json;

use super::{embed, rerank, texts};
use crate::mock::Mock;
use crate::{Place, bridge, figure, findings};

fn mix(classes: [String; 3]) -> String {
    classes.map(|class| format!("[[class]]\n{}\n", class.replace(", ", "\n"))).concat()
}

#[test]
fn each_class_goes_to_its_own_server_with_its_own_options() {
    let (place, chat, embedder, reranker) =
        (Place::new(), Mock::healthy(), Mock::new(embed), Mock::new(rerank));
    let secret = reranker.url.replace("//", "//me:hunter2222@");
    place.write(
        "mix.toml",
        mix([
            format!("name = 'embed', weight = 2, url = '{}/v1/embeddings', batch = 3", embedder.url),
            format!("name = 'rerank', api = 'rerank', url = '{secret}'"),
            "name = 'chat'".into(),
        ]),
    );
    let flags =
        "--config mix.toml --requests 100 --output-tokens 3 --batch 7 --temperature 0.5 --slo ttft=1m,e2e=1m";
    let report = place.run(&chat.url, flags);
    assert_eq!(bridge(&report), [100, 100, 0, 0, 0, 0, 100]);
    assert_eq!([&embedder, &reranker, &chat].map(|server| server.seen().len()), [50, 25, 25]);
    assert_eq!(
        (texts(&embedder.seen()[0], "input").len(), texts(&reranker.seen()[0], "documents").len()),
        (3, 7)
    );
    assert!(chat.seen()[0].body["temperature"] == 0.5 && embedder.seen()[0].body["temperature"].is_null());
    assert_eq!(report["tokens"]["generated"], 75);
    assert!(!report.to_string().contains("hunter2222"));
}

#[test]
fn behind_one_gateway_each_class_finds_its_model() {
    let list = json!({"data": [{"id": "bge-reranker"}, {"id": "llama"}, {"id": "text-embedding-3"}, {"id": "qwen"}]});
    let gateway = Mock::start(
        None,
        Arc::new(move |_, wire| wire.status("200 OK", &list)),
        Arc::new(|request, wire| match (request.line.split(' ').nth(1), request.body["model"].as_str()) {
            (Some("/v1/embeddings"), Some("text-embedding-3")) => embed(request, wire),
            (Some("/v1/rerank"), Some("bge-reranker")) => rerank(request, wire),
            (Some("/v1/chat/completions"), Some("qwen")) => wire.answer(request),
            _ => wire.refuse("400 Bad Request", "the wrong model"),
        }),
    );
    let place = Place::new();
    place.write("mix.toml", mix(["api = 'embeddings'", "api = 'rerank'", "api = 'chat'"].map(String::from)));
    let url = format!("{}/v1/chat/completions", gateway.url);
    let report =
        place.run(&url, "--config mix.toml --model qwen --requests 30 --warmup 3 --slo ttft=1m,e2e=1m");
    assert_eq!(bridge(&report)[6], 30);
}

/// A server with a context of this many tokens, which embeds or chats.
fn limited(context: u32) -> Mock {
    Mock::start(
        None,
        Arc::new(move |_, wire| {
            wire.status("200 OK", &json!({"data": [{"id": "m", "max_model_len": context}]}))
        }),
        Arc::new(
            |request, wire| {
                if request.body["input"].is_array() { embed(request, wire) } else { wire.answer(request) }
            },
        ),
    )
}

#[test]
fn each_class_is_held_to_the_context_of_its_own_server() {
    let (place, small, large, unstated) = (Place::new(), limited(64), limited(4096), Mock::healthy());
    place.write("texts.txt", format!("short\n{}\nbrief\n", "long ".repeat(200)));
    place.write(
        "mix.toml",
        mix([
            format!("api = 'embeddings', url = '{}', dataset = 'texts.txt'", small.url),
            format!("url = '{}', input-tokens = 1000", large.url),
            "input-tokens = 10".into(),
        ]),
    );
    for main in [&small, &unstated] {
        let _ = std::fs::remove_dir_all(place.path("out"));
        let report = place.run(&main.url, "--config mix.toml --requests 30 --overlong skip --slo e2e=1m");
        assert_eq!(bridge(&report)[6], 30);
    }
    let embedded = small.seen().into_iter().filter(|request| request.body["input"].is_array());
    assert!(embedded.into_iter().all(|request| texts(&request, "input")[0].len() == 5));
    assert!(large.seen().iter().all(|request| request.words() == 1000));
    let flags = format!("run --url {} --api embeddings --dataset texts.txt --overlong refuse", small.url);
    crate::assert_mentions(&place.error(&flags, 2), &["64 tokens", "row 2"]);
}

#[test]
fn merged_shards_keep_each_upload_beside_its_send() {
    let (place, server) = (Place::new(), super::images::server());
    for shard in 0..2 {
        let flags =
            format!("--image-size 8 --requests 4 --run-id both --shard {shard}/2 --out shard-{shard}");
        place.run(&server.url, &flags);
    }
    place.output("merge shard-0 shard-1 --out out");
    let ends = place.records("end");
    let times = |end: &serde_json::Value| {
        [&end["sent_ns"], &end["upload"]["ended_ns"], &end["ended_ns"]].map(|it| it.as_i64())
    };
    assert!(ends.len() == 4 && ends.iter().all(|end| times(end).is_sorted()), "{ends:?}");
}

#[test]
fn a_small_part_that_always_fails_holds_back_the_whole_service() {
    let embedder = Mock::new(embed);
    let reranker = Mock::new(|_, wire| wire.status("200 OK", &json!({"results": []})));
    let place = Place::new();
    place.write(
        "mix.toml",
        format!(
            "[[class]]\nname = 'embed'\nweight = 19\napi = 'embeddings'\n\
             [[class]]\nname = 'rank'\nweight = 1\nurl = '{}/rerank'\n",
            reranker.url
        ),
    );
    let flags = "--config mix.toml --requests 100 --warmup 0 --slo e2e=30s --concurrency 1";
    let output =
        place.output(&format!("sweep --url {} {flags} --require 80% --out out --json", embedder.url));
    let sweep: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let stage = &sweep["stages"][0];
    assert_eq!((output.status.code(), figure(stage, "attainment")), (Some(1), 0.95));
    assert_eq!([&stage["passes_screen"], &stage["require"]], [&json!(false), &json!("inconclusive")]);
    assert!(findings(&sweep).contains(&"service_part_fails"));
}
