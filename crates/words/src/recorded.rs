//! Chinese for the English that goodput stores in a run: the errors of requests and scrapes, and some settings.
//!
//! Stored text never changes, since saved reports are verified against it. So it is translated when it is shown.

use crate::Text;

/// Each stored text, with `{}` for its one variable part, and its Chinese.
const KNOWN: &[(&str, &str)] = &[
    ("the connection closed before any reply", "未收到响应，连接即被关闭"),
    ("the stream broke off", "响应流中断"),
    ("the stream ended with no finish reason", "响应流缺少结束原因"),
    ("the server gave up: finish reason {}", "服务端中止生成，结束原因为 `{}`"),
    ("the answer is not usable: finish reason {}", "回答不可用，结束原因为 `{}`"),
    ("the connection broke: {}", "连接中断：`{}`"),
    ("the run stopped", "测试已停止"),
    ("no end within the timeout", "请求超时"),
    ("no end within {}", "{} 内未完成"),
    ("the queue is full", "队列已满"),
    ("it is larger than the KV cache", "请求超出 KV 缓存容量"),
    ("its pod was stopped", "所在 Pod 已停止"),
    ("a simulated rejection", "模拟的拒绝"),
    ("a simulated fault", "模拟的故障"),
    ("it answered HTTP {}", "返回 HTTP {}"),
    ("it redirects to {}. Give that as --metrics", "被重定向到 {}，请把该地址传给 --metrics"),
    ("its line {} is not Prometheus text", "第 {} 行不是 Prometheus 格式"),
    ("the server closed the connection without a reply", "服务端未响应即关闭连接"),
    ("the reply broke off", "响应中断"),
    ("the server's", "服务端计数"),
    ("llmperf's fixed Llama tokenizer", "llmperf 内置的 Llama 分词器"),
    ("vLLM request log", "vLLM 请求日志"),
    ("all at once", "一次性全部发出"),
    ("concurrency {}", "并发 {}"),
    ("poisson {}/s", "泊松到达 {}/s"),
    ("constant {}/s", "匀速到达 {}/s"),
    ("virtual time", "无（虚拟时间模拟）"),
    ("synthetic", "合成数据"),
    ("unnamed", "未命名"),
];

/// A stored text in both languages. Any other text, such as a server's own error, is the same in both.
pub fn recorded(text: &str) -> Text {
    let translate = |(english, chinese): (&str, &str)| match english.split_once("{}") {
        Some((before, after)) => Some(chinese.replace("{}", text.strip_prefix(before)?.strip_suffix(after)?)),
        None => (text == english).then(|| chinese.to_owned()),
    };
    Text {
        en: text.to_owned(),
        zh: KNOWN.iter().copied().find_map(translate).unwrap_or_else(|| text.to_owned()),
    }
}
