//! The six lines of the checklist: what each rests on, and the evidence to obtain.

catalogue! {
    workload() "workload" "工作负载";
    configuration() "configuration" "配置";
    timing() "timing" "计时";
    quality() "quality" "质量";
    output() "output" "输出";
    scaling() "scaling" "扩容";

    satisfied() "satisfied" "满足";
    doubtful() "doubtful" "存疑";
    missing() "missing" "缺失";
    obtain(evidence) "Obtain {evidence}." "应取得：{evidence}。";

    has_workload() "Each task's input and output length is known, and so is who counted them." "每个任务的输入、输出长度及计数方式均已知。";
    has_configuration() "Model, checkpoint, precision, hardware, device count and server are known." "模型、检查点、精度、硬件、卡数和服务软件均已知。";
    has_timing() "Every task is timed from when it was due to its final state, after a warm-up." "每个任务在预热之后，从到期一直计时到终态。";
    has_quality() "Every completed task has a verdict from a named gate." "每个已完成任务都有具名门槛给出的判定。";
    has_output() "Output is counted apart from input, and once for each task." "输出与输入分列，且每个任务只计一次。";
    has_scaling() "Several replicas were measured together." "已对多个副本一起实测。";

    lengths() "each request's input and output length" "每个请求的输入、输出长度";
    tokenizer() "the tokenizer's name (--set tokenizer=NAME)" "分词器名称（--set tokenizer=NAME）";
    lengths_on_target() "a run whose lengths are those intended" "长度符合预期的运行";
    fresh_prompts() "a run with the cache hits that real traffic has" "缓存命中率与真实流量一致的运行";
    settings(fields) "{fields} (--set KEY=VALUE)" "{fields}（--set 键=值）";
    one_configuration() "a log of one configuration" "单一配置的日志";
    times() "each request's submit, first-token and completion time" "每个请求的提交、首词元和完成时刻";
    finer_times() "times in a stated unit, to the millisecond" "注明单位且精确到毫秒的时间";
    queueing() "when each request was due, so that any wait before sending counts" "每个请求的到期时刻，以便计入发送前的排队";
    client_times() "times taken at the client" "在客户端测得的时间";
    warmup() "the warm-up rule (--set warmup=RULE), or a run with one" "预热规则（--set warmup=RULE），或带预热的运行";
    final_states() "the final state of every request that entered" "每个进入的请求的终态";
    finish_reasons() "each stream's finish reason" "每个流的结束原因";
    steady_window() "a longer, steady window" "更长且达到稳态的窗口";
    idle_client() "a run that the client did not limit" "不受客户端限制的运行";
    verdicts() "a verdict for each task from a fixed test (--quality FILE)" "固定测试对每个任务的判定（--quality FILE）";
    other_verdicts(tasks) "verdicts for the {tasks} without one" "尚无判定的 {tasks}的判定";
    gate_name() "the gate's tasks and threshold (--set quality_gate=NAME)" "质量门槛的任务与阈值（--set quality_gate=NAME）";
    output_counts() "each request's output tokens, apart from its input" "每个请求与输入分列的输出词元数";
    exact_counts() "the server's own count for every attempt" "服务器对每次尝试的计数";
    task_ids() "task ids, to show that no retry is counted twice" "任务编号，以证明重试没有重复计数";
    attempt_numbers() "attempt numbers for the tasks with several rows" "多行任务的尝试序号";
    fleet_run() "a run on several replicas behind the real router (--fleet PATH)" "经过真实路由的多副本运行（--fleet PATH）";
    fleet_or_assumptions() "a run on several replicas (--fleet PATH), or stated assumptions (--replicas, --derate)" "多副本运行（--fleet PATH），或明确的假设（--replicas、--derate）";
}
