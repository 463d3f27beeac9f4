//! A histogram whose bins suit its values.

const BINS: f64 = 36.0;
/// Values that span a larger ratio are binned by ratio, so that a long tail does not squash the rest.
const WIDEST_LINEAR: f64 = 30.0;

/// A histogram for a chart, on a linear or a logarithmic scale.
#[derive(Clone, Debug, PartialEq)]
pub struct Bins {
    pub is_logarithmic: bool,
    /// The values are multiples of it, unless it is zero.
    pub grain: f64,
    /// Each holds the values above its first number, up to and with its second.
    pub bins: Vec<(f64, f64, u64)>,
}

impl Bins {
    /// Each value has a count. `edge` falls between two bins, and values are multiples of `grain`, if that is not zero.
    pub(crate) fn of(
        values: impl Iterator<Item = (f64, u64)> + Clone,
        edge: Option<f64>,
        grain: f64,
    ) -> Option<Self> {
        let (least, most) =
            values.clone().map(|(value, _)| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        let floor = least.max(most / 1e5).max(1e-6);
        let is_logarithmic = grain == 0.0 && most > WIDEST_LINEAR * floor;
        let warp = |value: f64| if is_logarithmic { value.max(floor).ln() } else { value };
        let width = if is_logarithmic {
            (most / floor).ln() / BINS
        } else {
            ((most - least) / BINS).max(most / 200.0).max(1e-6)
        };
        let width = if grain > 0.0 { (width / grain).ceil() * grain } else { width };
        let anchor = edge.filter(|edge| (floor..most).contains(edge)).map_or(warp(most), warp);
        let place = |value: f64| ((warp(value) - anchor) / width - 1e-9).ceil() as i64;
        let (first, bound) = (place(least), |place: i64| anchor + place as f64 * width);
        let mut counts = vec![0; (place(most) - first + 1) as usize];
        values.for_each(|(value, count)| counts[(place(value) - first) as usize] += count);
        let unwarp = |value: f64| if is_logarithmic { value.exp() } else { value.max(0.0) };
        let bins = (first..)
            .zip(counts)
            .map(|(place, count)| (unwarp(bound(place - 1)), unwarp(bound(place)), count));
        Some(Self { is_logarithmic, grain, bins: bins.collect() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_value_is_lost_and_none_crosses_the_edge() {
        for most in [1200.0, 90_000.0] {
            let values = [(100.0, 3), (1000.0, 2), (1000.001, 4), (most, 1)];
            let Bins { bins, .. } = Bins::of(values.into_iter(), Some(1000.0), 0.0).unwrap();
            let count = |is_within: bool| {
                bins.iter().filter(|bin| (bin.1 <= 1000.0001) == is_within).map(|bin| bin.2).sum::<u64>()
            };
            assert_eq!((count(true), count(false)), (5, 5));
        }
        assert_eq!(Bins::of([(0.0, 7)].into_iter(), None, 1.0).unwrap().bins, [(0.0, 0.0, 7)]);
    }
}
