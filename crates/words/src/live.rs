//! What is said before, during and after a run.

use crate::Text;

catalogue! {
    // Before a run
    warning() "warning: " "警告：";
    server() "Server" "服务端";
    with_key(server, variable) "{server}, with the API key in {variable}" "{server}，API 密钥取自 {variable}";
    metrics() "Metrics" "监控指标";
    exporting() "Exporting" "指标导出";
    load() "Load" "负载";
    requests() "Requests" "请求";
    defaults() "Defaults" "默认参数";
    shard() "Shard" "分片";
    shard_of_load(shard) "This machine sends part {shard} of that load." "本机发送上述负载的第 {shard} 份。";
    start() "Start" "开始时间";
    starts_in(at, time) "{at}, in {time}" "{at}（{time}后）";
    started_ago(at, time) "{at}, which was {time} ago" "{at}（已过去 {time}）";
    replica_differs(url)
        "{url} differs from the first replica in its software, context length or slots. The report describes the first."
        "{url} 的软件、上下文长度或并发槽位数与第一个副本不同，报告以第一个副本为准。";
    context_unchecked(cause)
        "The prompts were not checked against the server's context length: {cause}"
        "未能按服务端的上下文长度检查提示词：{cause}";
    no_known_metric(url)
        "{url} has no metric that goodput knows yet, and will be scraped anyway. If it uses its own names, give them with --metric-map."
        "{url} 暂时没有 goodput 能识别的指标，压测期间仍会持续抓取。若指标名是自定义的，请用 --metric-map 指定。";
    cannot_scrape(url, cause)
        "{url} cannot be scraped now: {cause}. It will be tried again during the run."
        "暂时无法抓取 {url}：{cause}。压测期间会继续重试。";
    no_metrics(url)
        "{url} has no metrics to scrape. llama.cpp needs --metrics and SGLang --enable-metrics; for JetStream or MindIE, give --metrics URL."
        "{url} 未提供监控指标。llama.cpp 需加 --metrics，SGLang 需加 --enable-metrics；JetStream 和 MindIE 请用 --metrics URL 指定。";

    // Waiting for a server
    waiting() "Waiting" "等待就绪";
    not_listening(url) "{url} does not answer yet" "{url} 尚无响应";
    unavailable(url, status) "{url} answers HTTP {status}" "{url} 返回 HTTP {status}";
    lists_no_model(url) "{url} lists no model yet" "{url} 的模型列表仍为空";
    waited(time, limit) "waited {time} of {limit}" "已等待 {time}，最多等待 {limit}";
    is_ready(time) "The server was ready after {time}." "服务端在 {time}后就绪。";

    // Sizing a run that was given no load
    is_slow(ttft, tokens, tpot)
        "This server is slow (TTFT {ttft} s for {tokens} input tokens, TPOT {tpot} ms), so the run is lighter than usual, to end in about a minute."
        "服务端较慢（输入 {tokens} token 时 TTFT 为 {ttft} 秒，TPOT 为 {tpot} 毫秒），为了在一分钟左右结束，已调低本次负载。";
    ignores_limit(tokens)
        "This server sent {tokens} tokens more than it was asked for, as a reasoning model may, so the run is lighter than usual, to end in about a minute."
        "服务端比请求的上限多输出了 {tokens} token（推理模型常见），为了在一分钟左右结束，已调低本次负载。";
    never_stops(time, tokens, limit)
        "No reply finished in {time}. The last had reached {tokens} tokens, although its limit was {limit}. If this is a reasoning model, turn its thinking off with --extra-body, or add --requests 1 to wait up to 10 minutes for one request."
        "{time}内没有任何回复结束：最后一个回复的上限是 {limit} token，却已输出 {tokens} token。若是推理模型，可用 --extra-body 关闭思考；也可加 --requests 1，单个请求最多等待 10 分钟。";
    never_finishes(time, limit)
        "The server began to reply, but finished no reply of {limit} tokens in {time}. Check its log. If it is only slow, add --requests 1 to wait up to 10 minutes for one request."
        "服务端已开始回复，但在 {time}内连 {limit} token 的回复都没有完成。请检查服务端日志；若只是速度慢，可加 --requests 1，单个请求最多等待 10 分钟。";
    is_silent(time)
        "The server sent no token in {time}, even for a very short prompt. Check its log. If it is only slow, add --requests 1 to wait up to 10 minutes for one request."
        "即使提示词很短，服务端在 {time}内也没有返回任何 token。请检查服务端日志；若只是速度慢，可加 --requests 1，单个请求最多等待 10 分钟。";

    // The phases
    probing() "Probing" "探测中";
    warming_up() "Warming up" "预热中";
    measuring() "Measuring" "测量中";
    cooling_down() "Cool-down" "收尾中";
    grading() "Grading" "评分中";
    reporting() "Reporting" "生成报告";
    to_grade(answers) "{answers} to go" "还剩 {answers}";
    seconds(seconds) "{seconds}s" "{seconds} 秒";
    minutes(minutes, seconds) "{minutes}m{seconds}s" "{minutes} 分 {seconds} 秒";
    hours(hours, minutes) "{hours}h{minutes}m" "{hours} 小时 {minutes} 分";
    elapsed(time) "{time} elapsed" "已运行 {time}";
    about_left(time) "about {time} left" "预计还需 {time}";
    at_most_left(time) "at most {time} left" "最多还需 {time}";
    sweep_left(time) "about {time} left in the sweep" "全部档位预计还需 {time}";
    budget_left(time) "{time} of --budget left" "--budget 还剩 {time}";

    // The figures so far
    output() "Output" "吞吐";
    throughput_is(rate, unit) "throughput {rate} {unit}" "总吞吐 {rate} {unit}";
    goodput_is(rate, unit) "goodput {rate} {unit}" "有效吞吐 {rate} {unit}";
    attainment() "Attainment" "达标率";
    attainment_is(share) "attainment {share}" "达标率 {share}";
    met_slo(share, requests) "{share} of {requests} met the SLO" "{share}（已结束 {requests}）";
    latency() "Latency" "延迟";
    latency_is(name, p50, p99) "{name} p50 {p50}, p99 {p99}" "{name} p50 {p50}，p99 {p99}";
    completed(count) "{count} completed" "完成 {count}";
    failed(count) "{count} failed" "失败 {count}";
    in_flight(count) "{count} in flight" "在途 {count}";
    in_flight_for(count, time) "{count} in flight (oldest {time})" "在途 {count}（最久 {time}）";
    queue_is(count) "queue {count}" "排队 {count}";
    kv_is(share) "KV cache {share}" "KV 缓存占用 {share}";
    last_error() "Last error" "最近错误";
    error_is(count, error) "{count} × {error}" "{error}（{count} 次）";
    http_error(status, message) "HTTP {status}: {message}" "HTTP {status}：{message}";
    timed_out() "timed out" "请求超时";

    // A sweep or a search
    resuming(folder, ended) "Resuming {folder}. Finished runs that are kept: {ended}." "继续 {folder} 中的测试，沿用已完成的 {ended} 次运行。";
    level(place, levels) "Load level {place} of {levels}" "负载档位 {place}/{levels}";
    in_round(level, round, rounds) "{level}, round {round} of {rounds}" "{level}，第 {round}/{rounds} 轮";
    trial(number, purpose) "Trial {number} ({purpose})" "第 {number} 轮测试（{purpose}）";
    titled(title, load) "{title}: {load}" "{title}：{load}";
    at_concurrency(load) "concurrency {load}" "并发 {load}";
    at_rate(load) "rate {load}/s" "速率 {load}/s";
    at_input(load) "{load} input tokens" "输入 {load} token";
    of_requests(share) "{share} of requests" "{share} 的请求";
    of_sessions(share) "{share} of sessions" "{share} 的会话";
    searching(counted) "Searching for the highest load at which {counted} meet the SLO." "正在搜索能让 {counted}达标的最高负载。";
    may_take(budget) "It stops once the answer is settled, within --budget {budget}; Ctrl-C reports the answer so far." "结论稳定后即停止，最长不超过 --budget {budget}；按 Ctrl-C 可随时得到当前结论。";
    dry_search() "A search's trials depend on the server, so this shows one run at its first load." "搜索的各轮测试取决于服务端的表现，这里只列出起始负载下的一次运行。";
    bracket() "Bracket" "当前区间";
    between(passes, fails) "{passes} passes, {fails} fails" "{passes} 通过，{fails} 未通过";
    above(passes) "{passes} passes, and nothing has failed yet" "{passes} 通过，尚无未通过的负载";
    below(fails) "{fails} fails, and nothing has passed yet" "{fails} 未通过，尚无通过的负载";
    result() "Result" "结果";
    passes() "passes" "通过";
    passes_so_far() "passes so far" "暂时通过";
    fails() "fails" "未通过";
    alone() "1 user" "单用户";
    overloaded() "stopped early, because the server was overloaded" "服务端过载，已提前停止";
    falls_behind() "the server's backlog grew" "服务端积压持续增长";
    interrupted() "interrupted" "已中断";
    broke_off() "did not run to its end" "未能运行完毕";
    offered_is(rate) "offered {rate} req/s" "发送 {rate} 请求/秒";
    achieved_is(rate) "achieved {rate} req/s" "完成 {rate} 请求/秒";
    concurrency_column() "Concurrency" "并发";
    rate_column() "Rate" "目标速率";
    input_column() "Input" "输入长度";
    offered_column() "Offered" "发送速率";
    achieved_column() "Achieved" "完成速率";
    throughput_column() "Throughput" "总吞吐";
    goodput_column() "Goodput" "有效吞吐";
    requests_per_second() "req/s" "请求/秒";

    // After a run
    client_stopped(cause) "The run was stopped by this machine, not the server: {cause}" "压测机（而非服务端）出现故障，运行已停止：{cause}";
    resume_advice() "Repeat the command to resume. The run that broke off will be made again." "重复同一命令即可继续，中断的那次运行会重做。";
}

/// A length of time to the second, or from an hour up to the minute.
pub fn clock(time: f64) -> Text {
    let whole = time.round() as u64;
    let two_digits = |part: u64| format!("{:02}", part % 60);
    match whole {
        ..60 => seconds(whole),
        60..3600 => minutes(whole / 60, two_digits(whole)),
        _ => hours(whole / 3600, two_digits(whole / 60)),
    }
}

/// Joins the short parts of one statement.
pub fn parts(items: impl IntoIterator<Item = Text>) -> Text {
    Text::join(items, ", ", "，")
}
