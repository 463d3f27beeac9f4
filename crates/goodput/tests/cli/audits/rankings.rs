//! `compare` for several sides, sweeps and prices.

use serde_json::{Value, json};

use super::assert_near;
use crate::paced_logs::{log, sweep};
use crate::{Place, assert_mentions};

const RATES: [u32; 4] = [4, 8, 16, 32];
const JUDGED: &str = "--slo ttft=1s --require 99%";

fn of_each(report: &Value, key: &str) -> Value {
    report["ranking"].as_array().unwrap().iter().map(|side| side[key].clone()).collect()
}

fn with_sweeps(capacities: &[(&str, u32)]) -> Place {
    let place = Place::new();
    capacities.iter().for_each(|&(name, capacity)| sweep(&place, name, &RATES, capacity));
    place
}

#[test]
fn each_sweep_stands_at_its_highest_load_that_passes_and_one_with_none_is_last() {
    let place = with_sweeps(&[("none", 0), ("small", 8), ("large", 16)]);
    let report = place.json(&format!("compare none small large {JUDGED} --html page.html --md page.md"));
    assert_eq!(of_each(&report, "name"), json!(["large", "small", "none"]));
    assert_eq!(of_each(&report, "load"), json!([16.0, 8.0, null]));
    assert_eq!(of_each(&report, "verdict"), json!(["pass", "pass", "fail"]));
    assert_eq!(
        (&report["winner"], of_each(&report, "fails_at")),
        (&json!("large"), json!([32.0, 16.0, 4.0]))
    );
    assert_near(&report["margin"], 1.0, 0.01);
    let page = std::fs::read_to_string(place.path("page.html")).unwrap();
    assert_mentions(
        &page,
        &["large is the best", "Goodput against load", "output speed per user", "class=\"s2 ring\""],
    );
    let (code, hopeless) = place.verdict("compare small large --slo ttft=100ms --require 99%");
    assert_eq!((code, &hopeless["undecided"]["obstacle"]), (1, &json!("none_passes")));
}

#[test]
fn sides_that_may_hold_as_much_as_the_leader_leave_no_winner() {
    let place = with_sweeps(&[("a", 9), ("b", 15)]);
    let tied = place.json(&format!("compare a b {JUDGED}"));
    assert_eq!((&tied["winner"], &tied["undecided"]["obstacle"]), (&Value::Null, &json!("wide_gap")));
    assert_mentions(
        &place.text(&format!("compare a b {JUDGED}")),
        &["cannot separate", "between 8 requests/s and 16"],
    );

    sweep(&place, "unpushed", &[4], 99);
    place.write("unpushed/qps5.csv", log(5, 0));
    let open = place.json(&format!("compare a unpushed {JUDGED}"));
    assert_eq!((&open["winner"], of_each(&open, "is_lower_bound")), (&Value::Null, json!([false, true])));
    assert_mentions(
        &place.text(&format!("compare a unpushed {JUDGED}")),
        &["never pushed", "≥ ", "heavier loads"],
    );

    // A lower bound that is above the other's limit is enough.
    sweep(&place, "large", &[8, 16], 99);
    assert_eq!(place.json(&format!("compare a large {JUDGED}"))["winner"], "large");
}

#[test]
fn goodput_is_for_each_gpu_where_every_side_says_how_many_it_has() {
    let place = with_sweeps(&[("four", 16), ("one", 8)]);
    let report = place.json(&format!("compare four one {JUDGED} --set four:devices=4 --set one:devices=1"));
    assert_eq!((&report["ranked_by"], &report["winner"]), (&json!("goodput_per_gpu"), &json!("one")));
    assert_near(&report["ranking"][1]["goodput_per_gpu"], 400.0, 10.0);
}

/// A request has 500 tokens in and 100 out. At 1 and 3 a million good tokens cost 8, or 16 if half the requests miss.
#[test]
fn the_cheapest_vendor_is_the_one_whose_good_tokens_cost_least() {
    let place = Place::new();
    for (name, misses) in [("dear", 0), ("fair", 0), ("late", 50)] {
        place.write(&format!("{name}.csv"), log(4, misses));
    }
    let sides = "compare dear.csv fair.csv late.csv --slo ttft=1s --price input=1,output=3 --price dear:input=2,output=3";
    let report = place.json(sides);
    assert_eq!(
        (of_each(&report, "name"), &report["winner"]),
        (json!(["fair", "dear", "late"]), &json!("fair"))
    );
    for (side, cost) in [8.0, 13.0, 16.0].into_iter().enumerate() {
        assert_near(&report["ranking"][side]["cost"]["price_per_million_good_tokens"], cost, 1e-9);
    }
    assert_mentions(
        &place.text(sides),
        &["Choose fair", "38.4% less than 13.00 for dear", "For late, 200 of 400"],
    );

    // The cheapest by the token wins only while nothing is required, and then with a warning.
    let cheap = format!("{sides} --price late.csv:input=0.1,output=0.3");
    assert_mentions(&place.text(&cheap), &["Choose late", "But only 50.0% of its requests met the SLO"]);
    assert_eq!(place.json(&format!("{cheap} --require 99%"))["winner"], "fair");
    let unsure = place.verdict(&format!("{cheap} --require 99.9%"));
    assert_eq!((unsure.0, &unsure.1["undecided"]["obstacle"]), (1, &json!("unconfirmed")));

    let unpriced = place.json("compare dear.csv fair.csv --names x,y --price x:input=1,output=3");
    assert_eq!((&unpriced["winner"], &unpriced["undecided"]["rivals"]), (&Value::Null, &json!(["y"])));
    assert_mentions(
        &place.error("compare dear.csv fair.csv --price z:input=1,output=3", 2),
        &["no side is named z", "dear, fair"],
    );
    assert_mentions(
        &place.error("compare dear.csv fair.csv --rent dear:1USD/h --rent fair:7CNY/h", 2),
        &["one currency"],
    );
}

/// A replica gives about 780 good tokens a second for 730 a month, and the vendor's cost 8 a million.
#[test]
fn renting_wins_above_the_break_even_volume_and_buying_below_it() {
    let place = with_sweeps(&[("ours", 8)]);
    place.write("vendor.csv", log(4, 0));
    let sides = format!("compare ours vendor.csv {JUDGED} --rent ours:1/h --price vendor:input=1,output=3");
    let report = place.json(&sides);
    assert_eq!(report["winner"], "ours");
    assert_near(&report["break_even"]["good_tokens_per_month"], 730.0 / 8.0 * 1e6, 1e-3);
    for (millions, winner, bill) in [(50, "vendor", 400.0), (200, "ours", 730.0)] {
        let report = place.json(&format!("{sides} --demand {millions}000000tokens/month"));
        assert_eq!(report["winner"], winner);
        assert_near(&report["ranking"][0]["score"], bill, 1e-6);
    }
}

#[test]
fn unlike_work_is_refused_and_a_log_that_may_hide_failures_cannot_win() {
    let place = Place::new();
    place.write("a.csv", log(4, 30));
    place.write("b.csv", log(4, 60));
    place.write("long.csv", log(4, 0).replace(",500,", ",4000,"));
    place.write("silent.csv", log(4, 0).replace("status,", "").replace("completed,", ""));
    let (code, refused) = place.verdict("compare a.csv b.csv long.csv --slo ttft=1s");
    assert_eq!(
        (code, &refused["ranking"], &refused["refusals"][0]["code"]),
        (1, &json!([]), &json!("unlike_input"))
    );
    assert_eq!(place.json("compare a.csv b.csv long.csv --slo ttft=1s --vary input")["winner"], "long");
    let flattered = place.json("compare a.csv b.csv silent.csv --slo ttft=1s");
    assert_eq!(
        (&flattered["winner"], &flattered["undecided"]["obstacle"]),
        (&Value::Null, &json!("in_doubt"))
    );
    assert_mentions(&place.error("compare a.csv b.csv long.csv --max-regression 5%", 2), &["two runs"]);
    assert_mentions(&place.error("compare a.csv b.csv --names x", 2), &["each of the 2 sides"]);
}

#[test]
fn a_config_file_from_before_rankings_still_compares_two_runs() {
    let place = Place::new();
    place.write("a.csv", log(4, 0));
    place.write("old.toml", "require = \"99%\"\nrent = \"2/h\"\n");
    assert_eq!(place.json("compare a.csv a.csv --config old.toml")["verdict"], "within_noise");
    place.write("new.toml", "[compare]\nnames = [\"x\", \"y\"]\n[compare.rent]\nx = \"1/h\"\ny = \"2/h\"\n");
    assert_eq!(place.json("compare a.csv a.csv --config new.toml")["winner"], "x");
}

#[test]
fn a_rival_is_not_beaten_at_loads_that_it_was_never_judged_at() {
    let place = Place::new();
    let obstacle =
        |sides: &str| place.verdict(&format!("compare {sides}")).1["undecided"]["obstacle"].clone();
    sweep(&place, "small", &[4, 8], 4);
    sweep(&place, "heavy", &[16, 32], 0);
    assert_eq!(obstacle(&format!("small heavy {JUDGED}")), "too_heavy");
    // One miss in a hundred neither confirms 99% nor rules it out.
    sweep(&place, "unsure", &[3], 9);
    place.write("unsure/qps4.csv", log(4, 1));
    assert_eq!(obstacle(&format!("small unsure {JUDGED}")), "not_pushed");
    // With nothing required, a run by itself must pass the percentile check as the loads of a sweep must.
    place.write("awful.csv", log(32, 50));
    assert_eq!(place.json("compare awful.csv small --slo ttft=1s")["ranking"][0]["name"], "small");
    sweep(&place, "large", &[8, 16], 8);
    assert_eq!(obstacle(&format!("small large {JUDGED} --rent 2/h --demand 1rps")), "tie");
}

#[test]
fn a_closed_loop_that_collapses_may_peak_anywhere_below_that() {
    let place = Place::new();
    let header = "concurrency,output_tok_s,ttft_p95_ms\n";
    place.write("leader.csv", log(8, 0));
    for (last, rivals) in [("256,420,9000", 0), ("256,40,9000", 1)] {
        place.write("rival.csv", format!("{header}4,400,100\n{last}\n"));
        let report = place.json("compare leader.csv rival.csv --slo ttft=1s");
        assert_eq!(report["undecided"]["rivals"].as_array().map_or(0, Vec::len), rivals, "{last}");
    }
}

#[test]
fn lengths_that_are_far_apart_are_refused_in_any_order() {
    let place = Place::new();
    for tokens in [96, 100, 104] {
        place.write(&tokens.to_string(), log(4, 0).replace(",100\n", &format!(",{tokens}\n")));
    }
    assert_eq!(place.verdict("compare 100 96 104").1["refusals"][0]["code"], "unlike_output");
}

#[test]
fn the_only_side_that_passes_wins_though_its_goodput_is_unknown() {
    let place = Place::new();
    for (name, ttft) in [("quick", 200), ("slow", 3000)] {
        place.write(
            name,
            String::from("status,ttft_ms,latency_ms,output_tokens\n")
                + &format!("ok,{ttft},4000,100\n").repeat(400),
        );
    }
    assert_eq!(place.json(&format!("compare slow quick {JUDGED}"))["winner"], "quick");
    assert_mentions(&place.text(&format!("compare slow quick {JUDGED}")), &["Choose quick."]);
}

#[test]
fn tables_name_their_statistics_and_a_closed_loop_is_not_ranked_against_logs_at_rates() {
    let place = with_sweeps(&[("rates", 8)]);
    place.write(
        "median.md",
        "| users | output_tok_s | ttft_p50_ms |\n|---|---|---|\n| 1 | 80 | 200 |\n| 8 | 480 | 900 |\n",
    );
    place.write("tail.csv", "users,output_tok_s,ttft_p99_ms\n1,80,300\n8,480,1900\n");
    assert_mentions(
        &place.text("compare median.md tail.csv --slo ttft=1s"),
        &["median is checked on TTFT p50", "tail is checked on TTFT p99"],
    );
    let (code, mixed) = place.verdict("compare rates tail.csv --slo ttft=1s");
    assert_eq!((code, &mixed["undecided"]["obstacle"]), (1, &json!("refused")));
}
