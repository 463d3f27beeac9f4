//! A log of power, such as `nvidia-smi --query-gpu=timestamp,index,power.draw --format=csv -l 1` writes.

use std::path::Path;

use ledger::{Nanos, Power};

use crate::number::Unit;
use crate::requests::epoch_unit;
use crate::table::{Field, Schema, Table, simplified};
use crate::{Input, Options, Reader, Result, dates};

const SCHEMA: Schema = Schema {
    fields: &[
        Field::time("time", "timestamp time ts t datetime elapsed seconds 时间 时刻"),
        Field::number(
            "power",
            "powerdraw powerdrawinstant powerdrawaverage powerw powerwatts powerkw powermw watts power w kw 功率 功耗",
        ),
        Field::text("device", "index uuid gpu gpuid gpuindex device deviceid pcibusid node host 设备 卡号"),
        Field::text(
            "rated",
            "powerlimit powermaxlimit enforcedpowerlimit powercap tdp tdpw ratedpower ratedw ratedwatts 额定功率",
        ),
    ],
    fewest: 2,
    advice: "A power log has the columns time_s or timestamp, and watts",
};

impl Reader {
    /// Why a rated wattage is refused, and what to give in its place.
    pub const RATED: &str = "a rated wattage is the most that a device may draw, not a measurement of what it used. \
                             Give metered energy over the window (--energy 1.2kWh) or a log of power (--power-log FILE)";

    /// Reads an offset such as `+08:00`, `-0500` or `UTC`.
    pub fn utc_offset(text: &str) -> Result<Nanos, String> {
        dates::zone_offset(&text.trim().to_ascii_lowercase())
            .ok_or_else(|| "give an offset such as +08:00 or -05:00".into())
    }

    /// Reads samples of power, for each device.
    pub fn power(&mut self, path: &Path) -> Result<Power> {
        self.read(path, |reader, input| read(input, &reader.options))
    }
}

fn read(input: &Input, options: &Options) -> Result<Power> {
    let mut table = Table::open(input, &SCHEMA, &[])?;
    let cells = table.cells(options)?;
    let header = &table.header;
    let advice = if header.get("rated").is_some() { Reader::RATED } else { SCHEMA.advice };
    let (mut time, watts) = header.get("time").zip(header.get("power")).ok_or_else(|| input.error(advice))?;
    let device = header.get("device");
    let heading = simplified(header.name(watts));
    let first = &table.sample[0];
    let in_seconds = (simplified(header.name(time)) == "seconds").then_some(Unit::SECOND);
    time.unit = time.unit.or(in_seconds).or(cells.bare_time(first, time).and_then(epoch_unit));
    if cells.lacks_date(first, time) {
        let problem = "has no date. Write date-times, or seconds from the start of the run";
        return Err(cells.error(first, time, problem));
    }
    let mut power = Power::default();
    table.each_row(|row| {
        let at = cells.time(row, Some(time))?.ok_or_else(|| cells.incomplete(row, time, "sample"))?;
        let (value, unit) =
            cells.number(row, watts)?.ok_or_else(|| cells.incomplete(row, watts, "sample"))?;
        let unit = if unit.is_empty() { heading.clone() } else { unit.to_lowercase() };
        let prefix = [("kw", 1e3), ("mw", 1e-3)].into_iter().find(|(name, _)| unit.ends_with(name));
        let value = value * prefix.map_or(1.0, |(_, factor)| factor);
        if !(0.0..1e12).contains(&value) {
            return Err(cells.error(row, watts, "is not a power. Correct it"));
        }
        power.is_wall_clock |= at > Nanos::from_secs(1_000_000_000);
        let samples = power.devices.entry(device.map_or("", |column| row.get(column)).into()).or_default();
        if samples.last().is_some_and(|&(last, _)| at <= last) {
            let fix = "Sort the rows, and name each device in a column `index`";
            return Err(cells.error(row, time, format!("is not after the sample before it. {fix}")));
        }
        samples.push((at, value));
        Ok(())
    })?;
    Ok(power)
}
