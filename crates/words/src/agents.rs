//! How a workload of recorded sessions, or one with a system prompt, is described.

catalogue! {
    agents(count) "{count} concurrent agents" "{count} 个并发智能体";
    one_agent() "1 agent" "1 个智能体";
    started_midway(agents) "{agents}, started part-way" "{agents}（从会话中途开始）";
    session_rate(rate, arrival) "{rate} sessions/s ({arrival})" "每秒 {rate} 个会话（{arrival}）";
    sessions_from(sessions, path) "{sessions} from {path}" "{sessions}，来自 {path}";
    waits_divided(speed) "waits {speed} times as short" "等待时间缩短为 1/{speed}";
    waits_capped(longest) "waits of at most {longest}" "等待时间不超过 {longest}";
    system_prompt(tokens) "a shared system prompt of {tokens} tokens" "共用 {tokens} token 的系统提示词";
    written_system_prompt(tokens) "a shared system prompt of about {tokens} tokens" "共用约 {tokens} token 的系统提示词";
}
