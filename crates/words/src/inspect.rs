//! The lists of requests that `inspect` shows, and one request whole.

catalogue! {
    of_all(requests, counts) "Of {requests}, {counts}." "共 {requests}，其中 {counts}。";
    were_slow(count) "{count} missed a latency threshold" "{count} 个延迟超标";
    did_not_complete(count) "{count} failed" "{count} 个失败";
    were_wrong(count) "{count} failed the quality check" "{count} 个未通过质量检查";
    show_one() "Show one request in full:" "查看单个请求的完整记录：";
    slowest() "Slowest against the SLO" "相对 SLO 最慢的请求";
    slowest_by(metric) "Slowest by {metric}" "最慢的请求（按 {metric}）";
    failed() "Failed" "失败的请求";
    wrong() "Wrong answers" "答错的请求";
    more(count) "There are {count} more. Raise --limit to list them." "另有 {count} 个，调大 --limit 可全部列出。";
    scheduled_column() "at (s)" "发送（秒）";
    millis_column(metric) "{metric} (ms)" "{metric}（毫秒）";
    input_column() "input" "输入";
    output_column() "output" "输出";
    missed_column() "missed" "超标项";
    failure_column() "failure" "失败类型";
    error_column() "error" "报错";
    row_column() "row" "数据集行号";
    answer_column() "answer" "回答";
    text_not_stored() "Prompts and answers are stored only by a run with --save-text." "只有加了 --save-text 的测试才会保存提示词和回答。";

    met_slo(id) "Request {id} met the SLO." "请求 {id} 满足 SLO。";
    missed_slo(id, reasons) "Request {id} missed the SLO: {reasons}." "请求 {id} 未达标：{reasons}。";
    unjudged(id) "Request {id} cannot be judged, since its record is incomplete." "请求 {id} 的记录不全，无法判定。";
    error() "Error" "报错";
    latency() "Latency" "延迟";
    millis(metric, value) "{metric} {value} ms" "{metric} {value} 毫秒";
    tokens() "Tokens" "token 数";
    tokens_are(input, output) "{input} input, {output} output" "输入 {input}，输出 {output}";
    trace_id() "Trace ID" "链路 ID";
    origin() "From" "来源";
    scheduled_at(seconds) "scheduled at {seconds} s" "计划在第 {seconds} 秒发送";
    of_class(class) "class {class}" "类别 {class}";
    of_turn(turn) "turn {turn}" "第 {turn} 轮";
    of_row(row) "row {row} of the dataset or trace" "数据集或流量记录的第 {row} 行";
    attempts() "Attempt (times in ms)" "发送记录（毫秒）";
    sent_column() "sent" "发出";
    first_token_column() "first token" "首 token";
    ended_column() "ended" "结束";
    cached_column() "cached" "命中缓存";
    ending_column() "ending" "结束方式";
    times_note() "Times count from the scheduled send time." "时间均从计划发送时间算起。";
    prompt() "Prompt" "提示词";
    answer() "Answer" "回答";
    sent_request(attempt) "The request of attempt {attempt}" "第 {attempt} 次发送的请求";
    raw_reply(attempt) "The raw reply to attempt {attempt}" "第 {attempt} 次发送的原始响应";
    nothing_received() "Nothing was received." "没有收到任何数据。";
    not_in_sample() "A run keeps the raw reply only for the first five failures of each kind." "每类失败只保留前五次的原始响应。";
}

/// How a request ended or why it missed, given its key in JSON.
pub fn reason(key: &str) -> crate::Text {
    match key {
        "completed" => text!("succeeded" "成功"),
        "quality" => text!("quality check" "质量检查"),
        "leak" | "loop" | "gibberish" | "broken_tool_call" | "mismatch" => crate::corruption::kind(key),
        "no_output" => text!("no output" "没有输出"),
        "connect" => text!("no connection" "连接失败"),
        "tls" => text!("TLS handshake" "TLS 握手失败"),
        "no_reply" => text!("no reply" "没有响应"),
        "stream_error" => text!("error mid-stream" "流中报错"),
        "truncated" => text!("broke off" "中途断开"),
        "invalid_result" => text!("invalid result" "结果无效"),
        "malformed" => text!("malformed reply" "响应格式错误"),
        "timeout" | "timed_out" => text!("timed out" "超时"),
        "client" => text!("load generator" "压测机故障"),
        "cancelled" => text!("cancelled" "已取消"),
        "unfinished" => text!("never finished" "未结束"),
        _ => text!("failed" "失败"),
    }
}
