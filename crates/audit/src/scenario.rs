//! Scales one run's measured goodput to a fleet, under the user's assumptions.

use ledger::{Manifest, Pattern};
use words::{Code, Effect, Finding, Text, Unit, finding, percent, phrase};

use crate::compare::refusals;
use crate::{
    ChecklistItem, CompareOptions, Cost, Demand, Evidence, Figure, MeasuredFleet, Rent, RequireVerdict,
    RunReport, Scenario, Sensitivity, checklist,
};

const PRICE_FACTORS: [f64; 3] = [0.75, 1.0, 1.25];
/// With no `--require`, a load with a lower attainment than this is no basis for a scenario.
const SOUND: f64 = 0.9;
/// A run that was sent this many times its rate is too short to stand for that rate.
const LUCKY: f64 = 1.2;
const DERATE_STEPS: [f64; 3] = [-0.1, 0.0, 0.1];

/// The user's assumptions for a scenario.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ScenarioInputs {
    pub replicas: Option<u32>,
    pub derate: Option<f64>,
    pub demand: Option<Demand>,
    pub rent: Option<Rent>,
}

impl ScenarioInputs {
    /// The sensitivity table has the SLO's limits at these multiples.
    pub const SLO_FACTORS: [f64; 2] = [0.75, 1.25];

    pub fn is_empty(&self) -> bool {
        self.replicas.is_none() && self.derate.is_none() && self.demand.is_none() && self.rent.is_none()
    }
}

impl RunReport {
    /// Adds the scenario and the cost. `other_slos` are this run under [`ScenarioInputs::SLO_FACTORS`], and `fleet` is a run on
    /// several replicas.
    pub fn add_scenario(
        &mut self,
        plan: &ScenarioInputs,
        other_slos: &[RunReport],
        fleet: Option<&RunReport>,
    ) -> Result<(), String> {
        if let Some((_, unit)) = plan.demand.map(Demand::rate)
            && unit != Unit::Requests
            && !self.figures.units.has(unit)
        {
            let example = match self.figures.units.leading() {
                Unit::Inputs => "2000inputs/s",
                Unit::AudioSeconds => "600audio-hours/day",
                Unit::Tokens | Unit::Requests => "300000tokens/min",
            };
            return Err(format!(
                "--demand is in {}, and this run has none. Give it as in {example} or 40requests/s",
                unit.output()
            ));
        }
        let rent = plan.rent.as_ref().map(|rent| rent.of_replica(self.source.devices())).transpose()?;
        let plan = &ScenarioInputs { rent, ..plan.clone() };
        let measured_fleet = fleet.map(|fleet| self.measured_fleet(fleet, plan.replicas)).transpose()?;
        let scenario = self.scenario(plan, other_slos, measured_fleet);
        if let Some(seen) = scenario.measured_fleet.as_ref().and_then(|fleet| fleet.scaling_efficiency.value)
            && seen < scenario.derate - 0.005
        {
            self.findings.push(finding::derating_too_kind(percent(scenario.derate), percent(seen)));
        }
        self.findings.extend(self.why_unsound().map(finding::scenario_unsound));
        if plan.rent.is_some() || plan.demand.is_some() {
            self.findings.extend(self.sign_of_light_load().map(finding::far_below_capacity));
        }
        self.answers.scenario = Some(scenario);
        self.answers.cost = plan.rent.clone().map(|rent| Cost {
            unit: self.unit,
            rent_per_lot: self.rent_per_lot(rent.per_hour, 1.0),
            rent: Some(rent),
            note: phrase::gpu_cost_only(),
            bill: None,
        });
        self.checklist.retain(|check| check.item != ChecklistItem::Scaling);
        self.checklist.push(checklist::scaling(self));
        Ok(())
    }

    /// The GPU cost that was given.
    pub fn rent(&self) -> Option<&Rent> {
        self.answers.rent()
    }

    fn scenario(&self, plan: &ScenarioInputs, other_slos: &[Self], fleet: Option<MeasuredFleet>) -> Scenario {
        let derate = plan.derate.unwrap_or(1.0);
        let needed = self.replicas_needed(plan.demand, derate);
        let fleet_size = fleet.as_ref().map(|fleet| fleet.replicas);
        let replicas = plan.replicas.or(needed.value.map(|count| count as u32)).or(fleet_size);
        let replicas = replicas.unwrap_or(self.source.replicas());
        let rent = plan.rent.as_ref().map(|rent| rent.per_hour);
        let mut assumptions = Vec::new();
        if replicas > self.source.replicas() && fleet_size != Some(replicas) {
            assumptions.push(phrase::is_no_measurement(words::replicas(replicas.into())));
        }
        assumptions.extend([
            plan.derate.map(percent).map_or_else(phrase::assumes_no_derating, phrase::assumes_derating),
            phrase::assumes_independence(),
            phrase::assumes_same_load(),
            phrase::assumes_same_slo(),
        ]);
        let mut under_each_slo: Vec<_> = other_slos.iter().collect();
        under_each_slo.insert(other_slos.len() / 2, self);
        let sensitivity = under_each_slo.iter().flat_map(|report| report.sensitivity(plan, replicas));
        let fleet_rent = rent.map(|rent| rent * f64::from(replicas) * self.paid_share());
        let per_million = rent.map_or(Figure::UNKNOWN, |rent| self.rent_per_lot(rent, derate));
        Scenario {
            unit: self.unit,
            run: self.run.id.clone(),
            row: self.run.row.clone(),
            replicas,
            derate,
            goodput: self.planned(replicas, derate),
            demand: plan.demand,
            replicas_needed: needed,
            rent_per_hour: Figure::new(fleet_rent, Evidence::Assumed),
            rent_per_lot: per_million,
            assumptions,
            sensitivity: sensitivity.collect(),
            measured_fleet: fleet,
        }
    }

    /// Its scenario, or else one of the replicas that were measured, with no derating.
    pub fn scenario_or_plain(&self) -> Scenario {
        self.answers.scenario.clone().unwrap_or_else(|| self.scenario(&ScenarioInputs::default(), &[], None))
    }

    /// Why this run's goodput is no basis for a fleet, if it is not.
    fn why_unsound(&self) -> Option<Text> {
        match (&self.answers.require, self.figures.attainment.upper()) {
            _ if self.has_finding(Code::GrowingBacklog) => Some(phrase::backlog_grows()),
            (Some(require), _) if require.verdict != RequireVerdict::Pass => {
                Some(phrase::requirement_not_shown())
            }
            (None, Some(share)) if share < SOUND => Some(phrase::many_missed(percent(share))),
            _ if self.has_finding(Code::CarriedInDiffer) => Some(phrase::was_unsteady()),
            _ => {
                let forbidding = self.binding_codes().find(|code| code.has(Effect::NoCapacity));
                forbidding.map(phrase::has_doubt).or_else(|| self.lucky_burst())
            }
        }
    }

    /// Random arrivals can give a short run far more than its rate, which the server need bear only that long.
    fn lucky_burst(&self) -> Option<Text> {
        let Manifest { load, workload, .. } = self.source.manifest.as_ref()?;
        let Pattern::Open { rate, .. } = load.pattern else { return None };
        let has_turns = workload.classes.iter().any(|class| class.turns.is_some());
        let is_steady = load.steps.is_empty() && load.bursts.is_none() && load.trace.is_none() && !has_turns;
        let sent = self.figures.entered_tasks_per_s.value?;
        (is_steady && sent > rate * LUCKY).then(|| phrase::lucky_burst(sent, rate))
    }

    /// The scenario under this report's SLO, at the planned derating and either side of it.
    fn sensitivity(&self, plan: &ScenarioInputs, replicas: u32) -> impl Iterator<Item = Sensitivity> {
        let derates = DERATE_STEPS.map(|step| ((plan.derate.unwrap_or(1.0) + step) * 1e6).round() / 1e6);
        derates.into_iter().filter(|&derate| derate > 0.0 && derate <= 1.0).map(move |derate| {
            let rents = plan.rent.iter().flat_map(|rent| PRICE_FACTORS.map(|factor| rent.per_hour * factor));
            let costs = rents.map(|rent| (rent, self.rent_per_lot(rent, derate)));
            Sensitivity {
                slo: self.slo.limits.clone(),
                row: self.run.row.clone(),
                derate,
                goodput: self.planned(replicas, derate),
                replicas_needed: self.replicas_needed(plan.demand, derate),
                rent_per_lot: costs.collect(),
            }
        })
    }

    fn planned(&self, replicas: u32, derate: f64) -> Figure {
        let copies = f64::from(replicas) / f64::from(self.source.replicas());
        self.figures.goodput().times(copies, Evidence::Assumed).times(derate, Evidence::Assumed)
    }

    fn replicas_needed(&self, demand: Option<Demand>, derate: f64) -> Figure {
        let needed = self.replicas_worth(demand, derate);
        Figure { value: needed.value.map(whole_replicas), ..needed }
    }

    /// How many replicas' worth a demand is, before that is rounded up.
    pub(crate) fn replicas_worth(&self, demand: Option<Demand>, derate: f64) -> Figure {
        let Some((wanted, unit)) = demand.map(Demand::rate) else { return Figure::UNKNOWN };
        self.figures
            .goodput_in(unit)
            .price(wanted * f64::from(self.source.replicas()) / derate, Evidence::Assumed)
    }

    /// The share of its largest size that an autoscaled fleet is paid for.
    pub fn paid_share(&self) -> f64 {
        self.simulation.as_ref().map_or(1.0, |it| it.mean_replicas / f64::from(self.source.replicas()))
    }

    fn rent_per_lot(&self, per_hour: f64, derate: f64) -> Figure {
        let per_hour = per_hour * self.paid_share();
        self.planned(1, derate).price(per_hour / 3600.0 * self.unit.lot_size(), Evidence::Assumed)
    }

    fn measured_fleet(&self, fleet: &RunReport, planned: Option<u32>) -> Result<MeasuredFleet, String> {
        let declared = fleet.source.configuration.get("replicas").map(|_| fleet.source.replicas());
        let replicas = declared.or(planned).ok_or(
            "the run that --fleet names does not say how many replicas it had. Give --replicas, or run it with --set replicas=N",
        )?;
        if replicas <= self.source.replicas() || fleet.run.id == self.run.id {
            return Err("--fleet is for another run, on more replicas than this one. Name such a run".into());
        }
        let may_differ = ["replicas", "devices", "topology", "arrivals", "concurrency", "slots"];
        let terms = CompareOptions { vary: may_differ.map(str::to_owned).into(), max_regression: None };
        if let Some(Finding { message, .. }) = refusals(self, fleet, &terms).first() {
            return Err(format!(
                "the run that --fleet names is not the same configuration on more replicas. {message}"
            ));
        }
        let goodput = fleet.figures.goodput();
        let own = self.figures.goodput();
        let perfect = own.value.map(|rate| rate * f64::from(replicas) / f64::from(self.source.replicas()));
        let of_size = if declared.is_some() { Evidence::Measured } else { Evidence::Assumed };
        let evidence = goodput.evidence.max(own.evidence).max(of_size);
        Ok(MeasuredFleet {
            run: fleet.run.id.clone(),
            row: fleet.run.row.clone(),
            replicas,
            goodput,
            scaling_efficiency: Figure::ratio(goodput.value, perfect, evidence),
        })
    }
}

/// Rounds up, though a demand of exactly eight replicas' worth must not become nine.
pub(crate) fn whole_replicas(worth: f64) -> f64 {
    (worth - 1e-9).ceil().max(1.0)
}
