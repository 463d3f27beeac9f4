//! Ways of failing that real servers have, each for a chosen share of requests.

use std::fmt;
use std::str::FromStr;

use strum::VariantNames;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Fault {
    /// 429 with `Retry-After`.
    Reject,
    /// 500.
    Error,
    /// Ends the body with no finish reason. This and the faults below strike halfway through the answer.
    Truncate,
    /// An error event, then `[DONE]`.
    StreamError,
    Disconnect,
    Hang,
    /// This and the faults below corrupt the text of an answer that otherwise succeeds.
    Loop,
    Gibberish,
    BrokenToolCall,
    Leak,
}

/// The faults to inject, each with its share of the requests.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Faults(Vec<(Fault, f64)>);

impl Faults {
    pub(crate) fn has(&self, fault: Fault) -> bool {
        self.0.iter().any(|&(own, _)| own == fault)
    }

    /// The fault for a request, if any, from a draw that is uniform in `[0, 1)`.
    pub(crate) fn pick(&self, mut draw: f64) -> Option<Fault> {
        let found = self.0.iter().find(|(_, share)| {
            draw -= share;
            draw < 0.0
        });
        found.map(|&(fault, _)| fault)
    }
}

impl FromStr for Faults {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let faults = text.split(',').map(parse_one).collect::<Result<Vec<_>, _>>()?;
        if faults.iter().map(|(_, share)| share).sum::<f64>() > 1.0 + 1e-9 {
            return Err("the shares add up to more than 100%; lower them".into());
        }
        Ok(Self(faults))
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let parts: Vec<_> = self.0.iter().map(|(fault, share)| format!("{fault}={share}")).collect();
        out.write_str(&parts.join(","))
    }
}

fn parse_one(text: &str) -> Result<(Fault, f64), String> {
    let (name, share) =
        text.split_once('=').ok_or_else(|| format!("`{text}` needs a share, as in truncate=5%"))?;
    let Ok(fault) = name.trim().parse() else {
        return Err(format!("`{name}` is not a fault; use {}", Fault::VARIANTS.join(", ")));
    };
    let (number, whole) = share.trim().strip_suffix('%').map_or((share, 1.0), |percent| (percent, 100.0));
    let parsed = number.trim().parse::<f64>().ok().map(|number| number / whole);
    let parsed = parsed.filter(|share| (0.0..=1.0).contains(share));
    Ok((fault, parsed.ok_or_else(|| format!("`{share}` is not a share; write one like 5% or 0.05"))?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_fault_takes_its_share() {
        let faults: Faults = "reject=20%, hang=0.1".parse().unwrap();
        let picked = [0.0, 0.19, 0.21, 0.31].map(|draw| faults.pick(draw));
        assert_eq!(picked, [Some(Fault::Reject), Some(Fault::Reject), Some(Fault::Hang), None]);
    }

    #[test]
    fn bad_faults_name_the_fix() {
        for (text, advice) in
            [("hang", "=5%"), ("melt=1%", "truncate"), ("hang=5", "0.05"), ("hang=60%,error=60%", "100%")]
        {
            assert!(text.parse::<Faults>().unwrap_err().contains(advice), "{text}");
        }
    }
}
