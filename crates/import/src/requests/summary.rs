//! Tells a table of summaries from a table of requests. Read as requests, each run or percentile would count as one.

use std::collections::HashSet;

use csv::StringRecord;

use crate::columns::is_among;
use crate::number::Unit;
use crate::table::{Row, Table, simplified, words};

const ADVICE: &str = "It is a summary in a layout that goodput does not know, with no row for each request. Ask for the \
                      per-request records, and give these numbers with --claim to check them. A table with a row for each \
                      load is read if its latencies name their statistic, as ttft_mean_ms and ttft_p95_ms do, or with \
                      --map ttft_mean=COLUMN";
const STATISTICS: &str = "mean avg average median percentile percentiles quantile statistic std stddev";
const COUNTING: &str = "total num number n of count successful success succeed succeeded failed completed error errored \
                        throughput per s sec second";
/// A table with this many rows, and a TTFT on each, is no list of runs.
const MANY_ROWS: usize = 30;

/// What to say of headings among which no header was found, if they are a summary's.
pub(super) fn advice(headings: &StringRecord) -> Option<&'static str> {
    headings.iter().any(is_of_many).then_some(ADVICE)
}

/// Why the table cannot be one of requests, if it cannot.
pub(super) fn refusal(table: &Table) -> Option<String> {
    let Table { header, sample: rows, .. } = table;
    let has = |fields: &[&str]| fields.iter().any(|field| header.get(field).is_some());
    let distinct = |index| rows.iter().map(|row| row.cell(index).trim()).collect::<HashSet<_>>().len();
    let named = |is: fn(&str) -> bool| header.unused_indices().filter(move |&index| is(&header.names[index]));

    let is_labelled = |row: &&Row| {
        let label = row.cell(0).trim().to_lowercase();
        is_statistic(&label) || is_among(&label, "count min max")
    };
    let labelled = rows.iter().filter(is_labelled).count();
    if labelled >= 3 && labelled * 2 >= rows.len() {
        return Some(format!("its rows are statistics, such as means or percentiles. {ADVICE}"));
    }
    let is_identified = has(&["task_id", "submitted", "due"]);
    // A grid of runs has a few lengths, and each of them once at each of several loads.
    let is_grid = !is_identified
        && named(is_load).any(|load| {
            let lengths =
                |row| ["input_tokens", "output_tokens"].map(|field| Row::text(row, header.get(field)));
            let shapes = HashSet::<_>::from_iter(rows.iter().map(lengths)).len();
            let runs =
                HashSet::<_>::from_iter(rows.iter().map(|row| (row.cell(load).trim(), lengths(row)))).len();
            runs == rows.len() && (2..=runs / 2).contains(&shapes)
        });
    if !is_grid
        && has(&["ttft", "first_token"])
        && (rows.len() >= MANY_ROWS || is_identified && rows.len() > 1)
    {
        return None;
    }
    // A table of requests may repeat a metric of its run on every row.
    let may_repeat = has(&["ttft", "first_token", "latency", "completed"]) && rows.len() >= 3;
    let of_many = named(is_of_many).take(100).find(|&index| !may_repeat || distinct(index) > 1);
    let is_sweep = is_grid || rows.len() == 1 || named(is_load).any(|index| distinct(index) == rows.len());
    let of_run = named(is_of_run).next().filter(|_| is_sweep && !is_identified);
    let name = &header.names[of_many.or(of_run)?];
    Some(format!(
        "`{name:.60}` is a statistic of many requests. {ADVICE}. If each row is one request, give --map \
         'ignore={name:.60}'"
    ))
}

/// The number of requests that a name and its value state, if they state that.
pub(super) fn stated_requests(name: &str, value: &serde_json::Value) -> Option<u64> {
    let name = simplified(name.rsplit('.').next()?);
    value.as_u64().filter(|_| is_among(&name, "totalrequests numrequests requestcount requeststotal"))
}

fn is_statistic(word: &str) -> bool {
    let rank = word.strip_prefix('p').filter(|rank| rank.len() == 2).or(word.strip_suffix('%'));
    is_among(word, STATISTICS) || rank.is_some_and(|rank| is_among(rank, "25 50 66 75 80 90 95 98 99"))
}

/// Whether a heading names what no single request has: a count of requests, or a statistic of TTFT or of latency.
fn is_of_many(heading: &str) -> bool {
    let mut words = words(heading);
    words.retain(|word| Unit::named(word).is_none());
    let joined = words.concat();
    let holds = |parts: &str| parts.split(' ').any(|part| joined.contains(part));
    if words.iter().any(|word| is_statistic(word)) || holds("平均 中位 分位") {
        let is_of_tokens = holds("token itl chunk 词元");
        return words.len() == 1 && joined.is_ascii()
            || holds("ttft firsttoken 首字 首词元 首token")
            || holds("e2e latency responsetime 延迟 时延 耗时 响应时间") && !is_of_tokens;
    }
    let own = self::words(heading.rsplit('.').next().unwrap_or_default());
    let (nouns, others): (Vec<_>, Vec<_>) =
        own.iter().partition(|word| is_among(word, "requests prompts reqs"));
    !nouns.is_empty() && others.iter().all(|word| is_among(word, COUNTING))
        || holds("requestcount requestthroughput 请求数 请求总数 成功数 失败数")
}

fn is_load(heading: &str) -> bool {
    is_among(
        &simplified(heading),
        "concurrency maxconcurrency users qps rps rate requestrate batchsize 并发 并发数",
    )
}

/// Whether a heading names what a run usually has, though a request may have it too.
fn is_of_run(heading: &str) -> bool {
    let name = simplified(heading);
    let parts =
        "throughput tokenspers tokenss tokpers totaloutput totalgenerated successrate 吞吐 每秒 成功率";
    parts.split(' ').any(|part| name.contains(part)) || is_among(&name, "errorrate failurerate")
}
