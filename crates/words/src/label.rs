//! Headings, labels and the sentences of a report's own layout.

catalogue! {
    // Evidence
    measured() "measured" "实测";
    estimated() "estimated" "估算";
    reported() "self-reported" "厂商自报";
    simulated() "simulated" "模拟";
    assumed() "assumed" "假设";
    range(low, high) "{low} to {high}" "{low} 至 {high}";
    noted(text, note) "{text} ({note})" "{text}（{note}）";
    colon(lead, text) "{lead}: {text}" "{lead}：{text}";

    // The answer
    goodput() "Goodput" "有效吞吐";
    attainment() "Attainment" "达标率";
    latency_only() "latency only" "只考核延迟";
    latency_and_quality() "latency and quality" "考核延迟和质量";
    client_limited() "limited by the load generator" "受压测机性能限制";
    interrupted() "interrupted" "测试被中断";
    at_most(share) "at most {share}" "至多 {share}";
    within(metric, threshold) "{metric} ≤ {threshold}" "{metric} ≤ {threshold}";
    with_quality(limits) "{limits}, and the answer passes the quality check" "{limits}，且回答通过质量检查";
    default_slo() "the default; set your own with --slo" "默认值，可用 --slo 指定";
    checklist() "Can this result be trusted?" "结果可信度检查";

    // Requests by outcome, and the window
    requests() "Requests" "请求";
    attempts() "Attempts" "发送次数";
    window() "Window" "测量窗口";
    outcomes(entered, completed, failed, timed_out, cancelled, unfinished)
        "{entered} in all = {completed} succeeded + {failed} failed + {timed_out} timed out + {cancelled} cancelled + {unfinished} unfinished"
        "共 {entered} 个 = 成功 {completed} + 失败 {failed} + 超时 {timed_out} + 取消 {cancelled} + 未结束 {unfinished}";
    reported_outcomes(entered, completed, failed)
        "The summary states {entered} in all, {completed} succeeded and {failed} failed"
        "汇总自报：共 {entered} 个，成功 {completed} 个，失败 {failed} 个";
    attempts_are(count, all)
        "{count} for those requests, retries included; {all} with warm-up and cool-down"
        "这些请求共发送 {count} 次（含重试）；加上预热和收尾共 {all} 次";
    span_window(seconds)
        "{seconds} s, from the first scheduled send to the last reply"
        "{seconds} 秒，从第一个请求的计划发送时间到最后一个请求结束";
    stated_window(seconds) "{seconds} s, as the log states" "{seconds} 秒（日志自报）";
    fixed_window(seconds, start, tasks_in, tokens_in, tasks_out, tokens_out)
        "{seconds} s, from {start} s after warm-up. In flight at its start: {tasks_in} with {tokens_in} tokens inside it. At its end: {tasks_out} with {tokens_out} tokens after it"
        "{seconds} 秒，从预热结束后第 {start} 秒算起。窗口开始时在途 {tasks_in}（{tokens_in} 个 token 计入窗口），结束时在途 {tasks_out}（{tokens_out} 个 token 在窗口之后）";

    // Rates and latencies
    rates() "Throughput" "吞吐";
    per_second() "per second" "每秒";
    in_window() "total" "总数";
    evidence() "source" "数据来源";
    good_tokens() "goodput: output tokens that met the SLO" "有效吞吐：达标的输出 token";
    system_tokens() "throughput: all output tokens" "总吞吐：全部输出 token";
    user_tokens() "output speed per user (median)" "单用户输出速度（中位数）";
    input_tokens() "input tokens" "输入 token";
    good_requests() "requests that met the SLO" "达标请求";
    all_requests() "all requests" "全部请求";
    latency_all() "Latency (ms)" "延迟（毫秒）";
    latency_completed() "These are the latencies of the successful requests only." "延迟仅统计成功请求。";
    latency_entered() "Latency (ms), failures ranked last" "延迟（毫秒），失败请求排在最后";
    latency_reported() "These latencies are self-reported." "以上延迟为厂商自报。";
    mean() "mean" "均值";
    max() "max" "最大";
    ttft() "TTFT" "TTFT";
    ttft_from_send() "TTFT from the actual send" "TTFT（从实际发出算起）";
    answer() "time to first answer token" "首个回答 token 延迟";
    tpot() "TPOT" "TPOT";
    itl() "ITL" "ITL";
    stall() "longest stall" "最长停顿";
    e2e() "end to end" "端到端延迟";
    dash_means()
        "A dash means that the percentile falls on a failed request, or is unknown."
        "“-”表示该分位数落在失败的请求上，或无法得知。";
    bounds_mean(counts) "* These are known only as upper bounds, so the true values may be a little lower: {counts}." "* 以下数值只能确定上限，实际值可能略低：{counts}。";
    some_of(name, some, all) "{name} {some} of {all}" "{name}（{some}/{all}）";

    // The setting
    input() "Input" "输入";
    output() "Output" "输出";
    load() "Load" "负载";
    server() "Server" "服务端";
    settings() "Settings" "配置";
    client() "Client" "压测机";
    run() "Run" "本次测试";
    source() "Source" "数据来源";
    target(tokens) "target {tokens}" "目标 {tokens}";
    each(tokens) "{tokens} tokens each" "每个请求 {tokens} token";
    on_average(mean) "{mean} tokens on average" "平均 {mean} token";
    spread(mean, min, max) "{mean} tokens on average, from {min} to {max}" "平均 {mean} token，范围 {min}–{max}";
    counted_by(lengths, who) "{lengths}, counted by {who}" "{lengths}，计数来自{who}";
    the_server() "the server" "服务端";
    the_tokenizer() "the tokenizer" "分词器";
    the_log() "the log" "日志";
    events() "stream events" "流式数据块个数";
    cached(share) "{share} came from the prefix cache" "{share} 命中前缀缓存";
    reasoning(share) "{share} was reasoning" "思考内容占 {share}";
    undeclared(fields) "not stated: {fields} (add them with --set)" "未声明：{fields}（可用 --set 补充）";
    served(model, software, url) "{model} on {software}, at {url}" "{model}（{software}），地址 {url}";
    unknown_software() "unknown software" "推理框架未知";
    closed_loop(count) "concurrency {count}" "并发 {count}";
    open_loop(rate, arrival) "{rate} requests/s ({arrival})" "每秒 {rate} 个请求（{arrival}）";
    capped(load, cap) "{load}, with at most {cap} in flight" "{load}，在途请求最多 {cap} 个";
    poisson() "Poisson" "泊松分布";
    constant() "evenly spaced" "匀速";
    gamma(shape) "gamma, shape {shape}" "伽马分布，形状参数 {shape}";
    no_warmup() "no warm-up" "无预热";
    a_warmup(length) "a warm-up of {length}" "预热 {length}";
    load_is(pattern, stop, warmup, timeout, retries)
        "{pattern} for {stop}, with {warmup}; timeout {timeout}, retries {retries}"
        "{pattern}，测量 {stop}，{warmup}；超时 {timeout}，最多重试 {retries} 次";
    client_is(p99, max, coalesced, stamps)
        "requests were sent {p99} ms late at p99, and {max} ms at most; {coalesced} of reads held several tokens; {stamps} timestamps"
        "发送滞后 p99 为 {p99} 毫秒，最大 {max} 毫秒；{coalesced} 的读取一次收到多个 token；使用{stamps}时间戳";
    kernel() "kernel" "内核";
    read_time() "read-time" "用户态";
    connecting(count, mean)
        "attempts that opened a connection: {count}, taking {mean} ms on average"
        "{count} 次发送需要新建连接，平均耗时 {mean} 毫秒";
    run_is(id, row) "{id}, configuration {row}" "{id}，配置编号 {row}";
    started(run, time) "{run}, started {time}" "{run}，开始于 {time}";
    imported(format) "imported from {format}" "导入自 {format}";
    a_table() "a table" "表格";

    // Another tool's summary
    tool_summary(tool) "{tool}'s own summary" "{tool} 自报的汇总";
    recomputed() "recomputed" "按日志复算";
    also_agree(count) "Metrics not shown that agree to within 0.1%: {count}." "另有 {count} 项指标一致，误差在 0.1% 以内。";

    // A scenario
    scenario(row) "Fleet estimate for configuration {row}: assumed, not measured" "扩容估算（配置编号 {row}）：基于假设，并非实测";
    fleet() "Fleet" "集群";
    demand() "Demand" "业务需求";
    gpu_cost() "GPU cost" "GPU 费用";
    measured_fleet() "Measured" "多副本实测";
    energy() "Energy" "能耗";
    fleet_is(goodput, replicas, derate, unit)
        "With {replicas}, each planned at {derate} of what was measured, goodput is {goodput} {unit}."
        "{replicas}，每个按实测值的 {derate} 规划，有效吞吐为 {goodput} {unit}。";
    needs_for_tokens(rate, replicas, unit)
        "A goodput of {rate} {unit} needs {replicas}."
        "有效吞吐要达到 {rate} {unit}，需要 {replicas}。";
    needs_for_requests(rate, replicas)
        "Serving {rate} requests/s within the SLO needs {replicas}."
        "每秒要有 {rate} 个请求达标，需要 {replicas}。";
    unknown_replicas() "an unknown number of replicas" "的副本数无法估算";
    gpu_cost_is(hourly, measured, planned, lot)
        "The fleet costs {hourly} an hour. A {lot} cost {measured} at the measured load, and {planned} at the planned one."
        "整个集群每小时 {hourly}。每{lot} 的成本按实测负载为 {measured}，按规划负载为 {planned}。";
    fleet_gave(goodput, replicas, efficiency, run, unit)
        "{replicas} gave a goodput of {goodput} {unit}, a scaling efficiency of {efficiency} (run {run})"
        "{replicas}的有效吞吐为 {goodput} {unit}，扩展效率 {efficiency}（测试 {run}）";
    sensitivity() "With another SLO or derating" "换用其他 SLO 或折减系数";
    derating() "derating" "折减系数";
    good_tokens_per_s(unit) "goodput ({unit})" "有效吞吐 ({unit})";
    replicas_needed() "replicas needed" "所需副本数";
    at_hourly_cost(rent) "at {rent}/h" "每小时 {rent}";
    cost_columns(lot)
        "The last three columns are the cost of a {lot}, at three hourly prices for a replica."
        "最后三列是单副本每小时费用不同时，每{lot} 的成本。";
    energy_is(per_token, per_million, watts, boundary)
        "{per_token} J per good token, or {per_million} kWh per million, at {watts} W; the meter covers {boundary}"
        "每个有效 token 耗能 {per_token} 焦耳，即每百万 {per_million} 度电，平均功率 {watts} 瓦；计量范围：{boundary}";

    // Tables of metrics
    figure() "Metric" "指标";
    value() "value" "数值";

    // Workloads
    a_trace(path, speed) "{path} replayed at {speed}× speed" "{path}，按 {speed} 倍速回放";
    in_many_steps(load, count, least, most) "{load} on average, in {count} steps between {least} and {most} a second" "平均{load}，分 {count} 个阶段在每秒 {least} 到 {most} 之间变化";
    in_steps(load, steps) "{load} on average, in the steps {steps}" "平均{load}，分阶段为 {steps}";
    in_bursts(load, bursts) "{load}, with bursts of {bursts}" "{load}，含突发流量 {bursts}";
    open_conversations(rate, arrival) "{rate} conversations/s ({arrival})" "每秒 {rate} 个会话（{arrival}）";
    workload() "Workload" "请求内容";
    tokens_in(tokens) "{tokens} input tokens" "输入 {tokens} token";
    tokens_out(tokens) "{tokens} output tokens" "输出 {tokens} token";
    tokens_out_at_most(tokens) "up to {tokens} output tokens" "输出最多 {tokens} token";
    prompts_from(path, rows) "prompts from {path} ({rows})" "提示词来自 {path}（{rows}）";
    lengths_from(path) "lengths from {path}" "长度来自 {path}";
    the_trace() "the trace" "流量记录";
    cache_busted() "each with a unique prefix" "每条加了不同的前缀";
    shared_prefix(share, groups) "{share} shared prefix (groups: {groups})" "{share} 为共享前缀（{groups} 组）";
    turns_are(turns) "turns: {turns}" "轮数：{turns}";
    think_time(time) "think time {time}" "轮次间隔 {time}";
    on_model(model) "model {model}" "模型 {model}";
    graded_by(graders) "graded by {graders}" "评分方式 {graders}";
    classes() "Class" "请求类别";
    turns() "Turn" "对话轮次";
    tasks_column() "requests" "请求数";
    attainment_column() "attainment" "达标率";
    goodput_column() "goodput" "有效吞吐";
    throughput_column() "throughput" "总吞吐";
    user_rate_column() "speed per user" "单用户速度";
    mean_input() "mean input" "平均输入";
    mean_output() "mean output" "平均输出";
    cached_column() "cache hits" "缓存命中";
    percentile_ms(metric, stat) "{metric} {stat} (ms)" "{metric} {stat}（毫秒）";
    other_classes() "other classes" "其他类别";

    // Sweeps and searches
    screen_column() "percentile check" "分位数检查";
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
