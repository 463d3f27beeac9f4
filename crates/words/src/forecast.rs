//! The report of `--dry-run`.

catalogue! {
    would_send(requests, input, output)
        "This would send {requests}, with {input} input tokens and at most {output} output tokens."
        "将发送 {requests}，共输入 {input} token，输出至多 {output} token。";
    would_send_about(requests, input, output)
        "This would send about {requests}, with about {input} input tokens and at most {output} output tokens."
        "将发送约 {requests}，共输入约 {input} token，输出至多 {output} token。";
    server_decides()
        "The totals are unknown: at a fixed concurrency, the server's speed decides how many requests fit in the time."
        "总量未知：并发数固定时，一段时间内能发多少请求取决于服务端的速度。";
    duration() "Duration" "时长";
    over_seconds(seconds) "The requests would arrive over {seconds} s." "这些请求将在 {seconds} 秒内陆续发出。";
    dry_run() "Dry run" "试运行";
    nothing_sent() "Nothing was sent. Warm-up, cool-down and retries would add to the totals." "本次没有发送任何请求。预热、收尾和重试还会增加用量。";
    give_requests() "For the totals, give --requests in place of --duration." "用 --requests 代替 --duration，即可算出总量。";
    send_them() "To send them, repeat the command without --dry-run." "去掉 --dry-run 再执行一次即可开始测试。";
    plays(sessions) "It would play {sessions}." "将回放 {sessions}。";
    sample_is(sessions) "The numbers below are from {sessions}." "以下数据基于 {sessions}。";
    among_them(subagents, resets) "Subagents: {subagents}. Context resets: {resets}." "其中有 {subagents} 个子智能体、{resets} 次上下文重置。";
    ideal_hits(share)
        "A prefix cache that never evicts would serve {share} of the input tokens."
        "若前缀缓存从不淘汰，输入 token 的命中率为 {share}。";
    session_requests() "requests" "请求数";
    first_prompt() "first prompt (tokens)" "首个提示词 (token)";
    growth() "growth per step (tokens)" "每步增长 (token)";
    tool_time() "tool time (s)" "工具耗时（秒）";
    think_time() "think time (s)" "用户思考时间（秒）";
    tokens_a_request() "Tokens per request" "单个请求的 token 数";
    min() "min" "最小";
    input() "input" "输入";
    output() "output" "输出";
    input_tokens() "input tokens" "输入 token";
    output_tokens() "output tokens" "输出 token";
}
