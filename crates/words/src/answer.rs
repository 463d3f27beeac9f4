//! The words of the answer that opens every report.

catalogue! {
    pass() "PASS" "达标";
    fail() "FAIL" "未达标";
    inconclusive() "INCONCLUSIVE" "无法判定";
    check_passed() "PASS" "通过";
    check_failed() "FAIL" "未通过";
    why() "Why" "原因";
    slo() "SLO" "SLO 要求";
    cost() "Cost" "成本";
    next() "Next" "下一步";
    warnings() "Warnings" "提示";
    other_warnings() "Other warnings and notes" "其他提示";
    notes() "Notes" "说明";
    more_warnings(count) "The full report has {count} more." "另有 {count} 条，见完整报告。";
    full_report() "Full report" "完整报告";
    made_by() "This command makes the report again:" "运行以下命令可重新生成本报告：";
    see_full() "Add --full for the whole report." "加上 --full 查看完整报告。";
}

/// A suggested command, which gives its own report in the reader's language.
pub fn in_this_language(command: String) -> crate::Text {
    crate::Text { zh: format!("{command} --lang zh"), en: command }
}
