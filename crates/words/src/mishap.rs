//! The parts of what is said when a run loses its server, its key or its disk, and of shards' clocks.

catalogue! {
    heading() "Warning" "警告";
    the_server() "The server" "服务器";
    the_replica(url) "The replica {url}" "副本 {url} ";
    into_the_run(seconds) "{seconds} s into the run" "运行第 {seconds} 秒";
    at_utc(when, time) "{when} ({time} UTC)" "{when}（{time} UTC）";
    never_came_back(who, when) "{who} went away {when}, and never came back." "{who}在{when}失联，此后未恢复。";
    came_back(who, when, back) "{who} went away {when}, and came back at {back} s." "{who}在{when}失联，于第 {back} 秒恢复。";
    more_outages(count) "Other outages: {count}." "另有 {count} 次失联。";
    no_bottleneck() "the server went away" "服务器失联";
    lost_its_server() "stopped because the server went away" "因服务器失联而停止";
    lost_its_key() "stopped because the server no longer accepted the API key" "因服务器不再接受 API key 而停止";
    server_went_away() "the server went away" "服务器失联";

    clocks_agree(millis) "By the server's Date header, they agree to within {millis} ms." "根据服务器的 Date 响应头，各时钟相差不超过 {millis} 毫秒。";
    clocks_unmeasured(shards) "The clock of shard {shards} could not be checked: the server's Date header was missing, or contradicted itself." "无法核对分片 {shards} 的时钟：服务器的 Date 响应头缺失或前后矛盾。";
}
