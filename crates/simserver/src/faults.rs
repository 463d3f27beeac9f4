//! Ways of failing that real servers have, each for a chosen share of requests.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// 429 with `Retry-After`.
    Reject,
    /// 500.
    Error,
    /// The rest strike halfway through the answer. This one ends the body with no finish reason.
    Truncate,
    /// An error event, then `[DONE]`.
    StreamError,
    Disconnect,
    Hang,
}

/// In the order of [`Fault`].
const NAMES: [(&str, Fault); 6] = [
    ("reject", Fault::Reject),
    ("error", Fault::Error),
    ("truncate", Fault::Truncate),
    ("stream-error", Fault::StreamError),
    ("disconnect", Fault::Disconnect),
    ("hang", Fault::Hang),
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Faults(Vec<(Fault, f64)>);

impl Faults {
    /// `draw` is uniform in `[0, 1)`.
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
        let parts: Vec<_> =
            self.0.iter().map(|&(fault, share)| format!("{}={share}", NAMES[fault as usize].0)).collect();
        out.write_str(&parts.join(","))
    }
}

fn parse_one(text: &str) -> Result<(Fault, f64), String> {
    let (name, share) =
        text.split_once('=').ok_or_else(|| format!("`{text}` needs a share, as in truncate=5%"))?;
    let (_, fault) = NAMES
        .into_iter()
        .find(|(known, _)| *known == name.trim())
        .ok_or_else(|| format!("`{name}` is not a fault; use {}", NAMES.map(|(name, _)| name).join(", ")))?;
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
