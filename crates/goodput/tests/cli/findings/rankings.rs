//! The findings of a ranking, and of someone else's sweep.

use super::{assert_absent, assert_raised, outcome};
use crate::Place;
use crate::paced_logs::{log, sweep};

#[test]
fn a_ranking_names_other_models_and_unknown_numbers_of_gpus() {
    let place = Place::new();
    ["a", "b", "c"].into_iter().for_each(|name| place.write(name, log(2, 0)));
    let sides = "compare a b c --set a:model=large --set b:model=small --set a:devices=8";
    let report = outcome(&place, sides);
    assert_raised("unlike_models", &report, &["large", "small"]);
    assert_raised("unknown_gpus", &report, &["b", "c"]);
    let meant = outcome(&place, &format!("{sides} --vary model --set b:devices=1 --set c:devices=1"));
    ["unlike_models", "unknown_gpus"].into_iter().for_each(|code| assert_absent(code, &meant));
}

#[test]
fn someone_elses_sweep_says_what_was_assumed_and_what_was_not_read() {
    let place = Place::new();
    sweep(&place, "logs", &[1, 2], 9);
    assert_raised("loads_from_names", &outcome(&place, "report logs"), &["qps2.csv", "rate", "2"]);
    place.write("table", "users,Throughput,ttft_p95_ms,success\n1,80,200,100%\n8,480,800,60%\n");
    let report = outcome(&place, "report table");
    assert_raised("unread_table_columns", &report, &["success"]);
    assert_raised("assumed_output_rate", &report, &["Throughput"]);
    let told = outcome(&place, "report table --map output_tok_s=Throughput,ignore=success");
    ["unread_table_columns", "assumed_output_rate"].into_iter().for_each(|code| assert_absent(code, &told));
}
