//! The reports of a sweep and a search.

catalogue! {
    full_stop(text) "{text}." "{text}。";
    seconds(count) "{count} s" "{count} 秒";
    minutes(count) "{count} minutes" "{count} 分钟";
    hours(count) "{count} hours" "{count} 小时";
    share_within_slo(share) "{share} of requests within the SLO" "达标率 ≥ {share}";
    sessions_within_slo(share) "{share} of sessions within the SLO" "会话达标率 ≥ {share}";

    // One load level
    gives(load, good, all, share, output)
        "At {load}, goodput is {good} tokens/s out of a throughput of {all}: {share} of requests met the SLO, with {output} of the output."
        "{load} 时，有效吞吐 {good} token/s，总吞吐 {all} token/s；达标率 {share}，有效输出占比 {output}。";
    sessions_met(share) "Of the sessions, {share} met the SLO." "会话达标率为 {share}。";
    so_many_agents(loads) "{loads} agents" "{loads} 个智能体";
    so_many_sessions(loads) "{loads} sessions/s" "会话速率 {loads}/s";
    so_far() "So far" "已有结果";
    met_at(load, share, requests) "At {load}, {share} of {requests} met the SLO." "{load} 时，{requests}中有 {share} 达标。";
    at_load(load, reason) "At {load}, {reason}." "{load} 时，{reason}。";
    of_the_misses(causes) "Of the requests that missed, {causes}." "未达标的请求中，{causes}。";
    in_worst_run(causes) "In its worst run, {causes}." "最差的一次测试中，{causes}。";
    could_not_keep_up() "The server could not keep up, and its backlog grew." "服务端处理不过来，请求持续积压。";
    cannot_pass(codes) "It cannot pass, because of the warning {codes}." "因存在提示 {codes}，该负载不能判为达标。";
    over_threshold(name, found, threshold) "{name} was {found} ms, over its threshold of {threshold}." "{name} 为 {found} 毫秒，超过阈值 {threshold}。";
    too_few_to_tell(target) "That sample is too small to confirm or rule out {target}." "样本太少，还不能确定是否满足“{target}”。";
    costs_at(load) "This is at {load}." "以上按{load} 计算。";
    too_few_for_p99(loads, time) "Too few requests for a p99 at {loads}. Run each for about {time}." "{loads} 时请求数太少，p99 不可靠。建议每档运行约 {time}。";
    too_few_for_p99_once(load, time) "Too few requests for a p99 at {load}. Run it for about {time}." "{load} 时请求数太少，p99 不可靠。建议运行约 {time}。";

    // A sweep's headline
    highest_keeps(load, target) "The highest load tested that keeps {target} is {load}." "已测档位中，满足“{target}”的最高负载为{load}。";
    none_keeps(target) "No load tested keeps {target}." "已测的负载都不能满足“{target}”。";
    none_confirmed(target) "No load tested is confirmed to keep {target}." "已测的负载都还不能确认满足“{target}”。";
    best_was(share, load) "The best was {share}, at {load}." "最好的一档是{load}，达标率为 {share}。";
    peaks(goodput, load, share, unit)
        "Goodput peaks at {goodput} {unit} at {load}, where {share} of requests met the SLO."
        "有效吞吐 (Goodput) 在{load} 时最高，为 {goodput} {unit}，此时达标率为 {share}。";
    no_peak() "No load tested is known to deliver any output within the SLO." "已测的负载都没有测到满足 SLO 的输出。";
    no_level_ended() "No load level ran to its end, so there is no result." "没有任何负载档位完整跑完，因此没有结果。";
    stopped_before(loads) "The sweep stopped before it had measured {loads}." "测试中途停止，{loads} 尚未测完。";
    not_reached(loads) "The sweep has not yet measured {loads}. Repeat the command to resume." "以下负载档位尚未测试：{loads}。重新执行同一命令可续测。";
    peak_may_lie_beyond() "No heavier load was measured, so the peak may lie beyond it." "没有测更高的负载，真正的峰值可能更高。";
    peak_is_no_capacity(reason) "Do not plan on this load: {reason}." "请勿按该负载规划容量：{reason}。";
    requirement_fails(target) "it does not keep {target}" "不满足“{target}”";

    // A sweep of someone's totals
    stated_fastest(load, check, throughput)
        "The fastest load that keeps {check} is {load}, with a throughput of {throughput} tokens/s."
        "满足 {check} 且吞吐最高的档位是{load}，总吞吐为 {throughput} token/s。";
    stated_heaviest(load, check)
        "The heaviest load that keeps {check} is {load}. The totals give no throughput for it. (self-reported)"
        "满足 {check} 的最高档位是{load}，汇总数据没有给出该档的总吞吐。（厂商自报）";
    stated_lacks_check() "These totals lack the latencies that the percentile check needs, so no load is known to pass it." "这些汇总数据缺少分位数检查所需的延迟，无法判断哪一档通过。";
    stated_at(load, throughput) "At {load}, throughput is {throughput} tokens/s." "{load} 时，总吞吐为 {throughput} token/s。";
    stated_fails(load) "It fails at {load}." "{load} 时不达标。";
    too_many_failed() "Too many requests failed there." "该档失败的请求过多。";
    stated_has_no_goodput()
        "It is unknown, and so are its cost and the replicas for a demand. A percentile does not show how many requests met the whole SLO, so that throughput is only an upper bound."
        "未知，因此也算不出成本和所需副本数。分位数不能说明有多少请求同时满足 SLO 的各项要求，总吞吐只是它的上限。";
    stated_lacks(latencies) "The totals do not give {latencies}, so that was not checked." "汇总数据没有给出{latencies}，因此未作检查。";
    ask_for_log_at(load) "Ask for the log of every request at {load}, failed ones too, and run `goodput report` on it." "请索取{load} 时包含失败请求的逐请求日志，再用 `goodput report` 核验。";
    stated_units() "Throughput is in output tokens/s, and latencies are in ms, as the source states them." "总吞吐的单位为输出 token/s，延迟的单位为毫秒，均为对方自报。";
    ask_for_logs() "Ask for a log of every request at each load, failed ones too." "请索取各档位包含失败请求的逐请求日志。";

    // A sweep of several request lengths
    input_of(tokens) "input {tokens}" "输入 {tokens}";
    output_of(tokens) "output {tokens}" "输出 {tokens}";
    batch_of(inputs) "batch {inputs}" "批量 {inputs}";
    most_goodput_at(goodput, unit, load) "The most goodput to plan on is {goodput} {unit}, at {load}." "可用于规划的有效吞吐最高为 {goodput} {unit}，对应{load}。";
    length_of(place, count) "Size {place} of {count}" "第 {place}/{count} 种请求大小";
    load_with(load, lengths) "{load} ({lengths})" "{load}（{lengths}）";
    holds_from(target, most, least) "The highest load tested that keeps {target} goes from {most} down to {least}." "满足“{target}”的最高已测负载随请求大小而变：从{most}到{least}。";
    holds_at_every_length(target, load) "The highest load tested that keeps {target} is {load}, at every size." "各种请求大小下，满足“{target}”的最高已测负载都是{load}。";
    none_holds_with(lengths) "No load tested is confirmed to with {lengths}." "以下请求大小没有确认达标的负载：{lengths}。";
    repeat_to_resume() "Repeat the command, with the same --out, to resume." "用相同的 --out 重新执行该命令即可续测。";
    lengths_column() "Tokens" "token 长度";
    requests_column() "Request" "请求大小";
    bought_column() "cost, bought" "按量成本";
    rented_column() "cost, rented" "租用成本";
    each_at_its_best(unit) "Each row is at the load to plan on. Throughput and goodput are in {unit}." "每行取可用于规划的负载，吞吐的单位为{unit}。";

    // A sweep's other lines
    peak() "Peak" "峰值";
    knee() "Knee" "拐点";
    within_slo() "Safe load" "安全负载";
    too_much() "Fails" "未达标档位";
    unconfirmed() "Unsure" "尚未确认";
    percentile_check() "Check" "分位数检查";
    knee_is(load) "Throughput and latency are best balanced at {load}." "吞吐与延迟的平衡点在{load}。";
    fastest_passing(load, throughput, requests, check, unit)
        "Of the loads that keep {check}, {load} has the most throughput: {throughput} {unit}, as observed in {requests}."
        "满足“{check}”且吞吐最高的负载是{load}，总吞吐为 {throughput} {unit}（基于 {requests}的观测）。";
    none_passes(check) "No load tested keeps {check}." "已测的负载都不能满足 {check}。";
    default_check() "The percentile check is the SLO at p95. Set your own with --screen." "分位数检查默认取 SLO 各阈值的 p95，可用 --screen 自行指定。";
    keeping_up_unknown() "The run was too short to show that the server keeps up there." "该档测试时间太短，无法判断服务端能否持续承受。";

    // A sweep's tables
    concurrency() "Concurrency" "并发数";
    rate() "Requests/s" "请求速率";
    conversation_rate() "Conversations/s" "会话速率";
    input_length() "Input tokens" "输入长度";
    agents() "Agents" "智能体数";
    session_rate() "Sessions/s" "会话速率";
    sessions_column() "sessions met" "会话达标率";
    set_rate() "Rate" "设定速率";
    offered() "offered" "实际发送";
    offered_means() "Offered is what was really sent, and achieved what was completed." "到达时间是随机的，实际发送速率会偏离设定值。";
    achieved() "achieved" "实际完成";
    request_rate() "req/s" "完成速率";
    met_slo() "met SLO" "达标率";
    good_output_column() "good output" "有效输出";
    result() "result" "结论";
    range_column() "goodput range" "有效吞吐范围";
    notes_column() "notes" "备注";
    passes() "pass" "通过";
    fails() "fail" "未通过";
    unsure() "unsure" "待确认";
    not_run() "not run" "未运行";
    peak_mark() "peak" "峰值";
    knee_mark() "knee" "拐点";
    fastest_mark() "fastest that passes" "通过且最快";
    overloaded() "overloaded" "过载";
    falls_behind() "backlog grows" "持续积压";
    units()
        "Throughput and goodput are in output tokens/s, rates in requests/s, and latencies in ms."
        "速率的单位是请求/秒，吞吐是输出 token/s，延迟是毫秒。有效输出指达标请求的输出占比。";
    dash_means() "A dash is a percentile that is unknown, or that falls on a request that failed." "短横线表示该分位数未知，或落在了失败的请求上。";
    of_repeats(count)
        "Rates are means of {count} runs. Each percentile is the worst run's, and every run must pass."
        "速率和吞吐是 {count} 次测试的平均值。分位数取最差的一次，每次都通过才算通过。";
    warmup_counts() "Goodput counts the tokens that arrived in the window, even those of warm-up requests." "有效吞吐按窗口内到达的 token 计算，可能包含预热请求的输出。";
    first_run() "First run" "首次测试";

    // A search's headline
    confirmed(load, target) "The capacity is {load}: it keeps {target}, confirmed at 95% confidence." "最大可承受负载为{load}：满足“{target}”，已在 95% 置信度下确认。";
    plan_on_confirmed(load, target) "Plan on {load}: it keeps {target}, confirmed at 95% confidence." "请按{load} 规划容量：该负载满足“{target}”，已在 95% 置信度下确认。";
    stopped_settled(time) "The search stopped after {time}, since more time would change little." "继续测试也不会明显改变结论，搜索在 {time}后结束。";
    stopped_by_budget() "The search stopped because too little of its budget was left." "剩余的时间预算不足，搜索随之结束。";
    stopped_by_trials() "The search stopped because it had reached its limit of trials." "尝试次数已达上限，搜索随之结束。";
    unproven(load, target) "The highest load seen to keep {target} is {load}, but that is UNPROVEN." "观测到满足“{target}”的最高负载为{load}，但未经证实。";
    unsure_means() "An unsure trial was too short to confirm or rule out the target by itself." "“待确认”表示这一轮的样本太少，单凭它还不能判断是否达标。";
    none_found(target) "No load that was tried keeps {target}." "尝试过的负载都不能满足“{target}”。";
    fails_alone(target) "Even one request at a time does not keep {target}." "即使一次只发一个请求，也不能满足“{target}”。";
    no_trial_ended() "No trial ran to its end, so the capacity is unknown." "没有任何一轮测试完整跑完，容量未知。";
    nothing_failed() "No higher load was tried, so the capacity may be higher." "没有尝试更高的负载，实际容量可能更高。";
    not_final(cause) "This is not the final answer: {cause}." "这不是最终结果：{cause}。";
    was_interrupted() "the search was interrupted" "搜索被中断";
    last_trial_broke() "the search stopped when its last trial did not reach its end" "最后一轮测试没有跑完，搜索随之停止";
    stopped_between_trials() "the search was interrupted between trials, or they were chosen for another SLO or requirement" "搜索在两轮测试之间被中断，或这些测试原本针对另一个 SLO 或达标率要求";
    could_not_judge() "the search stopped when no request could be judged" "所有请求都无法判定，搜索随之停止";

    // What an unproven answer lacks
    too_few(good, tried, needed, time)
        "{good} of its {tried} met the SLO, which is too little evidence for 95% confidence. Proof would take about {needed}, or {time} at this load, if they do as well."
        "该负载的 {tried}中有 {good} 达标，但样本太少，达不到 95% 置信度。若达标率不变，约需 {needed}才能证实，即在该负载下运行 {time}。";
    too_close(good, tried)
        "{good} of its {tried} met the SLO, which is so near the requirement that no length of run would prove it. Plan on a lower load."
        "该负载的 {tried}中有 {good} 达标，与要求过于接近，运行再久也无法证实。请按更低的负载规划。";
    backlog_unseen(tried, time)
        "Its {tried} were too few, or too close together, to show that the server keeps up. Proof would take a run of about {time} at this load."
        "该负载的 {tried}太少或过于集中，无法判断服务端能否持续承受。约需在该负载下运行 {time}才能证实。";
    offered_less(offered, time)
        "By chance its trials sent only {offered} requests a second. Proof would take a run of about {time} at this load."
        "由于到达时间随机，该负载实际每秒只发出了 {offered} 个请求。约需在该负载下运行 {time}才能证实。";
    not_retested(time)
        "Its trials pass at 95% confidence, but the search picked it for passing, which favours a lucky result. Proof would take one fresh trial of about {time}."
        "已有测试在 95% 置信度下达标，但它正是因为达标才被选中的，可能有运气成分。还需一轮约 {time}的独立测试才能证实。";
    neighbours_doubt()
        "Its own trials pass, but misses come in bursts, and the loads around it missed too often for 95% confidence. Plan on a lower load."
        "该负载自身的测试达标，但未达标请求往往集中出现，相邻负载的未达标率过高，达不到 95% 置信度。请按更低的负载规划。";

    // Why a load does not pass
    fell_behind() "the server fell behind, and its backlog grew" "服务端处理不过来，请求持续积压";
    ruled_out(codes) "a pass is ruled out by {codes}" "因存在提示 {codes}，不能判为达标";
    too_many_missed(good, tried, limits) "{good} of {tried} met the SLO, and the others missed on {limits}" "{tried}中有 {good} 达标，其余未达标的原因是：{limits}";
    refuted(limits) "the fresh trial that was to confirm it missed too often, on {limits}" "用于复核的独立测试中未达标请求过多，原因是：{limits}";
    was_lucky(good, tried) "{good} of its {tried} met the SLO, but the loads around it show that a longer run would miss too often" "{tried}中有 {good} 达标，但相邻负载的结果表明，运行更久会有过多请求未达标";
    failure_is_unproven() "that is as observed, without 95% confidence" "这只是观测结果，未达到 95% 置信度";
    too_near_capacity() "trials so near the capacity are seldom conclusive" "负载过于接近容量上限，测试难以得出确定结论";
    misses_nearby() "misses at nearby loads" "相邻负载下有请求未达标";
    other_causes() "causes that its report gives" "见该次测试的报告";

    // A search's other lines, and its table
    confirmed_label() "Confirmed" "已确认";
    confirmed_at(load) "The highest load that passes at 95% confidence is {load}." "在 95% 置信度下达标的最高负载是{load}。";
    also_passes(load) "It also passed at {load}, but that is UNPROVEN." "{load} 时也观测到达标，但未经证实。";
    estimate_label() "Estimate" "容量估计";
    estimate_is(load, basis) "The capacity is estimated at {load}, by {basis}." "容量估计为{load}，依据是{basis}。";
    estimate_range(low, high) "It probably lies between {low} and {high}." "实际容量很可能在 {low} 到 {high} 之间。";
    by_model() "a model of the server that was fitted to the trials" "根据各轮测试拟合的服务端模型";
    by_counts() "a curve through the trials' misses" "各轮测试未达标率的拟合曲线";
    confirmed_nowhere() "No load has had enough requests to pass at 95% confidence." "各负载的请求数都不足以达到 95% 置信度。";
    trials(seconds) "Trials ({seconds} s)" "各轮测试（共 {seconds} 秒）";
    seconds_column() "seconds" "时长（秒）";
    verdict_column() "result" "累计结论";
    to_bracket() "find a range" "确定范围";
    to_narrow() "narrow it" "缩小范围";
    to_lengthen() "run longer" "延长测试";
    to_confirm() "confirm" "复核";
    one_at_a_time() "one at a time" "逐个发送";

    // What to do next
    demo_begins() "Measuring a simulated server for about 40 s, as these commands would:" "正在测试一个模拟服务，约需 40 秒，相当于执行以下命令：";
    after_demo() "Measure your own server. Put in its URL:" "测试你自己的服务（请换成它的地址）：";
    resume() "Resume it. Finished runs are kept:" "继续测试，已完成的部分会保留：";
    resume_for_longer() "Give it more time, for a closer estimate and a confirmed load. Finished runs are kept:" "增加时间预算，以缩小估计范围并确认负载，已完成的部分会保留：";
    resume_when_healthy() "Check that the server is healthy, then resume. Finished runs are kept:" "确认服务端正常后继续测试，已完成的部分会保留：";
    find_limit(low, high) "Find the exact limit, between {low} and {high}:" "在{low} 与{high} 之间找出确切的上限：";
    find_lower() "Look for a lower load that meets the SLO:" "在更低的负载中找出能达标的上限：";
    try_heavier() "Try heavier loads, to find where it stops meeting the SLO:" "继续加大负载，找出不再达标的位置：";
    run_longer(load) "Run {load} for longer, to confirm it:" "延长{load} 的测试以确认结论：";
    confirm_lower(load) "Confirm a lower load, such as {load}:" "改为验证更低的负载，例如{load}：";
    plan_on(load) "Plan on {load}." "请按{load} 规划容量。";
    plan_on_at_most(load, above) "Plan on at most {load}. To see what goes wrong at {above}:" "规划容量时不要超过{load}。查看{above} 时的问题：";
    inspect(load) "See the run at {load} in detail:" "查看{load} 的详细报告：";
    load_is_not_the_cause()
        "A lower load will not help. Fix the server or relax the SLO, after a look at this run:"
        "降低负载没有用，需要修复或优化服务端，或放宽 SLO。先查看这次测试的详情：";
}
