//! The sides of a comparison: their paths and names, and the options that are given for one of them alone.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use audit::{Pricing, ScenarioInputs};

use crate::options::{Parsed, required};
use crate::spec::values;
use crate::{Options, Result};

const MOST_SIDES: usize = 256;
const LONGEST_NAME: usize = 100;
/// The extensions that a name leaves out.
const EXTENSIONS: [&str; 10] =
    [".gz", ".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".parquet", ".txt", ".md"];

/// One run, log, sweep or search to compare.
pub struct SideSpec {
    pub path: PathBuf,
    pub name: String,
    /// The user chose its name.
    pub is_named: bool,
    /// The `KEY=VALUE` pairs that are declared of it alone.
    pub declared: Vec<String>,
    pub pricing: Pricing,
}

impl SideSpec {
    /// Takes the sides and their prices. What is declared of them all stays in `options`.
    pub fn read_all(options: &mut Options) -> Result<Vec<Self>> {
        let mut paths =
            vec![required("each side", options.path("a")?)?, required("each side", options.path("b")?)?];
        paths.extend(options.paths("others")?);
        if paths.len() > MOST_SIDES {
            refuse!("there are {} sides, and a comparison takes {MOST_SIDES}. Give fewer", paths.len());
        }
        let given = options.list("names", name)?;
        if !given.is_empty() && (given.len() != paths.len() || !are_distinct(&given)) {
            refuse!("--names needs a different name for each of the {} sides, in their order", paths.len());
        }
        let (is_named, names) =
            (!given.is_empty(), if given.is_empty() { default_names(&paths) } else { given });
        let side =
            |(path, name)| Self { path, name, is_named, declared: Vec::new(), pricing: Pricing::default() };
        let mut sides: Vec<_> = paths.into_iter().zip(names).map(side).collect();
        (sides[0].declared, sides[1].declared) = (options.texts("set-a"), options.texts("set-b"));
        for pair in options.texts("set") {
            match owner(&sides, &pair, &[':', '：']) {
                Some((at, own)) => sides[at].declared.push(own.into()),
                None => options.add_text("set", pair),
            }
        }
        read_prices(options, &mut sides)?;
        Ok(sides)
    }
}

/// A price with no name is for the sides that have none of their own.
fn read_prices(options: &mut Options, sides: &mut [SideSpec]) -> Result<()> {
    let prices = options.all("price", |text| of_side(sides, text, values::price))?;
    let rents = options.all("rent", |text| of_side(sides, text, values::rent))?;
    if !are_distinct(&Vec::from_iter(prices.iter().map(|it| it.0)))
        || !are_distinct(&Vec::from_iter(rents.iter().map(|it| it.0)))
    {
        refuse!(
            "a side has two values of --price, or of --rent. Give each once, as in --price NAME:input=1,output=3"
        );
    }
    let (demand, derate) =
        (options.get("demand", values::demand)?, options.get("derate", values::positive_share)?);
    for (at, side) in sides.iter_mut().enumerate() {
        let has_own = prices.iter().any(|it| it.0 == Some(at)) || rents.iter().any(|it| it.0 == Some(at));
        let owner = has_own.then_some(at);
        let rent = rents.iter().find(|it| it.0 == owner).map(|it| it.1.clone());
        side.pricing = Pricing {
            plan: ScenarioInputs { replicas: None, derate, demand, rent },
            price: prices.iter().find(|it| it.0 == owner).map(|it| it.1.clone()),
        };
    }
    Ok(())
}

/// Parses `NAME:VALUE` or `VALUE`. A table in a config file gives `NAME=VALUE`.
fn of_side<T>(sides: &[SideSpec], text: &str, parse: fn(&str) -> Parsed<T>) -> Parsed<(Option<usize>, T)> {
    let of_table = owner(sides, text, &['=']).filter(|(_, own)| parse(own).is_ok());
    match (owner(sides, text, &[':', '：']).or(of_table), text.split_once(':')) {
        (Some((at, own)), _) => Ok((Some(at), parse(own)?)),
        (None, Some((name, _))) => {
            let names: Vec<_> = sides.iter().map(|side| &*side.name).collect();
            Err(format!(
                "no side is named {name}. They are {}, and --names gives them others",
                names.join(", ")
            ))
        }
        (None, None) => Ok((None, parse(text)?)),
    }
}

/// The side whose name, file or path begins a text, and the rest of it.
fn owner<'a>(sides: &[SideSpec], text: &'a str, separators: &[char]) -> Option<(usize, &'a str)> {
    let rest = |name: &str| text.strip_prefix(name)?.strip_prefix(separators);
    let spellings: [fn(&SideSpec) -> Option<&str>; 3] =
        [|side| Some(&side.name), |side| side.path.to_str(), |side| side.path.file_name()?.to_str()];
    spellings.iter().find_map(|spelling| {
        let mut owners = sides.iter().enumerate().filter_map(|(at, side)| Some((at, rest(spelling(side)?)?)));
        owners.next().filter(|_| owners.next().is_none())
    })
}

fn name(text: &str) -> Parsed<String> {
    match text.trim().chars().count() {
        1..=LONGEST_NAME => Ok(text.trim().into()),
        _ => Err(format!("give each side a name of 1 to {LONGEST_NAME} characters, as in vendor-a,vendor-b")),
    }
}

/// Each side's file or folder. Where those are alike, the folders that hold them, and at last the whole paths.
fn default_names(paths: &[PathBuf]) -> Vec<String> {
    fn last(path: &Path) -> String {
        let whole = std::path::absolute(path).unwrap_or(path.into());
        let name = whole.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
        let bare =
            EXTENSIONS.iter().fold(&*name, |name, extension| name.strip_suffix(extension).unwrap_or(name));
        if bare == "report" && name != bare { holder(path) } else { bare.into() }
    }
    fn holder(path: &Path) -> String {
        let whole = std::path::absolute(path).unwrap_or(path.into());
        whole.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned()
    }
    let ways: [fn(&Path) -> String; 3] = [last, holder, |path| path.display().to_string()];
    let each = ways.into_iter().map(|way| Vec::from_iter(paths.iter().map(|path| way(path))));
    let numbered = || (1..).zip(paths).map(|(place, path)| format!("{}#{place}", last(path))).collect();
    each.into_iter()
        .find(|names| are_distinct(names) && !names.contains(&String::new()))
        .unwrap_or_else(numbered)
}

fn are_distinct<T: Ord>(all: &[T]) -> bool {
    BTreeSet::from_iter(all).len() == all.len()
}
