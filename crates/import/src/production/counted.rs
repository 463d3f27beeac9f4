//! What a stream remembers of the calls that it has counted, so that a span that comes later is not counted again.

use std::collections::HashSet;

use ledger::Nanos;

use super::Record;
use super::record::{Role, mix};

/// Facts about the latest traces.
pub(super) struct Counted {
    facts: Recent,
    /// The traces in which a span came too late to add its failure, or its longer wait, to a good call.
    pub late_wrappers: u64,
}

/// What a hash says, of a span or else of its whole trace.
#[derive(Clone, Copy)]
enum Fact {
    /// The span has a counted call inside it.
    Around,
    /// The span has several counted calls inside it, so its times need not match any of them.
    AroundSeveral,
    /// The span is a counted call, or lies inside one.
    Within,
    /// The span has a tool's inside it.
    HoldsTool,
    /// The trace has a counted call.
    HasCall,
    /// A call of the trace, or a route around one, began in this second, ended in it, or had so many input tokens.
    BeganAt,
    EndedAt,
    HadInput,
    /// The trace has a tool, or a failure or a doubt that has been counted. So a late span may differ from its call.
    Explained,
    Session,
}

impl Fact {
    fn of(self, group: u64, id: u64) -> u64 {
        mix(mix(self as u64, group), id)
    }

    /// Of a span, and of its parent.
    fn keys(self, record: &Record) -> [u64; 2] {
        [record.id, record.parent].map(|id| self.of(record.group, id))
    }
}

impl Counted {
    pub fn new(size: usize) -> Self {
        Self { facts: Recent::new(size), late_wrappers: 0 }
    }

    pub fn has_seen_session(&mut self, session: u64) -> bool {
        !self.facts.insert(Fact::Session.of(0, session))
    }

    /// Makes plain spans of those of one trace that are around a counted call or inside one, and notes the rest as
    /// counted. `visit` gets each that is around one.
    pub fn dismiss(&mut self, records: &mut [Record], mut visit: impl FnMut(&Record)) {
        if records.iter().all(|record| record.group == record.id) {
            return;
        }
        if records.iter().any(|record| record.role == Role::Tool) {
            self.facts.insert(Fact::Explained.of(records[0].group, 0));
        }
        // A span ends after those inside it.
        records.sort_by_key(|record| record.end);
        let (mut late, mut is_late) = (Vec::new(), vec![false; records.len()]);
        for (record, is_late) in records.iter_mut().zip(&mut is_late) {
            let [own, parent] = Fact::HoldsTool.keys(record);
            if record.role == Role::Tool
                || record.parent != 0 && !record.is_call() && self.facts.contains(own)
            {
                self.facts.insert(parent);
            }
            if matches!(record.role, Role::Route { .. }) && self.facts.contains(own) {
                record.role = Role::Plain;
            }
            let [own, parent] = Fact::Around.keys(record);
            if self.facts.contains(own) {
                visit(record);
                if !self.facts.insert(parent) {
                    self.facts.insert(Fact::AroundSeveral.keys(record)[1]);
                }
                late.extend(record.can_wrap().then(|| record.clone()));
                *is_late = true;
                (record.call, record.role) = (None, Role::Plain);
            }
        }
        for record in records.iter_mut().rev() {
            let [own, parent] = Fact::Within.keys(record);
            if record.parent != 0 && self.facts.contains(parent) {
                self.facts.insert(own);
                (record.call, record.role) = (None, Role::Plain);
            }
        }
        self.note(records, &is_late);
        // A failed fetch is a doubt only in a trace with no call.
        if !records.iter().any(Record::is_call) && self.facts.contains(Fact::HasCall.of(records[0].group, 0))
        {
            records.iter_mut().filter(|it| it.role == Role::FailedFetch).for_each(|it| it.role = Role::Plain);
        }
        if late.iter().any(|wrapper| self.would_change_a_request(wrapper)) {
            self.late_wrappers += u64::from(self.facts.insert(Fact::Explained.of(records[0].group, 0)));
        }
    }

    /// Whether a span around counted calls shows a failure, a longer wait, or that they were tries of one request.
    fn would_change_a_request(&self, wrapper: &Record) -> bool {
        let knows = |fact: Fact, value| self.facts.contains(fact.of(wrapper.group, value));
        let is_near = |fact, time: Nanos| {
            let second = time.secs() as u64;
            (second.saturating_sub(1)..=second + 1).any(|it| knows(fact, it))
        };
        if wrapper.failure().is_some() {
            true
        } else if knows(Fact::AroundSeveral, wrapper.id) {
            wrapper.input().is_some_and(|input| knows(Fact::HadInput, input.into()))
        } else {
            !is_near(Fact::EndedAt, wrapper.end)
                || wrapper.start().is_some_and(|it| !is_near(Fact::BeganAt, it))
        }
    }

    /// Notes what is around the calls that will be counted, and then what is inside them.
    /// The parents of the late records have been noted already.
    fn note(&mut self, records: &[Record], is_late: &[bool]) {
        let facts = &mut self.facts;
        for (record, &is_late) in records.iter().zip(is_late).filter(|(record, _)| record.parent != 0) {
            let ([own, parent], several) = (Fact::Around.keys(record), Fact::AroundSeveral.keys(record));
            let is_innermost = !facts.contains(own);
            if record.is_call() || !is_innermost {
                let is_second = !facts.insert(parent) && !is_late;
                if is_second || facts.contains(several[0]) {
                    facts.insert(several[1]);
                }
            }
            if !record.can_wrap() || is_innermost && !record.is_call() {
                continue;
            }
            let mut add = |fact: Fact, value| facts.insert(fact.of(record.group, value));
            add(Fact::HasCall, 0);
            if record.failure().is_some() {
                add(Fact::Explained, 0);
                continue;
            }
            add(Fact::BeganAt, record.start().unwrap_or(record.end).secs() as u64);
            add(Fact::EndedAt, record.end.secs() as u64);
            if let Some(input) = record.input().filter(|_| is_innermost) {
                add(Fact::HadInput, input.into());
            }
        }
        for record in records.iter().rev() {
            let [own, parent] = Fact::Within.keys(record);
            let is_innermost = record.is_call() && !facts.contains(Fact::Around.keys(record)[0]);
            if is_innermost || record.parent != 0 && facts.contains(parent) {
                facts.insert(own);
            }
        }
    }
}

/// The latest hashes, in two tables of which the older is dropped when the newer is full.
pub(super) struct Recent {
    tables: [HashSet<u64>; 2],
    size: usize,
}

impl Recent {
    pub fn new(size: usize) -> Self {
        // Touching every page now shows the whole cost at the start, and not as a slow rise that looks like a leak.
        let table = |()| {
            let mut table = HashSet::with_capacity(size);
            table.extend(0..size as u64 / 64);
            table.clear();
            table
        };
        Self { tables: [(); 2].map(table), size }
    }

    fn contains(&self, hash: u64) -> bool {
        self.tables.iter().any(|table| table.contains(&hash))
    }

    /// Returns whether it is new.
    pub fn insert(&mut self, hash: u64) -> bool {
        if self.tables[0].len() == self.size {
            self.tables.swap(0, 1);
            self.tables[0].clear();
        }
        !self.tables[1].contains(&hash) && self.tables[0].insert(hash)
    }
}

#[test]
fn only_so_many_hashes_are_remembered() {
    let mut recent = Recent::new(10);
    assert!((0..25).all(|hash| recent.insert(hash)));
    assert_eq!(Vec::from_iter((0..25).filter(|&hash| recent.contains(hash))), Vec::from_iter(10..25));
}
