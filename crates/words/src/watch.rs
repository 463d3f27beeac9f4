//! What `watch` says while it runs.

catalogue! {
    following() "Following" "跟踪文件";
    reading() "Reading" "读取";
    standard_input() "standard input, until it ends" "标准输入，直到输入结束";
    receiving() "Receiving" "接收地址";
    metrics() "Metrics" "指标地址";
    keeping() "Keeping" "保存位置";
    kept(folder, time) "{folder}, for {time}" "{folder}，保留 {time}";
    resumed(requests) "Resumed with {requests} from before." "已恢复此前的 {requests}。";
    slo_and_target(slo, target) "{slo}, for {target} of requests" "{slo}，目标达标率 {target}";
    open_to_all(address)
        "Anyone who can reach {address} can use it. To require a token, give --token-file or set GOODPUT_WATCH_TOKEN."
        "任何能访问 {address} 的人都可以使用该端口。如需令牌验证，请指定 --token-file 或设置 GOODPUT_WATCH_TOKEN。";
    waiting_for_file(path) "{path} does not exist yet. It will be read when it does." "{path} 尚不存在，出现后将开始读取。";
    lost_place(path)
        "{path} was replaced, and no uncompressed copy of it is beside it. Any lines of it that were not yet read are missing."
        "{path} 已被替换，且同目录下没有未压缩的副本，其中尚未读取的行无法计入。";
    no_records_yet()
        "No line so far is a record that `watch` knows. It reads the JSON lines of gateways and of OpenTelemetry. For a table, use `goodput report`."
        "目前没有任何一行是 `watch` 能识别的记录。它读取网关日志和 OpenTelemetry 的 JSON 行；表格请使用 `goodput report`。";
    cannot_store(cause) "Nothing more is accepted until it can be saved: {cause}" "记录无法保存，恢复之前不再接收新记录：{cause}";
    cannot_read(cause) "The file cannot be read now, and will be tried again: {cause}" "暂时无法读取文件，稍后会重试：{cause}";
    late_labels()
        "Some requests were counted before the span that has their group came, so they are in (none). If traces are long, as an agent's are, raise --join-wait."
        "部分请求在带有分组字段的链路记录到达之前就已计数，因此归入 `(none)`。若链路较长（如智能体），请调大 --join-wait。";
    unused_slo(name) "--group-slo names {name}, and no request was in such a group." "--group-slo 指定了 {name}，但没有请求属于该分组。";

    status(window, share, requests, goodput, burn)
        "Last {window}: {share} of {requests} met the SLO. Goodput {goodput} tokens/s, burn rate {burn}."
        "最近 {window}：{requests}中 {share} 达标，有效吞吐 {goodput} token/秒，消耗速率 {burn}。";
    idle(window) "Last {window}: no requests." "最近 {window}：没有请求。";
    unjudged(window, requests) "Last {window}: none of {requests} can be judged." "最近 {window}：{requests}均无法判定。";
    worst_group(name, share) "Lowest: {name}, {share}." "最低：{name}，{share}。";
    behind(time) "The records are {time} old." "记录落后当前时间 {time}。";
    counts(counts) "Records so far: {counts}." "累计记录：{counts}。";
    late(count) "{count} late" "迟到 {count} 条";
    repeated(count) "{count} repeated" "重复 {count} 条";
    future(count) "{count} dated in the future" "时间超前 {count} 条";
    unreadable(count) "{count} malformed" "格式错误 {count} 条";
    unknown(count) "{count} of no known format" "格式未知 {count} 条";
    saved(folder, command) "Saved in {folder}. For a report by the hour: {command}" "记录保存在 {folder}。按小时查看：{command}";
}
