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

    // Labels
    verdict() "Verdict" "结论";
    gate() "Gate" "门禁";
    varied() "Varied" "变量";
    refused() "REFUSED: these two cannot be compared" "拒绝比较：两者不可比";
    better(change) "B's goodput is higher than A's ({change}), beyond the noise" "B 的有效输出高于 A（{change}），超出噪声";
    worse(change) "B's goodput is lower than A's ({change}), beyond the noise" "B 的有效输出低于 A（{change}），超出噪声";
    within_noise(change) "B's goodput differs from A's by no more than the noise ({change})" "B 与 A 的有效输出之差不超过噪声（{change}）";
    cannot_tell(change) "unknown: goodput, or its noise, cannot be told from these ({change})" "未知：无法据此确定有效输出或其噪声（{change}）";
    not_equal_capacity() "NOT equal capacity: see the findings" "不是同等的有效容量：见疑点";
    regressed(share) "FAIL: goodput or attainment fell by more than {share}" "未通过：有效输出或合格率下降超过 {share}";
    not_regressed(share) "PASS: neither goodput nor attainment is shown to have fallen by more than {share}" "通过：没有证据表明有效输出或合格率下降超过 {share}";
    gate_not_shown() "FAIL: the evidence cannot rule out a regression" "未通过：现有证据无法排除退步";
    differs(field, a, b) "{field}: {a} → {b}" "{field}：{a} → {b}";
    change() "change" "变化";
    noise() "noise" "噪声";
    beyond_noise() "beyond it" "是否超出";
    yes() "yes" "是";
    no() "no" "否";
    one_batch(batch, input, output, total) "B = {batch}, In = {input}, Out = {output}, T = {total}" "批大小 B = {batch}，输入 In = {input}，输出 Out = {output}，总时间 T = {total}";
    formula() "formula" "公式";
    undefined() "undefined" "无定义";
    total_rate() "input + output tokens/s" "输入 + 输出词元/秒";
    output_rate() "output tokens/s" "输出词元/秒";
    decode_rate() "decode tokens/s, whole batch" "解码词元/秒（整批）";
    user_rate() "decode tokens/s, one user" "解码词元/秒（单用户）";
    per_token() "ms for each later token" "后续每词元毫秒数";
    residual() "unexplained ms" "未解释的毫秒数";
    stated_decode_rate() "whole batch, by D alone" "整批速率（仅按 D）";
    stated_user_rate() "one user, by D alone" "单用户速率（仅按 D）";
    total_column() "in+out/s" "输入+输出/秒";
    output_column() "out/s" "输出/秒";
    decode_column() "decode/s" "解码/秒";
    user_column() "user/s" "单用户/秒";
    per_token_column() "ms/token" "毫秒/词元";
    each_row() "Each row" "逐行";
    batch_means() "Means by batch size" "按批大小取均值";
    row_count() "rows" "行数";
    formulas() "Formulas" "公式";
    symbols() "B is the batch size, T the total time, F the time to the first token and D the stated time for each later one." "B 为批大小，T 为总时间，F 为首词元时间，D 为所报告的后续每词元时间。";
    batch_is_no_goodput() "A batch has no queue and no promise, so none of these is goodput. Input tokens are read, not generated." "静态批次没有排队也没有服务目标，这些都不是有效输出。输入词元是被读取的，不是生成的。";
    one_token() "With one output token nothing is decoded, so the decode figures are undefined." "只有一个输出词元时没有解码过程，解码指标无定义。";
    dry_run() "Dry run" "试算";
    would_send(tasks, input, output) "{tasks}, with {input} input tokens and at most {output} output tokens" "{tasks}，输入 {input} 个词元，输出至多 {output} 个";
    about(text) "about {text}" "约 {text}";
    over_seconds(text, seconds) "{text}, arriving over {seconds} s" "{text}，在 {seconds} 秒内到达";
    server_decides() "how many tasks a closed loop sends in a given time depends on the server; give --requests for totals" "闭环在给定时间内发出多少任务取决于服务器；给出 --requests 可得总量";
    nothing_sent() "Nothing was sent. Warm-up, cool-down and retries would add to these." "未发送任何请求。预热、冷却与重试还会增加用量。";
    tokens_a_task() "Tokens a task" "每任务词元数";
    min() "min" "最小";
    input_column() "input" "输入";
    output_limit() "output" "输出";
    concurrency() "Concurrency" "并发数";
    rate() "Tasks/s" "每秒任务数";
    input_length() "Input tokens" "输入词元数";
    at_concurrency(load) "a concurrency of {load}" "并发 {load}";
    at_rate(load) "{load} tasks/s" "每秒 {load} 个任务";
    conversation_rate() "Conversations/s" "每秒对话数";
    at_conversation_rate(load) "{load} conversations/s" "每秒 {load} 个对话";
    at_input(load) "{load} input tokens" "输入 {load} 个词元";
    noted_first(note, text) "({note}) {text}" "（{note}）{text}";
    first_run() "First run" "首次运行";
    peak() "Peak" "峰值";
    knee() "Knee" "拐点";
    passing() "Passing" "通过筛选";
    stage_gives(load, good, generated, share)
        "{load}: {good} good output tokens/s, of {generated} generated; attainment {share}"
        "{load}：每秒 {good} 个有效输出词元，毛输出为每秒 {generated} 个；合格率 {share}";
    knee_is(load) "{load}, with the most throughput for each second that a task takes" "{load}，单位响应时间的吞吐最高";
    fastest_passing(load, generated, screen) "{load} is the fastest stage that passes {screen}, at {generated} output tokens/s" "通过筛选的最快档位是{load}，筛选条件为 {screen}，毛输出为每秒 {generated} 个词元";
    none_passes(screen) "no stage passes {screen}" "没有档位通过 {screen}";
    default_screen() "the SLO at p95; set your own with --screen" "取服务目标的 p95；可用 --screen 自行指定";
    highest_required(load, share) "{load} is the highest that is shown to keep {share} attainment" "{load} 是证实达到 {share} 合格率的最高档位";
    none_required(share) "no stage is shown to keep {share} attainment" "没有档位被证实达到 {share} 合格率";
    range_column() "range" "范围";
    marks_column() "notes" "备注";
    passes() "pass" "通过";
    fails() "fail" "未通过";
    unsure() "unsure" "无法判定";
    knee_mark() "knee" "拐点";
    fastest_mark() "fastest" "最快";
    not_run() "not run" "未运行";
    falls_behind() "backlog grows" "积压增长";
    of_repeats(count) "Rates are means of {count} runs. A percentile is the worst run's, and the screen must hold in all." "速率为 {count} 次运行的均值。百分位取最差的一次，筛选须每次都通过。";
    shown() "Shown" "已证实";
    shown_at(load) "{load} is the highest that passes with 95% confidence" "{load} 是以 95% 置信度通过的最高负载";
    shown_nowhere() "no load has had enough tasks to pass with 95% confidence" "没有任何负载的任务数足以达到 95% 置信度";
    beyond() "Beyond" "再高";
    trials(seconds) "Trials, {seconds} s" "试验，共 {seconds} 秒";
    seconds_column() "seconds" "秒";
    verdict_column() "so far" "累计结论";
    to_bracket() "bracket" "定界";
    to_narrow() "narrow" "缩小";
    to_lengthen() "lengthen" "延长";
    to_confirm() "confirm" "确认";
    one_at_a_time() "one at a time" "逐个发送";
}
