//! Energy for each unit of good work. It comes only from a meter over the window, never from a device's rating.

use ledger::{Nanos, Power};
use words::Text;

use crate::{Energy, Evidence, Figure, RunReport};

const JOULES_IN_A_KWH: f64 = 3.6e6;

/// Measured energy that the user brings.
pub enum Meter {
    /// A reading for the whole window.
    Joules(f64),
    /// Samples of power through the run.
    Power(Power),
}

impl RunReport {
    /// Adds the energy figures. `boundary` says what the meter covers.
    pub fn add_energy(&mut self, meter: &Meter, boundary: String) -> Result<(), String> {
        let (joules, evidence) = match meter {
            Meter::Joules(joules) => (*joules, Evidence::Reported),
            Meter::Power(power) => (self.integrate(power)?, Evidence::Measured),
        };
        self.set_energy(joules, evidence, Text::plain(boundary));
        Ok(())
    }

    pub(crate) fn set_energy(&mut self, joules: f64, evidence: Evidence, boundary: Text) {
        let joules = Figure::new(Some(joules), evidence);
        let mean_watts = Figure::ratio(joules.value, self.window.seconds, joules.evidence);
        let per_unit = match mean_watts.value {
            Some(watts) => self.figures.goodput().price(watts, joules.evidence),
            None => Figure::ratio(joules.value, self.tokens.work[1], joules.evidence),
        };
        self.answers.energy = Some(Energy {
            unit: self.unit,
            boundary,
            joules,
            mean_watts,
            joules_per_unit: per_unit,
            kwh_per_lot: per_unit.times(self.unit.lot_size() / JOULES_IN_A_KWH, Evidence::Measured),
        });
    }

    fn integrate(&self, power: &Power) -> Result<f64, String> {
        let (Some(seconds), true) = (self.window.seconds, self.source.contents().start_times) else {
            return Err("the log has no start times, so it cannot be matched with a power log. Give the window's metered total as --energy".into());
        };
        let start = match (power.is_wall_clock, self.detail.epoch) {
            (false, _) => Nanos::from_secs_f64(self.window.start_s),
            (true, Some(epoch)) => epoch,
            (true, None) => {
                return Err("the power log is on a wall clock and the requests are not. Give its times in seconds from the first request".into());
            }
        };
        let mut joules = 0.0;
        for (device, samples) in &power.devices {
            let samples: Vec<_> =
                samples.iter().map(|&(time, watts)| ((time - start).secs(), watts)).collect();
            let named = if device.is_empty() { String::new() } else { format!(" of device {device}") };
            joules += area(&samples, seconds).map_err(|problem| format!("the power log{named} {problem}"))?;
        }
        Ok(joules)
    }
}

/// The joules under (seconds, watts) samples from 0 to `end`, by trapezoids. The first and the last sample each hold
/// for up to one usual interval.
pub(crate) fn area(samples: &[(f64, f64)], end: f64) -> Result<f64, String> {
    let [(first, first_watts), .., (last, last_watts)] = *samples else {
        return Err(
            "has only one sample, which cannot measure energy. Log the power throughout the window".into()
        );
    };
    let mut gaps: Vec<_> = samples.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
    gaps.sort_by(f64::total_cmp);
    let usual = gaps[gaps.len() / 2].min(end / 10.0);
    if first > usual || last < end - usual {
        return Err(format!(
            "runs from {first:.0} s to {last:.0} s, and the window from 0 s to {end:.0} s. \
             Narrow --window, or give --utc-offset if its times are local"
        ));
    }
    let mut joules = first.max(0.0) * first_watts + (end - last).max(0.0) * last_watts;
    for pair in samples.windows(2) {
        let [(from, from_watts), (to, to_watts)] = [pair[0], pair[1]];
        let (left, right) = (from.max(0.0), to.min(end));
        if right - left > (10.0 * gaps[gaps.len() / 2]).max(end / 20.0).min((end / 2.0).max(2.0)) {
            return Err(format!(
                "has no sample between {from:.0} s and {to:.0} s of the window. Log more often, or narrow --window"
            ));
        }
        if right > left {
            joules += (right - left)
                * (from_watts + (to_watts - from_watts) * ((left + right) / 2.0 - from) / (to - from));
        }
    }
    Ok(joules)
}

#[cfg(test)]
mod tests {
    use super::area;

    /// From 0 s to 10 s the power climbs from 200 W to 300 W, and then stays for 10 s.
    #[test]
    fn only_the_window_is_summed() {
        assert_eq!(area(&[(-10.0, 100.0), (10.0, 300.0), (30.0, 300.0)], 20.0), Ok(5500.0));
    }

    #[test]
    fn a_log_that_leaves_part_of_the_window_out_is_refused() {
        let every_second = |seconds: &mut dyn Iterator<Item = u32>| {
            seconds.map(|at| (f64::from(at), 100.0)).collect::<Vec<_>>()
        };
        assert!(area(&every_second(&mut (0..50)), 100.0).unwrap_err().contains("0 s to 49 s"));
        assert!(
            area(&every_second(&mut (0..20).chain(60..101)), 100.0).unwrap_err().contains("19 s and 60 s")
        );
        assert_eq!(area(&every_second(&mut (1..100)), 100.0), Ok(10_000.0));
    }
}
