//! The finding of a `watch` that has seen more requests than it keeps in detail.

use super::assert_raised;
use crate::watching::piped;
use crate::{Place, schema};

#[test]
fn past_its_limit_a_watch_keeps_exact_totals_and_a_fair_verdict() {
    let place = Place::new();
    // Every second request is slow, so a sample of every second one would be all or none of them.
    let line = |n: u32| {
        format!(
            "{{\"call_type\":\"completion\",\"startTime\":17{n:08}.1,\"endTime\":17{:08}.4}}\n",
            n + 2 * (n % 2)
        )
    };
    place.write("log.jsonl", String::from_iter((0..100_010).map(line)));
    let report = schema::described(&piped(&place, "--slo e2e=1s --require 52% --json", "log.jsonl"));
    assert_raised("totals_only", &report, &["100,000"]);
    assert_eq!([&report["tasks"]["entered"], &report["tasks"]["good"]], [100_010, 50_005]);
    let latencies = &report["latency_ms"];
    assert_eq!(
        (&latencies["evidence"], &latencies["e2e"]["entered"]["count"]),
        (&"estimated".into(), &100_010.into())
    );
    assert!((0.49..0.52).contains(&report["require"]["upper"].as_f64().unwrap()), "{}", report["require"]);
}
