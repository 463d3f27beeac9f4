//! The same records give the same report however they are stored, and their text stays in them.

use std::io::{Read, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::records::{batch, chat, lines, litellm, span};
use super::{capture, report, totals};
use crate::{Place, assert_mentions};

/// More than standard input's first read holds, and more than one thread decodes.
const COUNT: u64 = 300;

fn long_records() -> Vec<Value> {
    let prompt = json!([{"role": "user", "content": "a \"quoted\" } \\ 词\n".repeat(200)}]);
    (0..COUNT).map(|at| litellm(at, json!({"messages": prompt}))).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn any_layout_compression_or_encoding_gives_the_same_totals() {
    let records = long_records();
    let text = lines(records.clone());
    let forms: [Vec<u8>; 12] = [
        gzip(text.as_bytes()),
        zstd::encode_all(text.as_bytes(), 1).unwrap(),
        format!("\u{feff}{}", text.replace('\n', "\r\n\r\n")).into(),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        json!(records).to_string().into(),
        format!("{:#}", json!(records)).into(),
        json!({"data": records, "total": COUNT}).to_string().into(),
        records.iter().map(|record| format!("{record:#}\n")).collect::<String>().into(),
        text.lines().map(|line| format!("2026-12-25T14:00:00Z stdout F {line}\n")).collect::<String>().into(),
        lines(text.lines().map(|line| json!({"log": line, "stream": "stdout"}))).into(),
        lines(text.lines().map(|line| json!({"labels": {}, "line": line}))).into(),
        json!({"hits": {"hits": Vec::from_iter(records.iter().map(|it| json!({"_source": it})))}})
            .to_string()
            .into(),
    ];
    for (number, form) in forms.into_iter().enumerate() {
        assert_eq!(totals(&report(form, "")), [COUNT, COUNT, 100 * COUNT, 10 * COUNT], "form {number}");
    }
}

#[test]
fn a_line_that_a_containers_runtime_cut_up_is_joined() {
    let long = |at| litellm(at, json!({"messages": "word ".repeat(at as usize * 100)})).to_string() + "\n";
    let (mut docker, mut kubernetes) = (String::new(), String::new());
    for line in (0..90).map(long) {
        for piece in line.as_bytes().chunks(16 << 10).map(|piece| str::from_utf8(piece).unwrap()) {
            docker += &lines([json!({"log": piece, "stream": "stdout"})]);
            let (tag, end) = if piece.ends_with('\n') { ('F', "") } else { ('P', "\n") };
            kubernetes += &format!("2026-12-25T14:00:00.1Z stdout {tag} {piece}{end}");
        }
    }
    for log in [docker, kubernetes] {
        assert_eq!(totals(&report(&log, ""))[0], 90);
        let cut = report(&log[..log.trim_end().rfind('\n').unwrap() + 1], "");
        assert_eq!((totals(&cut)[0], crate::findings(&cut).contains(&"malformed_records")), (89, true));
    }
}

/// The hash is that of no bytes in xxHash's own tests.
#[test]
fn verify_checks_the_quicker_hash_that_a_large_log_has() {
    let place = Place::new();
    place.write("log", lines([litellm(0, json!({}))]));
    let mut report = place.json("report log");
    place.write("empty", "");
    report["provenance"]["files"].as_array_mut().unwrap().push(json!({
        "path": "empty", "sha256": null, "xxh128": "99aa06d3014798d86001c324468d497f",
    }));
    place.write("report.json", report.to_string());
    assert!(place.output("verify report.json").status.success());
    place.write("empty", " ");
    assert_eq!(place.output("verify report.json").status.code(), Some(1));
}

#[test]
fn standard_input_and_a_folder_give_what_the_file_does() {
    let (place, records) = (Place::new(), long_records());
    let text = lines(records.clone());
    place.write("log", &text);
    std::fs::create_dir_all(place.path("logs/2026/12")).unwrap();
    place.write("logs/a.jsonl", lines(records[..200].to_vec()));
    place.write("logs/2026/12/b.gz", gzip(lines(records[150..].to_vec()).as_bytes()));
    let through = |name: &str, bytes: &[u8]| -> Value {
        let mut child = place
            .command(&format!("report {name} --json"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(bytes).unwrap();
        serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap()
    };
    let piped = |bytes: &[u8]| through("-", bytes);
    let (file, folder, pipe) = (place.json("report log"), place.json("report logs"), piped(text.as_bytes()));
    assert_eq!([&folder["figures"], &pipe["figures"]], [&file["figures"]; 2]);
    assert_eq!(through("/dev/stdin", text.as_bytes())["figures"], file["figures"]);
    assert_eq!(pipe["provenance"]["files"][0]["sha256"], file["provenance"]["files"][0]["sha256"]);
    assert_eq!(piped(b"submitted_s,latency_s\n0,1\n1,2\n")["tasks"]["entered"], 2);
    place.write("report.json", folder.to_string());
    assert!(place.output("verify report.json").status.success());

    place.write("logs/spans.jsonl", lines([batch([span(0, [1, 0], chat(json!({})), json!({}))])]));
    assert_mentions(&place.error("report logs", 2), &["several sources", "spans.jsonl"]);
}

#[test]
fn the_collectors_batches_may_be_compressed_each_or_stand_without_lengths() {
    let mut framed = Vec::new();
    flate2::read::GzDecoder::new(&capture("-otel-v2.pb")[..]).read_to_end(&mut framed).unwrap();
    let (mut rest, mut packed, mut bare) = (&framed[..], Vec::new(), Vec::new());
    while let Some((length, after)) = rest.split_first_chunk() {
        let body;
        (body, rest) = after.split_at(u32::from_be_bytes(*length) as usize);
        let small = zstd::encode_all(body, 1).unwrap();
        packed.extend((small.len() as u32).to_be_bytes().into_iter().chain(small));
        bare.extend(body);
    }
    assert_eq!([&packed, &bare].map(|form| totals(&report(form, ""))[1]), [14, 14]);
    assert!(crate::findings(&report(&framed[..framed.len() - 9], "")).contains(&"malformed_records"));
}

#[test]
fn no_prompt_address_or_user_name_is_copied_out() {
    let private = |at| {
        json!({
            "messages": [{"role": "user", "content": "PRIVATE prompt"}], "response": "PRIVATE answer", "end_user": "PRIVATE user",
            "requester_ip_address": "PRIVATE address", "api_base": format!("PRIVATE {at}"), "error_str": "PRIVATE", "trace_id": "PRIVATE@example.com",
            "metadata": {"user_api_key_team_alias": "PRIVATE team"}, "status": if at == 0 { "failure" } else { "success" },
            "error_information": {"error_class": "PRIVATE said this", "error_message": "PRIVATE"},
        })
    };
    let attributes =
        chat(json!({"gen_ai.input.messages": "PRIVATE", "user.id": "PRIVATE", "server.address": "PRIVATE"}));
    let failed = json!({"name": "PRIVATE", "status": {"code": 2, "message": "PRIVATE"}});
    let spans =
        lines([batch([span(0, [1, 0], attributes.clone(), failed), span(1, [1, 0], attributes, json!({}))])]);
    for log in [lines((0..3).map(|at| litellm(at, private(at)))), spans] {
        let place = Place::new();
        place.write("log", format!("{log}{{\"PRIVATE\": \"cut\nPRIVATE prose\n"));
        let commands = [
            "report log -v --full --html out.html --csv out.csv --md out.md",
            "report log --json",
            "inspect log --json",
            "run -v --trace log --dry-run --json",
        ];
        for command in commands {
            let output = place.output(command);
            let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            assert!(output.status.success() && !printed.contains("PRIVATE"), "{command}: {printed}");
        }
        for file in ["out.html", "out.csv", "out.md"] {
            assert!(!std::fs::read_to_string(place.path(file)).unwrap().contains("PRIVATE"), "{file}");
        }
    }
}
