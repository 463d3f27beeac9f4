//! `goodput run`: check the flags, look at the server, send the load, and report from the ledger.

mod args;
mod body;
mod discover;
mod plan;
mod progress;
mod refusal;
mod session;

pub use args::Args;

use std::process::ExitCode;

use engine::{Engine, Halt};
use ledger::{RunFolder, StopReason};

use self::plan::Plan;
use self::session::Session;
use crate::exit::{Failure, INTERRUPTED, interrupt_flag};
use crate::{output, sheet};

pub fn execute(args: &Args) -> Result<ExitCode, Failure> {
    let Plan { mut manifest, out, server, prompts, body, mut settings, defaults } = Plan::new(args)?;
    // From here on an interrupt has a ledger to close and a report to write.
    settings.interrupt = interrupt_flag();
    manifest.started_at = format!("{:.3}", jiff::Timestamp::now());
    let (folder, ledger) = RunFolder::create(&out, &manifest)?;
    let engine =
        Engine::start(settings, ledger).map_err(|error| Failure::unmeasured(engine::exhaustion(&error)))?;
    progress::announce(&manifest, &server, &defaults);

    let mut session = Session::new(engine, manifest, &server, prompts, body, args.record.save_text);
    let halt = session.send_load(&folder).err();
    let (engine, manifest) = session.end();
    engine.finish(halt.as_ref().map_or(StopReason::Complete, Halt::reason))?;

    // The report is read from the file, as anyone else's would be.
    let (worksheet, format) = (sheet::of(&out)?, args.record.format);
    folder.save("report.json", &output::json(&worksheet))?;
    folder.save("report.txt", &render::worksheet(&worksheet).terminal(format.language()))?;
    let code = match halt {
        None => ExitCode::SUCCESS,
        Some(Halt::Interrupted) => ExitCode::from(INTERRUPTED),
        Some(Halt::Refused(ending)) => {
            return Err(Failure::unmeasured(refusal::explain(&ending, &manifest, &server, &out)));
        }
        Some(Halt::Client(cause)) => {
            return Err(Failure::unmeasured(format!("{cause}. The ledger so far is in {}", out.display())));
        }
    };
    output::note("");
    format.print(&worksheet, render::worksheet)?;
    output::note("");
    output::note(&format!(
        "Saved in {0}. For another promise: goodput report {0} --slo ttft=1s,e2e=12s",
        out.display()
    ));
    Ok(code)
}
