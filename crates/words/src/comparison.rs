//! The report of `compare`.

catalogue! {
    // The difference in goodput
    higher(b, a, share, ours, theirs, unit)
        "{b} has {share} more goodput than {a}: {ours} {unit} against {theirs}. The difference is statistically significant."
        "{b} 的有效吞吐比 {a} 高 {share}：{ours} {unit} 对 {theirs} {unit}，差异显著。";
    lower(b, a, share, ours, theirs, unit)
        "{b} has {share} less goodput than {a}: {ours} {unit} against {theirs}. The difference is statistically significant."
        "{b} 的有效吞吐比 {a} 低 {share}：{ours} {unit} 对 {theirs} {unit}，差异显著。";
    only_one_delivers(b, a, ours, unit) "{b} has a goodput of {ours} {unit}, and {a} has none." "{b} 的有效吞吐为 {ours} {unit}，而 {a} 没有任何达标的输出。";
    alike(b, a, ours, theirs, unit)
        "Goodput does not differ significantly: {theirs} {unit} for {a}, and {ours} for {b}."
        "两者的有效吞吐差异不显著：{a} 为 {theirs} {unit}，{b} 为 {ours} {unit}。";
    too_few_good(a, first, b, second)
        "Too few requests met the SLO to tell which is better: {first} for {a}, and {second} for {b}."
        "达标的请求太少，比不出高低：{a} 有 {first} 个，{b} 有 {second} 个。";
    cannot_tell(b, a, ours, theirs, unit)
        "These records cannot show which is better. Goodput in {unit} is {theirs} for {a}, and {ours} for {b}."
        "现有记录不足以判断哪个更好。有效吞吐（{unit}）：{a} 为 {theirs}，{b} 为 {ours}。";
    capped(a, b, change)
        "The load is too light to show which has more capacity: both {a} and {b} kept up with it, so it caps their goodput ({change})."
        "负载太轻，比不出容量高低：{a} 和 {b} 都没有积压，有效吞吐受限于发送速率（相差 {change}）。";
    refused(a, b) "{a} and {b} were not measured alike, so they cannot be compared." "{a} 和 {b} 的测试条件不同，不能直接对比。";
    but_misses_more(side, ours, theirs) "But a smaller share of requests met the SLO for {side}: {ours} against {theirs}." "但 {side} 的达标率更低：{ours} 对 {theirs}。";
    not_equal_capacity(plural) "Their good {plural} are not known to be worth the same: see the warnings." "两者的有效{plural}未必等价，详见下面的提示。";

    // --max-regression
    goodput_fell(b, a, share, allowed) "{b} has {share} less goodput than {a}, and at most {allowed} is allowed." "{b} 的有效吞吐比 {a} 低 {share}，最多允许下降 {allowed}。";
    attainment_fell(b, a, ours, theirs, allowed)
        "Attainment fell from {theirs} for {a} to {ours} for {b}, which is more than the {allowed} allowed."
        "达标率从 {a} 的 {theirs} 降到 {b} 的 {ours}，降幅超过允许的 {allowed}。";
    not_regressed(b, a, allowed) "Neither goodput nor attainment is more than {allowed} lower for {b} than for {a}." "与 {a} 相比，{b} 的有效吞吐和达标率的降幅都不超过 {allowed}。";
    cannot_rule_out(b, a, allowed) "These runs cannot rule out that {b} is more than {allowed} worse than {a}." "现有数据不能排除 {b} 比 {a} 退化 {allowed} 以上。";
    got_worse(b, a, change, allowed)
        "{b} is more than {allowed} worse than {a}: {change}."
        "{b} 相对 {a} 的退化超过允许的 {allowed}：{change}。";
    from_to(metric, a, b) "{metric} went from {a} to {b}" "{metric}从 {a} 变为 {b}";
    within_thresholds(b, a) "No gated metric is worse for {b} than for {a} by more than is allowed." "与 {a} 相比，{b} 的各项门禁指标都没有超出允许的退化幅度。";
    may_have_regressed(b, a) "These runs cannot rule out that {b} is worse than {a} by more than is allowed." "现有数据不能排除 {b} 相对 {a} 的退化超出允许的幅度。";
    not_recorded(metric) "The records do not give {metric} for both." "两边的记录并非都有{metric}。";
    of_survivors(metric)
        "B failed more requests, and {metric} covers only those that succeeded. To allow that, add a share such as success=5%."
        "B 的失败请求更多，而{metric}仅统计成功请求。如果可以接受，请加上 `success=5%` 之类的阈值。";
    may_be_chance(change, allowed)
        "The {change}, which is more than {allowed} worse but is not shown to be statistically significant."
        "{change}，退化超过 {allowed}，但无法确认差异显著。";
    got_slower(changes, key)
        "Latency got significantly worse: {changes}. To gate on it, add {key}=10% to --max-regression."
        "延迟显著变差：{changes}。如需把延迟纳入门禁，请在 --max-regression 中加上 `{key}=10%`。";

    // The lines below the headline
    latency() "Latency" "延迟";
    varied() "Varied" "对比变量";
    latency_lower(name, share, b, a) "B's mean {name} is {share} lower ({b} ms against {a} ms)" "{name} 均值：B 低 {share}（{b} 毫秒，A 为 {a} 毫秒）";
    latency_higher(name, share, b, a) "B's mean {name} is {share} higher ({b} ms against {a} ms)" "{name} 均值：B 高 {share}（{b} 毫秒，A 为 {a} 毫秒）";
    latency_alike(name, b, a) "mean {name} does not differ significantly ({b} ms for B, {a} ms for A)" "{name} 均值：差异不显著（B 为 {b} 毫秒，A 为 {a} 毫秒）";
    latency_untested(name, b, a) "mean {name} is {b} ms for B and {a} ms for A, from too few requests to tell them apart" "{name} 均值：B 为 {b} 毫秒，A 为 {a} 毫秒，请求太少，无法判断差异是否显著";
    missed(side, missed, requests, causes) "For {side}, {missed} of {requests} missed the SLO: {causes}." "{side} 的 {requests}中有 {missed} 个未达标：{causes}。";
    may_lack_failures(side) "The log of {side} may leave out requests that failed." "{side} 的日志可能没有包含失败的请求。";
    differs(field, a, b) "{field}: {a} → {b}" "`{field}`：`{a}` → `{b}`";

    // What to do next
    accept_differences() "If those differences are what you want to compare, say so:" "如果这些差异正是要对比的变量，请明确指定：";
    one_slo() "Judge both by the same SLO:" "用同一个 SLO 判定两者：";
    measure_again() "Measure both again under the same, whole load." "请在相同且完整的负载下重新测试两者。";
    find_capacity() "Find the capacity of each configuration, and compare those:" "分别测出两种配置的最大负载再对比：";
    and_the_other() "And for the other:" "另一种配置：";
    get_heavier_logs() "Measure both at a load heavy enough for some requests to miss the SLO." "请加大负载，直到有请求不达标，再重新测试两者。";
    measure_longer() "Measure both for longer to tell them apart, and at a lower load if few requests meet the SLO." "延长两者的测试时间再对比；如果达标的请求很少，请同时降低负载。";
    choose_otherwise(margin) "Any real difference is within {margin}, so choose between them on cost or latency." "即使有差异也在 {margin} 以内，可以按成本或延迟来选。";
    settle_gate()
        "Measure both for longer, since p99 needs about 400 requests on each side, or gate on TTFT, TPOT or end-to-end latency, which have a margin of error."
        "延长两者的测试时间（p99 每边约需 400 个请求），或改用有误差范围的 TTFT、TPOT、端到端延迟作为门禁指标。";
    get_whole_logs() "Ask for per-request logs that include the failed requests, and compare those." "请索取包含失败请求的逐请求日志，再重新对比。";
    inspect(side) "See why requests missed for {side}:" "查看 {side} 的请求为什么未达标：";
    write_page() "Write a page with both latency curves, to forward:" "生成带延迟分布对比的网页报告：";

    // The table
    change() "change" "变化";
    margin() "margin" "误差范围";
    significant() "significant" "差异显著";
    yes() "yes" "是";
    no() "no" "否";
    goodput(unit) "goodput ({unit})" "有效吞吐（{unit}）";
    attainment() "attainment" "达标率";
    good_output() "good share of output" "有效输出占比";
    good_requests() "good requests/s" "每秒达标请求数";
    throughput(unit) "throughput ({unit})" "总吞吐（{unit}）";
    user_speed() "speed per user (tokens/s)" "单用户输出速度（token/s）";
    successful() "successful requests" "请求成功率";
    in_ms(latency) "{latency} (ms)" "{latency}（毫秒）";
}
