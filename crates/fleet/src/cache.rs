//! A prefix cache by vLLM's rules: a tree of blocks, of which the longest unused are evicted first.
//!
//! A node is a run of blocks, so the work does not grow with a prompt's length. All counts are in blocks.

use std::collections::{BTreeSet, HashMap};

use foldhash::fast::FixedState;
use slab::Slab;

use crate::prompt::Run;

/// The cached blocks of one replica, or a router's record of what it sent to one.
#[derive(Default)]
pub(crate) struct PrefixCache {
    nodes: Slab<Node>,
    /// Each node by its key and its start.
    index: HashMap<(u64, u32), usize, FixedState>,
    /// The leaves that no request holds, by when they were freed. A parent is never freed before its children.
    evictable: BTreeSet<(u64, usize)>,
    clock: u64,
    blocks: u64,
    /// The blocks that some request holds, each counted once; and the same, counted for each request.
    held: u64,
    claimed: u64,
}

struct Node {
    run: Run,
    parent: Option<usize>,
    children: u32,
    /// The requests whose hold ends here, and the children that are held.
    holders: u32,
    freed: u64,
}

/// A running request's claim on the first blocks of its prompt, which keeps them from eviction.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hold {
    last: Option<usize>,
    blocks: u32,
}

impl PrefixCache {
    /// How many of the prompt's first `blocks` it has.
    pub fn matched(&self, prompt: &[Run], blocks: u32) -> u32 {
        self.find(prompt, blocks).blocks
    }

    /// How many of those a running request holds. They are the ones that would take no further space.
    pub fn already_held(&self, prompt: &[Run], blocks: u32) -> u32 {
        let found = self.find(prompt, blocks);
        let mut path =
            std::iter::successors(found.last, |&id| self.nodes[id].parent).map(|id| &self.nodes[id]);
        path.find(|node| node.holders > 0).map_or(0, |node| node.run.end.min(found.blocks))
    }

    /// The blocks that are saved because running requests share them.
    pub fn shared(&self) -> u64 {
        self.claimed - self.held
    }

    /// Holds the prompt's first `blocks`, and adds those that are missing. Also returns how many were there.
    pub fn hold(&mut self, prompt: &[Run], blocks: u32) -> (Hold, u32) {
        let Hold { last, blocks: matched } = self.find(prompt, blocks);
        let mut hold = Hold { last: last.map(|id| self.split(id, matched)), blocks: matched };
        let mut next = hold.last;
        while let Some(id) = next {
            let node = &mut self.nodes[id];
            node.holders += 1;
            if node.holders > 1 {
                break;
            }
            self.held += node.blocks();
            if node.children == 0 {
                self.evictable.remove(&(node.freed, id));
            }
            next = node.parent;
        }
        let missing = &prompt[prompt.partition_point(|run| run.end <= matched)..];
        for run in missing.iter().take_while(|run| run.start.max(matched) < blocks) {
            let run = Run { key: run.key, start: hold.blocks, end: run.end.min(blocks) };
            let node = Node { run, parent: hold.last, children: 0, holders: 1, freed: 0 };
            (self.blocks, self.held) = (self.blocks + node.blocks(), self.held + node.blocks());
            hold.last.inspect(|&parent| self.nodes[parent].children += 1);
            hold = Hold { last: Some(self.insert(node)), blocks: run.end };
        }
        self.claimed += u64::from(hold.blocks);
        (hold, matched)
    }

    /// Ends a hold, tail first. Blocks beyond the first `computed` were never filled, and are dropped.
    pub fn release(&mut self, hold: Hold, computed: u32) {
        self.claimed -= u64::from(hold.blocks);
        let mut next = hold.last;
        while let Some(id) = next {
            let node = &mut self.nodes[id];
            node.holders -= 1;
            if node.holders > 0 {
                break;
            }
            self.held -= node.blocks();
            self.clock += 1;
            node.freed = self.clock;
            next = node.parent;
            if node.children == 0 {
                self.evictable.insert((node.freed, id));
                let unfilled = node.run.end.saturating_sub(computed);
                self.shrink(id, unfilled.into());
            }
        }
    }

    /// Adds the prompt's first `blocks` as the most recently used.
    pub fn touch(&mut self, prompt: &[Run], blocks: u32) {
        let (hold, _) = self.hold(prompt, blocks);
        self.release(hold, blocks);
    }

    /// Evicts until the blocks that no request holds fit in `room`.
    pub fn evict_to(&mut self, room: u64) {
        while self.blocks - self.held > room {
            let &(_, id) =
                self.evictable.first().expect("a block that is not held leads to a leaf that is not");
            self.shrink(id, self.blocks - self.held - room);
        }
    }

    /// The longest cached start of the prompt's first `blocks`, and the node in which it ends.
    fn find(&self, prompt: &[Run], blocks: u32) -> Hold {
        let begun = prompt
            .partition_point(|run| run.start < blocks && self.index.contains_key(&(run.key, run.start)));
        let Some(run) = prompt[..begun].last() else { return Hold::default() };
        let (wanted, mut id) = (run.end.min(blocks), self.index[&(run.key, run.start)]);
        while let end = self.nodes[id].run.end
            && end < wanted
            && let Some(&next) = self.index.get(&(run.key, end))
        {
            id = next;
        }
        Hold { last: Some(id), blocks: self.nodes[id].run.end.min(wanted) }
    }

    /// The node that ends exactly at `end`. If this one runs on, its head becomes a new parent.
    fn split(&mut self, id: usize, end: u32) -> usize {
        let Node { run, parent, holders, freed, .. } = self.nodes[id];
        if run.end == end {
            return id;
        }
        let head = self.insert(Node {
            run: Run { end, ..run },
            parent,
            children: 1,
            holders: holders.min(1),
            freed,
        });
        (self.nodes[id].run.start, self.nodes[id].parent) = (end, Some(head));
        self.index.insert((run.key, end), id);
        head
    }

    fn insert(&mut self, node: Node) -> usize {
        let place = (node.run.key, node.run.start);
        let id = self.nodes.insert(node);
        self.index.insert(place, id);
        id
    }

    /// Drops up to so many blocks from the end of a leaf that is not held.
    fn shrink(&mut self, id: usize, blocks: u64) {
        let node = &mut self.nodes[id];
        let dropped = blocks.min(node.blocks());
        node.run.end -= dropped as u32;
        self.blocks -= dropped;
        if node.blocks() > 0 {
            return;
        }
        let Node { run, parent, freed, .. } = self.nodes.remove(id);
        self.index.remove(&(run.key, run.start));
        self.evictable.remove(&(freed, id));
        if let Some(id) = parent {
            let parent = &mut self.nodes[id];
            parent.children -= 1;
            if parent.children == 0 && parent.holders == 0 {
                self.evictable.insert((parent.freed, id));
            }
        }
    }
}

impl Node {
    fn blocks(&self) -> u64 {
        (self.run.end - self.run.start).into()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::Prompt;

    const BLOCK: u32 = 4;

    /// The rules one block at a time. A block is named by all the tokens up to its end, and has its holders and the
    /// time that it was freed.
    #[derive(Default)]
    struct BlockByBlock(BTreeMap<Vec<(u64, u32)>, (u32, u64)>);

    fn block_names(parts: &[(u64, u32)]) -> Vec<Vec<(u64, u32)>> {
        let tokens: Vec<_> =
            parts.iter().flat_map(|&(name, count)| (0..count).map(move |at| (name, at))).collect();
        (1..=tokens.len() / BLOCK as usize).map(|blocks| tokens[..blocks * BLOCK as usize].to_vec()).collect()
    }

    #[test]
    fn the_tree_agrees_with_a_cache_of_single_blocks() {
        for seed in 0..60 {
            let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
            let (mut tree, mut plain, mut running) =
                (PrefixCache::default(), BlockByBlock::default(), Vec::new());
            let mut clock = 0;
            for _ in 0..150 {
                let part = |depth: u64| {
                    (depth * 10 + random.random_range(0..2), [3, 6, 13][random.random_range(0..3)])
                };
                let parts: Vec<_> = (0..3).map(part).collect();
                let (names, prompt) = (block_names(&parts), Prompt::new(parts).in_blocks(BLOCK));
                let count = names.len() as u32;
                let held =
                    names.iter().take_while(|name| plain.0.get(*name).is_some_and(|it| it.0 > 0)).count();
                assert_eq!(tree.already_held(&prompt, count), held as u32, "seed {seed}");
                let (hold, matched) = tree.hold(&prompt, count);
                assert_eq!(
                    matched as usize,
                    names.iter().take_while(|name| plain.0.contains_key(*name)).count()
                );
                names.iter().for_each(|name| plain.0.entry(name.clone()).or_default().0 += 1);
                running.push((hold, names));
                while running.len() > random.random_range(0..4) {
                    let (hold, names) = running.swap_remove(random.random_range(0..running.len()));
                    tree.release(hold, u32::MAX);
                    for name in names.into_iter().rev() {
                        clock += 1;
                        plain.0.entry(name).and_modify(|it| *it = (it.0 - 1, clock));
                    }
                }
                let room = random.random_range(5..40);
                tree.evict_to(room as u64);
                let mut idle: Vec<_> =
                    plain.0.iter().filter(|it| it.1.0 == 0).map(|it| (it.1.1, it.0.clone())).collect();
                idle.sort();
                idle.iter().rev().skip(room).for_each(|(_, name)| assert!(plain.0.remove(name).is_some()));
                let shared: u32 = plain.0.values().map(|it| it.0.saturating_sub(1)).sum();
                assert_eq!(
                    (tree.blocks, tree.shared()),
                    (plain.0.len() as u64, shared.into()),
                    "seed {seed}"
                );
            }
        }
    }

    #[test]
    fn blocks_that_were_never_computed_are_not_kept() {
        let (mut cache, prompt) = (PrefixCache::default(), Prompt::new([(1, 20), (2, 20)]).in_blocks(BLOCK));
        let (hold, _) = cache.hold(&prompt, 10);
        cache.release(hold, 3);
        assert_eq!((cache.matched(&prompt, 10), cache.blocks), (3, 3));
    }
}
