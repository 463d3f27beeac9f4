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
    lacks_times(limits) "The data needed for {limits} is missing. Ask for it, or leave that out of --slo." "缺少计算 {limits} 所需的数据。请补充数据，或从 --slo 中去掉该项。";
    lacks_verdicts(tasks) "There is no quality result for {tasks}." "有 {tasks}没有质量检查结果。";
    too_near(limits) "Their {limits} is too close to the threshold to tell." "其 {limits} 与阈值过于接近，无法判断。";
    lacks_finish(tasks) "The finish reason of {tasks} is not recognised." "有 {tasks}的结束原因无法识别。";
    slots_idle(share, slots) "on average it used {share} of the {slots} slots" "{slots} 个并发槽位平均只用了 {share}";
    latency_to_spare(share) "there was no backlog, and every p99 latency is within {share} of its threshold" "没有积压，且各项 p99 延迟都不超过阈值的 {share}";
    lucky_burst(sent, rate) "the run was so short that, by chance, it sent {sent} requests/s instead of {rate}" "测试时间太短，设定每秒 {rate} 个请求，实际随机到达了每秒 {sent} 个";
    within_clock_step() "the log's times are too coarse to tell. Ask for times to the millisecond" "日志的时间精度不足以判断，请索取毫秒精度的时间";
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
    ruled_out_by(code) "the finding {code} rules that out" "提示 {code} 排除了这一结论";
    memory_cannot_pass() "a replica would have run out of memory" "有副本会耗尽显存";
    part_cannot_pass() "nothing shows that the server bore the whole load throughout, which takes every shard, on time and unbroken" "无法证明服务器始终承受全部负载；这需要所有分片都准时且未中断";
    passes(lower) "with 95% confidence, attainment is at least {lower}" "在 95% 置信度下，合格率不低于 {lower}";
    fails(upper) "with 95% confidence, attainment is at most {upper}" "在 95% 置信度下，合格率不高于 {upper}";
    lies_between(lower, upper) "attainment lies between {lower} and {upper}" "合格率介于 {lower} 与 {upper} 之间";
    more_would_settle(tasks) "about {tasks} more at this share would settle it" "按当前比例再测约 {tasks}即可判定";
    too_close() "it is too close to the requirement for more tasks to settle it" "与要求过于接近，增加任务也难以判定";
    judge_the_rest() "it turns on the tasks that cannot be judged" "结论取决于那些无法判定的任务";
    units_in_doubt() "a log whose units look wrong cannot pass" "单位可疑的日志不能判为通过";
    survivors_cannot_pass() "a log that may hold survivors only cannot pass" "可能只含幸存者的日志不能判为通过";
    attainment_unknown() "attainment is unknown" "合格率未知";
    misses_cluster(tasks, effective) "misses come in runs, so {tasks} weigh as {effective}" "未达标成串出现，{tasks}只相当于 {effective} 个独立样本";

    // Why another figure differs from ours
    input_added() "input tokens are added to the output" "把输入词元加进了输出";
    times_concurrency(count) "it is multiplied by the concurrency ({count}), which a system's rate already includes" "又乘了并发数（{count}），而系统吞吐本已包含并发";
    user_times_concurrency(count) "it is one user's rate multiplied by the concurrency ({count})" "这是单用户速率乘以并发数（{count}）";
    whole_multiple(count) "it is {count} times the system's rate, as if multiplied by the concurrency or the replicas" "它是系统吞吐的 {count} 倍，像是乘了并发数或副本数";
    system_as_user() "it is the whole system's rate, not one user's" "这是整个系统的速率，不是单用户的";
    misses_counted() "output that missed the promise is counted as good" "把未达标的输出也算作有效";
    failures_left_out() "requests that did not complete are left out" "没有计入未完成的请求";
    another_percentile(stat) "it is another percentile or average: the {stat}" "这是另一个百分位或均值：{stat}";
    wait_left_out() "the wait before sending is left out" "没有计入发送前的等待";
    another_duration(theirs, ours) "it is over another duration: {theirs} s, not {ours} s" "用的是另一个时长：{theirs} 秒，而非 {ours} 秒";
    best_stretch(peak, seconds) "it holds only over another duration: the best {seconds} s reached {peak}" "它只在另一个时长内成立：最好的 {seconds} 秒达到 {peak}";
    another_run(run) "it is the best number of a different run: {run} supports it" "这是另一次运行的最好数字：{run} 支持它";
    perhaps_another_run() "this run supports other parts of the claim, so it may join the best numbers of different runs" "本次运行支持该声称的其他部分，它可能拼接了不同运行的最好数字";
    no_cause_found() "none that goodput knows" "不属于任何已知情形";
    no_such_figure() "the log does not hold what this figure needs" "日志没有这项数字所需的数据";
    only_assumed() "it rests on a duration that was assumed" "它依据的是假定的时长";
    only_reported() "the log is itself a summary, so it is no check" "日志本身只是汇总，不能用来核验";
    only_stated_duration() "the log has no start times, so this depends on the duration that the tool states" "日志没有请求的开始时间，该指标依赖工具自报的时长";
    may_be_thousands(decimal, thousands) "its point may be a decimal point or a thousands separator. Write {decimal} or {thousands}" "其中的点可能是小数点，也可能是千位分隔符。请写成 {decimal} 或 {thousands}";
    covers_successes(succeeded, others) "it covers only the {succeeded} requests that succeeded, and leaves out the other {others}" "它只统计了成功的 {succeeded} 个请求，未计入其余 {others} 个";
    only_bounded() "it lies within the bounds that the log leaves open" "它落在日志无法排除的范围内";
    only_survivors() "the log may hold survivors only" "日志可能只含幸存者";
    no_percentile(p50, p99) "it names no percentile; p50 is {p50} and p99 is {p99}" "没有说明百分位；p50 为 {p50}，p99 为 {p99}";

    // How other tools define a figure
    own_clock() "the tool times its whole loop; the rows run from the first submit to the last end" "该工具计的是整个循环；记录则从首次提交到最后结束";
    own_limits() "the tool judges by its own limits and its own duration" "该工具按它自己的限制和时长判定";
    nearest_rank() "the tool takes the nearest rank and times from the send; ours interpolate and run from when a task was due" "该工具取最近秩并从发送起计时；这里线性插值并从到期起计时";
    from_send() "the tool times from the send to the end of the response; ours run from when a task was due to its last token" "该工具从发送计到响应结束；这里从到期计到最后一个词元";
    to_stream_end() "the tool times to the end of the response; ours stop at the last token" "该工具计到响应结束；这里止于最后一个词元";
    first_event() "the tool stops at the first event, even one with no token" "该工具在第一个事件处停表，即使它不含词元";
    includes_ttft() "the tool's figure includes the time to the first token" "该工具的数字包含了首词元时间";
    weighted_by_tokens() "the tool weights by tokens; ours count each task once" "该工具按词元加权；这里每个任务只计一次";
    drops_cut_off() "the tool leaves out requests that its deadline cut off" "该工具不计被其截止时间中止的请求";
    asked_length() "the tool counts the length that it asked for, and the text is shorter" "该工具按请求的长度计数，而实际文本更短";
    own_count() "the tool counts by its own tokenizer, and its own successes" "该工具用它自己的分词器，且只数它认为成功的请求";

    // A scenario
    is_no_measurement(replicas) "No fleet of {replicas} was measured: this is one row's goodput, multiplied." "没有对 {replicas}实测：这只是一行测试结果的倍乘。";
    assumes_derating(share) "Each replica is planned at {share} of what was measured. That is a choice, and proves no headroom." "每个副本按实测值的 {share} 规划。这是一种选择，并不证明有余量。";
    assumes_no_derating() "Each replica is planned at all that was measured, with no headroom. Give --derate." "每个副本按实测值的全部规划，没有余量。请指定 --derate。";
    assumes_independence() "The router, storage and network do not make replicas interfere." "路由、存储和网络不会使各副本互相干扰。";
    assumes_same_load() "Every replica gets these lengths and arrivals, evenly, with no peaks that queue." "各副本均匀地收到同样的长度和到达方式，没有造成排队的高峰。";
    assumes_same_slo() "Quality and the promise stay as they are." "质量和服务条件不变。";
    rent_alone() "Rent alone, at the load that was measured: it is neither the total cost nor a margin." "仅为实测负载下的租金：既不是全部成本，也不是毛利。";

    // A comparison
    spread(p10, p50, p90, mean) "p10/p50/p90 of {p10}/{p50}/{p90} tokens, mean {mean}" "均值为 {mean} token，p10/p50/p90 为 {p10}/{p50}/{p90}";
    mean_only(mean) "a mean of {mean} tokens" "均值为 {mean} token";
    accounts_for(share, gain) "That explains {share} of its advantage in {gain}." "这可以解释其{gain}优势的 {share}。";
    may_account_for(share, gain) "If the slowest requests were the ones that failed, that explains {share} of its advantage in {gain}." "若失败的恰是最慢的请求，可以解释其{gain}优势的 {share}。";
    mean_e2e() "mean end-to-end latency" "平均端到端延迟";
    mean_ttft() "mean TTFT" "平均首 token 延迟";
    tasks_a_second() "requests per second" "请求吞吐";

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
