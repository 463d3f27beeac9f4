//! Options, claims and tables as people type them.

use serde_json::json;

use super::{EXAMPLE, HEADER, Made, PROMISE, USUAL, made_up, with_example};
use crate::{Place, assert_mentions, figure};

#[test]
fn full_width_signs_and_chinese_units_mean_what_the_plain_ones_do() {
    let place = with_example();
    let report = place.json(
        "report log.csv --slo ｔｔｆｔ＝１秒，e2e=12000毫秒 --window 500秒 --replicas ８ --derate ７０％ --rent 18元/小时 \
         --set devices＝８ --map task_id＝task_id，status=status --claim 吞吐＝４００，ttft_p95=1秒",
    );
    assert_eq!(figure(&report, "goodput_tokens_per_s"), 372.0);
    assert_eq!(report["scenario"]["goodput_tokens_per_s"]["value"], 2083.2);
    assert_eq!(report["scenario"]["rent_per_hour"]["value"], 144.0);
    assert_eq!([0, 1].map(|at| &report["claims"][at]["verdict"]), ["supported"; 2]);
    let plan = place.json("run --dry-run --rate ２次/秒 --arrival constant --duration 1分30秒 --warmup ０");
    assert_eq!(plan["tasks"], 180);
}

#[test]
fn chinese_headings_and_full_width_digits_are_read() {
    let header = "唯一任务标识,提交时间,首词元时间,完整响应时间,最终状态,输入词元数,输出词元数,质检结果";
    let log = format!("{header}\n{}", EXAMPLE.split_once('\n').unwrap().1.replace(",200,", ",２００,"));
    assert_eq!(figure(&Place::new().report(log, PROMISE), "goodput_tokens_per_s"), 372.0);
}

#[test]
fn a_config_file_takes_a_bare_date_time_and_the_largest_seed() {
    let place = Place::new();
    let soon = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1);
    place.write("run.toml", format!("seed = {}\n[run]\nstart-at = {}\n", u64::MAX, soon.strftime("%FT%TZ")));
    assert_eq!(place.json("run --dry-run --requests 3 --config run.toml")["tasks"], 3);
}

#[test]
fn times_that_a_spreadsheet_cut_ask_for_the_workbook() {
    let place = Place::new();
    for time in ["00:00.6", "3/5/2026 14:00", "1.77E+12", "46100.25001"] {
        let heading = if time.starts_with("46") { "submitted_days" } else { "submitted" };
        place.write("log.csv", format!("id,{heading},ttft_ms\na,{time},600\n"));
        assert_mentions(&place.error("report log.csv", 2), &[time, "spreadsheet", "xlsx"]);
    }
}

#[test]
fn one_message_tells_of_every_problem() {
    let place = Place::new();
    let rows = "a,1,soon,3,ok,10,many\nb,2,2.5,4,meh,10,100\nc,3,3.5,5,ok,10,100\nc,3,3.5,5,ok,10,100\n\
                d,4,later,6,ok,10,100\ne,5,5.5,7,ok,10,\"100\n";
    place.write("log.csv", format!("{HEADER}{rows}"));
    let expected = [
        "`soon` is not a time",
        "the same in row 6",
        "`many` is not a count",
        "`meh`",
        "also in row 4",
        "row 7: a quote opens",
    ];
    assert_mentions(&place.error("report log.csv", 2), &expected);
}

#[test]
fn a_claim_with_a_doubtful_separator_is_not_supported() {
    let place = with_example();
    place.write("claim.toml", "throughput = 1.400\ndate = 2026-01-31\n");
    for (claim, claimed, verdict) in [
        ("throughput=1.400", 1.4, "not_checkable"),
        ("claim.toml", 1.4, "not_checkable"),
        ("throughput=399.500", 399.5, "supported"),
        ("throughput=399,5", 399.5, "supported"),
        ("throughput=1.400,5", 1400.5, "contradicted"),
        ("requests=1.250", 1250.0, "contradicted"),
    ] {
        let check = &place.json(&format!("report log.csv {PROMISE} --claim {claim}"))["claims"][0];
        assert_eq!((&check["claimed"], &check["verdict"]), (&json!(claimed), &json!(verdict)), "{claim}");
    }
}

#[test]
fn a_mean_and_a_median_of_the_successes_alone_fare_alike() {
    for (one_in, verdict) in [(4, "contradicted"), (1, "supported")] {
        let is_lost = |index: u32| !index.is_multiple_of(one_in) || index == 7;
        let log = made_up(200, |index| Made { ttft: if is_lost(index) { -1.0 } else { 0.503 }, ..USUAL });
        let report = Place::new().report(log, "--claim ttft_mean=503ms,ttft_p50=503ms");
        assert_eq!([0, 1].map(|at| &report["claims"][at]["verdict"]), [verdict; 2]);
    }
}
