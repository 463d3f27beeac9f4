//! The parts from which findings, verdicts and explanations are made.

catalogue! {
    unknown() "unknown" "未知";

    // Inside findings
    was_interrupted() "was interrupted" "被中断";
    was_refused() "stopped because the server rejected its first requests" "因最初的请求均被拒绝而停止";
    client_gave_out() "stopped because of a failure in the load generator" "因压测机故障而停止";
    was_killed() "was killed or is still running" "被强制终止或仍在运行";
    doubtful_misses(tasks) "{tasks} missed the SLO by less than the load generator's own delay" "有 {tasks}超出阈值的幅度小于压测机自身的延迟";
    own_failures(attempts) "{attempts} failed because it ran out of file descriptors, ports or memory" "有 {attempts}因文件描述符、端口或内存不足而失败";
    idle_slots(share) "it was below the set concurrency, with slots idle {share} of the time" "未能维持设定并发，空闲时间占 {share}";
    ignored_eos() "The server ignored ignore_eos, or ran out of context." "服务端忽略了 ignore_eos，或上下文长度不足。";
    force_length() "Add --force-length always to get the full length." "加上 --force-length always 可强制生成完整长度。";
    ends_sooner() "Shorter answers finish sooner on any hardware." "输出越短完成越快，这与硬件性能无关。";
    no_warmup() "there was no warm-up to calibrate them. The server may also have been cold. Add --warmup" "没有预热，服务也可能处于冷启动状态。请加上 --warmup";
    no_prompt_count() "the server gave no usable input token counts during warm-up. Add --tokenizer to count them locally" "预热时服务端没有返回可用的输入 token 数。可加上 --tokenizer 在本地计数";
    longest_requests() "the longest requests" "最长的请求";
    lacks_times(limits) "The data needed for {limits} is missing. Ask for it, or leave that out of --slo." "缺少计算 {limits} 所需的数据。请补充数据，或从 --slo 中去掉该项。";
    lacks_verdicts(tasks) "There is no quality result for {tasks}." "有 {tasks}没有质量检查结果。";
    too_near(limits) "Their {limits} is too close to the threshold to tell." "其 {limits} 与阈值过于接近，无法判断。";
    lacks_finish(tasks) "The finish reason of {tasks} is not recognised." "有 {tasks}的结束原因无法识别。";
    slots_idle(share, slots) "on average it used {share} of the {slots} slots" "{slots} 个并发槽位平均只用了 {share}";
    latency_to_spare(share) "there was no backlog, and every p99 latency is within {share} of its threshold" "没有积压，且各项 p99 延迟都不超过阈值的 {share}";
    lucky_burst(sent, rate) "the run was so short that, by chance, it sent {sent} requests/s instead of {rate}" "测试时间太短，设定每秒 {rate} 个请求，实际随机到达了每秒 {sent} 个";
    within_clock_step()
        "The log's times are too coarse to tell. Ask for times to the millisecond."
        "日志的时间精度不够，请索取精确到毫秒的日志。";
    has_doubt(code) "the run has the warning {code}" "本次测试存在提示 {code}";
    stated_concurrency(count) "a stated concurrency of {count}" "设定并发为 {count}";
    value_at(column, value, row) "{column} is {value} in row {row}" "第 {row} 行的 `{column}` 为 `{value}`";
    value_of(key, value) "{key} is {value}" "`{key}` 为 `{value}`";
    has_no_records() "The file is only a summary, with no per-request records." "文件只有汇总数据，没有逐请求记录。";
    has_sampled_records(kept, all) "The file keeps only {kept} of its {all} per-request records." "文件只保留了 {all} 条请求记录中的 {kept} 条。";
    rates_on_reported() "Rates use the duration that the tool reported." "吞吐按工具自报的时长计算。";
    rates_unknown() "Throughput is unknown. If you know how long the test took, add --window 0s..DURATION." "吞吐无法计算；如果知道测试时长，请加上 --window 0s..时长。";
    many_missed(share) "on one replica, only {share} of requests met the SLO" "单副本的达标率只有 {share}";
    was_unsteady() "the measured run did not reach a steady state" "单副本测试未进入稳态";
    backlog_grows() "one replica did not keep up with the measured load" "单副本跟不上实测负载，请求持续积压";
    requirement_not_shown() "one replica was not confirmed to reach the required attainment" "单副本未能确认达到要求的达标率";

    is_a_prediction() "These results are a prediction from a simulation, not a measurement. Confirm them on real replicas with `goodput run`." "本结果是基于性能画像的模拟预测，并非实测。请用 `goodput run` 在真实副本上验证。";
    shard_in(shard, folder) "{shard} (in {folder})" "{shard}（位于 {folder}）";
    shard_late_by(shard, seconds) "{shard} (by {seconds} s)" "{shard}（晚 {seconds} 秒）";
    and_more_shards(first, more) "{first} and {more} more" "{first} 及另外 {more} 个";

    // --require
    ruled_out_by(code) "The warning {code} must be resolved first." "需要先解决提示 {code} 所指的问题。";
    memory_cannot_pass() "A replica would have run out of memory." "有副本会耗尽显存。";
    part_cannot_pass()
        "The server may not have received the whole load, since a shard was missing, late or restarted."
        "有分片缺失、迟到或重启，服务端可能没有承受全部负载。";
    passes(lower)
        "Even allowing for sampling error, attainment is at least {lower}."
        "即使计入抽样误差，达标率也不低于 {lower}。";
    fails(upper) "Even allowing for sampling error, attainment is at most {upper}." "即使计入抽样误差，达标率也不超过 {upper}。";
    lies_between(lower, upper)
        "Allowing for sampling error, the true attainment could be anywhere from {lower} to {upper}."
        "计入抽样误差后，真实达标率在 {lower} 到 {upper} 之间。";
    more_would_settle(tasks) "About {tasks} more would settle it." "再测约 {tasks}即可得出结论。";
    more_would_fail(tasks) "It probably fails, and about {tasks} more would settle it." "很可能不达标，再测约 {tasks}即可得出结论。";
    too_close() "It is too close to the requirement for a longer run to settle it." "结果与要求过于接近，延长测试也难以得出结论。";
    judge_the_rest() "The verdict depends on the requests that could not be judged." "结论取决于那些无法判定的请求。";
    units_in_doubt() "The log's time units look wrong." "日志的时间单位疑似有误。";
    failures_may_be_missing()
        "The log may hold only the successful requests, so the true attainment may be lower."
        "日志可能只记录了成功的请求，真实达标率可能更低。";
    attainment_unknown() "No request could be judged against the SLO." "没有可以按 SLO 判定的请求。";
    misses_cluster(tasks, effective)
        "Misses came in bursts, so the {tasks} count as only {effective} independent samples."
        "未达标的请求集中出现，{tasks}只相当于 {effective} 个独立样本。";

    // Why a stated value differs from the log's
    input_added() "It counts input tokens as output." "把输入 token 也算进了输出。";
    times_concurrency(count)
        "It multiplies the server's total rate by the concurrency ({count}), although the total already covers every user."
        "总吞吐本已包含并发，却又乘了一次并发数（{count}）。";
    user_times_concurrency(count)
        "It is the output speed per user, multiplied by the concurrency ({count})."
        "用单用户输出速度乘以并发数（{count}）当作吞吐。";
    whole_multiple(count)
        "It is {count} times the real rate, as if multiplied by the concurrency or the number of replicas."
        "恰为实际吞吐的 {count} 倍，疑似乘了并发数或副本数。";
    system_as_user()
        "It is the whole server's throughput, not the speed that one user sees."
        "这是整个服务的总吞吐，不是单用户速度。";
    misses_counted() "It counts output that missed the SLO as good." "把未达标的输出也算成了有效输出。";
    failures_left_out() "It leaves out the requests that failed." "没有计入失败的请求。";
    another_percentile(stat) "It is true of a different statistic: the {stat}." "该数值只对另一个统计量（{stat}）成立。";
    wait_left_out() "It leaves out the time that requests waited before they were sent." "没有计入请求发出前的排队时间。";
    another_duration(theirs, ours)
        "It divides by {theirs} s, but the requests took {ours} s."
        "按 {theirs} 秒计算，而实际用时 {ours} 秒。";
    best_stretch(peak, seconds)
        "It is true only of a short peak: the best {seconds} s reached {peak}."
        "只在短时峰值成立：最好的 {seconds} 秒达到 {peak}。";
    another_run(run) "It comes from a different run: {run} supports it." "取自另一次测试：{run} 与之相符。";
    perhaps_another_run()
        "This run supports the other claims, so this one may come from a different run."
        "其他指标与本次测试相符，这一项可能取自另一次测试。";
    no_cause_found() "No common mistake explains the difference." "常见的统计口径差异都解释不了这个差距。";
    no_such_metric() "The log lacks the data for this metric." "日志缺少计算该指标所需的数据。";
    only_assumed() "It depends on a duration that was assumed." "该指标依赖一个假定的测试时长。";
    only_reported()
        "The file is only a summary, so it cannot confirm a claim. Ask for the per-request log."
        "该文件只是汇总，无法用来核验，请索取逐请求日志。";
    only_stated_duration()
        "The log has no start times, so this relies on the duration that the tool states."
        "日志没有请求的开始时间，该指标依赖工具自报的时长。";
    may_be_thousands(decimal, thousands)
        "Its point may be a decimal point or a thousands separator. Write {decimal} or {thousands}."
        "其中的点可能是小数点，也可能是千位分隔符。请写成 {decimal} 或 {thousands}。";
    covers_successes(succeeded, others)
        "It covers only the successful requests ({succeeded}), and leaves out the other {others}."
        "只统计了成功的 {succeeded} 个请求，漏掉了其余 {others} 个。";
    only_bounded() "The log gives only a range, and the claim lies inside it." "日志只能给出一个范围，而宣称值落在范围之内。";
    only_successes()
        "The log may hold only the successful requests. Ask for the failed ones too."
        "日志可能只记录了成功的请求，请索取包含失败请求的日志。";
    no_percentile(p50, p99)
        "The claim names no percentile. In the log, p50 is {p50} and p99 is {p99}."
        "没有说明是哪个分位数。日志中 p50 为 {p50}，p99 为 {p99}。";

    // How other tools define a metric
    own_clock()
        "The tool times its whole loop. This report times from the first send to the last reply."
        "该工具按整个测试循环计时，本报告从首次发送算到最后一个请求结束。";
    own_limits() "The tool uses its own thresholds and its own duration." "该工具使用它自己的阈值和时长。";
    nearest_rank()
        "The tool takes the nearest rank, and times from the actual send. This report interpolates, and times from the scheduled send."
        "该工具的分位数不插值、从实际发送算起；本报告做线性插值、从计划发送时间算起。";
    from_send()
        "The tool times from the actual send to the end of the response. This report times from the scheduled send to the last token."
        "该工具从实际发送算到响应结束；本报告从计划发送时间算到最后一个 token。";
    to_stream_end()
        "The tool times to the end of the response. This report stops at the last token."
        "该工具算到响应结束，本报告算到最后一个 token。";
    first_event()
        "The tool stops its clock at the first event, even if that holds no token."
        "该工具收到第一个事件就停止计时，即使其中没有 token。";
    includes_ttft() "The tool's value includes the TTFT." "该工具的数值包含了 TTFT。";
    weighted_by_tokens()
        "The tool weights each request by its tokens. This report counts each once."
        "该工具按 token 数加权，本报告中每个请求权重相同。";
    drops_cut_off() "The tool leaves out the requests that its deadline cut off." "该工具不统计测试到时后被中止的请求。";
    asked_length()
        "The tool counts the length that it asked for, and the real output is shorter."
        "该工具按设定的输出长度计数，而实际输出更短。";
    own_count()
        "The tool counts with its own tokenizer, and only the requests that it calls successful."
        "该工具用自己的分词器计数，且只统计它认定成功的请求。";

    // A scenario
    is_no_measurement(replicas)
        "A fleet of {replicas} was not measured. This multiplies the goodput of one configuration."
        "未对 {replicas}做过实测，结果由单个配置的有效吞吐线性推算得出。";
    assumes_derating(share)
        "Each replica is planned at {share} of what was measured (the derating). That margin is your choice, and has not been tested."
        "每个副本按实测值的 {share} 规划（折减系数）。这个余量是人为设定的，未经验证。";
    assumes_no_derating()
        "Each replica is planned at its full measured goodput. Leave headroom with --derate."
        "每个副本按实测值满载规划，没有留余量。可用 --derate 设置折减系数。";
    assumes_independence()
        "It assumes that replicas do not slow each other through the router, storage or network."
        "假设各副本不会因路由、存储或网络而互相拖慢。";
    assumes_same_load()
        "It assumes that each replica gets an even share of the same traffic, with no peaks."
        "假设同样的流量均匀分到各副本，且没有突发高峰。";
    assumes_same_slo() "It assumes the same SLO and the same quality." "假设 SLO 和回答质量不变。";
    what_is_billed()
        "Attempts that completed or gave output are taken as billed, even late ones. Those that failed with no output are taken as free."
        "已完成或产生了输出的尝试按计费处理，未达标的也算；失败且没有输出的按免费处理。";
    gpu_cost_only()
        "This is GPU cost only, at the measured load. It is not the total cost, or a selling price."
        "仅为实测负载下的 GPU 费用，不是总成本，也不是售价。";

    // A comparison
    spread(p10, p50, p90, mean) "p10/p50/p90 of {p10}/{p50}/{p90} tokens, mean {mean}" "均值为 {mean} token，p10/p50/p90 为 {p10}/{p50}/{p90}";
    mean_only(mean) "a mean of {mean} tokens" "均值为 {mean} token";
    accounts_for(share, gain) "That explains {share} of its advantage in {gain}." "这可以解释其{gain}优势的 {share}。";
    may_account_for(share, gain) "If the slowest requests were the ones that failed, that explains {share} of its advantage in {gain}." "若失败的恰是最慢的请求，可以解释其{gain}优势的 {share}。";
    mean_e2e() "mean end-to-end latency" "平均端到端延迟";
    mean_ttft() "mean TTFT" "平均首 token 延迟";
    request_rate() "requests per second" "请求吞吐";

    // Workloads, sweeps and searches
    none() "none" "无";
    at_load(load, message) "At {load}: {message}" "{load} 时：{message}";
    at_loads(loads, first, message) "At {loads}: {message} (Any numbers are for {first}.)" "{loads} 时：{message}（数值取自{first}）";
    observed_at(load, share, tasks) "{load} (attainment {share} over {tasks})" "{load}（{tasks}，达标率 {share}）";
    length_is_fixed() "the trial length was fixed. Leave out --duration and --requests, and trials will run as long as needed" "每轮测试的长度被固定。去掉 --duration 和 --requests 后会按需自动延长";
    budget_ran_out() "the time ran out, as is usual very close to the maximum load. Raise --budget for a firmer answer" "测试时间已用完，这在接近最高负载时很常见。调大 --budget 可提高把握";
    row_needs(row, tokens) "row {row} needs {tokens}" "第 {row} 行需要 {tokens} token";
    longest_needs(tokens) "the longest needs {tokens}" "最长的需要 {tokens} token";
}
