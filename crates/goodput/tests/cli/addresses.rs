//! Finding where requests go and what they may hold: redirects, the limit's two names, Azure OpenAI and Gemini.
//!
//! A hosted API is played by a mock that is given as `--proxy`, so its real host name is never looked up.

use std::io;
use std::sync::Arc;

use serde_json::json;

use crate::mock::{Mock, Request, Wire, list_one_model};
use crate::{Place, assert_mentions, bridge};

fn target(request: &Request) -> &str {
    request.line.split(' ').nth(1).unwrap()
}

fn redirect(wire: &mut Wire, status: u16, location: &str) -> io::Result<()> {
    wire.raw(&format!("HTTP/1.1 {status} Moved\r\nlocation: {location}\r\ncontent-length: 0\r\n\r\n"))
}

/// It answers at one path, and redirects any other there, or else has no such route.
fn only_at(path: &'static str, status: Option<u16>) -> Mock {
    Mock::new(move |request, wire| match status {
        _ if target(request) == path => wire.answer(request),
        Some(status) => redirect(wire, status, path),
        None => wire.refuse("404 Not Found", "no such route"),
    })
}

/// It lists one model, wherever it is asked.
fn listing(id: &'static str, owner: &'static str) -> Mock {
    let list = move |_: &Request, wire: &mut Wire| {
        wire.status("200 OK", &json!({"data": [{"id": id, "owned_by": owner}]}))
    };
    Mock::start(None, Arc::new(list), Arc::new(|request, wire| wire.answer(request)))
}

#[test]
fn the_limit_takes_the_name_that_the_server_accepts_with_or_without_warm_up() {
    for (owner, refused, accepted) in
        [("us", "max_tokens", "max_completion_tokens"), ("openai", "max_completion_tokens", "max_tokens")]
    {
        let list = move |_: &Request, wire: &mut Wire| {
            wire.status("200 OK", &json!({"data": [{"id": "m", "owned_by": owner}]}))
        };
        let generate = move |request: &Request, wire: &mut Wire| match request.body.get(refused) {
            Some(_) => wire.status("400 No", &json!({"error": {"message": "Not here.", "param": refused}})),
            None => wire.answer(request),
        };
        let mock = Mock::start(None, Arc::new(list), Arc::new(generate));
        for flags in ["--warmup 0", "--warmup 2", &format!(r#"--extra-body {{"{refused}":null}}"#)] {
            let report = Place::new().run(&mock.url, &format!("--requests 4 {flags}"));
            assert_eq!(bridge(&report), [4, 4, 0, 0, 0, 0, 4], "{flags}");
            assert_eq!(report["manifest"]["target"]["limit_field"], accepted);
        }
    }
}

#[test]
fn a_limit_that_is_too_high_keeps_its_name() {
    let mock = Mock::new(|_, wire| wire.refuse("400 No", "The valid range of max_tokens is [1, 8]"));
    let error = Place::new().error(&Place::run_flags(&mock.url, "--warmup 3"), 3);
    assert_mentions(&error, &["Change --output-tokens"]);
    assert!(mock.seen().iter().all(|request| request.body["max_tokens"].is_number()));
}

#[test]
fn a_route_is_found_behind_a_redirect_and_with_or_without_its_slash() {
    for (typed, path, status) in [
        ("", "/team/v1/chat/completions", Some(307)),
        ("/v1", "/v1/chat/completions/", Some(301)),
        ("/v1/chat/completions/", "/v1/chat/completions/", None),
        ("/v1/chat/completions/", "/v1/chat/completions", None),
    ] {
        let mock = only_at(path, status);
        for warmup in [0, 2] {
            let report =
                Place::new().run(&format!("{}{typed}", mock.url), &format!("--requests 4 --warmup {warmup}"));
            assert_eq!(bridge(&report), [4, 4, 0, 0, 0, 0, 4], "{typed} {path}");
            assert_eq!(report["manifest"]["target"]["url"], format!("{}{path}", mock.url));
        }
    }
}

#[test]
fn routes_move_with_the_list_of_models() {
    let get = |request: &Request, wire: &mut Wire| match target(request) {
        "/old/v1/models" => redirect(wire, 308, "/v1/models"),
        _ => list_one_model(request, wire),
    };
    let mock = Mock::start(None, Arc::new(get), Arc::new(|request, wire| wire.answer(request)));
    Place::new().run(&format!("{}/old", mock.url), "--requests 1");
    assert_eq!(target(&mock.seen()[0]), "/v1/chat/completions");
}

#[test]
fn a_redirect_to_another_origin_or_in_a_circle_is_named_and_not_followed() {
    let (other, place) = (Mock::healthy(), || Place::new().with("GOODPUT_API_KEY", "sk-12345"));
    let address = format!("{}/v1/chat/completions", other.url);
    let location = format!("{address}?ticket=1");
    let mock = Mock::new(move |_, wire| redirect(wire, 307, &location));
    let error = place().error(&Place::run_flags(&mock.url, "--warmup 2"), 3);
    assert_mentions(&error, &[&format!("{address}, give it as --url")]);
    assert!(other.seen().is_empty() && !error.contains("ticket"));

    let endless = Mock::new(|request, wire| redirect(wire, 308, &format!("/again{}", target(request))));
    assert_mentions(
        &place().error(&Place::run_flags(&endless.url, "--requests 3"), 3),
        &["HTTP 308", "/again/"],
    );
}

#[test]
fn azure_is_called_where_its_sdk_would_call_it() {
    const HOST: &str = "http://team.openai.azure.com";
    let chat = |version| format!("/openai/deployments/blue/chat/completions?api-version={version}");
    for (typed, flags, version, expected) in [
        ("/", "--model blue", "", "/openai/v1/chat/completions".into()),
        ("/openai/v1/", "--model blue", "2025-01-01", "/openai/v1/chat/completions".into()),
        ("", "--model blue", "2025-01-01", chat("2025-01-01")),
        ("?api-version=2024-06-01", "--model blue", "2025-01-01", chat("2024-06-01")),
        ("/openai/deployments/blue", "", "", chat("2024-10-21")),
        (&chat("2024-06-01"), "", "", chat("2024-06-01")),
    ] {
        let mock = listing("gpt-4o", "system");
        let place = Place::new().with("AZURE_OPENAI_API_KEY", "azure-key").with("OPENAI_API_KEY", "sk-other");
        let flags = format!("--proxy {} --requests 1 {flags}", mock.url);
        place.with("OPENAI_API_VERSION", version).run(&format!("{HOST}{typed}"), &flags);
        let request = &mock.seen()[0];
        assert_eq!(
            (target(request), &request.body["model"]),
            (&*format!("{HOST}{expected}"), &json!("blue"))
        );
        assert_eq!((&*request.headers["api-key"], request.headers.get("authorization")), ("azure-key", None));
        assert!(request.body.get("ignore_eos").is_none());
    }
}

#[test]
fn azure_s_token_is_a_bearer_s_and_its_key_goes_to_no_other_server() {
    let mock = listing("m", "us");
    let place = Place::new().with("AZURE_OPENAI_AD_TOKEN", "eyJh.eyJz.c2ln");
    place.run(&format!("{}/openai/deployments/m", mock.url), "--requests 1");
    place
        .with("AZURE_OPENAI_API_KEY", "azure-key")
        .run(&format!("{}/openai/v1", mock.url), "--requests 1 --model unlisted-deployment --out b");
    let keys =
        |request: &Request| ["authorization", "api-key"].map(|name| request.headers.get(name).cloned());
    assert_eq!(keys(&mock.seen()[0]), [Some("Bearer eyJh.eyJz.c2ln".into()), None]);
    assert_eq!(keys(&mock.seen()[1]), [None, None]);
}

#[test]
fn gemini_takes_either_name_and_only_gemini_loses_the_prefix() {
    const HOST: &str = "http://generativelanguage.googleapis.com";
    for (typed, flags) in
        [("/v1beta/openai/", "--model flash"), ("", "--model models/flash"), ("/v1beta", "")]
    {
        let mock = listing("models/flash", "google");
        let flags = format!("--proxy {} --requests 1 {flags}", mock.url);
        Place::new().with("GEMINI_API_KEY", "gemini-key").run(&format!("{HOST}{typed}"), &flags);
        let request = &mock.seen()[0];
        assert_eq!(target(request), format!("{HOST}/v1beta/openai/chat/completions"));
        assert_eq!((&request.body["model"], request.body.get("ignore_eos")), (&json!("flash"), None));
        assert_eq!(request.headers["authorization"], "Bearer gemini-key");
    }
    let local = listing("models/llama", "us");
    Place::new().run(&local.url, "--requests 1 --model llama");
    assert_eq!(local.seen()[0].body["model"], "models/llama");
}

#[test]
fn the_hub_s_cache_is_where_huggingface_hub_finds_it() {
    let tokenizer = json!({
        "version": "1.0", "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": {"type": "WordLevel", "vocab": {"?": 0, "the": 1, "and": 2, "of": 3}, "unk_token": "?"},
    });
    let mock = Mock::healthy();
    for (name, value) in
        [("HF_HOME", "~/big"), ("HUGGINGFACE_HUB_CACHE", "${HOME}/big/hub"), ("HF_HUB_CACHE", "~/$DISK/hub")]
    {
        let place = Place::new().with("TRANSFORMERS_OFFLINE", "1").with("HF_ENDPOINT", &mock.url);
        for (file, text) in
            [("refs/main", "c0ffee".into()), ("snapshots/c0ffee/tokenizer.json", tokenizer.to_string())]
        {
            let path = place.path(&format!("home/big/hub/models--team--tiny/{file}"));
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let home = place.path("home").display().to_string();
        let place = place.with("HOME", &home).with("DISK", "big").with(name, value);
        let report = place.run(&mock.url, "--requests 1 --input-tokens 8 --tokenizer team/tiny");
        assert_eq!(report["configuration"]["tokenizer"], "team/tiny");
    }
}
