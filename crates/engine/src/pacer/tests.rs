use std::collections::BTreeMap;

use ledger::Arrival;

use super::*;

const fn ms(millis: i64) -> Nanos {
    Nanos::from_millis(millis)
}

fn open(rate: f64, max_in_flight: Option<u32>) -> Pattern {
    Pattern::Open { rate, arrival: Arrival::Constant, max_in_flight }
}

#[derive(Debug, Default, PartialEq)]
struct Played {
    start: Option<Nanos>,
    over_at: Nanos,
    /// By number: the ticket, when it was sent, and when it ended.
    tasks: Vec<(Ticket, Option<Nanos>, Option<Nanos>)>,
}

impl Played {
    fn latencies(&self, phase: Phase) -> Vec<Option<Nanos>> {
        let of_phase = self.tasks.iter().filter(|task| task.0.phase == phase);
        of_phase.map(|&(ticket, _, ended)| ended.map(|ended| ended - ticket.due)).collect()
    }
}

/// Plays a stage on virtual time. `ends_at` is the server: it takes a task's number and its send time.
fn play(pattern: Pattern, plan: StagePlan, workers: usize, ends_at: impl Fn(u64, Nanos) -> Nanos) -> Played {
    let arrivals = match pattern {
        Pattern::Open { rate, arrival, .. } => Some(workload::Schedule::steady(rate, arrival, 0).arrivals()),
        Pattern::Closed { .. } => None,
    };
    let mut pacer = Pacer::new(pattern, arrivals, plan, workers, Nanos::ZERO);
    let (mut played, mut running, mut now) = (Played::default(), BTreeMap::new(), Nanos::ZERO);
    let mut wakes = vec![Nanos::ZERO; workers];
    while !pacer.is_over(now) {
        let mut actions = Vec::new();
        let (wake, mut worker) = wakes.iter().copied().zip(0..).min().unwrap();
        if let Some(next) =
            running.first_entry().filter(|next| matches!(next.key(), &(end, _) if end <= wake))
        {
            let ticket: Ticket;
            ((now, _), (ticket, worker)) = next.remove_entry();
            played.tasks[ticket.index as usize].2 = Some(now);
            pacer.finish(ticket, now, FollowUp::None, &mut actions);
        } else {
            assert_ne!(wake, Nanos::MAX, "the stage would never end");
            now = wake;
            pacer.advance(worker, now, &mut actions);
        }
        wakes[worker] = pacer.wake_at(worker, now);
        for action in actions {
            match action {
                Action::Start(at) => assert_eq!(played.start.replace(at), None),
                Action::Due(ticket) => played.tasks.push((ticket, None, None)),
                Action::Miss(_) | Action::Wait(..) => panic!("it joined on time, and at the beginning"),
                Action::Go(ticket, ready) => {
                    assert_eq!(ready, now, "a task is sent as soon as it may be");
                    played.tasks[ticket.index as usize].1 = Some(now);
                    running.insert((ends_at(ticket.index, now), ticket.index), (ticket, worker));
                }
            }
        }
    }
    Played { over_at: now, ..played }
}

/// Task n is due at 100n ms and ends at 500(n + 1) ms.
#[test]
fn latency_includes_the_wait_for_a_slot() {
    let played = play(open(10.0, Some(1)), StagePlan::Count(8), 1, |_, sent| sent + ms(500));
    let total: i64 = played.latencies(Phase::Measured).iter().map(|latency| latency.unwrap().0).sum();
    assert_eq!(Nanos(total / 8), ms(1900));
}

/// Ten tasks end before the stall. Four slots of 400 ms only just carry the rate, so the backlog stays.
#[test]
fn a_stall_delays_every_request_that_was_due_during_it() {
    let ends_at = |index, sent: Nanos| if index < 10 { sent } else { sent.max(ms(4000)) } + ms(400);
    let played = play(open(10.0, Some(4)), StagePlan::Count(60), 2, ends_at);
    let latencies = played.latencies(Phase::Measured);
    assert_eq!(
        (latencies.len(), latencies.iter().filter(|latency| latency.unwrap() <= ms(1000)).count()),
        (60, 10)
    );
}

#[test]
fn tasks_that_outlast_the_window_are_followed_under_load() {
    let plan = StagePlan::Window { warmup: Warmup::Duration(ms(1000)), length: ms(2000), cooldown: None };
    let played =
        play(open(10.0, None), plan, 1, |index, sent| sent + ms(if index % 4 == 0 { 5000 } else { 10 }));
    let measured = played.latencies(Phase::Measured);
    assert_eq!((played.start, measured.len()), (Some(ms(1000)), 20));
    assert_eq!(measured.iter().filter(|&&latency| latency == Some(ms(5000))).count(), 5);
    assert_eq!(played.over_at, ms(2800 + 5000));
    assert_eq!((played.latencies(Phase::Warmup).len(), played.latencies(Phase::Cooldown).len()), (10, 48));
}

#[test]
fn a_cool_down_limit_ends_the_wait() {
    let plan = StagePlan::Window { warmup: Warmup::NONE, length: ms(1000), cooldown: Some(ms(250)) };
    let played = play(Pattern::Closed { concurrency: 2 }, plan, 2, |_, sent| sent + ms(60_000));
    assert_eq!((played.over_at, played.latencies(Phase::Measured)), (ms(1250), vec![None, None]));
}

#[test]
fn a_window_with_no_task_in_it_still_lasts_its_length() {
    let plan = StagePlan::Window { warmup: Warmup::Duration(ms(100)), length: ms(500), cooldown: None };
    let played = play(open(0.1, None), plan, 1, |_, sent| sent + ms(1));
    assert_eq!((played.start, played.over_at, played.tasks.len()), (Some(ms(100)), ms(600), 1));
}

#[test]
fn in_a_closed_loop_a_task_is_due_when_its_slot_comes_free() {
    let plan = StagePlan::Window { warmup: Warmup::Requests(3), length: ms(250), cooldown: None };
    let played = play(Pattern::Closed { concurrency: 3 }, plan, 2, |_, sent| sent + ms(100));
    let dues: Vec<_> =
        played.tasks.iter().filter(|task| task.0.phase == Phase::Measured).map(|task| task.0.due).collect();
    assert_eq!(
        (played.start, dues),
        (Some(ms(100)), [100, 100, 100, 200, 200, 200, 300, 300, 300].map(ms).into())
    );
}

#[test]
fn a_warm_up_stage_drains_and_opens_no_window() {
    for (warmup, tasks) in
        [(Warmup::Requests(1), 1), (Warmup::Requests(7), 7), (Warmup::Duration(ms(250)), 12)]
    {
        let played =
            play(Pattern::Closed { concurrency: 4 }, StagePlan::Warmup(warmup), 3, |_, sent| sent + ms(100));
        assert_eq!((played.start, played.latencies(Phase::Warmup)), (None, vec![Some(ms(100)); tasks]));
    }
}

#[test]
fn the_number_of_workers_changes_no_schedule() {
    let pattern = Pattern::Open { rate: 50.0, arrival: Arrival::Poisson, max_in_flight: Some(5) };
    let play = |workers| {
        play(pattern, StagePlan::Count(500), workers, |index, sent| sent + ms(40 + index as i64 % 7 * 20))
    };
    let alone = play(1);
    assert!(alone.tasks.iter().any(|&(ticket, sent, _)| sent > Some(ticket.due)), "the cap must bite");
    assert_eq!((&play(2), &play(7)), (&alone, &alone));
}

#[test]
fn a_later_turn_is_due_after_its_think_time_and_holds_the_stage_open() {
    let mut pacer = Pacer::new(Pattern::Closed { concurrency: 1 }, None, StagePlan::Count(1), 1, Nanos::ZERO);
    let (first, mut actions) =
        (Ticket { index: 0, turn: 0, phase: Phase::Measured, due: Nanos::ZERO }, Vec::new());
    pacer.advance(0, Nanos::ZERO, &mut actions);
    actions.clear();
    pacer.finish(first, ms(100), FollowUp::GoesOn, &mut actions);
    assert!(actions.is_empty() && !pacer.is_over(ms(100)));

    pacer.resume(0, 1, ms(600), &mut actions);
    let second = Ticket { turn: 1, due: ms(600), ..first };
    assert_eq!(actions, [Action::Due(second), Action::Go(second, ms(600))]);
    pacer.finish(second, ms(700), FollowUp::None, &mut actions);
    assert!(pacer.is_over(ms(700)));
}

#[test]
fn one_agent_may_have_several_requests_in_flight_and_is_replaced_when_the_last_ends() {
    let mut pacer = Pacer::new(Pattern::Closed { concurrency: 1 }, None, StagePlan::Count(2), 1, Nanos::ZERO);
    let ticket = |index, turn, due| Ticket { index, turn, phase: Phase::Measured, due: ms(due) };
    let sent = |index, turn, due| {
        [Action::Due(ticket(index, turn, due)), Action::Go(ticket(index, turn, due), ms(due))]
    };
    pacer.advance(0, Nanos::ZERO, &mut Vec::new());
    let mut actions = Vec::new();
    pacer.finish(ticket(0, 0, 0), ms(10), FollowUp::GoesOn, &mut actions);
    pacer.resume(0, 1, ms(10), &mut actions);
    pacer.resume(0, 2, ms(11), &mut actions);
    pacer.finish(ticket(0, 2, 11), ms(20), FollowUp::GoesOn, &mut actions);
    pacer.finish(ticket(0, 1, 10), ms(30), FollowUp::None, &mut actions);
    assert_eq!(actions, [sent(0, 1, 10), sent(0, 2, 11), sent(1, 0, 30)].concat());
}

#[test]
fn agents_that_start_part_way_first_wait_out_their_think_time() {
    let plan = StagePlan::Window { warmup: Warmup::Duration(ms(100)), length: ms(1000), cooldown: None };
    let mut pacer =
        Pacer::new(Pattern::Closed { concurrency: 2 }, None, plan, 1, ms(0)).midway(vec![ms(300), ms(0)]);
    let mut actions = Vec::new();
    pacer.advance(0, ms(0), &mut actions);
    pacer.resume(0, 0, ms(300), &mut actions);
    let early = Ticket { index: 1, turn: 0, phase: Phase::Warmup, due: ms(0) };
    let late = Ticket { index: 0, turn: 0, phase: Phase::Measured, due: ms(300) };
    use Action::{Due, Go, Start, Wait};
    assert_eq!(
        actions,
        [Wait(0, ms(300)), Due(early), Go(early, ms(0)), Start(ms(100)), Due(late), Go(late, ms(300))]
    );
}

#[test]
fn a_trace_that_runs_out_ends_the_stage() {
    let arrivals = Box::new([ms(0), ms(5)].into_iter());
    let (mut pacer, mut actions) =
        (Pacer::new(open(1.0, None), Some(arrivals), StagePlan::Count(9), 3, Nanos::ZERO), Vec::new());
    pacer.advance(0, ms(5), &mut actions);
    let sent: Vec<_> = actions
        .iter()
        .filter_map(|action| if let Action::Go(ticket, _) = action { Some(*ticket) } else { None })
        .collect();
    sent.iter().for_each(|&ticket| pacer.finish(ticket, ms(9), FollowUp::None, &mut actions));
    assert_eq!((sent.len(), pacer.is_over(ms(9))), (2, true));
}

#[test]
fn a_late_shard_keeps_the_window_and_records_what_it_missed() {
    let plan = StagePlan::Window { warmup: Warmup::Duration(ms(100)), length: ms(1000), cooldown: None };
    let ticket = |index, phase, due| Ticket { index, turn: 0, phase, due: ms(due) };
    let arrivals = workload::Schedule::steady(10.0, Arrival::Constant, 0).arrivals();
    let mut actions = Vec::new();
    Pacer::new(open(10.0, None), Some(arrivals), plan, 1, ms(0)).joining(ms(250), 2).advance(
        0,
        ms(250),
        &mut actions,
    );
    let [first, second, third] =
        [ticket(0, Phase::Warmup, 0), ticket(1, Phase::Measured, 100), ticket(2, Phase::Measured, 200)];
    use Action::{Due, Go, Miss, Start};
    assert_eq!(
        actions,
        [Due(first), Miss(first), Start(ms(100)), Due(second), Miss(second), Due(third), Go(third, ms(200))]
    );

    actions.clear();
    let closed = Pacer::new(Pattern::Closed { concurrency: 1 }, None, plan, 1, ms(0));
    closed.joining(ms(250), 0).advance(0, ms(250), &mut actions);
    let only = ticket(0, Phase::Measured, 250);
    assert_eq!(actions, [Start(ms(100)), Due(only), Go(only, ms(250))]);
}
