//! Sessions, turnarounds and the prefix cache.

catalogue! {
    // --require-sessions
    passes(lower)
        "Even allowing for sampling error, at least {lower} of sessions meet the SLO."
        "即使计入抽样误差，会话达标率也不低于 {lower}。";
    fails(upper)
        "Even allowing for sampling error, at most {upper} of sessions meet the SLO."
        "即使计入抽样误差，会话达标率也不超过 {upper}。";
    lies_between(lower, upper)
        "The true share of good sessions could be anywhere from {lower} to {upper}."
        "真实的会话达标率在 {lower} 到 {upper} 之间。";
    judge_the_rest() "The verdict depends on the sessions that could not be judged." "结论取决于那些无法判定的会话。";
    not_played_whole()
        "Requests that exceed the server's context were skipped, so it is not shown to serve these sessions whole."
        "超出服务端上下文长度的请求被跳过，无法证明它能完整处理这些会话。";
    none_to_judge() "No request in the window belongs to a session." "测量窗口内没有属于会话的请求。";
    too_many_requests_missed() "too many of its requests missed the SLO for --require" "未达标的请求过多，不满足 --require";

    // The headline
    against_requirement(share, required) "{share} of sessions met the SLO; {required} is required." "{share} 的会话满足 SLO，要求是 {required}。";
    not_confirmed(share, required)
        "{share} of sessions met the SLO, but that does not yet confirm or rule out the required {required}."
        "{share} 的会话满足 SLO，但还不能确定是否达到 {required} 的要求。";
    beside_requests(share, of_requests)
        "{share} of sessions met the SLO, and {of_requests} of their requests did."
        "会话达标率为 {share}，请求达标率为 {of_requests}。";
    no_verdict(required)
        "{required} of sessions must meet the SLO, but there are no sessions that can be judged."
        "要求 {required} 的会话满足 SLO，但没有可以判定的会话。";

    // The lines below it
    heading() "Sessions" "会话";
    good_of(good, sessions, share, requests)
        "{good} of {sessions} ({share}) met the SLO throughout, over {requests} requests each on average."
        "{sessions}中有 {good} 个全程达标（{share}），平均每个会话 {requests} 个请求。";
    cut(count) "The window cut {count} of them short." "其中 {count} 个被测量窗口截断。";
    also_required(required, verdict) "{required} is required: {verdict}." "要求是 {required}：{verdict}。";
    missed(sessions, causes) "{sessions} missed: {causes}." "{sessions}未达标：{causes}。";
    each_had_a_miss(sessions) "{sessions} had a request that missed." "{sessions}含有未达标的请求。";
    had_a_miss(count) "{count} had a request that missed" "{count} 个含有未达标的请求";
    had_slow_turnaround(count, threshold) "{count} had a turnaround over {threshold}" "{count} 个会话的单轮等待超过 {threshold}";
    own_threshold() "their class's threshold" "所属类别的阈值";
    turnaround() "Turnaround" "单轮等待";
    turnaround_is(median, p95, most)
        "From a person's message to the final answer, the model took {median} s at the median, {p95} s at p95 and {most} s at most."
        "从用户发出消息到得到最终回答，等待模型的时间中位数为 {median} 秒，p95 为 {p95} 秒，最长 {most} 秒。";
    session_wait_is(median, p95, most)
        "The log does not mark a person's messages. Over a whole session, the model took {median} s at the median, {p95} s at p95 and {most} s at most."
        "日志未标明用户消息。按整个会话计，等待模型的时间中位数为 {median} 秒，p95 为 {p95} 秒，最长 {most} 秒。";
    some_merged(count)
        "{count} of them may each be several, since the log does not mark all of a person's messages."
        "日志未标明全部用户消息，其中 {count} 轮可能各由多轮组成。";
    some_partial(whole, partial)
        "That is of the {whole} measured whole. The window cut another {partial}, which may be longer."
        "以上只统计完整测得的 {whole} 轮。另有 {partial} 轮被测量窗口截断，实际可能更长。";
    mostly_cut() "The trials cut many sessions short, so the true capacity may be lower." "许多会话被测量窗口截断，实际容量可能更低。";
    none_whole() "None was measured from beginning to end." "没有一轮是完整测得的。";
    cache() "Cache" "前缀缓存";
    hits(share, ideal) "{share} of input tokens hit the prefix cache, against an ideal of {ideal}." "命中率为 {share}，理想值为 {ideal}。";
    hits_unknown(ideal)
        "The hit rate is unknown, since no cached tokens were reported. The ideal is {ideal}."
        "服务端未返回缓存 token 数，命中率未知。理想值为 {ideal}。";
    loss(tokens) "The gap cost {tokens} tokens of prefill." "因此多预填充了 {tokens} 个 token。";
    loss_in_time(tokens, seconds)
        "The gap cost {tokens} tokens of prefill, or an estimated {seconds} s."
        "因此多预填充了 {tokens} 个 token，估计耗时 {seconds} 秒。";
    require_a_share() "For a verdict, say what share of sessions must meet the SLO:" "如需判定是否达标，请指定会话达标率的要求：";
    see_worst() "See the worst sessions, request by request:" "逐个请求查看最差的会话：";

    // The full report
    attainment_column() "Sessions met" "会话达标率";
    bounds(share, lower, upper)
        "{share}. Allowing for sampling error, it is from {lower} to {upper}, each at 95% confidence."
        "{share}。计入抽样误差后在 {lower} 到 {upper} 之间（两端各为 95% 置信度）。";
    turnarounds() "Turnarounds" "轮次";
    turnarounds_are(whole, failed, partial)
        "Measured whole: {whole}. With a request that failed or has no end time: {failed}. Measured in part: {partial}."
        "完整测得 {whole} 轮，{failed} 轮含有失败或没有结束时间的请求，{partial} 轮只测得一部分。";
    by_turn() "Each new turn number was taken as a person's message." "轮次编号变化处视为用户的新消息。";
    by_finish_reason() "A reply that called no tool was taken as the final answer." "不调用工具的回复视为最终回答。";
    by_nothing() "Each session was taken as one turnaround." "每个会话被当作一轮。";
    prefix_cache() "Prefix cache" "前缀缓存";
    hit_share() "Hit rate" "命中率";
    share_of_prefill(share) "That is {share} of all that the server prefilled." "这占服务端全部预填充量的 {share}。";
    ideal() "Ideal cache" "理想缓存";
    ideal_recorded() "It starts empty and never evicts." "初始为空，且从不淘汰。";
    ideal_estimated()
        "It starts empty and never evicts. Its hits are estimated, by taking each prompt to begin with its agent's previous one."
        "初始为空，且从不淘汰。命中数是估算的：假定每个提示词都以同一智能体的上一个提示词开头。";
    turnaround_s() "Turnaround (s)" "单轮等待（秒）";
    whole_turnarounds() "measured whole" "完整测得的轮次";
    worst() "Worst sessions" "最差的会话";
    requests_column() "Requests" "请求数";
    missed_column() "Missed" "未达标";
    longest_column() "Longest turnaround (s)" "最长单轮等待（秒）";
    span_column() "Time (s)" "起止时间（秒）";
    timeline_column() "Timeline" "时间线";
    timeline_key()
        "In a timeline, X is a request that missed, ~ part of a slow turnaround, = a good request, ? an unjudged one, and . time for tools or a person."
        "时间线中，X 为未达标的请求，~ 为超时轮次中的请求，= 为达标的请求，? 为无法判定的请求，. 为工具执行或用户思考的时间。";
    by_context() "TTFT (ms) by input tokens" "各输入长度的 TTFT（毫秒）";
    any_length() "all" "全部";
    hits_column() "Hits" "命中数";
    hit_p50() "Hit p50" "命中 p50";
    miss_p50() "Miss p50" "未命中 p50";
    hit_means() "A hit had at least half of its prompt in the cache." "提示词至少有一半来自缓存的请求算作命中。";

    // The page
    good_sessions(good, sessions) "{good} of {sessions} met the SLO" "{sessions}中有 {good} 个达标";
    since_session_began() "seconds since the session's first request in the window" "距该会话在窗口内首个请求的秒数";
    lane(id, start) "{id}, from {start} s" "{id}，始于 {start} 秒";
    ttft_by_context() "TTFT by context length" "TTFT 随上下文长度的变化";
    cache_hits() "Cache hits" "命中缓存";
    cache_misses() "Cache misses" "未命中缓存";
    lanes_note()
        "Each bar is a request. Subagents' are below the main agent's, and the gaps are time for tools or a person."
        "每个色块是一个请求，子智能体的请求位于主智能体下方，空白为工具执行或用户思考的时间。";
    met_slo() "met the SLO" "达标";
    missed_slo() "missed the SLO" "未达标";
    in_slow_turnaround() "in a slow turnaround" "所在轮次超时";
    not_judged() "not judged" "无法判定";
    took(seconds) "took {seconds} s" "耗时 {seconds} 秒";
    ttft_of(millis) "TTFT {millis} ms" "TTFT {millis} 毫秒";
    input_of(tokens) "{tokens} input tokens" "输入 {tokens} 个 token";
    cached_of(tokens) "{tokens} cached" "命中缓存 {tokens} 个";

    // Inside findings
    requests_seen(seen, all) " On average it holds {seen} of a session's {all} requests." "平均每个会话有 {all} 个请求，其中 {seen} 个在窗口内。";
    estimated(share) "{share} (estimated)" "{share}（估算）";
}
