//! What the workbook adds to a report's words.

catalogue! {
    // Sheets
    summary() "Summary" "汇总";
    inputs() "Inputs" "参数";
    breakdown() "Breakdown" "分项统计";
    scenario() "Scenario" "扩容估算";
    ledger() "Ledger" "请求明细";
    checks() "Checks" "核验";
    source() "Source" "数据来源";

    // The first sheet
    summary_note() "Edit a threshold or the GPU cost on the Inputs sheet, and the results, costs and charts follow. #N/A means that an input there is not valid. The Checks sheet has every warning." "在“参数”表中修改阈值或 GPU 费用，结果、成本和图表会自动重算；出现 #N/A 说明参数填写有误。全部提示见“核验”表。";
    too_many_rows(requests, most) "The window has {requests} requests, and a sheet holds {most}. So this workbook has no Ledger sheet, and cannot recompute its results for another threshold. Use --csv for every request, or a shorter --window for a workbook that recomputes." "测量窗口内有 {requests} 个请求，超过单张工作表 {most} 行的上限，因此未生成“请求明细”表，修改阈值后无法重算。可用 --csv 导出全部请求，或用 --window 缩小窗口。";
    no_rows() "The window has no record of any request. So this workbook has no Ledger sheet, and cannot recompute its results for another threshold." "测量窗口内没有逐请求记录，因此未生成“请求明细”表，修改阈值后无法重算。";
    slo_edited() "SLO EDITED" "SLO 已修改";
    no_longer_holds() "The results below follow the thresholds that you edited. For a verdict on them, run goodput report again with the new --slo." "下方结果已按修改后的阈值重算，原结论不再适用。如需新结论，请用新的 --slo 重新运行 goodput report。";
    old_warnings() "Warnings (for the original SLO)" "提示（针对原 SLO）";
    each_request() "Each request" "每个请求";
    also_required() "Also required" "其他要求";
    more_classes() "The Inputs sheet has the thresholds of the other classes." "其余类别的阈值见“参数”表。";
    must_pass() "The answer must also pass the quality check." "回答还须通过质量检查。";
    not_checked() "Not checked: this SLO covers latency only." "未检查，本 SLO 只考核延迟。";
    results() "Results" "结果";
    upper_bound() "at most this, since the log may leave out failed requests" "日志可能缺少失败请求，此为上限";
    lower_bound() "at least this: some requests cannot be judged (see Breakdown)" "部分请求无法判定，此为下限（见“分项统计”）";
    from_a_sample() "It comes from a graded sample; Breakdown has its bounds." "按抽样评分估计，上下限见“分项统计”。";
    gpu_cost() "GPU cost an hour" "GPU 每小时费用";
    set_on_inputs() "for one replica; set it on the Inputs sheet" "单副本，可在“参数”表中填写";
    price(lot) "Cost per {lot}" "每{lot} 成本";
    in_currency(note, currency) "in {currency}, {note}" "单位 {currency}，{note}";
    at_this_load() "at the load of this test" "按本次测试的负载计算";
    planned_price() "The same, with derating" "折减后成本";
    as_planned() "assumed, for the planned fleet" "按规划的集群估算，非实测";
    latency_ms() "Latency in ms" "延迟（毫秒）";
    left_out(requests) "These cover successful requests only, and leave out {requests} that did not complete." "延迟仅统计成功请求，不含未完成的 {requests}。";
    some_are_bounds(latencies) "Some values of {latencies} are upper bounds." "部分取值为上界：{latencies}。";
    configuration() "Configuration" "测试配置";

    // Inputs
    inputs_note() "Edit the yellow cells, and the other sheets follow." "修改黄色单元格后，其他工作表会自动重算。";
    thresholds() "SLO thresholds" "SLO 阈值";
    seconds_or_none() "seconds; leave it empty for no threshold" "单位为秒，留空表示不设阈值";
    assumptions() "Assumptions" "假设条件";
    replicas() "Replicas" "副本数";
    replicas_unit() "the size of the fleet that you plan" "规划的集群规模";
    derating() "Derating" "折减系数";
    derating_unit() "the share of the measured goodput to plan on, such as 0.7" "规划时按实测有效吞吐的多少计，如 0.7";
    for_one_replica() "for one replica" "单副本";
    input_checks() "Checks on these inputs" "参数检查";
    bad_inputs() "Inputs that are not valid" "填写有误的参数";
    bad_inputs_note() "While there is one, every result is #N/A. Write plain numbers, such as 0.8 for 800 ms." "只要有一项，所有结果都显示 #N/A。请只填数字，如 800 毫秒填 0.8。";
    edited() "Thresholds that were edited" "已修改的阈值";
    edited_note() "While there is one, the Summary sheet shows no verdict." "只要有一项，“汇总”表就不再显示原结论。";

    // The breakdown
    breakdown_note() "The sums over the Ledger sheet that the summary rests on. Tokens are those inside the measurement window." "“汇总”表的计算依据，由“请求明细”统计得出。token 数只计测量窗口内的部分。";
    totals() "Totals" "总量";
    window_seconds() "Measurement window, s" "测量窗口（秒）";
    good_requests() "Good requests" "达标请求";
    unjudged_requests() "Requests that cannot be judged" "无法判定的请求";
    good_tokens(plural) "Good {plural}" "有效{plural}";
    at_most(metric) "{metric}, at most" "{metric}（上限）";
    bounds() "Bounds" "上下限";
    bounds_note() "A request that cannot be judged counts as a miss in the lower bound, and as good in the upper." "无法判定的请求在下限中计为未达标，在上限中计为达标。";
    by_outcome() "Requests by outcome" "请求状态分布";
    the_sum() "the sum of the rows above" "以上各行合计";

    // The scenario
    scenario_note() "This multiplies the goodput of one test by the replicas and the derating on the Inputs sheet. No such fleet was measured." "用本次测试的有效吞吐乘以“参数”表中的副本数和折减系数得出，并非集群实测结果。";
    fleet_goodput() "Goodput of the fleet" "集群有效吞吐";
    for_the_fleet() "for the whole fleet" "整个集群";

    // The ledger. `report` reads the sheet back by these headings and words.
    request_id() "Request ID" "请求 ID";
    class() "Class" "类别";
    scheduled() "Scheduled send time" "计划发送时间";
    sent_in_window() "Sent in the window (0: earlier)" "窗口内发出（0 为此前发出）";
    outcome() "Outcome" "请求状态";
    attempts() "Attempts" "发送次数";
    answered() "Completed with output" "成功且有输出";
    late() "Too slow" "延迟超标";
    quality() "Quality" "质量检查";
    good() "Good" "是否达标";
    output_tokens() "Output tokens" "输出 token 数";
    with_retries(plural) "All {plural}" "全部{plural}";
    answer_in_window() "Answer tokens in the window" "窗口内回答 token";
    all_in_window(plural) "All {plural} in the window" "窗口内全部{plural}";
    good_in_window(plural) "Good {plural} in the window" "窗口内有效{plural}";
    in_seconds(name) "{name}, s" "{name}（秒）";
    error() "Error" "错误信息";
    completed() "completed" "成功";
    failed() "failed" "失败";
    timed_out() "timed out" "超时";
    cancelled() "cancelled" "已取消";
    unfinished() "unfinished" "未结束";
    check_passed() "pass" "通过";
    check_failed() "fail" "未通过";
    never() "never" "未到达";
    undefined() "undefined" "不适用";

    // The last sheets
    as_written() "This sheet is for the original SLO, and does not follow the Inputs sheet." "本表对应原 SLO，不随“参数”表变化。";
    command() "Command to recompute" "复算命令";
    written_by() "Written by" "生成工具";
}
