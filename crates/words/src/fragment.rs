//! Names and clauses that go inside findings: load levels, causes of misses, and faults in a manifest.

use crate::Text;

catalogue! {
    // Load levels
    concurrency(loads) "concurrency {loads}" "并发 {loads}";
    request_rate(loads) "{loads} requests/s" "请求速率 {loads}/s";
    conversation_rate(loads) "{loads} conversations/s" "会话速率 {loads}/s";
    input_length(loads) "{loads} input tokens" "输入长度 {loads}";

    // Why requests missed the SLO
    time_to_answer() "time to the first answer token" "首个回答 token 延迟";
    longest_stall() "longest stall" "最长停顿";
    end_to_end() "end-to-end latency" "端到端延迟";
    turnaround() "turnaround" "单轮等待时间";
    wrong_answers() "answers that fail the quality check" "质量检查未通过";
    failed_requests() "failed requests" "请求失败";
    unjudged_requests() "requests that cannot be judged" "请求无法判定";
    backlog() "a growing backlog" "请求持续积压";

    // Why an HPA or a ScaledObject is not valid
    no_scale_target() "spec.scaleTargetRef has no name. Name the Deployment" "spec.scaleTargetRef 缺少名称，请填写 Deployment 的名称";
    old_api(version) "apiVersion is {version}. Only autoscaling/v2 has custom metrics and `behavior`" "apiVersion 为 {version}，只有 autoscaling/v2 支持自定义指标和 `behavior`";
    no_triggers() "spec.triggers is empty. Add a prometheus trigger" "spec.triggers 为空，请添加 Prometheus 触发器";
    in_keda_hpa(problem) "in the HPA that KEDA would create, {problem}" "在 KEDA 生成的 HPA 中，{problem}";
    no_query() "a prometheus trigger has no metadata.query. Give it one" "Prometheus 触发器缺少 metadata.query，请补上";
    bad_count(key, value) "spec.{key} is {value}. Give a whole number of 1 or more" "spec.{key} 为 `{value}`，应为不小于 1 的整数";
    min_above_max(min, max) "spec.minReplicas, {min}, is above maxReplicas, {max}. Swap or change them" "spec.minReplicas（{min}）大于 maxReplicas（{max}），请修改";
    metrics_not_a_list() "spec.metrics is not a list. Put a dash before each metric" "spec.metrics 不是列表，请在每个指标前加上短横线";
    bad_metric_type(place, kind) "{place}.type is {kind}. Use Pods or External" "{place}.type 为 `{kind}`，请使用 Pods 或 External";
    bad_metric_name(place) "{place}.metric.name is missing or contains a slash. Write | instead of /" "{place}.metric.name 缺失或含有斜杠，请用 | 代替 /";
    bad_target(place, field, value) "{place}.target needs the type Value or AverageValue, and its {field} is {value}. Give a positive quantity, such as 5 or 800m" "{place}.target 的类型须为 Value 或 AverageValue，取值须为正数（如 5 或 800m），当前 `{field}` 为 `{value}`";
    unreadable(place, error) "{place}: {error}. Correct it" "{place} 无法解析：`{error}`，请修正";
    rules_out_of_range(place) "{place} is out of range. Keep its window within 3600 s, periods within 1800 s, and values above 0" "{place} 超出范围：稳定窗口不能超过 3600 秒，周期不能超过 1800 秒，取值须大于 0";
    not_a_mapping(place) "{place} is missing, or is not a mapping. Check its indentation" "{place} 缺失或不是键值映射，请检查缩进";
    outside_target(place, key) "{place}.{key} is outside `target`. Indent it inside" "{place}.{key} 应位于 `target` 之下，请调整缩进";
    unknown_field(place, key, known) "{place} has no field `{key}`. It takes {known}" "{place} 没有 `{key}` 字段，可用字段为 `{known}`";
}

/// The name of a cause of misses, given its key in a JSON report: an SLO's latency, or `quality`, `incomplete`,
/// `unjudged` or `backlog`.
pub fn cause(key: &str) -> Text {
    match key {
        "ttft" | "tpot" => Text::plain(key.to_uppercase()),
        "answer" => time_to_answer(),
        "stall" => longest_stall(),
        "e2e" => end_to_end(),
        "turnaround" => turnaround(),
        "quality" => wrong_answers(),
        "corrupted" => crate::corruption::corrupted_output(),
        "incomplete" => failed_requests(),
        "unjudged" => unjudged_requests(),
        "backlog" => backlog(),
        _ => Text::plain(key),
    }
}
