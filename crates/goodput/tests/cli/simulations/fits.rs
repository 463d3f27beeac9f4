//! What `fit` learns from overloaded runs and from tables, and how sure it says that it is.

use serde_json::{Value, json};

use super::replica;
use crate::{Place, assert_mentions, figure, findings};

const LENGTHS: &str = "--input-tokens 50..300 --output-tokens 50..400";
const HEADER: &str = "concurrency,requests,input_tokens,prefix_tokens,output_tokens,slots,prefix_cache,output_tok_s,ttft_mean_ms,tpot_mean_ms";

/// It preempts from about 3 requests a second.
fn small_cache() -> Place {
    let costs = json!({"step": 20, "prefill_per_token": 0.1, "decode_per_sequence": 0.4});
    replica(json!({"slots": 256, "token_budget": 512, "kv_tokens": 8000, "costs_ms": costs}))
}

fn at_rate(place: &Place, profile: &str, rate: u32) -> Value {
    let slo = "--slo ttft=1s,tpot=100ms";
    place.json(&format!(
        "simulate --profile {profile} --rate {rate} --requests 150 {LENGTHS} {slo} --out {profile}-{rate}"
    ))
}

/// One user's prompt takes 10 ms and 0.1 ms a token, and each later token 10 ms and 1 ms a sequence. A batch of users
/// is prefilled in one step and stays together.
fn table(rows: &[(u32, u32)]) -> String {
    let row = |&(users, input): &(u32, u32)| {
        let (ttft, tpot) = (10.0 + 0.1 * f64::from(users * input), 10.0 + f64::from(users));
        let throughput = f64::from(users) * 100.0 / (ttft + 99.0 * tpot) * 1e3;
        format!("{users},{users},{input},0,100,64,off,{throughput:.1},{ttft},{tpot}\n")
    };
    format!("{HEADER}\n{}", rows.iter().map(row).collect::<String>())
}

#[test]
fn the_kv_limit_is_learnt_from_a_light_load_and_an_overload_and_predicts_the_knee() {
    let place = small_cache();
    let [_, knee, _] = [1, 4, 16].map(|rate| at_rate(&place, "p.json", rate));
    let fit = place.json("fit p.json-1 p.json-16 --slots 256 --token-budget 512 --out f.json");
    assert!((7600..8400).contains(&fit["replica"]["kv_tokens"].as_u64().unwrap()), "{}", fit["replica"]);
    let (real, predicted) = (figure(&knee, "attainment"), at_rate(&place, "f.json", 4));
    assert!(real < 0.9 && (figure(&predicted, "attainment") - real).abs() < 0.1, "{real}");
    let range = |key: &str| [0, 1].map(|end| predicted["simulation"]["range"][key][end].as_f64().unwrap());
    let ttft = knee["latency_ms"]["ttft"]["completed"]["mean"].as_f64().unwrap();
    for (key, truth) in [
        ("attainment", real),
        ("ttft_mean_ms", ttft),
        ("output_tokens_per_s", figure(&knee, "output_tokens_per_s")),
    ] {
        assert!(range(key)[0] <= truth && truth <= range(key)[1], "{key}: {truth} in {:?}", range(key));
    }
    assert_eq!(place.json("report f.json-4 --slo ttft=9s")["simulation"]["range"], Value::Null);
}

#[test]
fn a_limit_that_was_never_reached_widens_the_range_and_names_the_run_to_make() {
    let place = small_cache();
    at_rate(&place, "p.json", 1);
    let alone = place.output("fit p.json-1 --slots 256 --out f.json");
    assert!(alone.status.code() == Some(1) && !place.path("f.json").exists());
    assert_mentions(&String::from_utf8_lossy(&alone.stdout), &["FAIL", "one load"]);

    place.json("fit p.json-1 --slots 256 --out f.json --force");
    let (real, predicted) = (at_rate(&place, "p.json", 8), at_rate(&place, "f.json", 8));
    let range = &predicted["simulation"]["range"];
    assert!(
        figure(&predicted, "attainment") > 0.9
            && range["attainment"][0].as_f64() <= Some(figure(&real, "attainment"))
    );
    assert_eq!(range["measure_next"]["doubt"], "kv_tokens");
    let told = place
        .json(&format!("simulate --profile f.json --kv-tokens 1000000 --rate 8 --requests 150 {LENGTHS}"));
    assert_ne!(told["simulation"]["range"]["measure_next"]["doubt"], "kv_tokens");
}

#[test]
fn a_table_of_runs_gives_the_costs_that_made_it() {
    let place = Place::new();
    place.write("runs.csv", table(&[(1, 100), (1, 1000), (4, 100), (8, 200), (16, 100), (16, 100)]));
    place.write("other.csv", table(&[(32, 300)]));
    let fit = place.json("fit runs.csv --test other.csv --token-budget 16384 --set devices=2 --out f.json");
    assert_eq!(
        (fit["held_out"].as_array().unwrap().len(), &fit["replica"]["slots"], &fit["devices"]),
        (5, &json!(64), &json!(2))
    );
    for metric in ["throughput", "ttft", "tpot"] {
        assert!(fit["tested"][0][metric].as_f64().unwrap().abs() < 0.03, "{}", fit["tested"]);
    }
    assert!(
        fit["replica"]["costs_ms"].get("decode_per_sqrt_batch").is_none()
            && fit["tested"][0]["e2e"].is_null()
    );
}

#[test]
fn a_benchmark_s_own_headings_are_read() {
    let (place, rows) = (Place::new(), table(&[(1, 100), (4, 100), (16, 100)]));
    let headings = "Max concurrency,Num prompts,Input len,Prefix len,Output len,max_num_seqs,Prefix caching,\
        Output token throughput (tok/s),Mean TTFT (ms),Mean TPOT (ms)";
    let [ours, theirs] = [rows.clone(), rows.replace(HEADER, headings)].map(|text| {
        place.write("runs.csv", text);
        place.json("fit runs.csv --force --out f.json")
    });
    assert_eq!(ours, theirs);
}

#[test]
fn a_bad_table_is_refused_with_its_row_and_an_unknown_setting_is_named() {
    let place = Place::new();
    for (row, phrase) in [
        (",8,100,0,100,64,off,90,20,11", "concurrency or rate"),
        ("1,8,100,200,100,64,off,90,20,11", "more than input_tokens"),
        ("1,8,100,0,100,64,maybe,90,20,11", "neither on nor off"),
        ("1,8,100,0,100,64,off,,20,", "tpot_mean_ms"),
        ("1,8,100,0,100,64,off,-90,20,11", "0 or more"),
    ] {
        place.write("bad.csv", table(&[(1, 100)]) + row + "\n");
        assert_mentions(&place.error("fit bad.csv --out f.json", 2), &["row 3", phrase]);
    }
    let lines =
        table(&[(1, 100), (2, 100), (4, 100)]).replace('\n', ",1\n").replacen(",1\n", ",speculative\n", 1);
    place.write("more.csv", lines);
    assert!(findings(&place.json("fit more.csv --force --out f.json")).contains(&"unread_settings"));
}

#[test]
fn cached_counts_turn_the_profile_s_cache_on_and_are_not_charged_as_prefill() {
    let place = replica(json!({"slots": 4, "kv_tokens": 100_000, "prefix_cache": true}));
    let load = "--turns 4 --think-time 1s --requests 60 --input-tokens 100..300 --output-tokens 10..20";
    for users in [1, 4] {
        place.json(&format!("simulate --profile p.json --concurrency {users} {load} --out c{users}"));
    }
    let replica = &place.json("fit c1 c4 --slots 4 --out f.json")["replica"];
    let per_token = replica["costs_ms"]["prefill_per_token"].as_f64().unwrap();
    assert!(replica["prefix_cache"] == true && (per_token - 1.0).abs() < 0.05, "{replica}");
}
