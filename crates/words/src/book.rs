//! What the workbook adds to a report's words.

catalogue! {
    // Sheets
    upper_bound() "an upper bound, since the log may lack failures" "上限：日志可能缺少失败记录";
    summary() "Summary" "汇总";
    inputs() "Inputs" "输入";
    bridge() "Bridge" "数量桥";
    scenario() "Scenario" "扩容情景";
    ledger() "Ledger" "请求账本";
    provenance() "Provenance" "来源";

    summary_note() "These figures are formulas over the Ledger sheet. Change a limit on the Inputs sheet, and they follow; #N/A means that an input there is not valid. The Checklist sheet says what is doubtful." "这些数字是基于“请求账本”的公式。修改“输入”表中的限制，数字会随之变化；#N/A 表示有输入无效。疑点见“核验表”。";
    too_many_rows(tasks, most) "The window has {tasks} tasks, and a sheet holds {most}. So there is no Ledger sheet: the Summary and the Bridge hold the audit's figures as values, which a changed limit does not move. --csv writes every row, and a narrower --window gives a live workbook." "窗口内有 {tasks} 个任务，而一张工作表最多容纳 {most} 行。因此没有“请求账本”表：“汇总”与“数量桥”中是核验得出的数值，不随限制变化。--csv 可写出全部行；缩小 --window 可得到带公式的工作簿。";
    no_rows() "There is no record of any task in the window, so there is no Ledger sheet, and a changed limit moves nothing." "窗口内没有任何任务的记录，因此没有“请求账本”表，修改限制也不会改变任何数字。";
    as_written() "For the limits as they were when this was written." "以下内容对应写出本文件时的限制。";
    command() "To recompute" "复算命令";
    written_by() "Written by" "写出工具";

    // Inputs
    inputs_note() "Change the yellow cells." "请修改黄色单元格。";
    bad_inputs() "Inputs that are not valid" "无效的输入";
    bad_inputs_unit() "Above 0, every result is #N/A. Write plain numbers, as in 0.8 for 800 ms" "大于 0 时所有结果显示 #N/A。请只填数字，如 800 毫秒填 0.8";
    limits() "Limits" "延迟限制";
    assumptions() "Assumptions" "假设";
    unit() "unit" "单位";
    seconds_or_none() "seconds; empty for no limit" "秒；留空表示不限制";
    replicas() "Replicas" "副本数";
    derate_unit() "the share of the measured goodput to plan on" "规划时采用实测有效输出的比例";
    rent_unit(currency) "an hour, for one replica{currency}" "单个副本每小时{currency}";

    // The ledger
    task() "Task" "任务";
    class() "Class" "类别";
    due_s() "Due, s" "到期（秒）";
    entered() "Entered (0: carried in)" "进入（0 为带入）";
    outcome() "Outcome" "终态";
    answered() "Completed with output" "完成且有输出";
    late() "Over a limit" "超出限制";
    quality() "Quality" "质量";
    good() "Good" "合格";
    answer_tokens() "The answer's tokens in the window" "回答在窗口内的词元";
    generated_tokens() "Tokens generated in the window" "窗口内生成的词元";
    good_tokens() "Good tokens" "有效词元";
    in_seconds(name) "{name}, s" "{name}（秒）";
    error() "Error" "错误";

    // Sums
    good_tasks_per_s() "Good tasks/s" "每秒合格任务";
    if_unjudged_good(name) "{name}, were every unjudged task good" "{name}（若无法判定的任务都合格）";
    rests_on() "What they rest on" "计算依据";
    window_seconds() "the window, in seconds" "窗口长度（秒）";
    unjudged_tasks() "tasks that cannot be judged" "无法判定的任务";
    estimates() "Estimated from the graded sample (not live)" "按评分样本估计（不随输入变化）";
    by_outcome() "Tasks by outcome" "按终态统计任务";
    completed() "completed" "完成";
    unfinished() "unfinished" "未结束";
    the_sum() "the sum of the rows above" "以上各行之和";
    fleet_goodput() "The fleet's good output tokens/s" "集群每秒有效输出词元";
    fleet_rent() "The fleet's rent an hour" "集群每小时租金";
    rent_per_million() "Rent for a million good tokens" "每百万有效词元的租金";
    scenario_rests() "This is one row's goodput, multiplied by the replicas and the derating on the Inputs sheet. It is no measurement of a fleet." "这是单个测试行的有效输出乘以“输入”表中的副本数与折减，并非集群实测。";
}
