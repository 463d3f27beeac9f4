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
    none_to_judge() "No request in the window belongs to a session." "测量窗口内没有属于会话的请求。";
    too_many_requests_missed() "too many of its requests missed the SLO for --require" "未达标的请求过多，不满足 --require";

    // Inside findings
    requests_seen(seen, all) " On average it holds {seen} of a session's {all} requests." "平均每个会话有 {all} 个请求，其中 {seen} 个在窗口内。";
    about(share) "about {share}" "约 {share}";
}
