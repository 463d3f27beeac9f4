//! Transcription: the files, their lengths, and the word error rate.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::media;
use crate::mock::{Mock, Request};
use crate::{Place, assert_mentions, bridge, figure, findings};

/// The value of a form's text field, or the name of its file.
fn field(request: &Request, name: &str) -> Option<String> {
    let form = String::from_utf8_lossy(&request.bytes);
    let rest = form.split_once(&format!("; name=\"{name}\""))?.1;
    let value = rest.strip_prefix("; filename=\"").or(rest.strip_prefix("\r\n\r\n"))?;
    Some(value.split(['"', '\r']).next()?.into())
}

/// It hears the file's name, with spaces for its dashes.
fn server() -> Mock {
    Mock::new(|request, wire| {
        let heard = field(request, "file").unwrap().replace(".wav", "").replace('-', " ");
        if field(request, "stream").is_none() {
            return wire
                .status("200 OK", &json!({"text": heard, "usage": {"type": "duration", "seconds": 1}}));
        }
        wire.open()?;
        for word in heard.split_inclusive(' ') {
            wire.event(json!({"type": "transcript.text.delta", "delta": word}))?;
        }
        wire.event(json!({"type": "transcript.text.done", "text": heard}))?;
        wire.end()
    })
}

fn with_folder() -> Place {
    let place = Place::new();
    std::fs::create_dir(place.path("clips")).unwrap();
    place
}

/// The lengths are those that ffmpeg decodes. A compressed file may count a frame more or less, which for AAC at
/// 8 kHz is 128 ms.
#[test]
fn each_formats_length_is_measured_from_the_file() {
    let (place, server) = (with_folder(), server());
    let files = [
        ("aac-fragmented.m4a", 0.640, 0.015),
        ("aac.m4a", 0.512, 0.128),
        ("cbr-info-id3.mp3", 0.5, 0.001),
        ("float-extensible.wav", 0.5, 0.0),
        ("opus.webm", 0.5, 0.021),
        ("piped-ffmpeg.wav", 0.5, 0.0),
        ("piped-sox.wav", 0.5, 0.0),
        ("piped.flac", 0.5, 0.0),
        ("piped.webm", 0.5, 0.021),
        ("tone.opus", 0.5, 0.007),
        ("u8.wav", 0.5, 0.0),
        ("vbr-no-xing.mp3", 0.576, 0.0),
        ("vbr-xing.mp3", 0.5, 0.001),
        ("vorbis.ogg", 0.512, 0.015),
    ];
    files.iter().for_each(|(name, ..)| place.write(&format!("clips/{name}"), media(name)));
    place.write("clips/._u8.wav", "what macOS leaves beside a file");
    let flags =
        r#"--api transcriptions --dataset clips --in-order --concurrency 1 --extra-body {"language":"en"}"#;
    assert_eq!(bridge(&place.measure(&server.url, flags))[6], 14);
    let mut wrong = Vec::new();
    for (((name, seconds, leeway), due), request) in
        files.into_iter().zip(place.records("due")).zip(server.seen())
    {
        let found = due["audio_ns"].as_f64().unwrap() / 1e9;
        wrong.extend(((found - seconds).abs() > leeway + 1e-9).then_some((name, found)));
        assert_eq!(
            ["file", "model", "language"].map(|it| field(&request, it).unwrap()),
            [name, "mock", "en"]
        );
        assert!(request.bytes.windows(media(name).len()).any(|part| part == media(name)), "{name}");
    }
    assert_eq!(wrong, []);
}

#[test]
fn a_transcript_with_too_many_wrong_words_is_not_good_whether_whole_or_streamed() {
    let (place, server) = (with_folder(), server());
    for (heard, spoken) in [("a-b-c-d-e", "A b, c d e."), ("f-g-h-i-x", "f g h i j"), ("k-x", "k l m n o")] {
        place.write(&format!("clips/{heard}.wav"), media("u8.wav"));
        place.write(&format!("clips/{heard}.txt"), format!("\u{feff}{spoken}\r\n"));
    }
    for (flags, good) in [("", 2), ("--no-stream", 2), ("--max-wer 0%", 1), ("--max-wer 80%", 3)] {
        let _ = std::fs::remove_dir_all(place.path("out"));
        let report = place.measure(&server.url, &format!("--api transcriptions --dataset clips {flags}"));
        assert_eq!(bridge(&report), [3, 3, 0, 0, 0, 0, good], "{flags}");
        assert!((figure(&report, "word_error_rate") - 5.0 / 15.0).abs() < 1e-9);
        let seconds = report["window"]["seconds"].as_f64().unwrap();
        assert!((figure(&report, "good_audio_seconds_per_s") * seconds - 0.5 * good as f64).abs() < 1e-6);
        assert_eq!(report["latency_ms"]["ttft"]["completed"]["p50"].is_null(), flags == "--no-stream");
    }
}

#[test]
fn references_come_from_any_usual_list() {
    let server = server();
    for (list, contents, dataset) in [
        ("clips/metadata.csv", "file_name,transcription\ngood-day.wav,Good night\n", "clips"),
        ("clips/19-198.trans.txt", "good-day GOOD NIGHT\n", "clips"),
        (
            "nemo.jsonl",
            r#"{"audio_filepath": "clips/good-day.wav", "duration": 9, "text": "good night"}"#,
            "nemo.jsonl",
        ),
        ("clips/test.tsv", "path\tsentence\ngood-day.wav\tGood night.\n", "clips/test.tsv"),
    ] {
        let place = with_folder();
        place.write("clips/good-day.wav", media("u8.wav"));
        place.write(list, contents);
        place.measure(&server.url, &format!("--api transcriptions --quality {dataset}"));
        assert_eq!(place.records("grade")[0]["word_errors"], json!({"errors": 1, "words": 2}), "{list}");
        assert_eq!(place.records("due")[0]["audio_ns"], 500_000_000);
    }
}

#[test]
fn audio_that_cannot_be_sent_is_refused_by_name() {
    let header = media("piped-sox.wav")[..44].to_vec();
    for (contents, problem) in [
        (b"not audio".to_vec(), "cannot be read as audio"),
        (Vec::new(), "cannot be read as audio"),
        (header.clone(), "holds no sound"),
        ([header, vec![0; 26 << 20]].concat(), "larger than 25 MiB"),
    ] {
        let place = with_folder();
        place.write("clips/a.wav", media("u8.wav"));
        place.write("clips/b.wav", contents);
        assert_mentions(&place.refusal("--api transcriptions --dataset clips"), &["clips/b.wav", problem]);
    }
    let place = with_folder();
    assert_mentions(&place.refusal("--api transcriptions --dataset clips"), &["holds no audio"]);
    place.write("clips/a.wav", media("u8.wav"));
    assert_mentions(&place.refusal("--api transcriptions --quality clips"), &["a.wav has no reference"]);
}

#[test]
fn curl_uploads_a_file_by_its_path_and_audio_inside_a_dataset_by_a_pipe() {
    let (place, server) = (with_folder(), server());
    place.write("clips/a b.wav", media("u8.wav"));
    let output =
        place.output(&format!("run --url {} --api transcriptions --dataset clips --curl", server.url));
    let curl = String::from_utf8(output.stdout).unwrap();
    assert_mentions(&curl, &["/v1/audio/transcriptions", r#"-F 'file=@"clips/a b.wav"'"#, "--form-string"]);
    assert!(!curl.contains("boundary"), "{curl}");

    let encoded = BASE64_STANDARD.encode(media("u8.wav"));
    place.write("inside.jsonl", json!({"audio": format!("data:audio/wav;base64,{encoded}")}).to_string());
    let flags = format!("run --url {} --api transcriptions --dataset inside.jsonl --curl", server.url);
    let curl = String::from_utf8(place.output(&flags).stdout).unwrap();
    assert_mentions(
        &curl,
        &[&format!("printf %s {encoded} | base64 -d | curl"), "-F 'file=@-;filename=audio.wav'"],
    );
}

#[test]
fn a_transcript_of_only_tags_is_empty_and_one_missing_reference_is_a_warning() {
    let server = Mock::new(|request, wire| {
        wire.status("200 OK", &json!({"text": ([" [BLANK_AUDIO]\n", "[ Music ] hello"][request.number % 2])}))
    });
    let place = Place::new();
    std::fs::create_dir_all(place.path("voice/clips")).unwrap();
    ["a", "b"].iter().for_each(|name| place.write(&format!("voice/clips/{name}.wav"), media("u8.wav")));
    place.write("voice/test.tsv", "path\tsentence\tup_votes\na.wav\thello\t2\nb.wav\t\t3\n");
    let report = place.measure(&server.url, "--api transcriptions --dataset voice --warmup 0");
    assert_eq!(bridge(&report), [2, 2, 0, 0, 0, 0, 1]);
    assert!(findings(&report).contains(&"missing_references"));
    assert_mentions(&place.error("run --dry-run --dataset voice/clips", 2), &["--api transcriptions"]);
}
