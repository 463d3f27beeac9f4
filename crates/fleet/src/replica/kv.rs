//! A replica's KV cache: the space that running requests take, and the prefix cache that lives in the rest.

use super::Sequence;
use crate::cache::{Hold, PrefixCache};
use crate::profile::{Profile, WASTED_TOKENS};
use crate::prompt::{Prompt, Run};

/// The KV cache of one replica.
#[derive(Default)]
pub(super) struct KvCache {
    capacity: u64,
    block: u32,
    /// The requests that hold part of it, and the context of each, added up.
    residents: u64,
    contexts: u64,
    prefixes: Option<PrefixCache>,
    /// Without a prefix cache: how much of the last preempted request has not been overwritten yet.
    still_cached: u64,
}

/// A request's prompt in blocks, and its hold on them while it runs.
pub(super) struct Blocks {
    prompt: Vec<Run>,
    hold: Hold,
}

impl KvCache {
    pub fn new(profile: &Profile) -> Self {
        Self {
            capacity: profile.kv_tokens.map_or(u64::MAX, u64::from),
            block: profile.block(),
            prefixes: profile.prefix_cache.then(PrefixCache::default),
            ..Self::default()
        }
    }

    pub fn blocks_of(&self, prompt: &Prompt) -> Option<Box<Blocks>> {
        self.prefixes.as_ref()?;
        Some(Box::new(Blocks { prompt: prompt.in_blocks(self.block), hold: Hold::default() }))
    }

    /// The tokens that running requests hold. Those that they share count once.
    pub fn tokens(&self) -> u64 {
        self.contexts - self.prefixes.as_ref().map_or(0, |cache| cache.shared() * u64::from(self.block))
    }

    /// The tokens that no running request holds. Cached prefixes count as free.
    pub fn free(&self) -> u64 {
        self.capacity.saturating_sub(self.tokens() + WASTED_TOKENS * self.residents)
    }

    /// Whether a request's whole context fits, with a token to spare for each that is running.
    pub fn has_room_for(&self, sequence: &Sequence) -> bool {
        let (needed, free) = (u64::from(sequence.own_tokens()) + WASTED_TOKENS + self.residents, self.free());
        let shared = || {
            let (cache, blocks) = self.prefixes.as_ref().zip(sequence.blocks.as_ref())?;
            Some(cache.already_held(&blocks.prompt, sequence.tokens / self.block) * self.block)
        };
        self.residents == 0
            || needed < free
            || shared().is_some_and(|shared| needed - u64::from(shared) < free)
    }

    /// Gives a request its space, and returns the tokens that were there already. The last one is always computed.
    pub fn admit(&mut self, sequence: &mut Sequence) -> u32 {
        self.evict();
        self.residents += 1;
        self.contexts += u64::from(sequence.own_tokens());
        let still_cached = std::mem::take(&mut self.still_cached) as u32;
        let Some((cache, blocks)) = self.prefixes.as_mut().zip(sequence.blocks.as_mut()) else {
            // The request that left it may have been cancelled since.
            return if sequence.was_admitted { still_cached.min(sequence.tokens - 1) } else { 0 };
        };
        let matched;
        (blocks.hold, matched) = cache.hold(&blocks.prompt, sequence.tokens / self.block);
        matched.min((sequence.tokens - 1) / self.block) * self.block
    }

    /// Running requests have generated so many more tokens.
    pub fn grow(&mut self, tokens: u64) {
        self.contexts += tokens;
    }

    /// Decoding has overwritten part of what the last preempted request left.
    pub fn overwrite(&mut self) {
        if self.still_cached > 0 {
            self.still_cached = self.still_cached.min(self.free());
        }
    }

    /// Frees a request's space. The whole blocks that it computed stay cached, generated ones too.
    pub fn release(&mut self, sequence: &Sequence) {
        self.evict();
        self.residents -= 1;
        self.contexts -= u64::from(sequence.own_tokens());
        if let Some((cache, blocks)) = self.prefixes.as_mut().zip(sequence.blocks.as_ref()) {
            // A generated token is computed only in the step after it.
            let pending = sequence.to_prefill.max(sequence.last_token.is_some().into());
            let computed = (sequence.tokens - pending) / self.block;
            cache.touch(&blocks.prompt, computed);
            cache.release(blocks.hold, computed);
        }
    }

    pub fn preempt(&mut self, sequence: &Sequence) {
        self.release(sequence);
        self.still_cached = u64::from(sequence.tokens - sequence.to_prefill);
    }

    /// How many of a prompt's first `tokens` are cached.
    pub fn cached(&mut self, prompt: &Prompt, tokens: u32) -> u32 {
        self.evict();
        let matched = |cache: &PrefixCache| cache.matched(&prompt.in_blocks(self.block), tokens / self.block);
        self.prefixes.as_ref().map_or(0, matched) * self.block
    }

    /// Caches a prompt's first `tokens`, as if a request had just computed them.
    pub fn preload(&mut self, prompt: &Prompt, tokens: u32) {
        if let Some(cache) = &mut self.prefixes {
            cache.touch(&prompt.in_blocks(self.block), tokens / self.block);
        }
    }

    /// Running requests only grow between releases, so it is enough to evict before each release and each look-up.
    fn evict(&mut self) {
        if self.prefixes.is_some() {
            let room = self.free() / u64::from(self.block);
            self.prefixes.iter_mut().for_each(|cache| cache.evict_to(room));
        }
    }
}
