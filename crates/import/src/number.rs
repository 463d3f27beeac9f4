//! Numbers as they are typed and saved. They are read as decimals, since a float cannot hold epoch nanoseconds.

use ledger::Nanos;

/// The sign between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

/// A unit of time, as its length in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Unit(pub i64);

impl Unit {
    pub const SECOND: Self = Self(1_000_000_000);
    pub const MILLISECOND: Self = Self(1_000_000);
    pub const DAY: Self = Self(86_400_000_000_000);
    /// The units that a number with no unit may be taken to be in.
    pub const INFERABLE: [(Self, &str); 4] =
        [(Self::SECOND, "s"), (Self::MILLISECOND, "ms"), (Self(1_000), "µs"), (Self(1), "ns")];

    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "s" | "sec" | "secs" | "second" | "seconds" | "秒" => Self::SECOND,
            "ms" | "msec" | "millis" | "millisecond" | "milliseconds" | "毫秒" => Self::MILLISECOND,
            "us" | "µs" | "μs" | "usec" | "micros" | "microsecond" | "microseconds" | "微秒" => {
                Self(1_000)
            }
            "ns" | "nsec" | "nano" | "nanos" | "nanosecond" | "nanoseconds" | "纳秒" => Self(1),
            "minutes" | "分钟" => Self(60_000_000_000),
            "days" => Self::DAY,
            _ => return None,
        })
    }
}

/// An exact number: `digits` × 10 ^ `exponent`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Decimal {
    digits: i128,
    exponent: i32,
}

impl Decimal {
    /// The number that the text begins with, and the rest.
    pub fn split(text: &str, mark: DecimalMark) -> Option<(Self, &str)> {
        let (point, grouper) = if mark == DecimalMark::Point { (b'.', ',') } else { (b',', '.') };
        let (sign, mut rest) = match text.strip_prefix(['-', '−']) {
            Some(rest) => (-1, rest),
            None => (1, text.strip_prefix('+').unwrap_or(text)),
        };
        let mut digits = 0;
        let mut count = take_digits(&mut rest, &mut digits)?;
        if (1..=3).contains(&count) && digits > 0 {
            let is_group = |after: &&str| after.bytes().take_while(u8::is_ascii_digit).count() == 3;
            while let Some(after) =
                rest.strip_prefix([grouper, ' ', '\u{a0}', '\u{202f}', '\'', '’']).filter(is_group)
            {
                rest = after;
                count += take_digits(&mut rest, &mut digits)?;
            }
        }
        let mut exponent = 0;
        if rest.as_bytes().first() == Some(&point) {
            rest = &rest[1..];
            exponent = -take_digits(&mut rest, &mut digits)?;
        }
        if count <= exponent {
            // There was no digit on either side of the point.
            return None;
        }
        if let Some(power) = rest.strip_prefix(['e', 'E']).and_then(|power| power.parse::<i16>().ok()) {
            exponent += i32::from(power);
            rest = "";
        }
        Some((Self { digits: sign * digits, exponent }, rest))
    }

    pub fn parse(text: &str, mark: DecimalMark) -> Option<Self> {
        Self::split(text, mark).filter(|(_, rest)| rest.is_empty()).map(|(number, _)| number)
    }

    /// A number, and the unit of time that may follow it.
    pub fn parse_time(text: &str, mark: DecimalMark) -> Option<(Self, Option<Unit>)> {
        match Self::split(text, mark)? {
            (number, "") => Some((number, None)),
            (number, rest) => Some((number, Some(Unit::named(&rest.trim_start().to_lowercase())?))),
        }
    }

    pub fn to_f64(self) -> f64 {
        let scale = 10f64.powi(self.exponent.abs());
        if self.exponent < 0 { self.digits as f64 / scale } else { self.digits as f64 * scale }
    }

    pub fn to_count(self) -> Option<u32> {
        if self.exponent == 0 {
            return self.digits.try_into().ok();
        }
        whole_count(self.to_f64())
    }

    pub fn to_nanos(self, unit: Unit) -> Option<Nanos> {
        let power = 10i128.checked_pow(self.exponent.unsigned_abs());
        let scaled = self.digits.checked_mul(unit.0.into())?;
        let nanos = if self.exponent >= 0 {
            scaled.checked_mul(power?)?
        } else {
            power.map_or(0, |power| (scaled + scaled.signum() * power / 2) / power)
        };
        let nanos = i64::try_from(nanos).ok().filter(|nanos| nanos.unsigned_abs() < 1 << 62)?;
        // An epoch time that passed through a float has noise below the microsecond, enough to cross a threshold.
        let is_float = self.exponent < 0
            && (10i128.pow(15)..10i128.pow(17)).contains(&self.digits)
            && nanos > 10i64.pow(17);
        Some(Nanos(if is_float { (nanos + 500) / 1000 * 1000 } else { nanos }))
    }
}

/// Whether a number of days is a date of this century, as a spreadsheet counts them from 1900.
pub(crate) fn is_serial_date(days: f64) -> bool {
    (36_526.0..53_000.0).contains(&days)
}

/// A float as a count, if it is a whole number in range.
pub(crate) fn whole_count(value: f64) -> Option<u32> {
    (value.fract() == 0.0 && (0.0..=u32::MAX.into()).contains(&value)).then_some(value as u32)
}

/// The fast path for the commonest time: up to 15 digits, and a fraction that the unit holds exactly.
pub(crate) fn plain_nanos(text: &str, mark: DecimalMark, unit: Unit) -> Option<Nanos> {
    const POWERS: [i64; 10] =
        [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];
    let point = if mark == DecimalMark::Point { b'.' } else { b',' };
    if !(1..=15).contains(&text.len()) {
        return None;
    }
    let (mut digits, mut places) = (0, 0);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'0'..=b'9' => digits = digits * 10 + i64::from(byte - b'0'),
            _ if byte == point && places == 0 && at + 1 < text.len() => places = text.len() - 1 - at,
            _ => return None,
        }
    }
    let power = POWERS.iter().rposition(|&power| power == unit.0)?;
    digits.checked_mul(POWERS[power.checked_sub(places)?]).filter(|&nanos| nanos < 1 << 62).map(Nanos)
}

/// Moves the leading digits of `text` onto the end of `number`, and counts them. `None` if it grows too large.
fn take_digits(text: &mut &str, number: &mut i128) -> Option<i32> {
    let mut count = 0;
    for digit in text.bytes().take_while(u8::is_ascii_digit) {
        if *number >= 10i128.pow(36) {
            return None;
        }
        *number = *number * 10 + i128::from(digit - b'0');
        count += 1;
    }
    *text = &text[count..];
    i32::try_from(count).ok()
}

#[cfg(test)]
mod tests {
    use super::DecimalMark::{Comma, Point};
    use super::*;

    fn seconds(text: &str, mark: DecimalMark) -> Option<i64> {
        let (number, unit) = Decimal::parse_time(text, mark)?;
        number.to_nanos(unit.unwrap_or(Unit::SECOND)).map(|nanos| nanos.0)
    }

    #[test]
    fn every_spelling_gives_the_same_time() {
        for (text, mark) in [
            ("1234.5", Point),
            ("+1,234.50", Point),
            ("1 234,5", Comma),
            ("1.234,5", Comma),
            ("1'234.5", Point),
            ("1.2345E+03", Point),
            ("1234500 ms", Point),
            ("1234.5秒", Point),
        ] {
            assert_eq!(seconds(text, mark), Some(1_234_500_000_000), "{text}");
        }
    }

    #[test]
    fn epoch_times_keep_every_digit_and_lose_a_float_s_noise() {
        assert_eq!(seconds("1798188630695831227ns", Point), Some(1_798_188_630_695_831_227));
        assert_eq!(seconds("1798188630.695831227", Point), Some(1_798_188_630_695_831_227));
        assert_eq!(seconds("1798188644.1859999", Point), Some(1_798_188_644_186_000_000));
    }

    #[test]
    fn the_fast_path_agrees_or_declines() {
        for text in [
            "0",
            "12.5",
            ".25",
            "5.",
            "0.123456789",
            "0.1234567891",
            "1,5",
            "-1",
            "1.2.3",
            "999999999999999",
            ".",
        ] {
            assert!(
                [None, seconds(text, Point)].contains(&plain_nanos(text, Point, Unit::SECOND).map(|it| it.0)),
                "{text}"
            );
        }
        assert_eq!(plain_nanos("12,5", Comma, Unit::MILLISECOND), Some(Nanos(12_500_000)));
    }

    #[test]
    fn what_is_no_number_is_refused() {
        for text in
            ["", ".", "-", "e5", "0,619", "12,5", "1.2.3", "1,23,456", "5 apples", "1e400", &"9".repeat(60)]
        {
            assert_eq!(seconds(text, Point), None, "{text}");
        }
        assert_eq!(
            ["200.0", "1.5", "-1"].map(|text| Decimal::parse(text, Point)?.to_count()),
            [Some(200), None, None]
        );
    }
}
