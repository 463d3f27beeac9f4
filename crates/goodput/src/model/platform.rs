//! The flags that describe the cluster around the replicas.

use clap::ValueEnum;
use fleet::{Platform, Router};
use ledger::Nanos;

use crate::values;

#[derive(clap::Args)]
#[command(next_help_heading = "The cluster")]
pub struct PlatformArgs {
    /// How requests are spread over the ready replicas. A Kubernetes Service is random
    #[arg(long, default_value = "random")]
    router: RouterName,
    /// From a pod's creation until its container runs
    #[arg(long, value_name = "TIME", default_value_t = Platform::DEFAULT.startup_ns)]
    startup: Nanos,
    /// From then until it is ready
    #[arg(long, value_name = "TIME", default_value_t = Platform::DEFAULT.model_load_ns)]
    model_load: Nanos,
    /// The longest that a pod which is removed may go on with its requests
    #[arg(long, value_name = "TIME", default_value_t = Platform::DEFAULT.drain_ns)]
    drain: Nanos,
    /// How often a pod's metrics are scraped
    #[arg(long, value_name = "TIME", default_value_t = Platform::DEFAULT.scrape_interval_ns, value_parser = period)]
    scrape_interval: Nanos,
    /// From a scrape until the HPA can see it
    #[arg(long, value_name = "TIME", default_value_t = Platform::DEFAULT.metric_delay_ns)]
    metric_delay: Nanos,
    /// How often its memory is sampled
    #[arg(long, value_name = "TIME", default_value_t = Platform::DEFAULT.memory_interval_ns, value_parser = period)]
    memory_interval: Nanos,
    /// The standard deviation of such a sample, as a share of all memory
    #[arg(long, value_name = "SHARE", default_value_t = Platform::DEFAULT.memory_noise, value_parser = values::share)]
    memory_noise: f64,
    /// How often the HPA decides
    #[arg(long, value_name = "TIME", default_value_t = Platform::DEFAULT.sync_period_ns, value_parser = period)]
    sync_period: Nanos,
}

#[derive(Clone, Copy, ValueEnum)]
enum RouterName {
    #[value(alias = "round_robin")]
    RoundRobin,
    Random,
    #[value(alias = "least_outstanding")]
    LeastOutstanding,
}

impl PlatformArgs {
    pub fn platform(&self) -> Platform {
        Platform {
            router: [Router::RoundRobin, Router::Random, Router::LeastOutstanding][self.router as usize],
            startup_ns: self.startup,
            model_load_ns: self.model_load,
            drain_ns: self.drain,
            scrape_interval_ns: self.scrape_interval,
            metric_delay_ns: self.metric_delay,
            memory_interval_ns: self.memory_interval,
            memory_noise: self.memory_noise,
            sync_period_ns: self.sync_period,
        }
    }
}

fn period(text: &str) -> Result<Nanos, String> {
    Some(text.parse()?)
        .filter(|&time| time >= Nanos::from_millis(100))
        .ok_or_else(|| "give 100ms or more".into())
}
