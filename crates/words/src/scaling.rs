//! Fits, simulated fleets and autoscalers.

catalogue! {
    // A fit
    fit() "Fit" "拟合";
    median_errors(throughput, ttft, tpot, e2e)
        "on data that it had not seen, its median error is {throughput} in throughput, {ttft} in mean TTFT, {tpot} in mean TPOT and {e2e} in mean end-to-end time"
        "在未参与拟合的数据上，误差中位数为：吞吐 {throughput}，平均首词元时间 {ttft}，平均 TPOT {tpot}，平均完整响应时间 {e2e}";
    untested() "nothing could be held out, so its error is unknown" "没有可留出的数据，误差未知";
    scheduler() "Scheduler" "调度方式";
    limits() "Limits" "容量限制";
    limits_are(slots, budget, kv) "slots {slots}; tokens in a step {budget}; KV tokens {kv}" "槽位 {slots}；每步词元 {budget}；KV 词元 {kv}";
    none_seen() "no limit seen" "未见上限";
    measured_range() "Measured" "测量范围";
    range_is(input, output, batch, held) "{input} tokens in, {output} out, batches up to {batch}, and up to {held} tokens held" "输入 {input} 个词元，输出 {output} 个，批大小至多 {batch}，驻留词元至多 {held} 个";
    memory_is(idle, each) "{idle} when idle, and {each} more for each thousand tokens" "空闲时 {idle}，每一千个词元增加 {each}";
    costs() "Costs" "各项耗时";
    each_step() "each step" "每一步";
    prefill_step() "a step that reads a prompt" "含预填充的一步";
    prompt_token() "each prompt token" "每个提示词元";
    prompt_attention() "the same, for each 1,000 before it" "同上，其前每一千个词元";
    each_sequence() "each decoding sequence" "每条解码序列";
    held_tokens() "each 1,000 tokens that those hold" "这些序列每驻留一千个词元";
    overhead() "each request, outside the steps" "每个请求在步之外的开销";
    throughput() "throughput" "吞吐";
    held_out() "Held out: error in" "留出数据的误差";
    tested() "Tested: error in" "另行检验的误差";
    batch_beyond(reached, most) "a batch of {reached}, against {most}" "批大小达到 {reached}，而测量到的是 {most}";
    tokens_beyond(reached, most) "{reached} tokens held, against {most}" "驻留词元达到 {reached} 个，而测量到的是 {most} 个";
    lengths_beyond(share, what, least, most) "{share} of tasks have {what} well outside {least} to {most}" "{share} 的任务的 {what} 远在 {least} 到 {most} 之外";

    // A simulation
    fleet_used(hours, mean, most) "{hours} replica-hours: {mean} replicas on average, and {most} at most" "{hours} 副本小时：平均 {mean} 个副本，最多 {most} 个";
    memory_peaked(share) "memory peaked at {share}" "显存峰值 {share}";
    needs(rate, replicas, share) "{rate} tasks/s of this traffic need {replicas} for {share} attainment, by simulation" "按模拟，每秒 {rate} 个此类任务要达到 {share} 的合格率需要 {replicas}";
    no_fleet() "more than any fleet that was tried" "比试过的任何规模都多的副本";
    by_derating(replicas, derate) "this run's goodput for each replica, derated to {derate}, gives {replicas}" "把本次每副本的有效输出按 {derate} 折减，得到 {replicas}";

    // The controller's decisions
    switched_off() "at 0 replicas the HPA is switched off" "副本数为 0 时 HPA 不工作";
    out_of_bounds() "it is outside minReplicas and maxReplicas, and moves to the nearer" "副本数超出 minReplicas 与 maxReplicas，直接移到较近的一端";
    metric_failed(name) "{name} has no value" "{name} 没有取到值";
    is_at(name, ratio) "{name} is at {ratio} of its target" "{name} 为目标的 {ratio} 倍";
    with_stand_ins(ratio, pods) "or {ratio} with stand-ins for pending and silent pods ({pods})" "计入未就绪或无数据的 Pod（{pods} 个）后为 {ratio} 倍";
    within_tolerance() "which is within the tolerance" "在容忍范围内";
    proposes(count) "which proposes {count}" "建议 {count} 个";
    nothing_on_failure() "it does not scale down while a metric is missing" "有指标缺失时不缩容";
    up_window(count) "the scale-up window holds it to {count}" "扩容稳定窗口将其限制在 {count}";
    down_window(count) "the scale-down window holds it at {count}" "缩容稳定窗口使其保持在 {count}";
    past_spike(count) "with no `behavior`, an earlier proposal of {count} still stands" "没有 `behavior` 时，此前的建议 {count} 仍然有效";
    bounded_by(bound, count) "{bound} is {count}" "{bound} 为 {count}";
    doubles_at_most(count) "with no `behavior`, it may only double, to {count}" "没有 `behavior` 时最多翻倍，到 {count}";
    policies_allow(count) "the policies allow {count}" "扩缩策略只允许到 {count}";
    replayed() "Replayed" "重放";
    syncs_differ(syncs, differing) "syncs: {syncs}; those that differ from the recording: {differing}" "共 {syncs} 次同步，其中 {differing} 次与记录不同";
    recorded(count) "the recording has {count}" "记录中为 {count}";

    // A check
    checked() "Checked" "检查结果";
    check_counts(autoscalers, faults, warnings) "autoscalers: {autoscalers}; faults that stop scaling from working: {faults}; warnings: {warnings}" "自动扩缩器 {autoscalers} 个；会使扩缩失效的错误 {faults} 个；警告 {warnings} 个";
    faults() "Faults" "错误";
    warnings() "Warnings" "警告";

    // Tuning
    of_tuning() "autoscaler" "自动扩缩";
    verdict() "Verdict" "结论";
    autoscaling_saves(policy, attainment, replicas, saving) "Scaling on {policy} keeps {attainment} of tasks good with {replicas} replicas on average, {saving} fewer than a fixed fleet" "按{policy}扩缩，平均 {replicas} 个副本即可使 {attainment} 的任务合格，比固定规模少 {saving}";
    autoscaling_keeps(policy, attainment, replicas) "Scaling on {policy} keeps {attainment} of tasks good with {replicas} replicas on average" "按{policy}扩缩，平均 {replicas} 个副本可使 {attainment} 的任务合格";
    stay_fixed(replicas, attainment) "Run a fixed fleet of {replicas}, which keeps {attainment} of tasks good" "请使用固定的 {replicas}，可使 {attainment} 的任务合格";
    nothing_meets() "Neither the best policy nor the fixed fleet keeps the promise on the traffic that was held out" "在留出的流量上，最佳策略和固定规模都达不到服务目标";
    on_held_out(promise, share, traffic) "simulated, under {promise} for {share} of tasks, on {traffic}." "以上为模拟结果；服务目标为 {share} 的任务满足 {promise}；依据是{traffic}。";
    other_seeds(held, choosing) "{held} seeds of the traffic other than the {choosing} that it was chosen on" "选择策略所用的 {choosing} 个随机种子之外的另 {held} 个";
    second_half() "the second half of the trace, having been chosen on the first" "轨迹的后一半（策略是在前一半上选出的）";
    so_far(verdict) "{verdict}:" "{verdict}。";
    basis() "Basis" "依据";
    queue() "the queue" "队列";
    slots() "slots used" "槽位占用";
    kv() "the KV cache" "KV 缓存";
    memory() "memory" "显存";
    target(metric, value) "{metric} at {value}" "{metric}目标值 {value}";
    policy() "Policy" "策略";
    bounds(least, most) "{least} to {most} replicas" "{least} 到 {most} 个副本";
    scale_up(rules) "up by {rules}" "扩容：{rules}";
    scale_down(rules) "down by {rules}" "缩容：{rules}";
    rules_are(steps, window) "{steps}, with a window of {window} s" "{steps}，稳定窗口 {window} 秒";
    pods_in(count, seconds) "{count} in {seconds} s" "每 {seconds} 秒 {count}";
    either(a, b) "{a} or {b}" "{a} 或 {b}";
    batch() "Batch" "批大小";
    batch_is(size, present, bound) "{size} for each replica (now {present}), {bound}" "每副本 {size}（现为 {present}），{bound}";
    full_replica_memory(share) "a full one reached {share} of its memory in a trial" "试验中满载副本的显存达到 {share}";
    policy_keeps_batch(slots) "the policy does as well with the present {slots}, so nothing need change" "该策略沿用当前的 {slots} 效果相当，无需更改";
    bound_by_slo() "the largest at which a full replica keeps the promise" "这是满载时仍能满足服务目标的最大值";
    bound_by_memory() "the largest that stays under the memory ceiling with headroom" "这是留出余量后不超过显存上限的最大值";
    bound_by_measured() "as far as the profile goes; a larger one may do better, and needs measuring" "这是画像覆盖的上限；更大的值也许更好，但需要实测";
    assumes() "Assumed" "假设";
    platform_is(router, startup, load, drain, scrape, delay) "a {router} router; pods start in {startup}, load in {load} and drain for up to {drain}; scrapes every {scrape}, seen {delay} later" "路由为 {router}；Pod 启动 {startup}、加载 {load}、至多排空 {drain}；每 {scrape} 抓取一次，{delay} 后可见";
    winner() "the best policy" "最佳策略";
    guide() "the guide's start" "指南的起点";
    present() "your HPA" "现有的 HPA";
    fixed() "the smallest fixed fleet" "最小固定规模";
    on_unseen() "On held-out traffic" "在留出的流量上";
    replicas_column() "replicas" "副本数";
    batch_column() "batch" "批大小";
    mean_replicas() "mean replicas" "平均副本数";
    replica_hours() "replica-hours" "副本小时";
    worst_seed() "worst" "最差";
    peak_memory() "peak memory" "显存峰值";
    memory_risk() "OOM risk" "显存溢出风险";
    best_on_each(tried) "By metric, of {tried} policies" "各指标的最佳策略（共试 {tried} 个）";
    as_chosen() "These are on the traffic that they were chosen on, where a policy must miss at most 0.6 of what is allowed." "以上结果来自用于选择的流量；在其上，未达标的任务不得超过允许量的 0.6。";
    cost_and_attainment() "Cost against attainment" "成本与合格率";
    every_policy() "Every policy, on the traffic that it was chosen on" "各策略在用于选择的流量上的结果";
    percent_missed() "% of tasks missed" "未达标任务的百分比";
    tried() "tried" "试过的策略";
    none_missed() "A policy that missed nothing lies on the floor." "完全没有未达标任务的策略画在最底部。";
    through_time() "The best policy through held-out traffic" "最佳策略在留出流量上的表现";
    traffic() "Traffic" "流量";
    paid_for() "paid for" "计费";
    ready() "ready" "就绪";
    metric_seen() "The metric, as the HPA saw it" "HPA 看到的指标";
    target_line() "target" "目标";
    seconds() "seconds" "秒";
    saved() "Saved" "节省";
    against_fixed() "of the fixed fleet's replica-hours" "相对于固定规模的副本小时";
    of_the_policy() "of the best policy" "最佳策略";
    tasks_per_s() "tasks/s" "任务/秒";
    percent_good() "% good" "合格百分比";
}
