use std::path::Path;

use serde_json::{Value, json};

use super::rules::{LOAD, OTHERS, PROMPTS, Rule};
use super::{Options, parsed};

fn options(table: Value) -> Options {
    serde_json::from_value(table).unwrap()
}

/// The names that are left once a config file is put beneath the direct options.
fn layered(direct: &str, file: &str) -> Options {
    let set = |names: &str| names.split_whitespace().map(|name| (name, json!(1))).collect::<Options>();
    let mut options = set(direct);
    options.add_file(Path::new("goodput.toml"), set(file));
    options
}

fn names(options: &Options) -> String {
    options.names().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_direct_option_displaces_every_option_of_a_file_that_it_excludes() {
    let mut pairs = 0;
    for rule in LOAD.iter().chain(PROMPTS).chain(OTHERS) {
        let Rule::Excludes(first, second, _) = rule else { continue };
        for (a, b) in first.iter().flat_map(|a| second.iter().map(move |b| (a, b))).filter(|(a, b)| a != b) {
            assert!(layered(&format!("{a} {b}"), "").check(std::slice::from_ref(rule)).is_err(), "{a} {b}");
            assert_eq!((names(&layered(a, b)), names(&layered(b, a))), (a.to_string(), b.to_string()));
            pairs += 1;
        }
    }
    assert!(pairs > 40, "{pairs}");
}

#[test]
fn a_detail_never_displaces_a_files_workload() {
    for (detail, workload) in
        [("requests", "ramp"), ("input-tokens", "quality"), ("prefix-ratio", "dataset"), ("bursts", "trace")]
    {
        let both = layered(detail, workload);
        let error = both.check(LOAD).and(both.check(PROMPTS)).unwrap_err().to_string();
        assert!(error.ends_with(&format!("(goodput.toml sets `{workload}`)")), "{error}");
        assert_eq!(names(&layered(workload, detail)), workload);
    }
}

#[test]
fn a_displaced_option_takes_its_dependents_with_it_and_nothing_else() {
    for (direct, file, left) in [
        ("ramp", "trace speed slice duration max-in-flight", "ramp duration max-in-flight"),
        ("concurrency", "rate arrival burstiness max-in-flight seed", "concurrency seed"),
        ("concurrency", "arrival", "concurrency"),
        ("concurrency", "trace speed slice", "concurrency"),
        ("trace", "concurrency", "trace"),
        ("rate", "trace speed slice", "rate slice trace"),
        ("trace", "rate arrival max-in-flight", "trace max-in-flight"),
        ("dataset", "prefix-ratio prefix-groups output-tokens", "dataset output-tokens"),
        ("preset", "input-tokens output-tokens turns", "preset turns"),
        // A search supplies its own rate, so these have one to shape.
        ("requests", "arrival bursts", "requests arrival bursts"),
        ("arrival", "bursts max-in-flight", "arrival bursts max-in-flight"),
    ] {
        assert_eq!(names(&layered(direct, file)), left, "{direct} over {file}");
    }
}

#[test]
fn a_direct_value_wins_and_a_repeatable_one_adds_to_the_files() {
    let mut all = options(json!({"seed": 2, "set": "b=2", "url": "http://b"}));
    let file = json!({"seed": 1, "set": {"a": 1}, "url": ["http://a"], "slo": {"e2e": "2s", "ttft": "1s"}});
    assert_eq!(all.add_file(Path::new("f"), options(file)), ["url"]);
    assert_eq!(all.value::<u32>("seed"), Ok(Some(2)));
    assert_eq!(
        (all.texts("set"), all.texts("url")),
        (vec!["a=1".into(), "b=2".into()], vec!["http://b".into()])
    );
    assert_eq!(all.text("slo").unwrap(), "e2e=2s,ttft=1s");
    assert_eq!(all.as_flags(true), ["--set=a=1", "--slo=e2e=2s,ttft=1s"]);
}

#[test]
fn an_error_says_where_the_value_came_from() {
    let mut all = options(json!({"Up_to": "x"}));
    all.add_file(Path::new("goodput.toml"), options(json!({"seed": "y", "force": "yes"})));
    let mut error = |name| all.get(name, parsed::<u32>).unwrap_err().to_string();
    assert!(error("up-to").starts_with("invalid value 'x' for --up-to: "));
    assert!(error("seed").starts_with("goodput.toml: seed: "));
    assert_eq!(all.switch("force").unwrap_err().to_string(), "goodput.toml: force: give true or false");
}

#[test]
fn a_null_is_not_given_and_a_switch_that_is_off_is_no_flag() {
    let mut all = options(json!({"rate": null, "force": false, "in_order": true}));
    assert_eq!((all.switch("force"), all.switch("in-order")), (Ok(false), Ok(true)));
    assert_eq!((names(&all), all.as_flags(false)), (String::new(), vec!["--in-order".into()]));
}

#[test]
fn a_path_need_not_be_utf8() {
    use std::os::unix::ffi::OsStrExt;
    let (name, mut all) = (std::ffi::OsStr::from_bytes(b"\xc8\xd5\xd6\xbe.csv"), Options::default());
    all.add_text("path", name);
    assert_eq!(all.path("path").unwrap().unwrap(), name);
}
