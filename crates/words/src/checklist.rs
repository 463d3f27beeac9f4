//! The six lines of the checklist: what each rests on, and the evidence to obtain.

catalogue! {
    workload() "workload" "工作负载";
    configuration() "configuration" "配置";
    timing() "timing" "计时";
    quality() "quality" "质量";
    output() "output" "输出";
    scaling() "scaling" "扩容";

    satisfied() "complete" "齐全";
    doubtful() "incomplete" "不全";
    missing() "missing" "缺失";
    obtain(evidence) "Still needed: {evidence}." "还需提供：{evidence}。";

    has_workload() "Every request's input and output length is known, and so is the tokenizer." "每个请求的输入、输出长度及所用分词器均已知。";
    has_configuration() "The model, checkpoint, precision, hardware, device count and server software are known." "模型、权重版本、精度、硬件、卡数和推理框架均已知。";
    has_timing() "Every request after the warm-up is timed from its scheduled send time to its end." "预热之后的每个请求都从计划发送时间计时到结束。";
    has_quality() "Every completed request was graded by a named quality check." "每个完成的请求都经过了指定的质量检查。";
    has_sizes() "The size of every request's batch or audio is known." "每个请求的条数或音频时长均已知。";
    has_work() "Each request's inputs or audio count once, when its reply ends." "每个请求的输入或音频只在响应结束时计一次。";
    has_compared() "A sample of the results was compared with the idle server's." "已抽样与空载时的结果比对。";
    compared_vectors() "a comparison of the results with the idle server's (--check-output)" "与空载时结果的比对（--check-output）";
    has_output() "Output tokens are counted separately from input, and only once for each request." "输出与输入 token 分开统计，每个请求只计一次。";
    has_scaling() "Several replicas were measured together." "已做多副本实测。";

    lengths() "each request's input and output length" "每个请求的输入、输出长度";
    tokenizer() "the tokenizer's name (--set tokenizer=NAME)" "分词器名称（--set tokenizer=名称）";
    lengths_on_target() "a run with the intended input and output lengths" "输入、输出长度符合设定的测试";
    fresh_prompts() "a run with the same cache hit rate as real traffic" "缓存命中率与真实流量一致的测试";
    settings(fields) "{fields} (--set KEY=VALUE)" "{fields}（--set 键=值）";
    one_configuration() "a log of a single configuration" "只含一种配置的日志";
    times() "each request's send, first-token and end time" "每个请求的发送、首 token 和结束时间";
    finer_times() "times to the millisecond, with their unit stated" "注明单位且精确到毫秒的时间";
    queueing() "each request's scheduled send time, so that waiting in the client counts" "每个请求的计划发送时间，以计入客户端排队";
    client_times() "latencies measured at the client" "在客户端测得的延迟";
    warmup() "how the server was warmed up (--set warmup=RULE), or a run with a warm-up" "预热方式（--set warmup=说明），或带预热的测试";
    final_states() "the final status of every request, including failures" "全部请求的最终状态（含失败请求）";
    finish_reasons() "each response's finish reason" "每个响应的结束原因";
    steady_window() "a longer run that reaches a steady state" "时间更长、进入稳态的测试";
    idle_client() "a run in which the load generator is not the bottleneck" "压测机不是瓶颈的测试";
    quality_results() "a pass or fail for each request from a fixed quality check (--quality FILE)" "每个请求的质量检查结果（--quality 文件）";
    other_quality_results(tasks) "quality results for the {tasks} without one" "其余 {tasks}的质量检查结果";
    gate_name() "the quality check's questions and threshold (--set quality_gate=NAME)" "质量检查的题目和阈值（--set quality_gate=名称）";
    output_counts() "each request's output tokens, separate from its input" "每个请求单独的输出 token 数";
    exact_counts() "the server's own token count for every attempt" "服务端为每次尝试返回的 token 用量";
    request_ids() "request IDs, to show that no retry is counted twice" "请求 ID，以确认重试没有重复计数";
    attempt_numbers() "attempt numbers for requests that were retried" "重试请求的尝试序号";
    fleet_run() "a run on several replicas behind the real router (--fleet PATH)" "经过真实路由的多副本测试（--fleet 路径）";
    fleet_or_assumptions() "a run on several replicas (--fleet PATH), or your scaling assumptions (--replicas, --derate)" "多副本测试（--fleet 路径），或扩容假设（--replicas、--derate）";
}
