//! Rows that ids join into sessions: by an id that they share, or by each naming its parent.

use std::collections::HashMap;
use std::hash::Hash;

/// The items with each key, in the order that the keys first appear. An item with no key stands alone.
pub(crate) fn by_key<K: Eq + Hash, T>(items: impl IntoIterator<Item = (Option<K>, T)>) -> Vec<Vec<T>> {
    let (mut places, mut groups) = (HashMap::new(), Vec::<Vec<T>>::new());
    for (key, item) in items {
        let new = groups.len();
        let place = key.map_or(new, |key| *places.entry(key).or_insert(new));
        if place == new {
            groups.push(Vec::new());
        }
        groups[place].push(item);
    }
    groups
}

/// Rows that name their parents, by their indices.
pub(crate) struct Forest {
    pub parents: Vec<Option<usize>>,
    /// The rows whose parent is not there. Each is taken as a root.
    pub orphans: Vec<usize>,
    /// The rows of each tree, every one after its parent.
    pub trees: Vec<Vec<usize>>,
}

impl Forest {
    /// Takes each row's id and its parent's, where -1 is none. The error is a row that is its own ancestor.
    pub fn new(rows: &[(Option<&str>, Option<&str>)]) -> Result<Self, usize> {
        let by_id: HashMap<_, _> =
            rows.iter().enumerate().filter_map(|(at, row)| Some((row.0?, at))).collect();
        let named = |at: usize| rows[at].1.filter(|&id| id != "-1");
        let parents: Vec<_> = (0..rows.len()).map(|at| by_id.get(named(at)?).copied()).collect();
        let orphans = (0..rows.len()).filter(|&at| named(at).is_some() && parents[at].is_none()).collect();

        let (mut roots, mut is_reached) = (vec![None; rows.len()], vec![false; rows.len()]);
        let mut placed = Vec::new();
        for row in 0..rows.len() {
            let (mut path, mut next) = (Vec::new(), Some(row));
            while let Some(at) = next.filter(|&at| roots[at].is_none()) {
                if std::mem::replace(&mut is_reached[at], true) {
                    return Err(at);
                }
                path.push(at);
                next = parents[at];
            }
            let root = next.map_or(path.last().copied(), |at| roots[at]);
            for at in path.into_iter().rev() {
                roots[at] = root;
                placed.push((root, at));
            }
        }
        Ok(Self { parents, orphans, trees: by_key(placed) })
    }
}
