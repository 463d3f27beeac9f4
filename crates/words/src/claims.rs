//! The check of a vendor's claims.

use crate::{Phrase, Text};

catalogue! {
    heading() "Vendor claims" "厂商指标核验";
    claimed() "claimed" "宣称值";
    found() "in the log" "日志实测";
    verdict() "verdict" "结论";
    reason() "why" "原因";
    supported() "SUPPORTED" "属实";
    contradicted() "CONTRADICTED" "与日志不符";
    not_checkable() "CANNOT CHECK" "无法核验";
    too_many_failed() "too many failed" "失败过多";
    the_others(causes) "Of those, {causes}." "其中 {causes}。";
    more_claims(count) "The full report has {count} more." "另有 {count} 项，见完整报告。";
    other_claims() "Other vendor claims" "其余厂商指标";

    some_contradicted(count, claims) "CONTRADICTED: the log contradicts {count} of {claims}." "与日志不符：厂商宣称的 {claims}中有 {count} 项不成立。";
    leave_out_failures(failed, requests, count, claims)
        "CONTRADICTED: {failed} of {requests} failed, and {count} of {claims} leave those out."
        "与日志不符：{requests}中有 {failed} 个失败，而厂商宣称的 {claims}中有 {count} 项没有计入这些失败。";
    some_unchecked(count, claims) "INCONCLUSIVE: {count} of {claims} cannot be checked from this log." "无法判定：厂商宣称的 {claims}中有 {count} 项无法用这份日志核验。";
    all_supported(claims) "SUPPORTED: the log supports every claim ({claims})." "属实：厂商宣称的 {claims}都与日志相符。";
    for_instance(metric, claimed, found) "{metric} is claimed as {claimed}, and the log shows {found}." "{metric}：宣称 {claimed}，日志实测为 {found}。";
    is_claimed(metric, claimed) "{metric} is claimed as {claimed}." "{metric}：宣称 {claimed}。";
    ask_vendor() "Send the vendor this page, and ask them to explain the difference:" "生成网页报告发给厂商，请对方解释差异：";
    ask_for_data() "Ask the vendor for what the log lacks, as listed below." "请按下表所列原因，向厂商索取缺少的数据。";

    goodput() "Goodput (tok/s)" "有效吞吐 (token/s)";
    attainment() "Attainment" "达标率";
    good_request_rate() "Good requests/s" "每秒达标请求数";
    output_rate() "Throughput (tok/s)" "总吞吐 (token/s)";
    input_rate() "Input (tok/s)" "输入吞吐 (token/s)";
    total_rate() "Input + output (tok/s)" "输入加输出吞吐 (token/s)";
    user_rate() "Speed per user (tok/s)" "单用户速度 (token/s)";
    request_rate() "Successful requests/s" "每秒成功请求数";
    success_rate() "Success rate" "成功率";
    duration() "Duration (s)" "测试时长（秒）";
    concurrency() "Concurrency" "并发数";
    all_requests() "Requests" "请求总数";
    successful() "Successful requests" "成功请求数";
    failed() "Failed requests" "失败请求数";
    input_tokens() "Input tokens" "输入 token 总数";
    output_tokens() "Output tokens" "输出 token 总数";
    latency(name) "{name} (ms)" "{name}（毫秒）";
    statistic_of(stat, metric) "{metric} {stat}" "{metric} {stat}";
}

/// A number of claims, with its noun.
pub fn count(claims: usize) -> Text {
    if claims == 1 {
        text!("1 claim" "1 项指标")
    } else {
        text!("{claims} claims" "{claims} 项指标" claims)
    }
}
