//! What the HTML page adds to a report's words.

use crate::Text;

catalogue! {
    // The first screen
    of_run() "Goodput report" "有效吞吐测试报告";
    of_sweep() "Goodput sweep" "负载扫描报告";
    of_search() "Goodput capacity search" "容量搜索报告";
    of_comparison() "Goodput comparison" "对比报告";
    of_tuning() "Goodput autoscaler tuning" "自动扩缩容调优报告";
    copy() "Copy" "复制";
    copied() "Copied" "已复制";
    attainment() "Attainment" "达标率";
    of_all_requests() "of all requests met the SLO" "达标请求占全部请求的比例";
    good_of(good, requests) "{good} of {requests} met the SLO" "{requests}中 {good} 个达标";
    good_output() "Good output" "有效输出占比";
    of_all_output() "of output tokens were in good requests" "达标请求的 token 占比";
    goodput() "Goodput" "有效吞吐";
    good_tokens_per_s(unit) "{unit} that met the SLO" "{unit}，仅计达标请求";
    throughput() "Throughput" "总吞吐";
    all_tokens_per_s(unit) "{unit} from all requests" "{unit}，计全部请求";
    user_speed() "Speed per user" "单用户输出速度";
    median_tokens_per_s() "tokens/s, the median" "token/s，中位数";
    under_default(slo) "Under the default SLO: {slo}" "按默认 SLO 计算：{slo}";
    send_this_page() "Send the vendor this page, and ask them to explain the difference." "把本页发给厂商，请对方解释差异。";
    at_peak(load) "At {load}, where goodput peaks" "有效吞吐峰值处（{load}）";
    at_capacity(load) "At {load}, the highest load that passed" "最高达标负载处（{load}）";
    at_load(load) "At {load}" "{load} 时";
    of_best_policy() "With the best autoscaling policy" "采用最优扩缩容策略时";
    replicas() "Replicas" "副本数";
    on_average() "on average" "平均值";
    saving() "GPU hours saved" "节省的 GPU 时长";
    against_fixed() "against a fixed fleet" "相比固定副本数";

    // Sections
    which_missed() "Which requests met the SLO" "请求达标情况";
    latency() "Latency" "延迟分布";
    over_time() "Load and output over time" "负载与吞吐随时间的变化";
    lengths() "Input and output lengths" "输入与输出长度";
    all_metrics(source) "All metrics and settings ({source})" "全部指标与配置（{source}）";
    assumed_block() "Assumed, not measured" "估算值，非实测";
    by_load() "How the server responds to load" "性能随负载的变化";
    load_levels() "Load levels" "各负载档位";
    trials() "Trials" "各轮测试";
    details() "Details and settings" "详情与测试配置";
    side_by_side() "Side by side" "逐项对比";
    the_policy() "Batch size and assumptions" "批大小与假设";
    by_metric() "The best policy on each metric" "各监控指标下的最优策略";
    check_it() "Check this report" "复算本报告";
    manifest() "The run's settings, and the SHA-256 of each file" "运行参数与各文件的 SHA-256";
    recomputes() "This command recomputes every metric from the request records:" "运行以下命令，可从原始请求记录复算全部指标：";

    // What if
    what_if() "Try other SLO thresholds" "试算其他 SLO 阈值";
    tried(metric) "{metric}, with yours" "试算{metric}";
    what_if_note() "This judges the same requests again, and changes only this table." "试算只按新阈值重新判定同一批请求，结果仅显示在本表中。";
    steps_only() "With this many requests, a threshold moves in steps." "请求较多，阈值只能按固定档位调整。";
    is_trying() "You are trying other thresholds. The verdict and the charts are still for the original SLO." "正在试算其他阈值。页面上的结论和图表仍对应原 SLO。";
    for_a_verdict() "For a verdict on these thresholds, run:" "如需这组阈值下的结论，请运行：";
    at_most(name) "{name} ≤" "{name} ≤";
    this_run() "This run" "本次测试";
    reset() "Reset" "恢复原阈值";

    // Charts of requests
    requests_by_status() "Requests by result" "请求结果分布";
    tokens_by_status(plural) "{plural} by result" "{plural}分布";
    all_requests() "All requests" "全部请求";
    all_tokens(plural) "All {plural}" "全部{plural}";
    not_completed() "Failed or unfinished" "失败或未完成";
    too_slow() "Too slow" "延迟超标";
    poor_quality() "On time, but wrong" "延迟达标但答错";
    unjudged() "Cannot be judged" "无法判定";
    good() "Met the SLO" "达标";
    first_reason() "A request that missed for several reasons is counted under the first." "因多个原因未达标的请求，只计入排在最前的一项。";
    at_least(metric) "{metric}, at least" "{metric}（下限）";
    one_dot_a_request() "Latency of each request" "每个请求的延迟";
    shaded_is_slo() "Each mark is one request, and the shaded area is within the thresholds." "每个点是一个请求，阴影区域表示未超出阈值。";
    lost_lie_above() "Requests that did not complete are above the chart: at their TTFT, or at the far left if no token came." "未完成的请求按 TTFT 标在图的上方，未收到 token 的标在最左侧。";
    no_first_token(count) "{count} got no token" "{count} 个未收到 token";
    thinned(dots, requests) "It shows {dots} of {requests} requests. Only marks that overlap are left out, so every outlier is there." "共 {requests} 个请求，绘出 {dots} 个。仅省略重叠的点，离群点全部保留。";
    not_drawn(requests) "It leaves out {requests} with no such latency." "另有 {requests}没有该项延迟，未绘出。";
    some_are_bounds(some, all) "{some} of these {all} values are upper bounds." "{all} 个取值中有 {some} 个为上界。";
    within_threshold() "Within the threshold" "未超阈值";
    over_threshold() "Over it" "超出阈值";
    ttft_title() "Time to first token (TTFT)" "首 token 延迟（TTFT）";
    answer_title() "Time to the first token after reasoning" "思考结束后的首 token 延迟";
    tpot_title() "Time per output token (TPOT)" "每 token 延迟（TPOT）";
    stall_title() "Longest stall between tokens" "token 间最长停顿";
    e2e_title() "End-to-end latency" "端到端延迟";
    gaps_title() "Inter-token latency (ITL)" "token 间延迟（ITL）";
    input_lengths() "Input length" "输入长度";
    output_lengths() "Output length" "输出长度";

    // Charts through time, and against load
    throughput_and_goodput() "Throughput and goodput" "总吞吐与有效吞吐";
    load_over_time() "Offered load" "请求速率";
    in_flight() "Requests in flight" "在途请求";
    timeline_note() "Grey is outside the measurement window. Each request's tokens are spread evenly from its first to its last." "灰色区域在测量窗口之外。每个请求的输出按首末 token 之间均匀分布计算。";
    goodput_note() "Goodput counts only the requests that met the SLO, so the gap below throughput is wasted output." "有效吞吐只计达标请求，它与总吞吐之差就是未达标的输出。";
    attainment_title() "Requests that met the SLO" "达标率";
    sessions_title() "Sessions that met the SLO" "会话达标率";
    percent_of_sessions() "% of sessions" "会话占比（%）";
    required(share) "{share} required" "要求 {share}";
    allowed_to_miss(share) "At most {share} may miss" "最多允许 {share} 未达标";
    threshold(time) "Threshold: {time}" "阈值 {time}";
    system_and_user() "Throughput against speed per user" "总吞吐与单用户输出速度";
    labelled_by(axis) "Each point is labelled with its load ({axis})." "各点旁标注的是负载（{axis}）。";
    peak_goodput() "peak goodput" "有效吞吐峰值";
    fastest_passing() "best that passes the percentile check" "通过分位数检查的最优档位";
    capacity() "highest load that passed" "最高达标负载";
    overloaded() "Stopped: overloaded" "过载，提前终止";
    percentile_is_lost() "A load level is left out where too many requests failed to give this percentile." "失败请求过多、无法得出该分位数的档位未绘出。";
    curves_note() "Further left is faster." "曲线越靠左越快。";

    // Axes and tips
    in_ms(name) "{name}, ms" "{name}（毫秒）";
    log_scale(axis) "{axis} (log scale)" "{axis}，对数坐标";
    so_many(count, unit) "{unit}: {count}" "{unit}：{count}";
    seconds(stretch) "{stretch} s" "{stretch} 秒";
    within(share, millis) "{share} within {millis} ms" "{share} 在 {millis} 毫秒以内";
    requests() "requests" "请求数";
    gaps() "gaps" "间隔数";
    tokens() "tokens" "token 数";
    successful_requests() "successful requests" "成功请求数";
    requests_per_s() "requests/s" "请求/秒";
    seconds_since_warmup() "seconds since the end of warm-up" "预热结束后的时间（秒）";
    user_rate_axis() "tokens/s per user" "单用户输出速度（token/s）";
    percent_of_requests() "% of requests" "请求占比（%）";
    percent_within() "% of requests within this time" "累计请求占比（%）";
}

/// The kind of report, and the model or file that it is about.
pub fn about(kind: Text, subject: Option<impl crate::Phrase>) -> Text {
    Text::join([kind, Text::plain(subject)], " · ", " · ")
}

/// The chart title of a latency, given its SLO key.
pub fn metric_title(key: &str) -> Text {
    match key {
        "ttft" => ttft_title(),
        "answer" => answer_title(),
        "tpot" => tpot_title(),
        "stall" => stall_title(),
        _ => e2e_title(),
    }
}
