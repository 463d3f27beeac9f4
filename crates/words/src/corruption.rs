//! What `--check-output` says of corrupted answers.

catalogue! {
    heading() "Corruption" "输出损坏";
    none_of(answers) "No corruption was found in {answers}." "已检查 {answers}，未发现输出损坏。";
    none_checked() "No answer could be checked." "没有可供检查的回答。";
    some_of(count, answers, share) "{count} of {answers} ({share})" "{answers}中有 {count} 个（{share}）";
    had(count, kinds) "{count} had corrupted output ({kinds})" "{count} 个输出损坏（{kinds}）";
    of_kind(kind, count) "{kind} {count}" "{kind} {count} 个";
    in_slo(limits) "{limits}, with no corrupted output" "{limits}，且输出未损坏";
    ungraded() "answers are not graded" "不对回答评分";
    corrupted_output() "corrupted output" "输出损坏";
    see_corrupted() "See the corrupted answers, and the rule that each broke:" "查看损坏的回答及其触发的规则：";
    were_wrong(count) "{count} had a corrupted or wrong answer" "{count} 个回答损坏或答错";
    reason_column() "reason" "原因";
    by_rule(kind, rule) "{kind} (rule {rule})" "{kind}（规则 `{rule}`）";
    text_of(task) "text from request {task}" "含有请求 {task} 的内容";
    not_forced()
        "--check-output lets answers end by themselves. For longer ones, send real prompts with --dataset."
        "加 --check-output 时回答会自然结束。需要更长的输出，请用 --dataset 发送真实的提示词。";
    sampling_idle() "Sampling the idle server" "空载抽样中";
    sampled(done, count, left) "{done} of {count} requests; {left}" "已完成 {done} 个，共 {count} 个；{left}";
}

/// The name of a kind of corruption, given its key in JSON.
pub fn kind(key: &str) -> crate::Text {
    match key {
        "leak" => text!("another request's text" "混入其他请求的内容"),
        "loop" => text!("loop" "循环重复"),
        "gibberish" => text!("gibberish" "乱码"),
        "mismatch" => text!("changed by load" "与空载时不一致"),
        _ => text!("broken tool call" "工具调用损坏"),
    }
}
