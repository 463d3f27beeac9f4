//! Images in chat.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::media;
use crate::mock::{Mock, Request};
use crate::{Place, assert_mentions, bridge};

pub fn server() -> Mock {
    Mock::new(|request, wire| {
        wire.open()?;
        wire.tokens(request.limit())?;
        wire.finish(Some((900, request.limit())))
    })
}

/// The media type and the bytes of each image in the first message.
fn images(request: &Request) -> Vec<(String, Vec<u8>)> {
    let parts = request.body["messages"][0]["content"].as_array().unwrap();
    let image = |url: &str| {
        let (kind, data) = url.strip_prefix("data:").unwrap().split_once(";base64,").unwrap();
        (kind.to_owned(), BASE64_STANDARD.decode(data).unwrap())
    };
    parts.iter().filter_map(|part| part["image_url"]["url"].as_str()).map(image).collect()
}

#[test]
fn every_synthetic_image_is_new_and_of_the_size_asked_for() {
    let server = server();
    for _ in 0..2 {
        let place = Place::new();
        let report = place.run(&server.url, "--images 2 --image-size 50x30 --requests 5");
        assert_eq!(bridge(&report)[6], 5);
        assert!(
            place.records("due").iter().all(|due| due["images"] == 2 && due["target_input_tokens"].is_null())
        );
        for end in place.records("end") {
            let times = [&end["sent_ns"], &end["upload"]["ended_ns"], &end["first_token_ns"]]
                .map(|it| it.as_i64().unwrap());
            assert!(times.is_sorted(), "{end}");
        }
    }
    let all: Vec<_> = server.seen().iter().flat_map(images).collect();
    assert_eq!(HashSet::<_>::from_iter(&all).len(), 20);
    // A PNG's width and height follow its signature and the start of its first chunk.
    assert!(all.iter().all(|(kind, png)| kind == "image/png" && png[16..24] == [0, 0, 0, 50, 0, 0, 0, 30]));
}

#[test]
fn each_api_gets_images_in_its_own_form() {
    let server = Mock::healthy();
    let body = |api: &str| -> Value {
        let flags =
            format!("run --url {} --api {api} --image-size 8 --image-format jpeg --curl --json", server.url);
        let shown: Value = serde_json::from_slice(&Place::new().output(&flags).stdout).unwrap();
        shown["request"]["body"].as_str().unwrap().parse().unwrap()
    };
    // Every JPEG begins so in base64.
    let source = &body("anthropic")["messages"][0]["content"][1]["source"];
    assert!(
        source["media_type"] == "image/jpeg" && source["data"].as_str().unwrap().starts_with("/9j/"),
        "{source}"
    );
    let part = &body("responses")["input"][0]["content"][1];
    assert!(
        part["type"] == "input_image"
            && part["image_url"].as_str().unwrap().starts_with("data:image/jpeg;base64,/9j/")
    );
    assert_mentions(
        &Place::new().error(&format!("run --url {} --api completions --images 1", server.url), 2),
        &["images"],
    );
}

#[test]
fn a_datasets_images_are_sent_from_paths_beside_it_and_from_its_own_bytes() {
    let (place, server) = (Place::new(), server());
    std::fs::create_dir(place.path("set")).unwrap();
    let files = [
        ("rgb.png", "png"),
        ("baseline.jpg", "jpeg"),
        ("progressive.jpg", "jpeg"),
        ("palette.gif", "gif"),
        ("lossy-vp8.webp", "webp"),
    ];
    files.iter().for_each(|(name, _)| place.write(&format!("set/{name}"), media(name)));
    let data = BASE64_STANDARD.encode(media("rgb.png"));
    let part = json!({"type": "image_url", "image_url": {"url": "rgb.png"}});
    let rows = [
        json!({"prompt": "Compare these.", "images": files.map(|(name, _)| name)}),
        json!({"prompt": "What is it?", "image": format!("data:image/png;base64,{data}")}),
        json!({"prompt": "And this?", "image": {"bytes": data, "path": "gone.png"}}),
        json!({"messages": [{"role": "user", "content": [part, {"type": "text", "text": "Or this?"}]}]}),
    ];
    place.write("set/rows.jsonl", rows.map(|row| row.to_string()).join("\n"));
    place.run(&server.url, "--dataset set/rows.jsonl --in-order --concurrency 1");
    let sent: Vec<_> = server.seen().iter().map(images).collect();
    assert_eq!(sent[0], files.map(|(name, kind)| (format!("image/{kind}"), media(name))));
    assert!(sent[1..].iter().all(|images| images[..] == sent[0][..1]));
    assert_eq!(
        Vec::from_iter(place.records("due").iter().map(|due| due["images"].as_u64().unwrap())),
        [5, 1, 1, 1]
    );
}

#[test]
fn an_image_that_cannot_be_sent_is_refused_by_name() {
    let place = Place::new();
    place.write("text.png", "not an image at all");
    place.write("cut.png", &media("rgb.png")[..60]);
    let jpeg = media("baseline.jpg");
    place.write("cut.jpg", &jpeg[..jpeg.len() - 5]);
    place.write("large.png", [media("rgb.png"), vec![0; 3000]].concat());
    for (name, problem) in [
        ("gone.png", "cannot be read"),
        ("text.png", "is not a PNG"),
        ("cut.png", "cut short"),
        ("cut.jpg", "cut short"),
        ("large.png", "larger than 0.002 MiB"),
        (".", "is not a file"),
    ] {
        place.write("a.csv", format!("prompt,image\nWhat is it?,{name}\n"));
        assert_mentions(
            &place.refusal("--dataset a.csv --max-file-size 2KiB"),
            &["a.csv", "row 2", name, problem],
        );
    }
}

#[test]
fn a_folders_list_or_a_mapped_column_names_the_images() {
    let place = Place::new();
    std::fs::create_dir(place.path("set")).unwrap();
    place.write("set/a.png", media("rgb.png"));
    place.write("set/metadata.jsonl", r#"{"file_name": "a.png", "text": "<image>\nWhat?"}"#);
    place.write("set/own.csv", "shot,prompt\na.png,What?\n");
    place.write("set/label.jsonl", r#"{"file_name": "a.png", "text": "What?"}"#);
    let content = |flags: &str| {
        let server = server();
        place.output(&format!("run --url {} --warmup 0 --requests 1 --dataset {flags}", server.url));
        server.seen()[0].body["messages"][0]["content"].clone()
    };
    for flags in ["set", "set/own.csv --map image=shot"] {
        let parts = content(flags);
        assert!(parts[0]["image_url"]["url"].as_str().unwrap().starts_with("data:image/png;base64,"));
        assert_eq!(parts[1]["text"], "What?");
    }
    assert_eq!(content("set/label.jsonl"), "What?");
}
