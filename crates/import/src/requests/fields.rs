//! The fields of the plain table, and the headings under which people and programs write them.

use super::QUALITY_NAMES;
use crate::table::Field;

pub(crate) const ID_NAMES: &str = "taskid requestid reqid xrequestid id uuid rid 任务id 任务编号 唯一任务标识 任务唯一标识 唯一标识 任务标识 任务号 请求id 请求编号 请求标识 编号 request task 任务";

pub(super) const FIELDS: &[Field] = &[
    Field::text("task_id", ID_NAMES),
    Field::count(
        "attempt",
        "attempt attemptno attemptnumber attemptnum attemptindex attemptid try 尝试 尝试序号 尝试次数 第几次尝试",
    ),
    Field::text("phase", "phase benchmarkphase 阶段"),
    Field::time(
        "due",
        "due* intendedstart* plannedstart* planned* scheduledsend* 到期时间 计划时间 计划发送时间",
    ),
    Field::time(
        "submitted",
        "submitted* submit* submission* sent* send* requeststart* start* started* begin* arrival* arrived* request* created* \
         timestamp ts 提交时间 提交时刻 提交 发送时间 请求时间 开始时间 到达时间 发起时间 \
         launch* launched*",
    ),
    Field::time(
        "first_token",
        "firsttoken* firstchunk* first* 首字时间 首字时刻 首字 首词元时间 首词元时刻 首token时间 首包时间",
    ),
    Field::time("first_answer", "firstanswer* 首答时间"),
    Field::time("last_token", "lasttoken* 末字时间 末词元时间"),
    Field::time(
        "completed",
        "completed* completion* complete* finished* finish* requestend* ended* end* done* 完成时间 完成时刻 完成 结束时间",
    ),
    Field::time(
        "ttft",
        "ttft timetofirsttoken firsttokenlatency 首字延迟 首字时延 首字耗时 首词元延迟 首token延迟 首token时延",
    ),
    Field::time(
        "latency",
        "e2e e2el e2elatency e2etime endtoend endtoendlatency latency requestlatency totallatency totaltime duration elapsed elapsedtime \
         responsetime 端到端延迟 端到端时延 总延迟 完整响应时间 完整响应耗时 端到端耗时 总耗时 耗时 延迟 时延 响应时间",
    ),
    Field::text(
        "status",
        "status outcome state finalstate requeststatus result 状态 终态 最终状态 请求状态 任务状态 结果",
    ),
    Field::text("http_status", "httpstatus statuscode httpcode httpstatuscode 状态码"),
    Field::text("finish_reason", "finishreason stopreason donereason 结束原因 停止原因"),
    Field::text("success", "success succeeded successful ok issuccess 是否成功 成功"),
    Field::text(
        "error",
        "error errormessage errormsg errors err errorcode errortype exception failurereason failed iserror 错误 错误信息 失败原因",
    ),
    Field::count(
        "input_tokens",
        "inputtokens prompttokens usageprompttokens usageinputtokens inputtoks intokens tokensin inputtokencount prompttokencount \
         numinputtokens numprompttokens inputlen inputlength promptlen promptlength isl contexttokens \
         输入词元数 输入词元 输入token数 输入tokens 输入token 输入长度",
    ),
    Field::count(
        "output_tokens",
        "outputtokens completiontokens usagecompletiontokens usageoutputtokens generatedtokens outputtoks outtokens tokensout \
         outputtokencount completiontokencount numoutputtokens numgeneratedtokens responsetokens outputlen outputlength osl \
         generationtokens \
         输出词元数 输出词元 输出token数 输出tokens 输出token 生成词元数 生成token数 输出长度",
    ),
    Field::count(
        "target_tokens",
        "targettokens targetoutputtokens maxtokens maxnewtokens maxcompletiontokens requestedtokens 目标词元数 目标输出词元数 目标长度",
    ),
    Field::count(
        "cached_tokens",
        "cachedtokens cachedinputtokens usageprompttokensdetailscachedtokens 缓存词元数 \
         cachedprompttokens prompttokensdetailscachedtokens usageinputtokensdetailscachedtokens numcachedtokens \
         promptcachehittokens usagepromptcachehittokens cachehittokens 缓存token数 缓存命中token数 命中缓存token数",
    ),
    Field::count("ideal_cached_tokens", "idealcachedtokens"),
    Field::text(
        "session_id",
        "sessionid conversationid session convid conversation dialogueid dialogid chatid threadid genaiconversationid \
         xsessionid metadatasessionid 会话id 会话编号 会话标识 会话 对话id",
    ),
    Field::text(
        "parent_session_id",
        "parentsessionid rootsessionid parentconversationid parentchatid 父会话id",
    ),
    Field::text("parent_id", "parentid parentrequestid parenttaskid parent previousresponseid 父请求id"),
    Field::text("agent", "agentid subagentid subagent agent 智能体id 智能体"),
    Field::count("turn", "turn turnindex turnidx turnnumber turnno turnid 轮次"),
    Field::text("trigger", "trigger triggeredby initiator 触发方"),
    Field::count("session_step", "sessionstep"),
    Field::count("session_steps", "sessionsteps"),
    Field::text("after_steps", "aftersteps"),
    Field::text("quality", QUALITY_NAMES),
    Field::time("stall", "stall longeststall longestgap maxitl 最长停顿"),
    Field::time("first_token_doubt", "firsttokendoubt"),
    Field::count("tokens_in_window", "tokensinwindow"),
    Field::text("counted_by", "countedby"),
    Field::text("request_api", "requestapi"),
    Field::count("batch_inputs", "batchinputs"),
    Field::count("vector_dimensions", "vectordimensions"),
    Field::time("audio_length", "audiolength"),
    Field::count("word_errors", "worderrors"),
    Field::count("reference_words", "referencewords"),
    Field::count("upload_bytes", "uploadbytes"),
    Field::time("uploaded", "uploaded"),
    Field::time("window", "window"),
    Field::text("slo", "slo"),
    Field::text("class", "class"),
    Field::text("doubts", "doubts"),
    Field::text("evidence", "evidence"),
    Field::text("model", "model modelname modelid 模型"),
    Field::text("checkpoint", "checkpoint 检查点"),
    Field::text("precision", "precision 精度"),
    Field::text("hardware", "hardware 硬件"),
];
