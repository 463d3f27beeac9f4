use serde_json::json;

use crate::mock::Mock;
use crate::{Place, assert_mentions};

#[test]
fn a_file_holds_any_flag_and_the_command_line_wins() {
    let (mock, place) = (Mock::healthy(), Place::new());
    let file = format!(
        "\u{feff}url = '{}'\r\nslo = {{ ttft = '9s', e2e = '1m' }}\r\nport = 1\r\nrate = 5\r\narrival = 'constant'\r\n\
         [run]\nduration = '10m'\nwarmup = 0\ninput_tokens = 9\nout = 'out'\nsave-text = true\n\
         extra-body = {{ temperature = 0.5 }}\nheader = ['X-A: 1']\nset = {{ precision = 'fp8', devices = 2 }}\n",
        mock.url
    );
    place.write("goodput.toml", file);
    let report = place
        .json("run --config goodput.toml --concurrency 2 --requests 3 --set precision=bf16 --input-tokens 5");
    let (manifest, request) = (&report["manifest"], &mock.seen()[0]);
    assert_eq!(
        (&manifest["load"]["pattern"]["concurrency"], &manifest["slo"]),
        (&json!(2), &json!("ttft=9s,e2e=60s"))
    );
    assert_eq!([&manifest["declared"]["precision"], &manifest["declared"]["devices"]], ["bf16", "2"]);
    assert_eq!(
        (request.words(), &request.body["temperature"], &*request.headers["x-a"]),
        (5, &json!(0.5), "1")
    );
    assert_eq!(place.json("--config goodput.toml report out")["slo"]["source"], "report");
}

#[test]
fn a_mistake_in_the_file_names_the_file_the_place_and_the_fix() {
    let place = Place::new();
    for (file, phrases) in [
        ("rat = 4", ["`rat`", "run --help"]),
        ("[serve]\nrate = 4", ["`serve.rate`", "serve --help"]),
        ("duration = 60", ["duration:", "60s"]),
        ("rate = nan", ["rate:", "finite"]),
        ("api = 'grpc'", ["api:", "chat, completions"]),
        ("json = 'yes'", ["json:", "true or false"]),
        ("rate = 4\nheader = Bearer-SECRET", ["line 2", "Write TOML"]),
    ] {
        place.write("bad.toml", file);
        let error = place.error("run --config bad.toml", 2);
        assert_mentions(&error, &["bad.toml", phrases[0], phrases[1]]);
        assert!(!error.contains("SECRET"));
    }
}

#[test]
fn an_infinite_rate_in_the_file_is_the_unlimited_rate() {
    let place = Place::new();
    place.write("goodput.toml", "rate = inf");
    assert_mentions(&place.error("run --dry-run --config goodput.toml", 2), &["--rate inf needs a bound"]);
    let flags = "run --dry-run --requests 9 --run-id a";
    assert_eq!(
        place.json(&format!("{flags} --config goodput.toml")),
        place.json(&format!("{flags} --rate inf"))
    );
}

#[test]
fn a_ramp_on_the_command_line_displaces_the_files_trace_and_says_so() {
    let place = Place::new();
    place.write("goodput.toml", "trace = 'absent.csv'\nspeed = 2\nslice = '0s..1m'\noutput-tokens = 7");
    let flags = "run --dry-run --ramp 2..20 --duration 1m --run-id a";
    assert_eq!(
        place.json(&format!("{flags} --config goodput.toml")),
        place.json(&format!("{flags} --output-tokens 7"))
    );
    let said = String::from_utf8(place.output(&format!("{flags} --config goodput.toml")).stderr).unwrap();
    assert_mentions(&said, &["replace these settings of goodput.toml: trace, speed, slice"]);
}
