use serde_json::Value;

use super::assert_near;
use crate::{Place, assert_mentions, findings};

const KEYS: [&str; 6] = [
    "total_tokens_per_s",
    "output_tokens_per_s",
    "decode_tokens_per_s",
    "user_tokens_per_s",
    "per_token_ms",
    "residual_ms",
];

#[track_caller]
fn assert_figures(holder: &Value, expected: [f64; 6]) {
    KEYS.into_iter()
        .zip(expected)
        .for_each(|(key, value)| assert_near(&holder["figures"][key], value, 0.006));
}

/// 2048 / 19.88901, 1024 / 19.88901, 1023 / 19.77327, and 19.77327 s less 1023 × 19.25 ms.
#[test]
fn the_system_s_rates_grow_with_the_batch_and_one_user_s_do_not() {
    let place = Place::new();
    let with = |batch: u32| {
        place.json(&format!("calc --batch {batch} --input-tokens 1024 --output-tokens 1024 --total 19.88901s --first 115.74ms --per-token 19.25ms"))
    };
    assert_figures(&with(1), [102.97, 51.49, 51.74, 51.74, 19.33, 80.52]);
    assert_figures(&with(8), [823.77, 411.89, 413.89, 51.74, 19.33, 80.52]);
}

#[test]
fn one_output_token_or_no_first_token_leaves_decoding_undefined() {
    let place = Place::new();
    for flags in ["--output-tokens 1 --first 1s --per-token 10ms", "--output-tokens 64"] {
        let sheet = place.json(&format!("calc --batch 8 --input-tokens 128 --total 1s {flags}"));
        assert!(KEYS[2..5].iter().all(|key| sheet["figures"][key]["value"].is_null()), "{flags}");
    }
    assert_mentions(
        &place.error("calc --input-tokens 1 --output-tokens 9 --total 1s --first 2s", 2),
        &["after the total"],
    );
}

#[test]
fn a_table_on_its_side_is_one_batch_whose_rates_have_their_usual_names() {
    let place = Place::new();
    place.write(
        "side.csv",
        "项目,数值\nBatchsize,2\nIn_seq,99\nOut_seq,101\nTotal time (s),2\nFirst token time (ms),1000\nNon-first token time (ms),10\n",
    );
    assert_figures(&place.json("calc side.csv"), [200.0, 101.0, 200.0, 100.0, 10.0, 0.0]);
    let names = [
        "total throughput (input + output) 200.00",
        "(E2E throughput) 101.00",
        "TPOT (decode latency) 10.00",
    ];
    assert_mentions(&place.text("calc side.csv"), &names);
    assert_mentions(
        &place.text("calc side.csv --lang zh"),
        &["整体吞吐（输入 + 输出） 200.00", "单用户输出速度 100.00"],
    );
}

#[test]
fn averages_are_over_the_rows_of_one_batch_size() {
    let place = Place::new();
    place.write(
        "mindie.csv",
        "Model,Batchsize,In_seq,Out_seq,Total time(s),First token time(ms),Non-first token time(ms),Throughput(Tokens/s)\n\
         m,2,99,101,2,1000,10,0\nm,4,99,101,2,1000,5,0\nm,2,299,101,4,2000,20,0\n",
    );
    let sheet = place.json("calc mindie.csv");
    assert_figures(&sheet["rows"][1], [400.0, 202.0, 400.0, 100.0, 10.0, 500.0]);
    assert_figures(&sheet["averages"][0], [200.0, 75.75, 150.0, 75.0, 15.0, 0.0]);
    assert_eq!(findings(&sheet), ["unexplained_time"]);
}

#[test]
fn splitwise_is_in_milliseconds_and_llama_decodes_every_token() {
    let place = Place::new();
    place.write("split.csv", "model,hardware,prompt_size,batch_size,token_size,prompt_time,token_time,e2e_time\nm,h,99,2,101,1000,10,2000\n");
    assert_figures(&place.json("calc split.csv"), [200.0, 101.0, 200.0, 100.0, 10.0, 0.0]);
    place.write("llama.md", "main: n_batch = 2048, is_pp_shared = 1\n\n| PP | TG | B | N_KV | T_PP s | S_PP t/s | T s |\n|--|--|--|--|--|--|--|\n| 100 | 50 | 2 | 200 | 0.500 | 1 | 1.000 |\n\nllama_perf: load time = 1 ms\n");
    let figures = &place.json("calc llama.md")["figures"];
    assert_eq!(
        ["total_tokens_per_s", "decode_tokens_per_s"].map(|key| &figures[key]["value"]),
        [200.0, 200.0]
    );
}
