//! What a sweep, a search and a comparison say of how far their answer can be trusted.

catalogue! {
    full_stop(text) "{text}." "{text}。";
    before_conditions(text) "{text}," "{text}；";
    seconds(count) "{count} s" "{count} 秒";
    minutes(count) "{count} minutes" "{count} 分钟";
    hours(count) "{count} hours" "{count} 小时";

    // A search's answer
    confirmed(load, share) "{load} keeps {share} attainment, confirmed at 95% confidence" "{load} 可保持 {share} 的达标率，已在 95% 置信度下确认";
    unproven(load, share) "UNPROVEN: {load} is the highest load that was seen to reach {share} attainment" "未经证实：观测到达标率达到 {share} 的最高负载是{load}";
    none_found(share) "No load was found that keeps {share} attainment" "未找到能保持 {share} 达标率的负载";
    no_trial_ended() "No trial reached its end, so the capacity is unknown" "没有任何试验运行结束，容量未知";
    nothing_failed() "No higher load was tried, so the capacity may be higher." "未尝试更高的负载，实际容量可能更高。";
    was_interrupted() "the search was interrupted" "搜索被中断";
    last_trial_broke() "the search stopped when its last trial did not reach its end" "最后一次试验未能结束，搜索随之停止";
    stopped_between_trials() "the search was interrupted between trials, or they were chosen for another SLO or requirement" "搜索在两次试验之间被中断，或这些试验原本针对另一个 SLO 或达标率要求";
    could_not_judge() "the search stopped when no request could be judged" "没有任何请求可被判定，搜索随之停止";
    not_final(cause) "This is not the final answer: {cause}." "这不是最终结果：{cause}。";

    // What an unproven answer lacks
    too_few(good, tried, needed, time)
        "{good} of its {tried} met the SLO, which is too little evidence for 95% confidence. Proof would take about {needed}, or {time} at this load, if they do as well: give `goodput run` this load, that --duration and --require."
        "该负载的 {tried}中有 {good} 达标，不足以达到 95% 置信度。若达标率保持不变，证实约需 {needed}，即在该负载下运行 {time}：请用 `goodput run` 指定该负载、相应的 --duration 和 --require。";
    too_close(good, tried)
        "{good} of its {tried} met the SLO, which is so near the requirement that no length of run would prove it. Plan on a lower load."
        "该负载的 {tried}中有 {good} 达标，与要求过于接近，运行再久也无法证实。请按更低的负载规划。";
    backlog_unseen(tried, time)
        "Its {tried} were too few, or too close together, to show that the server keeps up. Proof would take a run of about {time} at this load."
        "该负载的 {tried}太少或到达过于集中，无法说明服务器能持续跟上。证实约需在该负载下运行 {time}。";
    offered_less(offered, time)
        "By chance its trials sent only {offered} requests a second. Proof would take a run of about {time} at this load."
        "由于随机性，该负载的试验每秒只发出 {offered} 个请求。证实约需在该负载下运行 {time}。";
    not_retested(time)
        "Its trials pass at 95% confidence, but the search chose it for passing. Proof would take one fresh trial of about {time}."
        "已有试验在 95% 置信度下通过，但该负载正是因为通过才被选中。证实还需一次约 {time}的独立试验。";
    neighbours_doubt()
        "Its own trials pass, but misses come in bursts, and the loads around it missed too often for 95% confidence. Plan on a lower load."
        "该负载自身的试验通过，但未达标请求成串出现，邻近负载的未达标率过高，不足以达到 95% 置信度。请按更低的负载规划。";

    // Why a load does not pass
    does_not_pass(load, reason) "{load} does not pass: {reason}" "{load} 未通过：{reason}";
    fell_behind() "the server fell behind, and its backlog grew" "服务器处理不过来，积压持续增长";
    ruled_out(codes) "a pass is ruled out by {codes}" "提示 {codes} 排除了通过的可能";
    too_many_missed(good, tried, limits) "{good} of {tried} met the SLO, and the others missed on {limits}" "{tried}中有 {good} 达标，其余未达标的原因是 {limits}";
    refuted(limits) "the fresh trial that was to check it missed too often, on {limits}" "用于复核的独立试验未达标过多，原因是 {limits}";
    was_lucky(good, tried) "{good} of its {tried} met the SLO, but the loads around it show that a longer run would miss too often" "该负载的 {tried}中有 {good} 达标，但邻近负载的试验表明，运行更久会有过多请求未达标";
    failure_is_unproven() "that is as observed, without 95% confidence" "这只是观测结果，未达到 95% 置信度";
    misses_nearby() "the misses at the loads around it" "邻近负载的未达标请求";
    other_causes() "causes that its report gives" "其报告中列出的原因";

    // A sweep's marks
    no_stage_ended() "No load level reached its end, so the peak is unknown" "没有任何负载档位运行结束，峰值未知";
    not_reached(loads) "These load levels were not measured: {loads}. Repeat the command to resume." "以下负载档位尚未测量：{loads}。重复同一命令可继续。";
    no_peak() "No load level is shown to deliver any goodput" "没有任何负载档位被证实产生有效吞吐";
    peak_may_lie_beyond() "No heavier load was measured, so the peak may lie beyond it." "未测量更高的负载，峰值可能还在其后。";
    peak_is_no_capacity(reason) "Do not plan on this load: {reason}." "请勿按该负载规划：{reason}。";
    requirement_fails(share) "it fails the required {share} attainment" "它未达到要求的 {share} 达标率";
    observed_in(requests) "that is as observed in {requests}" "这是 {requests}的观测结果";
    keeping_up_unknown() "the run was too short to show that the server keeps up there" "运行太短，无法说明服务器在该负载下能持续跟上";

    // A comparison at a load that neither side is strained by
    capped(change) "The offered load caps the goodput of both, so this does not show which has more capacity (B's goodput: {change})" "双方的有效吞吐都受限于施加的负载，无法据此判断哪一方容量更大（B 的有效吞吐：{change}）";
    latency_lower(name, share, b, a) "B's mean {name} is {share} lower ({b} ms against {a} ms)" "B 的平均 {name} 低 {share}（{b} 毫秒，A 为 {a} 毫秒）";
    latency_higher(name, share, b, a) "B's mean {name} is {share} higher ({b} ms against {a} ms)" "B 的平均 {name} 高 {share}（{b} 毫秒，A 为 {a} 毫秒）";
    latency_alike(name, b, a) "mean {name} does not differ significantly ({b} ms for B, {a} ms for A)" "平均 {name} 差异不显著（B 为 {b} 毫秒，A 为 {a} 毫秒）";
    latency_untested(name, b, a) "mean {name} is {b} ms for B and {a} ms for A, from too few requests to tell them apart" "平均 {name}：B 为 {b} 毫秒，A 为 {a} 毫秒，请求太少，无法判断差异是否显著";
    end_to_end() "end-to-end time" "完整响应时间";
}
