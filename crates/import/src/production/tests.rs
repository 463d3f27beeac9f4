//! The decoder and the joiner as a stream uses them.

use ledger::{Nanos, Outcome};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::record::{Call, Role};
use super::*;
use crate::Options;

#[test]
fn a_body_that_is_cut_or_garbled_anywhere_adds_all_or_nothing() {
    let captured = |name: &str| {
        let path =
            format!("{}/../goodput/tests/production/litellm-1.108.22{name}.gz", env!("CARGO_MANIFEST_DIR"));
        crate::Input::open(path.as_ref(), None).unwrap().head(1 << 20, false)
    };
    let (log, spans, framed) = (captured(".jsonl"), captured("-otel-v2.jsonl"), captured("-otel-v2.pb"));
    let first_line = |text: &[u8]| text.split(|&byte| byte == b'\n').next().unwrap().to_vec();
    let protobuf = framed[4..4 + u32::from_be_bytes(*framed.first_chunk().unwrap()) as usize].to_vec();
    let options = Options { by: vec!["tenant".into()], ..Options::default() };
    let (mut decoder, mut joiner, mut records) = (Decoder::new(&options), Joiner::new(&options), Vec::new());
    for (body, decode) in [
        (first_line(&log), Decoder::json as fn(&mut _, &[u8], &mut _) -> _),
        (first_line(&spans), Decoder::json),
        (protobuf, Decoder::protobuf),
    ] {
        for at in (1..body.len()).step_by(body.len() / 100) {
            assert!(!decode(&mut decoder, &body[..at], &mut records) && records.is_empty(), "{at}");
            let mut garbled = body.clone();
            garbled[at] = b"\"\\{]9\xff"[at % 6];
            assert!(decode(&mut decoder, &garbled, &mut records) || records.is_empty(), "{at}");
            joiner.add(&mut records);
            joiner.settle(|request| assert!(!request.task().attempts.is_empty()));
        }
    }
    assert!(decoder.counts().malformed >= 300 && joiner.survey().requests() > 100);
}

/// A span with no id, and which of those before it is its parent. The few values make ties and shared ids common.
fn any_span() -> impl Strategy<Value = (Record, Index)> {
    let outcome = select(&[Outcome::Completed, Outcome::Completed, Outcome::Failed, Outcome::TimedOut][..]);
    let roles = [
        Role::Plain,
        Role::Failed,
        Role::Tool,
        Role::Route { millis: 3000 },
        Role::FailedRoute,
        Role::FailedFetch,
    ];
    let call = proptest::option::weighted(0.7, (outcome, 0..3u64, 1..3u32));
    let span = (call, select(roles.to_vec()), 10..20i64, 1..6i64).prop_map(|(call, role, start, length)| {
        let (start, end) = (Nanos::from_secs(start), Nanos::from_secs(start + length));
        let call = call.map(|(outcome, request, input)| {
            Box::new(Call { outcome, request, start, input: Some(input), has_end: true, ..Call::default() })
        });
        Record {
            group: 77,
            end,
            role: if call.is_some() { Role::Plain } else { role },
            call,
            ..Record::default()
        }
    });
    (span, any::<Index>())
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn traces_that_come_whole_give_a_stream_the_requests_of_a_file(
        traces in prop::collection::vec(prop::collection::vec(any_span(), 1..8), 1..40),
    ) {
        let mut records = Vec::new();
        for (group, spans) in (100..).zip(traces) {
            let linked = |(id, (span, parent)): (u64, (Record, Index))| {
                Record { group, id, parent: parent.index(id as usize) as u64, ..span }
            };
            records.extend((1..).zip(spans).map(linked));
        }
        let options = Options::default();
        let (mut stream, mut file) = (LiveJoiner::new(&options, Nanos::from_secs(5)), Joiner::new(&options));
        stream.add(records.clone(), Nanos::ZERO);
        file.add(&mut records);
        let mut requests = [Vec::from_iter(stream.settle(Nanos::MAX).into_iter().map(|it| it.request)), Vec::new()];
        file.settle(|request| requests[1].push(request));
        let [of_stream, of_file] = requests.map(|mut requests| {
            requests.sort_by_key(Request::identity);
            Vec::from_iter(requests.iter().map(Request::task))
        });
        prop_assert_eq!((of_stream, stream.uncounted()), (of_file, file.survey().uncounted()));
    }
}
