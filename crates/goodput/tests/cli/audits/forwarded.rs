//! The files that a report is written to. Pages and formulas are run in CI, in a browser and a spreadsheet.

use serde_json::{Value, json};

use super::{PROMISE, with_example};
use crate::mock::{Mock, pause};
use crate::{Place, assert_mentions};

impl Place {
    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn assert_reads_back(&self, source: &str) -> Value {
        let (first, again) =
            (self.json(&format!("report {source} --csv back.csv")), self.json("report back.csv"));
        let latencies = ["ttft", "ttft_from_send", "tpot", "stall", "e2e"]
            .map(|key| format!("/latency_ms/{key}/entered"));
        let keys =
            ["/figures", "/tasks", "/attempts", "/misses", "/tokens", "/window/seconds", "/slo/limits"];
        for key in keys.into_iter().chain(latencies.iter().map(String::as_str)) {
            assert_eq!(again.pointer(key), first.pointer(key), "{source}: {key}");
        }
        again
    }
}

#[test]
fn the_table_of_a_log_reads_back_to_the_same_figures() {
    let place = with_example();
    let back = place.assert_reads_back(&format!("log.csv {PROMISE}"));
    assert_eq!(back["figures"]["goodput_tokens_per_s"]["value"], 372.0);
    place.assert_reads_back("log.csv --slo tpot=17ms --window 100s..200s");
    place.assert_reads_back("log.csv");
}

#[test]
fn the_table_of_a_run_does_too_with_its_retries_and_its_window_s_edges() {
    let mock = Mock::new(|request, wire| {
        if request.number % 5 == 4 {
            return wire.refuse("503 Busy", "busy");
        }
        wire.open()?;
        (0..10).try_for_each(|token| wire.tokens(1).map(|()| pause(token * 2)))?;
        if request.number % 7 == 6 { wire.end() } else { wire.finish(Some((9, 10))) }
    });
    for load in ["--rate 40 --duration 1s --warmup 300ms", "--concurrency 3 --requests 20"] {
        let place = Place::new();
        place.run(&mock.url, &format!("{load} --retries 1 --backoff 10ms --slo ttft=1s,stall=1s"));
        place.assert_reads_back("out");
        assert_mentions(&place.read("out/report.html"), &["goodput report out"]);
    }
}

#[test]
fn a_log_s_text_stays_text_in_every_format() {
    let place = Place::new();
    let error = "<img src=x> [a](http://x) | @all \u{1b}[2J";
    let rows = [
        json!({"task_id": "=1+1", "submitted_s": 0, "completed_s": 1, "status": "failed", "error": error}),
        json!({"task_id": "</script>", "submitted_s": 1, "first_token_s": 2, "completed_s": 3, "status": "completed"}),
    ];
    place.write("log.jsonl", format!("{}\n{}\n", rows[0], rows[1]));
    let terminal = place.text("report log.jsonl --html a.html --md a.md --csv a.csv");
    let [page, markdown, table] = ["a.html", "a.md", "a.csv"].map(|name| place.read(name));
    assert!([&terminal, &page, &markdown, &table].iter().all(|text| !text.contains('\u{1b}')));
    assert!(!page.contains("<img") && page.matches("</script>").count() == 1 && page.contains("img src=x"));
    assert_mentions(&markdown, &[r"&lt;img src=x&gt; \[a\](http:&#8203;//x) \| @&#8203;all"]);
    assert_mentions(&table, &["\n'=1+1,"]);
}

#[test]
fn no_report_replaces_its_evidence() {
    let place = with_example();
    assert_mentions(&place.error("report log.csv --csv ./log.csv", 2), &["--csv", "Choose another name"]);
    assert_eq!(place.read("log.csv"), super::EXAMPLE);
    assert_mentions(&place.error("report log.csv --html log.csv/a.html", 2), &["cannot be written"]);
}

#[test]
fn chinese_reaches_the_page_and_markdown() {
    let place = with_example();
    place.text(&format!("report log.csv {PROMISE} --replicas 8 --lang zh --html a.html --md a.md"));
    ["a.html", "a.md"]
        .iter()
        .for_each(|name| assert_mentions(&place.read(name), &["端到端延迟", "有效吞吐", "扩容", "372.0"]));
}

#[test]
fn a_mix_reads_back_under_each_class_s_own_promise_and_gate() {
    let (place, mock) = (Place::new(), Mock::healthy());
    place.write("tasks.jsonl", r#"{"prompt": "Say a.", "contains": "a"}"#);
    place.write("mix.toml", "[[class]]\nname = 'strict'\nslo = 'ttft=1ns'\n[[class]]\nname = 'plain'\n[[class]]\nname = 'graded'\nquality = 'tasks.jsonl'");
    let run = place.run(&mock.url, "--config mix.toml --requests 102");
    place.json("report out --csv back.csv");
    let back = place.json("report back.csv");
    assert_eq!((&back["figures"], &back["tasks"]["good"]), (&run["figures"], &json!(68)));
    assert_mentions(&back["findings"].to_string(), &["inherited_doubts", "repeated_prompts"]);
}
