//! The report of `verify`.

catalogue! {
    the_sweep() "the sweep" "这次负载扫描";
    the_search() "the search" "这次容量搜索";
    the_run(id) "run {id}" "测试 `{id}` ";
    verified(subject) "The JSON report is verified: every metric of {subject} follows from its files." "JSON 报告核验通过：{subject}的所有指标都能由原始文件重新算出。";
    bad_files() "The JSON report is not verified: its files have changed, or are missing or unreadable." "JSON 报告未通过核验：原始文件已被改动、缺失或无法读取。";
    one_bad_value() "The JSON report is not verified: 1 value differs from what its files give." "JSON 报告未通过核验：有 1 个数值与重新计算的结果不符。";
    bad_values(count) "The JSON report is not verified: {count} values differ from what its files give." "JSON 报告未通过核验：有 {count} 个数值与重新计算的结果不符。";

    files() "Files" "原始文件";
    unchanged(count) "Every file is unchanged, by its SHA-256 ({count} checked)." "{count} 个文件的 SHA-256 都没有变化。";
    no_digests() "The report lists no hashes, so whether its files have changed was NOT checked." "报告中没有文件的哈希值，因此未核验文件是否被改动过。";
    version() "Version" "版本";
    other_version()
        "It says that another version of goodput wrote it, so its configuration id, warnings and checklist were NOT checked."
        "报告声明由另一个版本的 goodput 生成，因此未核验其配置编号、提示和可信度检查。";
    lacks_warnings(codes) "It lacks these warnings: {codes}." "报告缺少以下提示：{codes}。";
    finds_more(codes)
        "Another version of goodput wrote it, and this one finds more in the same files: {codes}. That may be why they differ."
        "报告由另一个版本的 goodput 生成，当前版本在同样的文件中发现了更多问题：{codes}。这可能就是不一致的原因。";
    since_corrected() "Another version of goodput wrote it, so a result that has since been corrected may be why." "报告由另一个版本的 goodput 生成，不一致可能是因为某项计算后来得到了修正。";

    problems() "What differs" "不一致之处";
    more_problems() "What else differs" "其他不一致之处";
    missing(path) "{path} is missing. Put it beside the JSON report, or give --files DIR" "找不到 `{path}`。请把它放到 JSON 报告旁边，或用 --files DIR 指定目录";
    changed(path, then, now) "{path} has changed: its SHA-256 was {then}, and is {now}" "`{path}` 已被改动：SHA-256 原为 `{then}`，现为 `{now}`";
    unlisted(path) "{path} is used now, and the JSON report does not list it" "重新计算时用到了 `{path}`，但 JSON 报告没有列出它";
    cannot_recompute(cause) "it cannot be recomputed: {cause}" "无法重新计算：`{cause}`";
    mismatch(key, stated, recomputed) "{key}: the JSON report says {stated}, and the files give {recomputed}" "`{key}`：JSON 报告中为 `{stated}`，重新计算得 `{recomputed}`";
    more_in_full(count) "The full report has {count} more." "另有 {count} 处，见完整报告。";
    more_in_json(count) "There are {count} more, and --json lists them all." "另有 {count} 处，--json 会全部列出。";

    get_the_files() "Get the original files, and verify again. If they are elsewhere, name their folder with --files." "请取得原始文件后重新核验。如果文件在别处，请用 --files 指定目录。";
    recompute() "Do not rely on its numbers. Get the right ones from the files:" "不要采信报告中的数字。请由原始文件重新计算：";
    read_it() "Verified numbers can still miss the SLO. Read the result and its warnings:" "核验通过只说明数字属实，不代表达标。查看结论和提示：";
}
