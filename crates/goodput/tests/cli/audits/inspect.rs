//! Seeing what happened: lists of requests, one request whole, and the CSV's verdict on each.

use serde_json::{Value, json};

use crate::{Place, assert_mentions};

/// `b` is twice its TTFT threshold, and `c` three times its TPOT threshold and wrong. `d` is retried and then good.
const LOG: &str =
    "task_id,attempt,submitted_s,first_token_s,completed_s,status,http_status,error,output_tokens,quality
a,1,0,0.501,1.501,completed,200,,101,pass
b,1,1,3,4,completed,200,,101,pass
c,1,2,2.25,17.25,completed,200,,101,fail
d,1,3,,3.1,failed,503,busy,0,
d,2,3.2,3.4,4.4,completed,200,,101,pass
e,1,4,,4.1,failed,429,slow down,0,
f,1,5,,5.1,failed,429,slow down,0,
g,1,6,,6.1,failed,500,oops,0,
";
const FLAGS: &str = "log.csv --slo ttft=1s,tpot=50ms";

fn place() -> Place {
    let place = Place::new();
    place.write("log.csv", LOG);
    place
}

fn ids(list: &Value) -> String {
    list["requests"].as_array().unwrap().iter().map(|request| request["id"].as_str().unwrap()).collect()
}

#[test]
fn requests_are_listed_slowest_first_and_each_kind_of_failure_before_any_repeat() {
    let place = place();
    let all = place.json(&format!("inspect {FLAGS}"));
    assert_eq!(["slowest", "failed", "wrong"].map(|list| ids(&all[list])), ["cbad", "egf", "c"]);
    assert_eq!(["slowest", "failed", "wrong"].map(|list| &all[list]["count"]), [2, 3, 1]);
    assert_eq!(all["slowest"]["requests"][0]["reasons"], json!(["tpot", "quality"]));
    let by_ttft = place.json(&format!("inspect {FLAGS} --by ttft --limit 2"));
    assert_eq!((ids(&by_ttft["slowest"]), &by_ttft["failed"]), ("ba".into(), &Value::Null));
    let text = place.text(&format!("inspect {FLAGS}"));
    assert_mentions(&text, &["Of 7 requests, 2 missed a latency threshold, 3 failed", "HTTP 429 slow down"]);
}

#[test]
fn one_request_is_shown_with_each_attempt() {
    let place = place();
    let whole = &place.json(&format!("inspect {FLAGS} --request d"))["request"];
    assert_eq!(
        (&whole["good"], &whole["ttft_ms"], &whole["attempts"][0]["http_status"]),
        (&json!(true), &json!(400.0), &json!(503))
    );
    assert_mentions(
        &place.text(&format!("inspect {FLAGS} --request b")),
        &["Request b missed the SLO: TTFT."],
    );
    assert_mentions(&place.error(&format!("inspect {FLAGS} --request z"), 2), &["no request `z`"]);
    assert_mentions(&place.error(&format!("inspect {FLAGS} --request a --failed"), 2), &["Give one"]);
}

#[test]
fn the_csv_judges_each_request_once_and_is_judged_afresh_when_read_back() {
    let place = place();
    place.json(&format!("report {FLAGS} --csv out.csv"));
    let table = std::fs::read_to_string(place.path("out.csv")).unwrap();
    let endings = [
        ",turn,ttft_ms,tpot_ms,e2e_ms,good,reason",
        ",,501,10,1501,true,",
        ",,2000,10,3000,false,ttft",
        ",,250,150,15250,false,tpot+quality",
        ",,,,,,",
        ",,400,10,1400,true,",
        ",,,,,false,http_429",
    ];
    table.lines().zip(endings).for_each(|(line, ending)| assert!(line.ends_with(ending), "{line}"));
    let [original, back] =
        ["log.csv", "out.csv"].map(|path| place.json(&format!("report {path} --slo ttft=3s")));
    assert_eq!((&back["tasks"]["good"], &back["figures"]), (&json!(3), &original["figures"]));
    assert_eq!(back["reasons"], original["reasons"]);
}

#[test]
fn a_report_of_the_release_verifies_although_it_did_not_read_the_column_of_http_statuses() {
    let place = place();
    let mut report = place.json(&format!("report {FLAGS}"));
    report["provenance"]["version"] = json!("0.1.0");
    for (tasks, is_verified) in [(3, true), (2, false)] {
        report["reasons"] = json!([{
            "outcome": "failed", "kind": "other", "http_status": null, "tasks": tasks, "attempts": 4, "example": "busy",
        }]);
        place.write("old.json", report.to_string());
        assert_eq!(place.output("verify old.json").status.success(), is_verified);
    }
}
