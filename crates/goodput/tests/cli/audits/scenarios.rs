//! Replicas, rent and energy, on the worked example's 372 good tokens a second.

use serde_json::json;

use super::{EXAMPLE, Made, PROMISE, USUAL, assert_near, made_up, with_example};
use crate::{Place, assert_mentions};

#[test]
fn replicas_and_rent_are_assumptions_and_leave_the_measured_figures_alone() {
    let place = with_example();
    let with = |flags: &str| place.json(&format!("report log.csv {PROMISE} {flags}"));
    let report = with("--derate 70% --demand 5000 --rent $2.50/h");
    let scenario = &report["scenario"];
    assert_eq!((&report["figures"], &scenario["row"]), (&with("")["figures"], &report["run"]["row"]));
    // 5000 / (372 × 0.7) is 19.2, and an hour brings 1,339,200 good tokens.
    assert_eq!(scenario["replicas_needed"], json!({"value": 20.0, "evidence": "assumed"}));
    assert_near(&report["cost"]["rent_per_million_good_tokens"], 2.5 / 1.3392, 1e-9);
    assert_near(&scenario["rent_per_million_good_tokens"], 2.5 / 1.3392 / 0.7, 1e-9);
    assert_eq!(with("--derate 0.7 --demand 2083.2")["scenario"]["replicas"], 8);
    assert_eq!(with("--demand 3.8tasks/s")["scenario"]["replicas"], 3);

    let strict = &scenario["sensitivity"][0];
    let alone =
        place.json("report log.csv --window 0s..500s --slo ttft=750ms,e2e=9s --replicas 20 --derate 0.6");
    assert_eq!(
        (&strict["goodput_tokens_per_s"], &strict["row"]),
        (&alone["scenario"]["goodput_tokens_per_s"], &alone["run"]["row"])
    );
}

#[test]
fn with_no_good_tokens_nothing_has_a_price() {
    let report = with_example().json("report log.csv --slo ttft=1ms --demand 100 --rent 1/h");
    let unknown = json!({"value": null, "evidence": "unknown"});
    assert_eq!(
        [&report["scenario"]["replicas_needed"], &report["cost"]["rent_per_million_good_tokens"]],
        [&unknown; 2]
    );
}

/// Both logs last 204 s. One replica keeps a quarter of the tasks, and four keep three quarters.
#[test]
fn a_measured_fleet_gives_the_real_scaling_efficiency() {
    let place = Place::new();
    let keeping = |quarters: u32| {
        made_up(400, move |index| Made { ttft: if index % 4 < 4 - quarters { -1.0 } else { 0.5 }, ..USUAL })
    };
    place.write("one", keeping(1));
    place.write("four", keeping(3));
    let report = place.json("report one --replicas 4 --fleet four");
    assert_near(&report["scenario"]["measured_fleet"]["scaling_efficiency"], 0.75, 1e-9);
    assert_eq!(report["checklist"][5]["status"], "satisfied");

    place.write("other", EXAMPLE);
    assert_mentions(
        &place.error("report one --replicas 4 --fleet other", 2),
        &["not the same configuration"],
    );
    assert_mentions(&place.error("report one --fleet four", 2), &["--replicas"]);
}

#[test]
fn energy_comes_from_a_meter_with_its_boundary_named() {
    let place = with_example();
    let command = |flags: &str| format!("report log.csv {PROMISE} {flags}");
    let per_token = |flags: &str| {
        place.json(&command(&format!("{flags} --energy-boundary server")))["energy"]["joules_per_good_token"]
            .clone()
    };
    assert_near(&per_token("--energy 0.155kWh"), 3.0, 1e-9);

    // Two devices, at 300 W and at 72 W, for longer than the window.
    let samples =
        |last: i32| (-5..last).map(|at| format!("{at}, 0, 300.00 W\n{at}, 1, 72.00 W\n")).collect::<String>();
    place.write("power.csv", format!("time_s, index, power.draw [W]\n{}", samples(600)));
    assert_near(&per_token("--power-log power.csv"), 1.0, 1e-9);
    place.write("short.csv", format!("time_s, index, power.draw [W]\n{}", samples(300)));
    place.write("rated.csv", "time_s,power.limit [W]\n0,700\n500,700\n");
    for (flags, phrase) in [
        ("--energy 1kWh", "--energy-boundary"),
        ("--energy 700W", "rated wattage"),
        ("--tdp 700", "rated wattage"),
        ("--power-log rated.csv --energy-boundary gpu", "rated wattage"),
        ("--power-log short.csv --energy-boundary gpu", "-5 s to 299 s"),
        ("--derate 70", "0.95"),
        ("--rent 2.5", "2.50/h"),
        ("--require 100%", "below 100%"),
    ] {
        assert_mentions(&place.error(&command(flags), 2), &[phrase]);
    }
}
