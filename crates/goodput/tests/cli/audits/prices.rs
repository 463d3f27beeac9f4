use serde_json::{Value, json};

use super::assert_near;
use crate::{Place, assert_mentions};

/// In 100 s: a good request, a late one, one cut off after 50 tokens, and one refused.
const LOG: &str =
    "task_id,submitted_s,first_token_s,completed_s,status,input_tokens,output_tokens,cached_tokens
good,0,0.5,3,completed,1000,200,600
late,10,15,18,completed,2000,100,0
cut,20,20.5,21,failed,400,50,
refused,30,,30,failed,9000,0,
";

fn cost(flags: &str) -> Value {
    let place = Place::new();
    place.write("log.csv", LOG);
    place.verdict(&format!("report log.csv --slo ttft=1s --window 0s..100s {flags}")).1["cost"].clone()
}

/// Input of 3,400 at 1 and output of 350 at 4 cost 4,800, for 200 good tokens. 600 cached at 0.25 save 450.
#[test]
fn every_attempt_with_output_is_billed_and_only_good_tokens_bear_the_cost() {
    let plain = cost("--price input=1,output=4");
    assert_eq!(plain["billed_tokens"], json!({"input": 3400, "cached": 600, "output": 350}));
    assert_near(&plain["price_per_million_good_tokens"]["value"], 24.0, 1e-9);
    assert_eq!((&plain["rent"], &plain["price_per_month"]["value"]), (&Value::Null, &Value::Null));
    let cached = cost("--price output=4usd/M,input=1USD,cached=0.25");
    assert_near(&cached["price_per_million_good_tokens"]["value"], 21.75, 1e-9);
}

/// A replica gives 2 good tokens a second, and a month has 2,628,000 s. So 10 a second are 26.28 million, on 5 replicas.
#[test]
fn a_month_of_tokens_stands_beside_a_month_of_rent_in_any_unit_of_demand() {
    for demand in ["10", "600tokens/min", "26280000tokens/month", "3rpm", "180requests/h"] {
        let both = cost(&format!("--price input=1,output=4 --rent 0.1/h --replicas 1 --demand {demand}"));
        assert_near(&both["price_per_month"]["value"], 26.28 * 24.0, 1e-6);
        assert_near(&both["rent_per_month"]["value"], 5.0 * 73.0, 1e-6);
        assert_near(&both["break_even_good_tokens_per_month"]["value"], 73e6 / 24.0, 1e-3);
    }
    let dear = cost("--price input=1,output=4 --rent 1/h");
    assert_eq!(dear["break_even_good_tokens_per_month"]["value"], Value::Null);
}

/// The window ends while its only request streams. That request costs 1,000 + 4 × 200 millionths, whenever it ends.
#[test]
fn a_request_that_crosses_the_window_is_billed_whole() {
    let place = Place::new();
    place.write("log.csv", LOG);
    let report =
        place.verdict("report log.csv --window 0s..2s --price input=1,output=4 --demand 1requests/s").1;
    assert_near(&report["cost"]["price_per_month"]["value"], 1800.0 * 2.628, 1e-6);
}

#[test]
fn a_cost_is_unknown_without_good_tokens_or_without_their_counts_and_a_priced_report_verifies() {
    let place = Place::new();
    place.write("log.csv", LOG);
    place.write("uncounted.csv", LOG.replace("completed,2000,", "completed,,"));
    place.write("lost.csv", LOG.replace("failed,400,50", "timeout,400,"));
    // With no first token either, the row shows that there was no output: 3,000 + 4 × 300 for 200 good tokens.
    place.write("silent.csv", LOG.replace("20.5,21,failed,400,50", ",21,timeout,400,"));
    let silent = place.verdict("report silent.csv --slo ttft=1s --price input=1,output=4").1;
    assert_near(&silent["cost"]["price_per_million_good_tokens"]["value"], 21.0, 1e-9);
    for flags in ["log.csv --slo ttft=100ms", "lost.csv --slo ttft=1s", "uncounted.csv --slo ttft=1s"] {
        let report = place.verdict(&format!("report {flags} --price input=1,output=4")).1;
        assert_eq!(report["cost"]["price_per_million_good_tokens"]["value"], Value::Null, "{flags}");
    }
    place.write("priced.json", place.output("report log.csv --price input=1,output=4 --json").stdout);
    assert!(place.output("verify priced.json").status.success());
}

#[test]
fn prices_that_are_incomplete_or_ambiguous_are_refused() {
    let place = Place::new();
    place.write("log.csv", LOG);
    for (flags, advice) in [
        ("--price 3", "input=1,output=3"),
        ("--price output=3", "input=1,output=3"),
        ("--price input=0,5,output=3", "input=1,output=3"),
        ("--price input=1,input=2,output=3", "each once"),
        ("--price input=0.001/k,output=3", "a million"),
        ("--price input=1,output=3,cached=10%", "cached=0.1"),
        ("--price input=1k,output=3k", "a million"),
        ("--price input=1USD,output=3EUR", "one currency"),
        ("--price input=1USD,output=3 --rent 20CNY/h", "one currency"),
        ("--demand 5000tpm", "counts input"),
    ] {
        assert_mentions(&place.error(&format!("report log.csv {flags}"), 2), &[advice]);
    }
}
