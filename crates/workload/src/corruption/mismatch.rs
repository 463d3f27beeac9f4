//! Whether two replies to the same inputs have nearly the same vectors or scores.

use ledger::{Api, Corruption, OutputCheck};

/// Batching changes the order of sums, which at 8 or 16 bits leaves a similarity above 0.999.
const LEAST_SIMILARITY: f64 = 0.99;
/// A score may move by this share of its size, or by this much if it is below 1. A probability near one half moves
/// most, and a logit has no fixed scale.
const SCORE_TOLERANCE: f64 = 0.05;

/// Compares each input's values. Where `top_n` left out other documents of each reply, as it may if scores are close, the
/// best scores are compared too.
pub fn compare_results(api: Api, first: &[Vec<f32>], second: &[Vec<f32>]) -> OutputCheck {
    let pairs = first.iter().zip(second).filter(|(a, b)| !a.is_empty() && !b.is_empty());
    let is_rerank = api == Api::Rerank;
    let (rule, least) =
        if is_rerank { ("score", 1.0 - SCORE_TOLERANCE) } else { ("vector", LEAST_SIMILARITY) };
    let are_chances =
        is_rerank && first.iter().chain(second).flatten().all(|&score| score > 0.0 && score <= 1.0);
    let alike = |a: &[f32], b: &[f32]| {
        if is_rerank { of_scores(a[0].into(), b[0].into(), are_chances) } else { of_vectors(a, b) }
    };
    let best = |all: &[Vec<f32>]| [all.iter().flatten().copied().fold(f32::MIN, f32::max)];
    let of_best = is_rerank.then(|| alike(&best(first), &best(second)));
    let similarity = pairs.map(|(a, b)| alike(a, b)).chain(of_best).reduce(f64::min).unwrap_or(0.0);
    let differs = similarity < least;
    OutputCheck {
        corruption: differs.then_some(Corruption::Mismatch),
        rule: differs.then(|| rule.into()),
        source: None,
        similarity: Some((similarity * 1e6).floor() / 1e6),
    }
}

/// The cosine if the vectors are equally long, and less if they are not.
fn of_vectors(a: &[f32], b: &[f32]) -> f64 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(&x, &y)| f64::from(x) * f64::from(y)).sum::<f64>();
    if a == b { 1.0 } else { 2.0 * dot(a, b) / (dot(a, a) + dot(b, b)) }
}

/// Small probabilities are all close to each other, so their logarithms are compared too, at twice the tolerance.
fn of_scores(a: f64, b: f64, are_chances: bool) -> f64 {
    let moved = |a: f64, b: f64| (a - b).abs() / a.abs().max(b.abs()).max(1.0);
    1.0 - moved(a, b).max(if are_chances { moved(a.ln(), b.ln()) / 2.0 } else { 0.0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(api: Api, a: &[&[f32]], b: &[&[f32]]) -> (bool, f64) {
        let owned = |all: &[&[f32]]| Vec::from_iter(all.iter().map(|values| values.to_vec()));
        let check = compare_results(api, &owned(a), &owned(b));
        (check.corruption.is_some(), (check.similarity.unwrap() * 1e3).round() / 1e3)
    }

    #[test]
    fn the_least_alike_vector_of_a_batch_decides() {
        assert_eq!(check(Api::Embeddings, &[&[3.0, 4.0]], &[&[3.01, 3.99]]), (false, 1.0));
        let (first, swapped) = ([&[1.0, 0.0][..], &[3.0, 4.0]], [&[1.0, 0.0][..], &[4.0, 3.0]]);
        assert_eq!(check(Api::Embeddings, &first, &swapped), (true, 0.96));
    }

    #[test]
    fn a_vector_that_is_only_scaled_differs_too() {
        assert_eq!(check(Api::Embeddings, &[&[3.0, 4.0]], &[&[6.0, 8.0]]), (true, 0.8));
        assert_eq!(check(Api::Embeddings, &[&[0.0, 0.0]], &[&[0.6, 0.8]]), (true, 0.0));
    }

    #[test]
    fn a_score_may_move_a_little_on_its_own_scale() {
        // ln 2 / ln 100,000 is 0.060, and ln 4 / ln 100 is 0.301.
        assert_eq!(check(Api::Rerank, &[&[1e-5], &[]], &[&[], &[2e-5]]), (false, 0.97));
        assert_eq!(check(Api::Rerank, &[&[0.01]], &[&[0.04]]), (true, 0.849));
        assert_eq!(check(Api::Rerank, &[&[0.01], &[-3.0]], &[&[0.04], &[-3.0]]), (false, 0.97));
        assert_eq!(check(Api::Rerank, &[&[-10.0]], &[&[-8.0]]), (true, 0.8));
    }
}
