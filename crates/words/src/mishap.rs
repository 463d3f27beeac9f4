//! The parts of what is said when a run loses its server, its key or its disk, and of shards' clocks.

catalogue! {
    the_server() "The server" "服务端";
    the_replica(url) "The replica {url}" "副本 {url}";
    into_the_run(seconds) "{seconds} s into the run" "测试第 {seconds} 秒";
    at_utc(when, time) "{when} ({time} UTC)" "{when}（{time} UTC）";
    never_came_back(who, when) "{who} went down {when}, and never came back." "{who}从{when}起不可用，此后一直未恢复。";
    came_back(who, when, back) "{who} went down {when}, and came back at {back} s." "{who}从{when}起不可用，第 {back} 秒恢复。";
    more_outages(count) "Other outages: {count}." "另有 {count} 次服务中断。";
    no_bottleneck() "the server went down" "服务中断";
    lost_its_server() "stopped because the server went down" "因服务中断而停止";
    lost_its_key() "stopped because the server no longer accepted the API key" "因 API 密钥失效而停止";

    clocks_agree(millis) "Judging by the server's Date header, the clocks agree to within {millis} ms." "根据服务端的 `Date` 响应头，各机器的时钟偏差不超过 {millis} 毫秒。";
    clocks_unmeasured(shards) "The clock of shard {shards} could not be checked, because the server's Date header was missing or inconsistent." "服务端的 `Date` 响应头缺失或前后矛盾，无法核对分片 {shards} 的时钟。";
}
