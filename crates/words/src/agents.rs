//! How a workload of recorded sessions, or one with a system prompt, is described.

catalogue! {
    agents(count) "{count} concurrent agents" "{count} 个并发智能体";
    one_agent() "1 agent" "1 个智能体";
    started_midway(agents) "{agents} (started part-way)" "{agents}（从会话中途开始）";
    session_rate(rate, arrival) "{rate} sessions/s ({arrival})" "每秒 {rate} 个会话（{arrival}）";
    sessions_from(sessions, path) "{sessions} from {path}" "{sessions}，来自 {path}";
    waits_divided(speed) "waits divided by {speed}" "等待时间缩短为 1/{speed}";
    waits_capped(longest) "waits of at most {longest}" "等待时间不超过 {longest}";
    long_waits(mean, longest) "note: a session waits {mean} on average for its user and its tools, and up to {longest} at once. Add --max-think 10s to cap each wait."
        "提示：每个会话等待用户和工具的时间平均共 {mean}，单次最长 {longest}。可加 --max-think 10s 限制每次等待。";
    load_still_grows(mean) "note: a session lasts over {mean} on average, so the load is still growing when warm-up ends. Give a --warmup that long, or give --concurrency, whose agents start part-way through."
        "提示：会话平均持续 {mean} 以上，预热结束时负载仍在上升。请把 --warmup 设为同样长，或改用 --concurrency，让智能体从会话中途开始。";
    fills_cache(tokens) "note: warm-up first sends each agent's context so far, {tokens} tokens in all, to fill the server's cache. --warmup 0 skips that and starts cold."
        "提示：预热会先发送每个智能体已有的上下文（共 {tokens} token）以填充服务端缓存。加 --warmup 0 可跳过，从冷缓存开始。";
    system_prompt(tokens) "a shared system prompt of {tokens} tokens" "共用 {tokens} token 的系统提示词";
    written_system_prompt(tokens) "a shared system prompt of about {tokens} tokens" "共用约 {tokens} token 的系统提示词";
}
