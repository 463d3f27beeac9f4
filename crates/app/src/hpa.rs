//! Tuning, checking and replaying a Kubernetes autoscaler.

mod objects;
mod tune;

use std::path::PathBuf;

use import::Reader;

pub use self::objects::SERVERS;
pub use self::tune::{HpaTuneSpec, SIGNALS, hpa_tune};
use crate::model::read_manifests;
use crate::options::required;
use crate::{Context, Error, Options, Outcome, Report, Result, Spec};

/// Kubernetes manifests, or folders of them.
pub struct HpaCheckSpec(Vec<PathBuf>);

/// A recording of an HPA's syncs.
pub struct HpaReplaySpec(PathBuf);

impl Spec for HpaCheckSpec {
    fn read(options: &mut Options) -> Result<Self> {
        options.some_paths("files").map(Self)
    }
}

impl Spec for HpaReplaySpec {
    fn read(options: &mut Options) -> Result<Self> {
        required("a recording", options.path("path")?).map(Self)
    }
}

/// Finds what would keep an autoscaler from working.
pub fn hpa_check(HpaCheckSpec(files): &HpaCheckSpec, _: &Context) -> Result<Outcome> {
    let Some(checked) = fleet::check(&read_manifests(files)?) else {
        refuse!(
            "{}: there is no HorizontalPodAutoscaler, ScaledObject, PodMonitoring or adapter rule. \
             Give the files that have them",
            files[0].display()
        );
    };
    Ok(Report::HpaCheck(checked).into())
}

/// Decides a recorded HPA's syncs again from their inputs, and explains each.
pub fn hpa_replay(HpaReplaySpec(path): &HpaReplaySpec, _: &Context) -> Result<Outcome> {
    let replay = fleet::hpa::replay(&Reader::default().json(path)?);
    Ok(Report::HpaReplay(replay.map_err(|problem| Error::in_file(path, problem))?).into())
}
