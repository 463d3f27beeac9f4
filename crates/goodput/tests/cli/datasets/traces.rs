//! Traces whose units, blocks, prefixes and sessions only their own rows can settle.

use serde_json::{Value, json};

use super::lines;
use crate::mock::Mock;
use crate::{Place, assert_mentions, findings};

fn with_trace(contents: &str) -> Place {
    let place = Place::new();
    place.write("trace", contents);
    place
}

fn forecast(contents: &str, flags: &str) -> Value {
    with_trace(contents).json(&format!("run --dry-run --trace trace {flags}"))
}

#[test]
fn a_publishers_unit_holds_only_where_the_rows_bear_it_out() {
    let trace = |times: [f64; 3], key: &str| {
        lines(times.map(|at| json!({"timestamp": at, "input_length": 90, "output_length": 9, key: -1})))
    };
    assert_eq!(forecast(&trace([0.0, 900.0, 3000.0], "id"), "")["seconds"], 3.0);
    assert_eq!(forecast(&trace([0.0, 900.5, 3000.0], "id"), "")["seconds"], 3.0);
    assert_eq!(forecast(&trace([0.0, 2.5, 30.0], "parent_chat_id"), "")["seconds"], 30.0);
    for doubtful in [
        trace([0.0, 2.5, 110.0], "id"),
        trace([0.0, 2.0, 30.0], "id"),
        trace([0.0, 9e3, 3e4], "parent_chat_id"),
    ] {
        let error = with_trace(&doubtful).error("run --dry-run --trace trace", 2);
        assert_mentions(&error, &["no unit", "time_s=timestamp"]);
    }
    assert_eq!(forecast(&trace([0.0, 2.5, 110.0], "id"), "--map time_s=timestamp")["seconds"], 110.0);
}

#[test]
fn a_block_is_as_long_as_the_prompts_show() {
    // Each second prompt shares three blocks. A prompt's last, partial block has an id in some traces and not in others.
    for (size, tokens, count) in [(16, 100, 7), (64, 300, 4), (100, 1950, 20)] {
        let row = |other: u64| {
            let ids: Vec<_> = (0..count).map(|id| if id < 3 { id } else { id + other }).collect();
            json!({"time_s": 0, "input_length": tokens, "output_length": 1, "hash_ids": ids})
        };
        let mock = Mock::healthy();
        with_trace(&lines([row(100), row(200)])).run(&mock.url, "--trace trace");
        let seen = mock.seen();
        assert_eq!((seen[0].words(), seen[0].shares_with(&seen[1]) / 4 * 4), (tokens, 3 * size));
    }
}

#[test]
fn a_prefix_is_added_if_it_cannot_lie_inside_the_input_and_else_is_named() {
    let trace =
        |prefix: u32| format!("time_s,prefix_len,input_len,output_len\n0,0,100,5\n1,{prefix},200,5\n");
    assert_eq!(forecast(&trace(700), "")["tokens"]["input"], 1000);
    let inside = forecast(&trace(70), "");
    assert_eq!((&inside["tokens"]["input"], findings(&inside)), (&json!(300), vec!["unread_columns"]));
    assert_eq!(forecast(&trace(70), "--map history_tokens=prefix_len")["tokens"]["input"], 370);

    let rounds = "id,arrival_time,round_idx,prefix_len,input_len,output_len,tool_wait_after_ms\n\
                  0,0,0,0,40,10,5\n0,0,1,50,60,10,0\n1,2000,0,0,30,10,0\n";
    let rounds = forecast(rounds, "");
    assert_eq!(
        (&rounds["tokens"]["input"], &rounds["seconds"], findings(&rounds)),
        (&json!(180), &json!(2.0), vec![])
    );
}

#[test]
fn a_sessions_turns_follow_each_other_after_their_delays() {
    for [first, second] in [["150", ""], ["", "150"]] {
        let trace =
            format!("session_id,delay,input_length,output_length\na,{first},20,3\nb,,9,4\na,{second},7,5\n");
        let (place, mock) = (with_trace(&trace), Mock::healthy());
        assert_eq!(place.json("run --dry-run --trace trace")["tasks"], 3);
        place.json(&format!("run --url {} --warmup 0 --out out --trace trace --rate 100", mock.url));
        let mut seen = mock.seen();
        seen.sort_by_key(|request| request.limit());
        let messages = seen.iter().map(|request| request.body["messages"].as_array().unwrap().len());
        assert_eq!(messages.collect::<Vec<_>>(), [1, 1, 3]);
        assert_eq!(seen[2].prompt(), seen[0].prompt());
        assert_eq!(seen[2].body["messages"][2]["content"].as_str().unwrap().split(' ').count(), 7);
        assert!((seen[2].at - seen[0].at).as_millis() >= 150);
    }
    let timed = forecast("session_id,time_s,input_tokens,output_tokens\na,0,20,3\na,4,50,3\n", "");
    assert_eq!(
        (&timed["tokens"]["input"], &timed["seconds"], findings(&timed)),
        (&json!(70), &json!(4.0), vec![])
    );
}

#[test]
fn a_stray_time_is_refused_with_its_row_and_a_long_trace_with_its_length() {
    let mock = Mock::healthy();
    let dated = |days: &[&str]| {
        days.iter().fold("timestamp,input_tokens,output_tokens\n".to_owned(), |all, day| {
            format!("{all}{day} 08:00:00,5,1\n")
        })
    };
    for (days, flags, phrase) in [
        (["2025-03-01", "1970-01-01", "2025-03-01"], "", "row 3: this time looks wrong"),
        (["2025-03-01", "2025-03-01", "2025-03-20"], "--rate 5", "row 4: this time looks wrong"),
        (["2025-03-01", "2025-03-20", "2025-04-15"], "", "45 days"),
    ] {
        let error = with_trace(&dated(&days))
            .error(&Place::run_flags(&mock.url, &format!("--trace trace {flags}")), 2);
        assert_mentions(&error, &[phrase]);
    }
    assert!(mock.seen().is_empty());
    assert_eq!(forecast(&dated(&["2025-03-01", "2025-03-01", "2052-03-01"]), "--slice 0s..1h")["tasks"], 2);
}

#[test]
fn times_of_day_go_on_past_midnight_and_dates_beside_them_are_named() {
    let trace = |day: u32| {
        format!(
            "date,time,input_tokens,output_tokens\n2025-03-01,23:59:58,5,1\n2025-03-0{day},00:00:03,5,1\n"
        )
    };
    let [same, other] = [1, 4].map(|day| forecast(&trace(day), ""));
    assert_eq!(
        (&same["seconds"], findings(&same), findings(&other)),
        (&json!(5.0), vec![], vec!["unread_columns"])
    );
}

#[test]
fn a_table_of_lengths_names_a_column_that_may_weigh_its_rows() {
    let place = with_trace(
        "id,time_s,input_tokens,output_tokens,total_tokens,weight\n1,0,10,5,15,9\n2,1,900,5,905,1\n",
    );
    let forecast = place.json("run --dry-run --lengths trace --requests 1");
    assert_mentions(&forecast["findings"].to_string(), &["used: `weight`."]);
}

#[test]
fn a_long_trace_of_fractional_times_with_no_blocks_is_not_taken_for_mooncakes() {
    let row = |n: u32| json!({"timestamp": f64::from(n) * 30.25, "input_length": 90, "output_length": 9});
    let error = with_trace(&lines((0..400).map(row))).error("run --dry-run --trace trace", 2);
    assert_mentions(&error, &["no unit", "time_s=timestamp"]);
}

#[test]
fn a_status_beside_a_traces_own_times_does_not_make_it_a_log() {
    let replay = forecast("time_s,input_tokens,output_tokens,status\n0,10,2,200\n4,20,3,200\n", "");
    assert_eq!((&replay["seconds"], &replay["tokens"]["input"]), (&json!(4.0), &json!(30)));
}
