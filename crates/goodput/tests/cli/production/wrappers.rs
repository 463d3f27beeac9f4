//! The spans around a model call, which know more of what its user saw.

use serde_json::{Value, json};

use super::records::{batch, chat, lines, nanos, span, vllm, with};
use super::{report, slowest, totals};
use crate::{bridge, findings};

/// Each span is its id and its parent's, its start and end, and its attributes.
fn of(spans: &[([u64; 2], [f64; 2], Value)]) -> Value {
    let timed = |(ids, [start, end], attributes): &([u64; 2], [f64; 2], Value)| {
        let times = json!({"startTimeUnixNano": nanos(*start), "endTimeUnixNano": nanos(*end)});
        let is_served = attributes.get("http.route").or(attributes.get("http.url")).is_some();
        span(0, *ids, attributes.clone(), with(times, json!({"kind": if is_served { 2 } else { 3 }})))
    };
    // A good request elsewhere, so that there is always something to report.
    let other = span(99, [1, 0], chat(json!({})), json!({}));
    report(lines([batch(spans.iter().map(timed).chain([other]))]), "")
}

fn call() -> Value {
    chat(json!({}))
}

fn failed(error: &str) -> Value {
    json!({"gen_ai.operation.name": "chat", "gen_ai.request.model": "m", "error.type": error})
}

fn route(status: u16) -> Value {
    json!({"http.route": "/v1/{path}", "url.path": "/v1/chat/completions", "http.response.status_code": status})
}

fn has_uncounted(report: &Value) -> bool {
    findings(report).contains(&"uncounted_failures")
}

#[test]
fn tries_that_a_client_gave_up_on_are_one_request_even_if_the_server_completed_them() {
    let own = |id: &str| chat(json!({"litellm.call_id": id}));
    for [first, second] in [[own("a"), own("b")], [vllm(), vllm()]] {
        let tries = |client| {
            [
                ([1, 0], [0.0, 12.0], client),
                ([2, 1], [0.0, 2.0], first.clone()),
                ([3, 1], [10.0, 12.0], second.clone()),
            ]
        };
        assert_eq!(bridge(&of(&tries(failed("APITimeoutError"))))[..4], [2, 1, 0, 1]);
        let report = of(&tries(chat(json!({"gen_ai.response.time_to_first_chunk": null}))));
        assert_eq!(
            (&totals(&report)[..2], slowest(&report)),
            (&[2, 3][..], [Some(10_250.0), Some(12_000.0)])
        );
        // The sum of their usage shows two requests.
        assert_eq!(totals(&of(&tries(chat(json!({"gen_ai.usage.input_tokens": 200})))))[..2], [3, 3]);
    }
    let refused = with(failed("RateLimitError"), json!({"litellm.call_id": "a"}));
    let report =
        of(&[([1, 0], [0.0, 2.5], call()), ([2, 1], [0.0, 0.1], refused), ([3, 1], [0.5, 2.5], own("b"))]);
    assert_eq!(bridge(&report), [2, 2, 0, 0, 0, 0, 2]);
}

#[test]
fn a_wrappers_later_failure_is_the_requests_unless_a_tool_may_be_the_cause() {
    let inner = ([2, 1], [0.0, 2.0], call());
    let tool = ([3, 1], [2.0, 30.0], json!({"gen_ai.operation.name": "execute_tool"}));
    let aborted = chat(json!({"gen_ai.response.finish_reasons": ["error"]}));
    for outer in [failed("APIConnectionError"), route(504), aborted] {
        let outer = ([1, 0], [0.0, 30.0], outer);
        assert_eq!(bridge(&of(&[outer.clone(), inner.clone()]))[..3], [2, 1, 1], "{outer:?}");
        assert_eq!(bridge(&of(&[outer, inner.clone(), tool.clone()])), [2, 2, 0, 0, 0, 0, 2]);
    }
    let longer = ([3, 1], [2.0, 4.0], chat(json!({"gen_ai.usage.input_tokens": 200})));
    assert!(has_uncounted(&of(&[([1, 0], [0.0, 30.0], route(504)), inner, longer])));
}

#[test]
fn the_wait_before_and_after_a_call_is_counted_at_every_level() {
    let late = chat(json!({"gen_ai.response.time_to_first_chunk": 29.0}));
    for (spans, expected) in [
        (vec![([1, 0], [0.0, 30.0], route(200)), ([2, 1], [28.0, 30.0], call())], [28_250.0, 30_000.0]),
        (vec![([1, 0], [0.0, 30.0], late), ([2, 1], [0.0, 2.0], call())], [29_000.0, 30_000.0]),
        (
            vec![([1, 0], [0.0, 30.0], call()), ([2, 1], [0.0, 2.0], call()), ([3, 2], [0.0, 2.0], vllm())],
            [250.0, 30_000.0],
        ),
        // These clocks differ by 10 s, and nobody waited.
        (vec![([1, 0], [0.0, 2.0], call()), ([2, 1], [10.0, 12.0], call())], [250.0, 2000.0]),
        (vec![([1, 0], [10.0, 12.0], call()), ([2, 1], [0.0, 2.0], call())], [250.0, 2000.0]),
    ] {
        assert_eq!(slowest(&of(&spans)), expected.map(Some), "{spans:?}");
    }
    let whole = chat(json!({"gen_ai.request.stream": "false", "gen_ai.response.time_to_first_chunk": null}));
    assert_eq!(of(&[([1, 0], [0.0, 2.0], whole), ([2, 1], [0.0, 2.0], vllm())])["tasks"]["unjudged"], 1);
}

#[test]
fn a_refusal_that_only_an_http_span_shows_is_a_doubt_unless_a_call_has_it_too() {
    let by_url = json!({"http.url": "http://gateway/v1/chat/completions?a=b", "http.status_code": 429});
    for refusal in [route(429), by_url] {
        let refusal = ([2, 1], [0.0, 0.1], refusal);
        assert!(has_uncounted(&of(std::slice::from_ref(&refusal))));
        for ids in [[1, 0], [3, 1]] {
            assert!(!has_uncounted(&of(&[refusal.clone(), (ids, [0.0, 0.1], failed("429"))])));
        }
    }
}

#[test]
fn the_ordinary_work_of_an_application_is_no_retry_no_wait_and_no_doubt() {
    let rerank = with(failed("ReadTimeout"), json!({"gen_ai.request.model": "reranker"}));
    let report =
        of(&[([1, 0], [0.0, 5.0], route(200)), ([2, 1], [0.0, 3.0], rerank), ([3, 1], [3.0, 5.0], call())]);
    assert_eq!((&bridge(&report)[..4], slowest(&report)[1]), (&[3, 2, 0, 1][..], Some(2000.0)));

    let fetch =
        |status| json!({"url.full": "https://chat.example/messages", "http.response.status_code": status});
    let cache = json!({"gen_ai.request.model": "m", "http.route": "/cache", "error.type": "ConnectionError"});
    for (other, times) in [(fetch(404), [0.0, 0.1]), (cache, [0.0, 0.1]), (json!({}), [2.0, 9.0])] {
        let report = of(&[
            ([1, 0], [0.0, times[1] + 2.0], route(200)),
            ([2, 1], [0.0, 2.0], call()),
            ([3, 1], times, other),
        ]);
        assert_eq!((bridge(&report), has_uncounted(&report)), ([2, 2, 0, 0, 0, 0, 2], false), "{times:?}");
    }
    let ahead = of(&[([1, 0], [0.0, 2.0], fetch(200)), ([2, 1], [1.0, 3.0], vllm())]);
    assert_eq!(slowest(&ahead), [Some(250.0), Some(2000.0)]);
}

#[test]
fn a_failed_fetch_or_model_span_is_a_doubt_in_a_trace_with_no_call_and_no_later_success() {
    let fetch = |status| json!({"url.full": "https://llm.example/v1/chat/completions", "http.response.status_code": status});
    let page = ([1, 0], [0.0, 3.0], json!({"http.route": "/ask"}));
    // With a route, `of` makes it a span of a server, which is no call.
    let named = json!({"gen_ai.request.model": "m", "http.route": "/ask", "error.type": "RateLimitError"});
    for failure in [fetch(429), named] {
        let failure = ([2, 1], [0.0, 0.1], failure);
        assert!(has_uncounted(&of(&[page.clone(), failure.clone()])), "{failure:?}");
        for retry in [fetch(200), call()] {
            assert!(!has_uncounted(&of(&[page.clone(), failure.clone(), ([3, 1], [1.0, 3.0], retry)])));
        }
    }
}

#[test]
fn neither_middleware_nor_sending_the_response_is_work_that_the_user_does_not_wait_for() {
    let served = ([1, 0], [0.0, 30.0], route(200));
    for (other, parent) in [([0.0, 30.0], 3), ([29.99, 30.0], 1)] {
        let report = of(&[served.clone(), ([3, 1], other, json!({})), ([2, parent], [0.0, 2.0], call())]);
        assert_eq!(slowest(&report)[1], Some(30_000.0), "{other:?}");
    }
}

#[test]
fn an_http_span_that_ends_with_the_headers_shows_the_wait_before_its_call() {
    let report = of(&[([1, 0], [0.0, 10.25], route(200)), ([2, 1], [10.0, 21.0], call())]);
    assert_eq!(slowest(&report), [Some(10_250.0), Some(21_000.0)]);
}

#[test]
fn calls_that_run_at_once_inside_another_are_no_retries() {
    let sized = |tokens| chat(json!({"gen_ai.usage.input_tokens": tokens}));
    let outer = [([1, 0], [0.0, 5.0], sized(500)), ([4, 1], [3.0, 5.0], sized(300))];
    for (start, requests) in [(0.0, 4), (1.0, 3)] {
        let inner = [([2, 1], [0.0, 0.5], failed("429")), ([3, 1], [start, 2.0], sized(200))];
        assert_eq!(totals(&of(&[outer.clone(), inner].concat()))[..2], [requests, 4]);
    }
}
