//! Past each stated limit comes a refusal, within a gigabyte of memory and a minute of CPU.

use std::io::{Cursor, Write};
use std::process::Output;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::mock::{Mock, Wire};
use crate::{Place, assert_mentions, bridge, findings};

const HEADER: &str = "task_id,submitted_s,first_token_s,completed_s,output_tokens\n";

fn capped(place: &Place, limit: &str, arguments: &str) -> Output {
    let script = format!("ulimit -d 1000000; ulimit -t 60; {limit} exec \"$0\" \"$@\"");
    let mut shell = place.prepare("/bin/sh");
    shell
        .args(["-c", &script, env!("CARGO_BIN_EXE_goodput")])
        .args(arguments.split_whitespace())
        .output()
        .unwrap()
}

fn assert_refused(place: &Place, arguments: &str, phrase: &str) {
    let output = capped(place, "", arguments);
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(2) && said.contains(phrase) && said.len() < 2000,
        "{arguments}: {said:.2000}"
    );
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

#[test]
fn a_small_file_cannot_unpack_into_a_huge_one() {
    let place = Place::new();
    // Members follow one another, so this unpacks to two gigabytes.
    let blank = gzip(&[b' '; 1 << 20]).repeat(2000);
    place.write("log.csv.gz", [gzip(HEADER.as_bytes()), blank.clone()].concat());
    place.write("log.json.gz", [gzip(b"{\"a\":"), blank].concat());
    let mut book = zip::ZipWriter::new(Cursor::new(Vec::new()));
    book.start_file("xl/sharedStrings.xml", zip::write::SimpleFileOptions::default()).unwrap();
    (0..130).for_each(|_| book.write_all(&[b' '; 1 << 20]).unwrap());
    place.write("log.xlsx", book.finish().unwrap().into_inner());
    for file in ["log.csv.gz", "log.json.gz", "log.xlsx"] {
        assert_refused(&place, &format!("report {file}"), "100 times");
    }
}

#[test]
fn long_rows_deep_nesting_and_too_many_rows_or_keys_are_refused() {
    let place = Place::new();
    let (long, deep) = ("x".repeat(17 << 20), "[".repeat(200_000));
    let row = "{\"submitted_s\": 0, \"completed_s\": 1}\n";
    let keys = (0..17_000).map(|key| format!("{{\"k{key}\": 1}}\n"));
    for (file, text, command, phrase) in [
        ("long.csv", format!("{HEADER}a,0,1,2,3\n\"{long}"), "report", "16 MiB"),
        ("long.jsonl", format!("{row}{row}{{\"error\": \"{long}\"}}\n"), "report", "16 MiB"),
        (
            "many.csv",
            format!("{HEADER}a,0,1,2,3{}\nb,0,1,2,3\n", ("\n".repeat(1_000_000) + ",").repeat(51)),
            "report",
            "50,000,000 rows",
        ),
        ("wide.csv", format!("{HEADER}{}", ",".repeat(15 << 20)), "report", "a million cells"),
        ("keys.jsonl", keys.collect(), "report", "16,384"),
        ("deep.json", format!("{{\"a\": {deep}{}}}", "]".repeat(200_000)), "report", "recursion limit"),
        ("deep.yaml", format!("kind: {deep}"), "hpa check", "deep.yaml"),
        ("deep.toml", format!("rate = {deep}"), "demo --config", "deep.toml"),
    ] {
        place.write(file, text);
        assert_refused(&place, &format!("{command} {file}"), phrase);
        std::fs::remove_file(place.path(file)).unwrap();
    }
}

#[test]
fn a_stray_cell_in_a_sheets_far_corner_costs_no_memory() {
    let (place, mut book) = (Place::new(), rust_xlsxwriter::Workbook::new());
    let sheet = book.add_worksheet();
    sheet.write_row(0, 0, ["submitted_s", "completed_s"]).unwrap().write_row(1, 0, [0, 1]).unwrap();
    sheet.write(1_048_575, 16_383, "note").unwrap();
    book.save(place.path("log.xlsx")).unwrap();
    assert_refused(&place, "report log.xlsx", "row 1048576");
}

#[test]
fn a_ledger_line_that_never_ends_is_refused() {
    let place = Place::new();
    place.run(&Mock::healthy().url, "--requests 1");
    let ledger = std::fs::OpenOptions::new().write(true).open(place.path("out/ledger.jsonl")).unwrap();
    ledger.set_len(300 << 20).unwrap();

    assert_refused(&place, "report out", "256 MiB");
}

#[test]
fn a_reply_that_never_ends_fails_its_task_and_no_more() {
    fn endless(wire: &mut Wire, opening: &str, piece: &str) -> std::io::Result<()> {
        let piece = piece.repeat((1 << 16) / piece.len());
        wire.raw(opening)?;
        std::iter::repeat(&piece).try_for_each(|piece| wire.raw(piece))
    }
    const OK: &str = "HTTP/1.1 200 OK\r\n\r\n";
    for (opening, piece, phrase) in [
        ("HTTP/1.1 200 OK\r\nx: ".into(), "a", "head"),
        ("HTTP/1.1 500 No\r\n\r\n".into(), "a", "aaaa"),
        (format!("{OK}data: "), "a", "longer than"),
        (format!("{OK}{{\"a\": \""), "a", "longer than"),
        (OK.to_owned(), "data: {\"choices\":[{\"text\":\"a\"}]}\n\n", "2,000,000 token events"),
    ] {
        let mock = Mock::new(move |request, wire| match request.number {
            0 => wire.answer(request),
            _ => endless(wire, &opening, piece),
        });
        let output =
            capped(&Place::new(), "", &Place::run_flags(&mock.url, "--requests 2 --concurrency 1 --json"));
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(bridge(&report)[..3], [2, 1, 1], "{phrase}");
        assert_mentions(report["reasons"][0]["example"].as_str().unwrap(), &[phrase]);
    }
}

#[test]
fn a_load_beyond_the_limits_is_refused_before_anything_is_sent() {
    let place = Place::new();
    for flag in ["--concurrency", "--rate"] {
        assert_refused(&place, &format!("run --dry-run {flag} 1000001"), "1000000");
    }
}

#[test]
fn a_ledger_that_cannot_grow_stops_the_run_and_still_opens() {
    let (place, mock) = (Place::new(), Mock::healthy());
    let output = capped(&place, "ulimit -f 100;", &Place::run_flags(&mock.url, "--rate 100 --duration 10m"));
    assert_eq!(output.status.code(), Some(3));
    assert_mentions(
        &String::from_utf8_lossy(&output.stderr),
        &["this machine, not the server", "free space"],
    );
    let report = place.json("report out");
    assert!(
        bridge(&report)[1] > 10
            && report["run"]["state"] == json!("interrupted")
            && findings(&report).contains(&"interrupted")
    );
}
