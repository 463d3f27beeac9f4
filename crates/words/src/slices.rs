//! The groups and periods of a report, and its error budget.

catalogue! {
    groups() "Groups" "分组";
    periods() "Periods" "时段";
    by_group(fields) "By {fields}" "按 {fields} 分组";
    other_groups() "other groups" "其他分组";
    other_may_hide()
        "It holds all the groups beyond the limit, and may hide one that fails. Raise --max-groups."
        "它包含了超出上限的所有分组，可能掩盖其中未达标的分组。请加大 --max-groups。";
    too_slow_for_group(count, metric) "{count} had {metric} over their group's threshold" "{count} 个{metric}超过所属分组的阈值";
    own_threshold() "their group's threshold" "所属分组的阈值";
    by_period() "By period" "各时段";
    period_in(zone) "Period ({zone})" "时段（{zone}）";
    period() "Period" "时段";
    burn_column() "burn rate" "消耗速率";
    budget_column() "budget used" "预算消耗";
    verdict_column() "verdict" "结论";
    misses_column() "missed" "未达标";
    unjudged_column() "not judged" "无法判定";
    rate_column() "requests/s" "请求/秒";
    columns_note(target)
        "A burn rate of 1 means exactly as many misses as a target of {target} allows. Budget used is the share of the whole report's error budget."
        "消耗速率为 1 表示未达标比例恰好是 {target} 的目标所允许的上限。预算消耗是占整份报告错误预算的比例。";
    more_groups(shown, all)
        "These are the {shown} of {all} groups with the most misses. --full lists them all."
        "共 {all} 个分组，这里只列出未达标请求最多的 {shown} 个。加 --full 可查看全部。";
    more_periods(all) "--full lists all {all} periods." "加 --full 可查看全部 {all} 个时段。";
    empty_periods(empty, all)
        "There are no records in {empty} of the {all} periods, so their metrics are unknown."
        "{all} 个时段中有 {empty} 个没有任何记录，其指标未知。";
    no_values(fields) "No request has a value for {fields}. Check the spelling." "没有任何请求带有 {fields} 的值，请检查字段名。";
    other_group(most)
        "Only the first {most} groups are kept apart. (other) has the requests of all the rest."
        "只单独统计最先出现的 {most} 个分组，其余分组的请求均计入 `(other)`。";

    error_budget() "Error budget" "错误预算";
    spent(share, target, allowed)
        "Misses used {share} of it. A target of {target} allows {allowed} of these requests to miss."
        "已消耗 {share}。按 {target} 的目标，这些请求中最多允许 {allowed} 个未达标。";
    groups_below(count, all, target, names) "{count} of {all} below {target}: {names}." "{all} 个分组中有 {count} 个低于 {target}：{names}。";
    no_group_below(all, target) "None of {all} is below {target}." "{all} 个分组均不低于 {target}。";
    unjudged_groups(count) "Attainment is unknown or too uncertain in {count}." "有 {count} 个分组的达标率未知或无法确定。";
    with_share(name, share) "{name} ({share})" "{name}（{share}）";
    and_more(count) "{count} more" "另有 {count} 个";
    group_fails(share, name, own, required)
        "{share} of all requests met the SLO, but only {own} of {name}; {required} is required of every group."
        "全部请求的达标率为 {share}，但 {name} 只有 {own}；要求每个分组都达到 {required}。";
    group_unconfirmed(share, name, required)
        "{share} of all requests met the SLO, but the {required} required of every group is not confirmed for {name}."
        "全部请求的达标率为 {share}，但要求每个分组都达到 {required}，{name} 尚无法确认。";
    settle_groups()
        "Report on more requests, or leave out --by to judge only the whole."
        "请使用更多请求重新分析；如只需判定整体，去掉 --by 即可。";

    worst_period() "Worst period" "最差时段";
    worst_periods() "Worst periods" "最差的几个时段";
    none_below(target) "None is known to be below {target}." "未发现低于 {target} 的时段。";
    period_met(name, share, requests) "{name}: {share} of {requests} met the SLO." "{name}：{requests}中 {share} 达标。";
    set_apart(differences) "What set it apart: {differences}." "该时段的不同之处：{differences}。";
    nothing_apart() "The records do not show what set it apart." "现有记录无法说明该时段有何不同。";
    errors(share, usual) "errors ({share} of requests, usually {usual})" "错误增多（占请求的 {share}，通常为 {usual}）";
    load(rate, usual) "load ({rate} requests a second, usually {usual})" "负载升高（每秒 {rate} 个请求，通常为 {usual}）";
    long_prompts(mean, usual) "long prompts ({mean} tokens on average, usually {usual})" "输入变长（平均 {mean} token，通常为 {usual}）";
    long_answers(mean, usual) "long answers ({mean} tokens on average, usually {usual})" "输出变长（平均 {mean} token，通常为 {usual}）";
    cache_misses(share, usual) "cache misses (a hit share of {share}, usually {usual})" "缓存命中率下降（{share}，通常为 {usual}）";

    missed_by_period() "Requests that missed the SLO, by period" "各时段的未达标比例";
    load_by_period() "Load, by period" "各时段的负载";
    percent_missed() "% of requests" "占请求的百分比";
    allowed(share) "{share} allowed" "允许 {share}";
    no_records() "no records" "没有记录";
    gaps_note() "A shaded period has no records, or none that can be judged." "阴影时段没有记录，或没有可判定的请求。";
}
