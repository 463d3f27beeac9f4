//! Headings, labels and the sentences of a report's own layout.

catalogue! {
    // Evidence
    measured() "measured" "实测";
    estimated() "estimated" "估计";
    reported() "reported" "自报";
    simulated() "simulated" "模拟";
    assumed() "assumed" "假设";
    range(low, high) "{low} to {high}" "{low} 至 {high}";
    noted(text, note) "{text} ({note})" "{text}（{note}）";
    colon(lead, text) "{lead}: {text}" "{lead}：{text}";

    // The answer
    goodput() "Goodput" "有效输出";
    attainment() "Attainment" "合格率";
    promise() "Promise" "服务目标";
    missed() "Missed" "未达标";
    required() "Required" "要求";
    latency_only() "latency only" "仅限延迟";
    latency_and_quality() "latency and quality" "延迟与质量";
    client_limited() "client-limited" "受客户端限制";
    interrupted() "interrupted" "被中断";
    goodput_is(good, generated) "{good} good output tokens/s, of {generated} generated" "每秒 {good} 个有效输出词元，毛输出为每秒 {generated} 个";
    goodput_unknown(generated) "unknown; output tokens/s generated: {generated}" "未知；每秒毛输出词元：{generated}";
    met_slo(share, good, tasks) "{share}: {good} of {tasks} kept the promise" "{share}：{tasks}中有 {good} 个合格";
    at_most(share) "at most {share}" "至多 {share}";
    none_entered() "unknown: no task entered" "未知：没有任务进入";
    cannot_be_judged(count, tasks) "unknown: {count} of {tasks} cannot be judged" "未知：{tasks}中有 {count} 个无法判定";
    no_records() "unknown: a summary cannot show which tasks met every limit" "未知：汇总无法说明哪些任务同时满足各项限制";
    with_quality(limits) "{limits} and the quality check" "{limits}，且通过质量检查";
    default_slo() "a default; set your own with --slo" "默认值；可用 --slo 自行指定";
    over_limit(count, limit) "{count} over the {limit} limit" "{count} 个超出 {limit} 限制";
    failed_quality(count) "{count} failed on quality" "{count} 个质量不合格";
    incomplete(count) "{count} incomplete" "{count} 个未完成";
    pass() "PASS" "通过";
    fail() "FAIL" "未通过";
    inconclusive() "INCONCLUSIVE" "无法判定";
    verdict_on(verdict, share, reason) "{verdict} for {share} attainment: {reason}" "合格率 {share}：{verdict}。{reason}";
    findings() "Findings" "疑点";
    checklist() "Checklist" "核验表";

    // Requests by outcome, and the window
    tasks() "Tasks" "任务";
    attempts() "Attempts" "尝试";
    window() "Window" "窗口";
    bridge(entered, completed, failed, timed_out, cancelled, unfinished)
        "{entered} entered = {completed} completed + {failed} failed + {timed_out} timed out + {cancelled} cancelled + {unfinished} unfinished"
        "进入 {entered} = 完成 {completed} + 失败 {failed} + 超时 {timed_out} + 取消 {cancelled} + 未结束 {unfinished}";
    reported_tasks(entered, completed, failed) "entered {entered}, completed {completed}, failed {failed}, as reported" "据报告：进入 {entered}，完成 {completed}，失败 {failed}";
    attempts_are(count, all) "{count} for those tasks; the ledger has {all} in all" "这些任务共 {count} 次；整个账本共 {all} 次";
    span_window(seconds) "{seconds} s, from the first task due to the last end" "{seconds} 秒，从首个任务到期至最后一个结束";
    stated_window(seconds) "{seconds} s, as reported" "{seconds} 秒，据报告";
    fixed_window(seconds, start, tasks_in, tokens_in, tasks_out, tokens_out)
        "{seconds} s, fixed, from {start} s after warm-up; carried in {tasks_in} and {tokens_in} tokens, out {tasks_out} and {tokens_out} tokens"
        "{seconds} 秒，固定窗口，自预热后 {start} 秒起；带入 {tasks_in}、{tokens_in} 个词元，带出 {tasks_out}、{tokens_out} 个词元";
    no_connection() "no connection" "无法连接";
    no_reply() "no reply" "没有应答";
    stream_error() "error in the stream" "流中报错";
    truncated() "truncated" "被截断";
    malformed() "malformed reply" "应答格式错误";
    timed_out() "timed out" "超时";
    cancelled() "cancelled" "已取消";
    failed() "failed" "失败";
    own_failure() "the client's own failure" "客户端自身故障";
    no_end() "no end on record" "没有结束记录";
    never_sent() "cancelled before it was sent" "发送前已取消";
    and_retried(tasks, retried) "{tasks}, and {retried} retried" "{tasks}，另有 {retried} 次已重试";

    // Rates and latencies
    rates() "Rates" "速率";
    per_second() "per second" "每秒";
    in_window() "in the window" "窗口内";
    evidence() "evidence" "证据";
    good_tokens() "good output tokens" "有效输出词元";
    system_tokens() "output tokens, whole system" "输出词元（系统吞吐）";
    user_tokens() "output tokens, one user (median)" "输出词元（单用户中位数）";
    input_tokens() "input tokens" "输入词元";
    good_tasks() "good tasks" "合格任务";
    entered_tasks() "tasks that entered" "进入的任务";
    latency_all() "Latency in ms, all tasks" "延迟（毫秒），全部任务";
    latency_completed() "Latency in ms, completed tasks" "延迟（毫秒），已完成任务";
    latency_entered() "Latency in ms, all that entered" "延迟（毫秒），全部进入的任务";
    latency_reported() "Latency in ms, as reported" "延迟（毫秒），据报告";
    mean() "mean" "均值";
    max() "max" "最大";
    ttft() "ttft" "首词元时间 ttft";
    ttft_from_send() "ttft_from_send" "自发送起 ttft_from_send";
    answer() "answer" "首个答案词元 answer";
    tpot() "tpot" "每词元时间 tpot";
    itl() "itl" "词元间延迟 itl";
    stall() "stall" "最长停顿 stall";
    e2e() "e2e" "完整响应 e2e";
    dash_means() "- is unknown, or lands on a task that did not complete" "- 表示未知，或落在未完成的任务上";
    bounds_mean(counts) "* some values are upper bounds: {counts}" "* 部分数值只是上界：{counts}";
    some_of(name, some, all) "{name} {some} of {all}" "{name} {all} 个中的 {some} 个";

    // The setting
    input() "Input" "输入";
    output() "Output" "输出";
    load() "Load" "负载";
    server() "Server" "服务器";
    settings() "Settings" "配置";
    client() "Client" "客户端";
    run() "Run" "运行";
    source() "Source" "来源";
    target(tokens) "target {tokens}" "目标 {tokens}";
    each(tokens) "{tokens} tokens each" "均为 {tokens} 个词元";
    on_average(mean) "{mean} tokens on average" "平均 {mean} 个词元";
    spread(mean, min, max) "{mean} tokens on average, {min} to {max}" "平均 {mean} 个词元，{min} 至 {max}";
    counted_by(lengths, who) "{lengths}, counted by {who}" "{lengths}，计数来自{who}";
    the_server() "the server" "服务器";
    the_tokenizer() "the tokenizer" "分词器";
    the_log() "the log" "日志";
    events() "events" "事件数";
    cached(share) "{share} cached" "{share} 命中缓存";
    reasoning(share) "{share} reasoning" "{share} 为推理";
    undeclared(fields) "unknown: {fields} (give them with --set)" "未知：{fields}（请用 --set 给出）";
    served(model, software, url) "{model} on {software}, {url}" "{model}，运行于 {software}，{url}";
    unknown_software() "unknown software" "未知软件";
    closed_loop(count) "{count} at a time" "并发 {count}";
    open_loop(rate, arrival) "{rate} tasks/s ({arrival})" "每秒 {rate} 个任务（{arrival}）";
    capped(load, cap) "{load}, at most {cap} in flight" "{load}，在途至多 {cap} 个";
    poisson() "Poisson" "泊松到达";
    constant() "constant" "匀速到达";
    gamma(shape) "gamma, shape {shape}" "伽马到达，形状 {shape}";
    no_warmup() "no warm-up" "无";
    a_warmup(length) "a warm-up of {length}" "{length}（先行）";
    load_is(pattern, stop, warmup, timeout, retries)
        "{pattern} for {stop}, after {warmup}; timeout {timeout}, retries {retries}"
        "{pattern}，持续 {stop}；预热：{warmup}；超时 {timeout}，重试 {retries} 次";
    client_is(p99, max, coalesced, stamps)
        "send lag p99 {p99} ms, max {max} ms; coalesced reads {coalesced}; {stamps} timestamps"
        "发送滞后 p99 {p99} 毫秒，最大 {max} 毫秒；合并读取 {coalesced}；{stamps}时间戳";
    kernel() "kernel" "内核";
    read_time() "read-time" "读取时刻";
    connecting(count, mean) "attempts that waited for a connection: {count}, mean {mean} ms" "等待连接的尝试：{count} 次，平均 {mean} 毫秒";
    run_is(id, row) "{id}, row {row}" "{id}，测试行 {row}";
    started(run, time) "{run}, started {time}" "{run}，开始于 {time}";
    imported(format) "imported from {format}" "导入自 {format}";
    a_table() "a table" "表格";

    // Other people's figures
    tools_figures(tool) "{tool}'s own figures" "{tool} 自己的数字";
    recomputed() "recomputed" "复算";
    also_agree(count) "{count} more agree to within 0.1%" "另有 {count} 项在 0.1% 以内一致";
    claims() "Claims" "声称核验";
    supported() "SUPPORTED" "得到支持";
    contradicted() "CONTRADICTED" "与记录矛盾";
    not_checkable() "NOT CHECKABLE" "无法核验";
    claim_is(verdict, figure, claimed, found) "{verdict}  {figure}: claimed {claimed}, found {found}." "{verdict}  {figure}：声称 {claimed}，记录为 {found}。";
    on_a_lost_task() "no value, since too many requests did not complete" "无（未完成的请求过多）";
    likely_cause(causes) "Likely cause: {causes}." "可能原因：{causes}。";
    but(caveat) "But {caveat}." "但{caveat}。";
    because(causes) "Why: {causes}." "原因：{causes}。";

    // A scenario
    scenario(row) "Scenario: assumed, not measured (row {row})" "扩容情景：假设而非实测（测试行 {row}）";
    fleet() "Fleet" "集群";
    demand() "Demand" "需求";
    rent() "Rent" "租金";
    measured_fleet() "Measured" "多副本实测";
    energy() "Energy" "能耗";
    fleet_is(goodput, replicas, derate) "{goodput} good output tokens/s from {replicas} at {derate}" "{replicas}按 {derate} 折减，每秒 {goodput} 个有效输出词元";
    needs_for_tokens(rate, replicas) "{rate} good output tokens/s need {replicas}" "每秒 {rate} 个有效输出词元需要 {replicas}";
    needs_for_tasks(rate, replicas) "{rate} good tasks/s need {replicas}" "每秒 {rate} 个合格任务需要 {replicas}";
    unknown_replicas() "an unknown number of replicas" "的副本数未知";
    rent_is(hourly, measured, planned)
        "{hourly} an hour for the fleet; {measured} per million good tokens at the measured load, {planned} as planned."
        "整个集群每小时 {hourly}；每百万有效词元在实测负载下为 {measured}，按规划为 {planned}。";
    fleet_gave(goodput, replicas, efficiency, run)
        "{goodput} good output tokens/s on {replicas}: a scaling efficiency of {efficiency} (run {run})"
        "{replicas}每秒 {goodput} 个有效输出词元：扩容效率 {efficiency}（运行 {run}）";
    sensitivity() "Sensitivity (assumed)" "敏感性（假设）";
    derating() "derating" "折减";
    good_tokens_per_s() "good tokens/s" "每秒有效词元";
    replicas_needed() "replicas needed" "所需副本";
    at_rent(rent) "at {rent}/h" "每小时 {rent}";
    rent_columns() "The last columns are the rent for a million good tokens, at three rents for one replica." "最后几列是三种单副本租金下，每百万有效词元的租金。";
    energy_is(per_token, per_million, watts, boundary)
        "{per_token} J for each good token, {per_million} kWh per million, at {watts} W; boundary: {boundary}"
        "每个有效词元 {per_token} 焦耳，每百万 {per_million} 千瓦时，平均 {watts} 瓦；计量边界：{boundary}";

    // Tables of figures
    figure() "Figure" "指标";
    value() "value" "数值";

    // Workloads
    a_trace(path, speed) "{path} replayed at {speed} times its speed" "{path}，按 {speed} 倍速回放";
    in_steps(load, steps) "{load} on average, in the steps {steps}" "平均{load}，分段为 {steps}";
    in_bursts(load, bursts) "{load}, with bursts of {bursts}" "{load}，突发为 {bursts}";
    open_conversations(rate, arrival) "{rate} conversations/s ({arrival})" "每秒 {rate} 个对话（{arrival}）";
    workload() "Workload" "工作负载";
    tokens_in(tokens) "{tokens} tokens in" "输入 {tokens} 个词元";
    tokens_out(tokens) "{tokens} out" "输出 {tokens} 个";
    tokens_out_at_most(tokens) "at most {tokens} out" "输出至多 {tokens} 个";
    prompts_from(path, rows) "prompts from {path} ({rows})" "提示词来自 {path}（{rows}）";
    lengths_from(path) "lengths from {path}" "长度来自 {path}";
    the_trace() "the trace" "流量记录";
    cache_busted() "each with an opening of its own" "每条带有独有的开头";
    shared_prefix(share, groups) "{share} shared prefix (groups: {groups})" "{share} 为共享前缀（{groups} 组）";
    turns_are(turns) "turns: {turns}" "轮数：{turns}";
    think_time(time) "think time {time}" "思考时间 {time}";
    on_model(model) "model {model}" "模型 {model}";
    graded_by(graders) "graded by {graders}" "评分方式 {graders}";
    classes() "Classes" "类别";
    turns() "Turns" "轮次";
    tasks_column() "tasks" "任务数";
    attainment_column() "attainment" "合格率";
    goodput_column() "good tok/s" "有效词元/秒";
    throughput_column() "all tok/s" "毛输出/秒";
    user_rate_column() "user tok/s" "单用户/秒";
    mean_input() "mean in" "平均输入";
    mean_output() "mean out" "平均输出";
    cached_column() "cached" "命中缓存";
    percentile_ms(metric, stat) "{metric} {stat} ms" "{metric} {stat} 毫秒";
    other_classes() "other classes" "其他类别";

    // Sweeps and searches

    screen_column() "screen" "筛选";
    peak_mark() "peak" "峰值";
    stopped_early() "overloaded" "过载";
    capacity() "Capacity" "容量";
}

/// The name of a latency, given its SLO key.
pub fn metric(key: &str) -> crate::Text {
    match key {
        "ttft" => ttft(),
        "answer" => answer(),
        "tpot" => tpot(),
        "stall" => stall(),
        _ => e2e(),
    }
}
