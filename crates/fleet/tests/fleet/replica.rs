//! A step costs 10 ms, a prefilled token 1 ms, and a decoding sequence 2 ms. The expected times follow from those.

use goodput_fleet::{Costs, Job, Listener, Profile, Refusal, Replica, Scheduler, Token};
use ledger::{InputTokens, Nanos, OutputTokens};
use rand::{RngExt, SeedableRng};

fn profile(scheduler: Scheduler, slots: u32) -> Profile {
    let costs_ms = Costs { step: 10.0, prefill_per_token: 1.0, decode_per_sequence: 2.0, ..Costs::default() };
    Profile { scheduler, slots: Some(slots), costs_ms, ..Profile::default() }
}

fn job(request: u64, input: u32, output: u32) -> Job<'static> {
    Job { request, input: InputTokens(input), output: OutputTokens(output), ..Job::default() }
}

/// A request is when it arrives in milliseconds, its input and its output.
fn play(profile: Profile, requests: &[(i64, u32, u32)], listener: &mut impl Listener) -> Replica {
    let mut replica = Replica::new(profile);
    for (number, &(at, input, output)) in (0..).zip(requests) {
        replica.run_until(Nanos::from_millis(at), listener);
        replica.submit(job(number, input, output), Nanos::from_millis(at)).unwrap();
    }
    replica.run_until(Nanos::MAX, listener);
    replica
}

fn times(profile: Profile, requests: &[(i64, u32, u32)]) -> Vec<Vec<i64>> {
    let mut times = vec![Vec::new(); requests.len()];
    play(profile, requests, &mut |token: Token| times[token.request as usize].push(token.at.0 / 1_000_000));
    times
}

#[test]
fn a_prefill_interrupts_decoding_and_a_full_batch_makes_others_wait() {
    let requests = [(0, 20, 4), (35, 50, 2)];
    assert_eq!(
        times(profile(Scheduler::Interrupting, 2), &requests),
        [vec![30, 42, 116, 128], vec![102, 116]]
    );
    assert_eq!(times(profile(Scheduler::Interrupting, 1), &requests), [vec![30, 42, 54, 66], vec![126, 138]]);
}

#[test]
fn a_chunked_prefill_shares_the_budget_with_decoding() {
    // The second prompt is prefilled as 25 and 25 tokens, each beside one decoding sequence.
    let chunked = Profile { token_budget: Some(26), ..profile(Scheduler::Chunked, 2) };
    assert_eq!(times(chunked, &[(0, 20, 4), (35, 50, 2)]), [vec![30, 42, 79, 116], vec![116, 128]]);
}

#[test]
fn jetstream_prefills_a_request_before_it_has_a_slot() {
    let requests = [(0, 20, 3), (0, 20, 2)];
    assert_eq!(times(profile(Scheduler::Jetstream, 1), &requests), [vec![30, 72, 84], vec![60, 96]]);
    assert_eq!(times(profile(Scheduler::JetstreamOld, 1), &requests), [vec![72, 84, 96], vec![108, 120]]);
}

#[test]
fn a_full_cache_preempts_the_newest_request_and_loses_no_token() {
    let small = Profile { kv_tokens: Some(120), ..profile(Scheduler::Chunked, 4) };
    let requests = [(0, 30, 60), (0, 30, 60)];
    let (all, replica) = (times(small, &requests), play(small, &requests, &mut |_: Token| ()));
    let stall = |times: &[i64]| times.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap();
    assert_eq!((all[0].len(), all[1].len(), replica.gauges().preemptions), (60, 60, 1));
    assert!(stall(&all[0]) == 14 && stall(&all[1]) > 400 && replica.peaks.tokens <= 120);

    let refused = Replica::new(small).submit(job(0, 100, 30), Nanos::ZERO);
    assert_eq!(refused, Err(Refusal::LargerThanCache));
}

#[test]
fn fast_forwarding_decode_steps_changes_no_time() {
    struct Ends(Vec<Token>);
    impl Listener for Ends {
        const HEARS_EVERY_TOKEN: bool = false;
        fn token(&mut self, token: Token) {
            self.0.push(token);
        }
    }
    let schedulers =
        [Scheduler::Interrupting, Scheduler::Chunked, Scheduler::Jetstream, Scheduler::JetstreamOld];
    for seed in 0..200 {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        let mut profile = profile(schedulers[seed as usize % 4], random.random_range(1..12));
        (profile.token_budget, profile.kv_tokens) =
            (Some(random.random_range(16..200)), Some(random.random_range(250..900)));
        profile.costs_ms.decode_per_1k = 3.0;
        let mut draw = |at: &mut i64, _| {
            *at += random.random_range(0..500);
            Some((*at, random.random_range(1..120), random.random_range(1..120)))
        };
        let requests: Vec<_> = (0..40).scan(0, &mut draw).collect();
        let (mut quick, mut every) = (Ends(Vec::new()), Vec::new());
        play(profile, &requests, &mut quick);
        play(profile, &requests, &mut |token: Token| every.push(token));
        assert_eq!(every.len() as u32, requests.iter().map(|request| request.2).sum::<u32>(), "seed {seed}");
        for last in every.iter().filter(|token| token.is_last()) {
            let own: Vec<_> = every.iter().filter(|token| token.request == last.request).collect();
            let longest = own.windows(2).map(|pair| pair[1].at - pair[0].at).max().unwrap_or_default();
            assert_eq!(last.stall, Some(longest), "seed {seed}");
        }
        every.retain(|token| token.is_first || token.is_last());
        assert_eq!(quick.0, every, "seed {seed}");
    }
}
