//! SLOs on percentiles and on speed, and the percentiles that a reader asks to see.

catalogue! {
    // What a verdict rests on
    over(over, all) "{over} of {all} were slower than the threshold." "{all}中有 {over} 个慢于阈值。";
    over_and_failed(over, all, failed)
        "{over} of {all} were slower than the threshold, and {failed} failed and so count as the slowest."
        "{all}中有 {over} 个慢于阈值；另有 {failed} 个失败，按最慢计入。";
    unconfirmed() "That is what was measured, but it is not confirmed at 95% confidence." "此为实测结果，尚未在 95% 置信度下确认。";
    too_few(count, stat, needed)
        "There are too few requests for a {stat}: {count}, and it takes at least {needed}."
        "请求数不足以评估 {stat}：只有 {count}，至少需要 {needed} 个。";
    no_latency() "No request has this latency." "没有任何请求有此项延迟数据。";
    not_kept() "`watch` keeps too little of so many requests to check a percentile. Use `goodput report` on its --out folder." "请求过多，`watch` 未保留核验分位数所需的数据。请对其 --out 目录运行 `goodput report`。";
    only_a_summary() "The file is only a summary, so its percentiles cannot be checked." "该文件只有汇总数据，无法核验其分位数。";
    not_known_exactly(count)
        "It depends on {count} whose latency or outcome is not known exactly."
        "有 {count}的延迟或结果无法确定，结论取决于这些请求。";
    cannot_pass(reason) "It is within the threshold, but cannot pass. {reason}" "数值在阈值内，但不能判定达标。{reason}";

    // A report's lines
    percentiles() "Percentiles" "分位数";
    speed() "speed" "输出速度";
    turnaround() "turnaround" "单轮等待时间";
    percentile_of(metric, stat) "{metric} {stat}" "{metric} {stat}";
    is(name, value) "{name} was {value}" "{name} 为 {value}";
    tokens_per_s(speed) "{speed} tok/s" "{speed} token/s";
    at_least_speed(speed) "at least {speed} tok/s" "至少 {speed} token/s";
    as_fast_as(name, speed) "{name} ≥ {speed} tok/s" "{name} ≥ {speed} token/s";
    mean_of(metric) "mean {metric}" "平均 {metric}";
    max_of(metric) "longest {metric}" "最长 {metric}";
    slowest_speed() "lowest speed" "最低输出速度";
    in_class(name, class) "{name} of {class}" "{class} 的 {name}";
    was(name, value, threshold) "The {name} was {value}; the SLO is {threshold}." "{name} 为 {value}，SLO 要求 {threshold}。";
    lands_on_failure(name, failed, threshold)
        "The {name} cannot meet its SLO of {threshold}, because {failed} failed."
        "有 {failed}失败，{name} 无法满足 {threshold}。";
    slow_and_failed(name, threshold, over, all, failed)
        "The {name} missed its SLO of {threshold}: {over} of {all} were slower than that, and {failed} failed."
        "{name} 未满足 {threshold}：{all}中有 {over} 个超标，另有 {failed} 个失败。";
    only_these(thresholds)
        "attainment and goodput count only {thresholds}; percentiles are judged apart"
        "达标率和有效吞吐只按 {thresholds} 计算，分位数另行判定";
    is_unknown(name, threshold) "The {name} is unknown; the SLO is {threshold}." "{name} 未知，SLO 要求 {threshold}。";
    of_side(name, text) "{name}. {text}" "{name}：{text}";
    all_met(checks) "Every percentile met the SLO: {checks}." "各分位数均达标：{checks}。";
    borrowed(thresholds) "for goodput, each request is held to {thresholds}" "计算有效吞吐时，单个请求按 {thresholds} 判定";

    // A search and a tuning
    load_misses(limit) "it misses {limit}" "未满足 {limit}";
    load_unconfirmed(time)
        "its percentiles are within the SLO, but not at 95% confidence; a run of about {time} may confirm them"
        "各分位数在 SLO 内，但尚未在 95% 置信度下确认；运行约 {time} 有望确认";
    winner_misses() "The best policy misses a percentile of the SLO on fresh traffic. Raise --min-replicas, or use a fixed fleet."
        "最优策略在新的流量样本上未满足 SLO 的分位数要求。请调高 --min-replicas，或使用固定副本数。";
}
