//! Other people's sweeps, and any sweep as a table.

use serde_json::{Value, json};

use super::assert_near;
use crate::paced_logs::{log, sweep};
use crate::{Place, assert_mentions};

const VENDOR: &str = "并发数,系统每秒输出词元,\"首词元时间p95,秒\"\n1,80,0.2\n8,480,0.8\n32,900,3.0\n";

fn of_stages(sweep: &Value, pointer: &str) -> Value {
    sweep["stages"].as_array().unwrap().iter().map(|stage| stage.pointer(pointer).unwrap().clone()).collect()
}

#[test]
fn a_vendors_table_of_loads_is_a_sweep_with_a_percentile_check_and_no_goodput() {
    let english = "Concurrency;Output throughput (tok/s);P95 TTFT (ms)\n32;900;3000\n1;80;200\n8;480;800\n";
    for table in [VENDOR, english] {
        let place = Place::new();
        let report = place.report(table, "--slo ttft=1s,e2e=12s");
        assert_eq!((&report["fastest_passing"], &report["peak"]), (&json!(8.0), &Value::Null));
        assert_eq!(of_stages(&report, "/passes_screen"), json!([true, true, false]));
        assert_eq!(of_stages(&report, "/latency_ms/ttft/p95"), json!([200.0, 800.0, 3000.0]));
        let figures = &report["stages"][1]["figures"];
        assert_eq!(figures["output_tokens_per_s"], json!({"value": 480.0, "evidence": "reported"}));
        assert_eq!(figures["goodput_tokens_per_s"]["value"], Value::Null);
        place.write("saved.json", report.to_string());
        assert_eq!(place.json("verify saved.json")["verified"], true);
        let text = place.text("report log --slo ttft=1s,e2e=12s");
        assert_mentions(&text, &["concurrency 8", "self-reported", "do not give end to end p95"]);
    }
}

#[test]
fn totals_never_pass_a_requirement_or_a_check_that_they_lack_or_that_failures_would_flatter() {
    let place = Place::new();
    place.write("log", VENDOR);
    let (code, required) = place.verdict("report log --slo ttft=1s --require 90%");
    assert_eq!((code, &required["highest_required"]), (1, &Value::Null));
    let unchecked = place.json("report log --screen ttft:p99=1s");
    assert_eq!(of_stages(&unchecked, "/passes_screen"), json!([null, null, null]));
    for (column, cells, passes) in [
        ("failed", ["0", "900"], json!([true, null])),
        ("error_rate", ["0", "0.9"], json!([true, false])),
        ("成功率", ["99.5%", "60%"], json!([true, false])),
    ] {
        let table = format!("users,ttft_p95_ms,{column}\n1,100,{}\n8,100,{}\n", cells[0], cells[1]);
        assert_eq!(of_stages(&place.report(table, "--slo ttft=1s"), "/passes_screen"), passes, "{column}");
    }
    let table = "rate,requests,failed,output_tok_s,ttft_p95_ms\n1,100,5,80,100\n2,100,6,150,100\n";
    assert_eq!(of_stages(&place.report(table, "--slo ttft=1s"), "/passes_screen"), json!([true, false]));
}

#[test]
fn a_gap_in_a_table_leaves_only_its_own_row_or_figure_unknown() {
    let place = Place::new();
    for gap in ["", "n/a", "NaN"] {
        let table = format!(
            "concurrency,output_tok_s,ttft_p95_ms,tpot_p95_ms\n1,80,{gap},10\n8,480,800,20\n32,900,9000,30\n"
        );
        let report = place.report(&table, "--slo ttft=1s,tpot=50ms");
        assert_eq!(of_stages(&report, "/passes_screen"), json!([null, true, false]), "{gap}");
    }
    let table =
        "concurrency,requests,Successful requests,Mean ITL (ms)\n1,100,100,10\n8,100,100,20\n32,100,60,30\n";
    assert_eq!(place.report(table, "--slo tpot=50ms")["fastest_passing"], 8.0);
    assert_mentions(&place.text("report log --slo tpot=50ms"), &["heaviest load", "self-reported"]);
}

#[test]
fn a_grid_of_runs_with_bare_latencies_is_never_read_as_requests() {
    for lengths in [2, 8] {
        let place = Place::new();
        let rows = (1..=lengths).flat_map(|at| {
            [1, 25, 100, 250].map(|users| format!("{at}00,{at}00,{users},{users}0,{users}00\n"))
        });
        place.write(
            "log",
            String::from("Input Length,Output Length,Concurrency,TTFT(ms),Throughput (Tokens/s)\n")
                + &String::from_iter(rows),
        );
        assert_mentions(&place.error("report log --slo ttft=1s", 2), &["--map ttft_mean=COLUMN"]);
        let mapped = "report log --slo ttft=1s,tpot=50ms --map ttft_mean=TTFT(ms)";
        assert_eq!(place.json(mapped)["sweeps"][0]["fastest_passing"], 100.0);
        assert_mentions(&place.text(mapped), &["do not give TPOT"]);
    }
}

#[test]
fn a_table_has_a_sweep_for_each_length_and_only_one_configuration() {
    let place = Place::new();
    let table = "ISL,OSL,concurrency,output_tok_s,ttft_p99_ms\n128,128,1,90,100\n128,128,8,500,900\n\
                 2048,128,1,70,600\n2048,128,8,300,4000\n";
    let grid = place.report(table, "--slo ttft=1s");
    let each =
        [0, 1].map(|at| json!([grid["sweeps"][at]["input_tokens"], grid["sweeps"][at]["fastest_passing"]]));
    assert_eq!(each, [json!([128, 8.0]), json!([2048, 1.0])]);
    assert_mentions(
        &place.text("report log --slo ttft=1s"),
        &["from concurrency 8 (input 128, output 128) down to"],
    );
    place.write("two", "GPU,concurrency,output_tok_s\nA100,1,80\nH100,1,140\n");
    assert_mentions(&place.error("report two", 2), &["row 2", "row 3", "hardware", "goodput compare"]);
    place.write("bad", "concurrency,output_tok_s\n1,80\n8,fast\n");
    assert_mentions(&place.error("report bad", 2), &["3", "fast"]);
}

#[test]
fn a_folder_of_logs_is_a_sweep_where_each_has_a_load() {
    let place = Place::new();
    sweep(&place, "logs", &[2, 4, 16], 4);
    // Its name has no word for a load, and its requests show that 8 is its rate.
    place.write("logs/run-8.csv", log(8, 50));
    let report = place.json("report logs --slo ttft=1s --require 99% --window 0s..100s");
    assert_eq!((&report["axis"], &report["highest_required"]), (&json!("rate"), &json!(4.0)));
    assert_eq!(of_stages(&report, "/figures/attainment/value"), json!([1.0, 1.0, 0.5, 0.5]));
    place.write("saved.json", report.to_string());
    assert_eq!(place.json("verify saved.json")["verified"], true);
    place.write("logs/last.csv", log(3, 0));
    assert_mentions(&place.error("report logs", 2), &["last.csv", "what load", "rate-2.5"]);
    std::fs::rename(place.path("logs/last.csv"), place.path("logs/qps30.csv")).unwrap();
    assert_mentions(&place.error("report logs", 2), &["its name says rate 30", "show 3.0"]);
    place.write("logs/qps30.csv", log(30, 0).replace(",100\n", ",400\n"));
    assert_mentions(&place.error("report logs", 2), &["different output lengths"]);
    sweep(&place, "repeats", &[], 0);
    ["a", "b"].iter().for_each(|name| place.write(&format!("repeats/{name}.csv"), log(2, 0)));
    assert_mentions(&place.error("report repeats", 2), &["several logs", "Name one"]);
}

/// Each request has 500 tokens in and 100 out, so a million good tokens cost 5 + 3 where none misses.
#[test]
fn a_sweep_is_priced_at_its_best_load_and_written_with_a_row_for_each() {
    let place = Place::new();
    sweep(&place, "=logs", &[2, 4, 8], 4);
    let flags = "--slo ttft=1s --require 99% --price input=1,output=3 --rent 1/gpu/h --set devices=2 --demand 10requests/s";
    let report = place.json(&format!("report =logs {flags} --csv loads.csv --xlsx loads.xlsx"));
    assert_near(&report["cost"]["price_per_million_good_tokens"], 8.0, 1e-9);
    assert_near(&report["cost"]["price_per_month"], 10.0 * 800e-6 * 2_628_000.0, 1e-6);
    assert_near(&report["scenario"]["replicas_needed"], 3.0, 0.0);
    assert_near(&report["cost"]["rent_per_month"], 3.0 * 2.0 * 730.0, 1e-9);
    let table = std::fs::read_to_string(place.path("loads.csv")).unwrap();
    let rows: Vec<Vec<_>> = table.lines().map(|line| line.split(',').collect()).collect();
    let column = |name| {
        Vec::from_iter(rows[1..].iter().map(|row| row[rows[0].iter().position(|it| *it == name).unwrap()]))
    };
    assert_eq!(
        [column("name"), column("load"), column("requests")],
        [["'=logs"; 3], ["2", "4", "8"], ["200", "400", "800"]]
    );
    assert_eq!((column("price_per_million_good_tokens")[2], column("hardware")[0]), ("16", ""));
    assert!(place.path("loads.xlsx").is_file());
    assert_mentions(&place.error("report =logs --rent 1/gpu/h", 2), &["--set devices=N"]);
}
