//! OpenTelemetry spans: each convention, and the ways in which one call has several.

use serde_json::{Value, json};

use super::records::{EPOCH, batch, chat, lines, nanos, span, vllm, with};
use super::{capture, report, slowest, totals};
use crate::{Place, bridge, figure, findings};

fn of_spans(spans: impl IntoIterator<Item = Value>) -> Value {
    report(lines(spans.into_iter().map(|span| batch([span]))), "")
}

#[test]
fn every_convention_gives_the_same_request() {
    let event = json!({"events": [{"name": "First Token Stream Event", "timeUnixNano": nanos(0.25)}]});
    let now = chat(json!({"gen_ai.usage.cache_read.input_tokens": 64}));
    let older = json!({"gen_ai.usage.prompt_tokens": 100, "gen_ai.usage.completion_tokens": 10, "gen_ai.usage.cache_read_input_tokens": 64});
    let open_inference = json!({
        "openinference.span.kind": "LLM", "llm.token_count.prompt": 100, "llm.token_count.completion": 10,
        "llm.token_count.prompt_details.cache_read": 64,
    });
    let sglang = with(
        vllm(),
        json!({"gen_ai.usage.cached_tokens": 64, "gen_ai.response.finish_reasons": "[\"stop\"]"}),
    );
    for (attributes, more) in
        [(now, json!({})), (older, event.clone()), (open_inference, event), (sglang, json!({}))]
    {
        let report = of_spans([span(0, [1, 0], attributes, more)]);
        assert_eq!((totals(&report), slowest(&report)), ([1, 1, 100, 10], [Some(250.0), Some(2000.0)]));
        assert_eq!((bridge(&report)[6], figure(&report, "cache_hit_share")), (1, 0.64));
    }
}

#[test]
fn nested_spans_count_once_in_any_order_and_lend_what_the_innermost_lacks() {
    let agent =
        json!({"gen_ai.operation.name": "invoke_agent", "gen_ai.usage.input_tokens": 999, "session.id": "s"});
    let inner = chat(json!({"gen_ai.response.time_to_first_chunk": null}));
    let mut spans = vec![
        span(0, [1, 0], agent, json!({})),
        span(0, [2, 1], chat(json!({})), json!({"endTimeUnixNano": nanos(3.0)})),
        span(0, [3, 2], json!({"http.request.method": "POST"}), json!({})),
        span(0, [4, 3], inner, json!({})),
        span(0, [5, 1], json!({"gen_ai.operation.name": "execute_tool"}), json!({"status": {"code": 2}})),
    ];
    for _ in 0..spans.len() {
        spans.rotate_left(1);
        let report = of_spans(spans.clone());
        assert_eq!((totals(&report), slowest(&report)), ([1, 1, 100, 10], [Some(250.0), Some(3000.0)]));
        assert_eq!((bridge(&report)[6], &report["sessions"]["entered"]), (1, &json!(1)));
    }
}

#[test]
fn spans_side_by_side_are_one_call_only_if_they_have_one_response() {
    let answered =
        |id, response: &str| span(0, [id, 9], chat(json!({"gen_ai.response.id": response})), json!({}));
    assert_eq!(totals(&of_spans([answered(1, "a"), answered(2, "a"), answered(3, "b")])), [2, 2, 200, 20]);
    let cycle = [span(0, [1, 2], chat(json!({})), json!({})), span(0, [2, 1], chat(json!({})), json!({}))];
    assert_eq!(totals(&of_spans(cycle))[0], 2);
}

#[test]
fn tries_inside_one_call_are_one_request_and_are_timed_from_the_first() {
    let refused = json!({"gen_ai.operation.name": "chat", "gen_ai.request.model": "m", "error.type": "429"});
    let report = of_spans([
        span(0, [1, 0], chat(json!({})), json!({"endTimeUnixNano": nanos(3.0)})),
        span(0, [2, 1], refused, json!({"endTimeUnixNano": nanos(0.1), "status": {"code": 2}})),
        span(
            0,
            [3, 1],
            chat(json!({})),
            json!({"startTimeUnixNano": nanos(1.0), "endTimeUnixNano": nanos(3.0)}),
        ),
    ]);
    assert_eq!((totals(&report), slowest(&report)), ([1, 2, 100, 10], [Some(1250.0), Some(3000.0)]));
}

#[test]
fn a_failure_may_be_marked_on_the_span_on_a_child_on_its_client_or_by_the_finish_reason() {
    let (failed, aborted) = (
        json!({"status": {"code": "STATUS_CODE_ERROR"}}),
        json!({"gen_ai.response.finish_reasons": ["abort"]}),
    );
    let report = of_spans([
        span(0, [1, 0], chat(json!({})), failed.clone()),
        span(1, [1, 0], vllm(), json!({})),
        span(1, [2, 1], json!({}), failed.clone()),
        span(2, [1, 0], with(vllm(), aborted), json!({})),
        span(3, [1, 0], chat(json!({})), failed),
        span(3, [2, 1], vllm(), json!({})),
        span(4, [1, 0], chat(json!({"error.type": "APITimeoutError"})), json!({})),
        span(5, [1, 0], vllm(), json!({"status": {"code": 1}})),
    ]);
    assert_eq!(bridge(&report), [6, 1, 4, 1, 0, 0, 1]);
}

#[test]
fn a_clients_spans_show_the_failures_that_an_engines_lack() {
    let both = of_spans([span(0, [1, 0], chat(json!({})), json!({})), span(0, [2, 1], vllm(), json!({}))]);
    assert!(!findings(&both).contains(&"survivors_only") && !findings(&both).contains(&"server_side_times"));
}

#[test]
fn a_wait_that_only_the_span_around_a_call_shows_is_counted() {
    let from_to = |start, end| json!({"startTimeUnixNano": nanos(start), "endTimeUnixNano": nanos(end)});
    let client = |more| span(0, [1, 0], chat(more), from_to(0.0, 10.0));
    let unstreamed = || json!({"gen_ai.response.time_to_first_chunk": null});
    // The engine took 2 s of the client's 10, and its clock may be far off.
    for (start, ttft) in [(7.0, 7250.0), (100.0, 8250.0), (0.0, 250.0)] {
        let engine = span(0, [2, 1], vllm(), from_to(start, start + 2.0));
        assert_eq!(slowest(&of_spans([client(unstreamed()), engine])), [Some(ttft), Some(10_000.0)]);
    }
    let second_try = span(0, [2, 1], chat(json!({})), from_to(8.0, 10.0));
    assert_eq!(slowest(&of_spans([client(unstreamed()), second_try])), [Some(8250.0), Some(10_000.0)]);
    for inner in [vllm(), chat(json!({}))] {
        let spans = [client(json!({"error.type": "APITimeoutError"})), span(0, [2, 1], inner, json!({}))];
        assert_eq!(bridge(&of_spans(spans)), [1, 0, 0, 1, 0, 0, 0]);
    }
}

#[test]
fn a_call_that_failed_at_once_has_only_its_model_and_times_in_another_unit_are_no_times() {
    let bare = json!({"gen_ai.request.model": "m", "gen_ai.system": "openai"});
    let millis = json!({"startTimeUnixNano": EPOCH * 1000, "endTimeUnixNano": EPOCH * 1000 + 30_000});
    let report = of_spans([
        span(0, [1, 0], bare, json!({"kind": 1, "status": {"code": 2}})),
        span(1, [1, 0], chat(json!({})), millis),
    ]);
    assert_eq!(
        (&bridge(&report)[..3], findings(&report).contains(&"malformed_records")),
        (&[1, 0, 1][..], true)
    );
}

#[test]
fn the_real_sdks_spans_are_the_same_in_json_and_protobuf() {
    let [json, protobuf] = ["-otel-v2.jsonl", "-otel-v2.pb"].map(|name| report(capture(name), ""));
    // 14 model calls in 13 traces. Five failed for good, and the client of one left.
    assert_eq!((&totals(&json)[..2], &bridge(&json)[1..3]), (&[13, 14][..], &[7, 6][..]));
    for key in ["tasks", "tokens", "latency_ms", "figures", "findings", "sessions"] {
        assert_eq!(json[key], protobuf[key], "{key}");
    }
}

#[test]
fn jaeger_and_tempo_export_the_same_spans() {
    let tags = json!([
        {"key": "gen_ai.usage.input_tokens", "type": "int64", "value": 100},
        {"key": "gen_ai.usage.output_tokens", "type": "int64", "value": 10},
        {"key": "gen_ai.response.time_to_first_chunk", "type": "float64", "value": 0.25},
    ]);
    let outer = json!({"traceID": "ab", "spanID": "1", "startTime": EPOCH * 1_000_000, "duration": 2_000_000, "tags": tags, "processID": "p1"});
    let inner =
        with(outer.clone(), json!({"spanID": "2", "references": [{"refType": "CHILD_OF", "spanID": "1"}]}));
    let jaeger = json!({"data": [{"traceID": "ab", "spans": [outer, inner], "processes": {"p1": {"serviceName": "shop"}}}]});
    let ids = |own: &str, parent: &str| json!({"traceId": "3VR1gDGasDEs7gfx3vUNrQ==", "spanId": own, "parentSpanId": parent, "kind": "SPAN_KIND_CLIENT"});
    let spans = [ids("Ib6zI9ZmEPc=", ""), ids("y9G0b3Q1wBo=", "Ib6zI9ZmEPc=")]
        .map(|ids| span(0, [0, 0], chat(json!({})), ids));
    let resource = &batch([])["resourceSpans"][0]["resource"];
    let tempo =
        json!({"batches": [{"instrumentationLibrarySpans": [{"spans": spans}], "resource": resource}]});
    for export in [jaeger, tempo] {
        let report = report(format!("{export:#}"), "--where service.name=shop");
        assert_eq!((totals(&report), slowest(&report)), ([1, 1, 100, 10], [Some(250.0), Some(2000.0)]));
    }
}

#[test]
fn a_tenant_on_the_root_span_holds_for_the_calls_inside_it() {
    let trace = |at, tenant: &str| {
        [
            span(at, [1, 0], json!({"tenant.id": tenant}), json!({})),
            span(at, [2, 1], chat(json!({})), json!({})),
        ]
    };
    let place = Place::new();
    place.write("log", lines([batch([trace(0, "a"), trace(1, "b"), trace(2, "b")].concat())]));
    assert_eq!(totals(&place.json("report log --where tenant=b"))[0], 2);
    let slow = place.json("inspect log --where tenant=a --slo e2e=1s --slowest");
    assert_eq!(slow["slowest"]["requests"][0]["trace_id"], format!("{:032x}", 1));
    assert!(place.error("report log --where tenant=c", 2).contains("none of its 3 requests"));
}
