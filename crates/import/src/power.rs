//! A log of power, such as `nvidia-smi --query-gpu=timestamp,index,power.draw --format=csv -l 1` writes.

use std::path::Path;

use ledger::{Nanos, Power};

use crate::dates::{self, Moment};
use crate::requests::epoch_unit;
use crate::table::{Field, Schema, Table, is_blank, simplified};
use crate::{Reader, Result};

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
    pub const RATED: &str = "a rated wattage is what a part may draw, not what the service drew while it made these tokens. \
                             Give metered energy over the window (--energy 1.2kWh) or a log of power (--power-log FILE)";

    /// `+08:00`, `-0500` or `UTC`.
    pub fn utc_offset(text: &str) -> std::result::Result<Nanos, String> {
        dates::zone_offset(&text.trim().to_ascii_lowercase())
            .ok_or_else(|| "give an offset such as +08:00 or -05:00".into())
    }

    pub fn power(&mut self, path: &Path) -> Result<Power> {
        self.read(path, |reader, input| {
            let mut table = Table::open(input, &SCHEMA, &[])?;
            let (cells, header) = (table.cells(&reader.options)?, &table.header);
            let lack = if header.get("rated").is_some() { Self::RATED } else { SCHEMA.advice };
            let (mut time, watts) = header.get("time").zip(header.get("power")).ok_or_else(|| input.error(lack))?;
            let (device, heading, first) = (header.get("device"), simplified(header.name(watts)), &table.sample[0]);
            let in_seconds = (simplified(header.name(time)) == "seconds").then_some(crate::number::Unit::SECOND);
            time.unit = time.unit.or(in_seconds).or(cells.bare_time(first, time).and_then(epoch_unit));
            if let Some(Moment::TimeOfDay(_)) = cells.moment(first, time) {
                return Err(cells.error(first, time, "has no date. Write date-times, or seconds from the start of the run"));
            }
            let mut power = Power::default();
            table.each_row(|row| {
                let Some((at, (value, unit))) = cells.time(row, Some(time))?.zip(cells.number(row, Some(watts))?) else {
                    let blank = if is_blank(row.get(time)) { time } else { watts };
                    return Err(cells.error(row, blank, "leaves the sample incomplete. Fill it in, or remove the row"));
                };
                let unit = if unit.is_empty() { heading.clone() } else { unit.to_lowercase() };
                let value = value * [("kw", 1e3), ("mw", 1e-3)].into_iter().find(|(name, _)| unit.ends_with(name)).map_or(1.0, |it| it.1);
                if !(0.0..1e12).contains(&value) {
                    return Err(cells.error(row, watts, "is not a power. Correct it"));
                }
                power.is_wall_clock |= at > Nanos::from_secs(1_000_000_000);
                let samples = power.devices.entry(device.map(|column| row.get(column)).unwrap_or_default().to_owned()).or_default();
                if samples.last().is_some_and(|&(last, _)| at <= last) {
                    return Err(cells.error(row, time, "is not after the sample before it. Sort the rows, and name each device in a column `index`"));
                }
                samples.push((at, value));
                Ok(())
            })?;
            Ok(power)
        })
    }
}
