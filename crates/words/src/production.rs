//! Parts of the warnings about production records.

catalogue! {
    dropped_failures(how)
        "Failed requests may be missing, so true attainment may be lower. {how} If they are all here, give --assume failures-logged."
        "失败的请求可能没有记录，实际达标率可能更低。{how}若确认失败请求均已记录，请加 --assume failures-logged。";
    engine_drops()
        "An engine writes no span for a request that it rejects, nor for most that clients abandon. A gateway's records have those."
        "推理引擎不会为被拒绝的请求写入链路记录，客户端中途放弃的请求大多也没有；网关的日志才有这些请求。";
    langfuse_drops()
        "Langfuse has a failure only if the application marks it, and none is marked."
        "`Langfuse` 只记录应用主动标记的失败，而这些记录中没有任何标记。";
    spend_logs_drop()
        "These spend logs have no failure, and LiteLLM leaves failures out if `disable_error_logs` is set."
        "这份消费日志中没有失败记录，而 LiteLLM 在设置了 `disable_error_logs` 时不记录失败。";
    new_api_drops()
        "This log has no error row, and new-api writes those only with `ERROR_LOG_ENABLED=true`."
        "这份日志中没有错误记录，而 `new-api` 只有设置了 `ERROR_LOG_ENABLED=true` 才会记录错误。";
    one_api_drops()
        "one-api logs only the requests that it bills."
        "`one-api` 只记录已计费的请求。";
    failures_logged() "every failure is logged" "所有失败均有记录";
    first_chunk_is_token() "a stream's first chunk holds a token" "流式响应的首个数据块已含 token";
    nothing_sampled() "no request was left out by sampling" "没有请求因采样而丢失";
    failures_without_value(requests, field)
        "--where left out {requests} that failed before {field} was recorded, so true attainment may be lower. To count those too, end the value with a bar, as in --where '{field}=NAME|'."
        "--where 排除了 {requests}，它们在记录 {field} 之前就已失败，实际达标率可能更低。如需一并计入，请在取值末尾加竖线，如 --where '{field}=名称|'。";
    lengths_within_profile(file)
        "At least 95% of this traffic's lengths are within or near the range that {file} was measured on. Its batch sizes are unknown, since these records may be only a part of it."
        "该流量至少 95% 的长度在 {file} 的实测范围之内或附近。这些记录可能只是部分流量，批大小未知。";
    profile() "Profile" "性能画像";
    no_fleet_from_part()
        "No fleet is advised, since the trace may be only a part of the traffic."
        "轨迹可能只是全部流量的一部分，因此不给出副本建议。";
    failures_by_other_name(requests)
        "--where left out {requests} that failed under the name that was asked for, so true attainment may be lower. Choose the model by that name."
        "--where 排除了 {requests}，它们失败时只记录了请求的模型名，实际达标率可能更低。请改用该名称筛选模型。";
    late_wrappers(requests)
        "For {requests}, the client's span came after the call had been counted, and shows a failure or a longer wait. So true attainment may be lower. Raise --join-wait."
        "有 {requests}的客户端记录在调用计入之后才到达，且显示失败或等待更久，实际达标率可能更低。请加大 --join-wait。";
    first_at_line(number, file) "The first is line {number} of {file}." "第一处在 {file} 的第 {number} 行。";
    first_at_record(number, file) "The first is in item {number} of {file}." "第一处在 {file} 的第 {number} 项。";
}
