//! The answer for one run or log: its headline, why requests missed, and what to do next.

catalogue! {
    // The headline
    against_requirement(share, required) "{share} of requests met the SLO; {required} is required." "{share} 的请求满足 SLO，要求是 {required}。";
    not_confirmed(share, required)
        "{share} of requests met the SLO, but that does not yet confirm or rule out the required {required}."
        "{share} 的请求满足 SLO，但还不能确定是否达到 {required} 的要求。";
    delivered(share, goodput, unit)
        "{share} of requests met the SLO, for a goodput of {goodput} {unit}."
        "{share} 的请求满足 SLO，有效吞吐 (Goodput) 为 {goodput} {unit}。";
    met(share) "{share} of requests met the SLO." "{share} 的请求满足 SLO。";
    only_a_summary()
        "The file is only a summary, so it cannot show how many requests met the SLO."
        "该文件只有汇总数据，无法得知有多少请求满足 SLO。";
    no_requests() "No request was scheduled in the measured window, so there is no result." "测量窗口内没有请求，因此没有结果。";
    none_judged(unjudged, requests)
        "It is unknown how many requests met the SLO: {unjudged} of {requests} could not be judged."
        "无法得知有多少请求满足 SLO：{requests}中有 {unjudged} 个无法判定。";
    qualified(headline, caveats) "{headline} ({caveats})" "{headline}（{caveats}）";
    claim_contradicted() "the log contradicts a claim" "有宣称指标与日志不符";
    at_most(share) "At most {share}" "至多 {share}";

    // The lines below it
    confidence() "Confidence" "置信度";
    at_least_with_error(lower)
        "Even allowing for sampling error, it is at least {lower} (95% confidence)."
        "即使计入抽样误差，达标率也不低于 {lower}（95% 置信度）。";
    at_most_with_error(upper)
        "Even allowing for sampling error, it is at most {upper} (95% confidence)."
        "即使计入抽样误差，达标率也不超过 {upper}（95% 置信度）。";
    good_of(good, requests, share) "{good} of {requests} met the SLO ({share})." "{requests}中有 {good} 个达标（{share}）。";
    good_output(share) "They produced {share} of the output." "达标请求的输出占全部输出的 {share}。";
    unjudged(count) "Another {count} could not be judged." "另有 {count} 个无法判定。";
    from_earlier_requests()
        "That good output came from requests that were already in flight when measuring began."
        "这些有效输出来自测量开始时已在途的请求。";
    model_named(name) "model {name}" "模型 {name}";
    goodput_of(good, all, source)
        "{good} tokens/s met the SLO, out of a throughput of {all} ({source})."
        "达标的输出为 {good} token/s，总吞吐为 {all} token/s（{source}）。";
    throughput_only(all, source, unit) "Unknown. Throughput was {all} {unit} ({source})." "未知。总吞吐为 {all} {unit}（{source}）。";
    tested() "Tested" "测试条件";
    load_for(load, seconds) "{load} for {seconds} s" "{load}，持续 {seconds} 秒";
    lasting(seconds) "{seconds} s of traffic" "时长 {seconds} 秒";
    mean_lengths(input, output) "{input} input and {output} output tokens on average" "平均输入 {input} token、输出 {output} token";
    mean_output(output) "{output} output tokens on average" "平均输出 {output} token";
    cost_is(cost, hourly, lot)
        "A {lot} cost {cost}, at a GPU cost of {hourly} an hour."
        "GPU 每小时费用为 {hourly} 时，每{lot} 的成本为 {cost}。";
    cost_at_most(cost, hourly, lot)
        "A {lot} cost at most {cost}, at a GPU cost of {hourly} an hour."
        "GPU 每小时费用为 {hourly} 时，每{lot} 的成本不超过 {cost}。";
    price() "Price" "价格";
    price_is(cost, prices) "Buying tokens costs {cost} for a million good ones, at {prices}." "按 token 付费（{prices}）时，每百万有效 token 的费用为 {cost}。";
    no_price()
        "The cost in tokens is unknown. It needs a record of each request, some good requests, and the token counts of every attempt that may have given output, failed ones too."
        "无法计算按 token 付费的费用：需要逐请求记录、至少一个达标请求，以及每次可能产生了输出的尝试（包括失败的）的 token 数。";
    prices(input, output) "{input} for a million input tokens and {output} for output" "每百万 token 输入 {input}、输出 {output}";
    prices_with_cached(input, cached, output)
        "{input} for a million input tokens, {cached} for cached input and {output} for output"
        "每百万 token 输入 {input}、缓存命中的输入 {cached}、输出 {output}";
    no_cached_counts() "No reply gave a count of cached tokens within its input, so all input is at the full price." "没有响应给出输入中缓存命中的 token 数，全部输入按原价计算。";
    month_of_tokens(bill) "The demand would cost {bill} a month in tokens." "按 token 付费，满足该需求每月需要 {bill}。";
    month_of_replicas(replicas, bill) "Renting {replicas} costs {bill} a month." "租用 {replicas}每月需要 {bill}。";
    break_even(millions)
        "Renting is cheaper once each replica serves more than {millions} million good tokens a month."
        "每个副本每月的有效 token 超过 {millions}M 时，租用 GPU 更便宜。";
    tokens_are_cheaper(rented, lot)
        "At the planned load, renting costs {rented} for a {lot}, so buying is cheaper at any volume."
        "按规划负载，租用 GPU 每{lot} 的成本为 {rented}，因此无论用量多大，按 token 付费都更便宜。";
    assumes_same_attainment() "This assumes that both meet the SLO as often as this run did." "这里假设两种方式的达标率都与本次测试相同。";
    no_cost(plural) "There were no good {plural} to put a price on." "没有有效{plural}，无法计算成本。";
    not_measured() "That is an estimate, and was not measured." "这是估算值，并非实测。";
    misses() "Misses" "未达标";
    estimate() "Estimate" "扩容估算";
    threshold_column() "SLO" "SLO 阈值";
    other_latencies() "Other latencies (ms)" "其他延迟（毫秒）";

    // Why requests missed
    missed(requests, causes) "{requests} missed: {causes}." "{requests}未达标：{causes}。";
    all_missed(requests, causes) "All {requests} missed: {causes}." "{requests}全部未达标：{causes}。";
    missed_overlapping(requests, causes)
        "{requests} missed, some for more than one reason: {causes}."
        "{requests}未达标（部分请求有多个原因）：{causes}。";
    too_slow(count, metric, threshold) "{count} had {metric} over {threshold}" "{count} 个{metric}超过 {threshold}";
    too_slow_for_class(count, metric) "{count} had {metric} over their class's threshold" "{count} 个{metric}超过所属类别的阈值";
    a_ttft() "a TTFT" "TTFT";
    a_tpot() "a TPOT" "TPOT";
    an_answer_time() "a time to first answer token" "首个回答 token 延迟";
    a_stall() "a stall" "最长停顿";
    an_e2e() "an end-to-end time" "端到端延迟";
    failed_quality(count) "{count} failed the quality check" "{count} 个未通过质量检查";
    had_no_output(count) "{count} had no output" "{count} 个没有任何输出";
    got_status(count, status) "{count} got HTTP {status}" "{count} 个返回 HTTP {status}";
    could_not_connect(count) "{count} could not connect" "{count} 个连接失败";
    failed_tls(count) "{count} failed the TLS handshake" "{count} 个 TLS 握手失败";
    got_no_reply(count) "{count} got no reply" "{count} 个没有收到响应";
    got_stream_error(count) "{count} got an error mid-stream" "{count} 个在流式输出中报错";
    broke_off(count) "{count} broke off mid-reply" "{count} 个响应中途断开";
    got_malformed(count) "{count} got a malformed reply" "{count} 个响应格式错误";
    timed_out(count) "{count} timed out" "{count} 个超时";
    client_left(count) "{count} ended when the client left" "{count} 个因客户端断开而中止";
    still_running(count) "{count} had not finished when the run stopped" "{count} 个在测试结束时仍未完成";
    failed_in_client(count) "{count} failed in the load generator" "{count} 个因压测机故障而失败";
    failed(count) "{count} failed" "{count} 个失败";
    never_ended(count) "{count} never finished" "{count} 个没有结束记录";
    never_sent(count) "{count} could not be sent" "{count} 个未能发出";
    with_error(cause, message) "{cause} (\"{message}\")" "{cause}（“{message}”）";
    other_causes(count) "{count} had other causes" "{count} 个是其他原因";
    retried(cause, count) "{cause}; retried attempts with the same error: {count}" "{cause}；另有 {count} 次这样的失败已重试";

    // What to do next
    see_failed() "See the failed requests, and what the server said:" "查看失败的请求和服务端的报错：";
    see_wrong() "See the wrong answers:" "查看答错的请求：";
    see_slowest() "See the slowest requests:" "查看最慢的请求：";
    find_lower_load() "Find the highest load that does meet the SLO:" "找出能满足 SLO 的最大负载：";
    find_capacity() "Find how much more load the server can hold:" "看看服务端还能承受多大负载：";
    run_again() "Check that the server is healthy, and run it again:" "确认服务端正常后重新测试：";
    run_to_end() "Run it again, to the end:" "重新完整测试一次：";
    run_longer() "Run it for longer to settle the verdict:" "延长测试以得出结论：";
    get_longer_trace(requests) "Replay a trace of at least {requests} to settle the verdict." "请回放一份至少有 {requests}的流量记录，以得出结论。";
    fill_in(advice) "{advice} (first put your own values in place of the masked ones)" "{advice}（请先把打码的值换成实际值）";
    add_workload(advice) "{advice} (add your workload's flags, which this run did not store)" "{advice}（这次测试没有保存负载参数，请自行补上）";
    get_longer_log(requests) "Get a log of at least {requests}, and report on that." "请获取一份至少有 {requests}的日志，再重新核验。";
    get_records() "Ask for the per-request log, with the failed requests, and report on that." "请索取包含失败请求的逐请求日志，再重新核验。";
    resolve_warnings() "Resolve the warnings below, then check again." "先解决下面的提示，再重新核验。";
    require_a_share() "Get a PASS or FAIL against the share that you need:" "指定要求的达标率，得出是否达标的结论：";
    give_own_slo() "Judge the same requests by your own SLO:" "用你自己的 SLO 重新判定这批请求：";
    write_page() "Write a page to forward:" "生成可转发的网页报告：";
    add_replicas() "Simulate more replicas with --replicas, or let --demand find how many you need." "用 --replicas 模拟更多副本，或用 --demand 算出所需的副本数。";
    confirm_simulation() "Confirm it on real replicas with `goodput run`." "请用 `goodput run` 在真实副本上验证。";
}
