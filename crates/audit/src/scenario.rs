//! What a fleet might deliver and cost. It is tied to one row, and kept apart from what was measured.

use ledger::Slo;
use serde::Serialize;
use words::{Code, Text, finding, percent, phrase};

use crate::compare::{Terms, refusals};
use crate::{Evidence, Figure, RequireVerdict, Worksheet, checklist};

const PRICE_FACTORS: [f64; 3] = [0.75, 1.0, 1.25];
/// Where nothing is required, a load at which fewer tasks are good is no operating point.
const SOUND: f64 = 0.9;
const DERATE_STEPS: [f64; 3] = [-0.1, 0.0, 0.1];

/// The user's assumptions.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub replicas: Option<u32>,
    pub derate: Option<f64>,
    pub demand: Option<Demand>,
    pub rent: Option<Rent>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Demand {
    GoodTokensPerS(f64),
    GoodTasksPerS(f64),
}

/// For one replica.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rent {
    pub per_hour: f64,
    pub currency: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Cost {
    pub rent: Rent,
    pub rent_per_million_good_tokens: Figure,
    pub note: Text,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Scenario {
    pub run: String,
    pub row: String,
    /// As given, else as many as the demand needs.
    pub replicas: u32,
    pub derate: f64,
    pub goodput_tokens_per_s: Figure,
    pub demand: Option<Demand>,
    pub replicas_needed: Figure,
    pub rent_per_hour: Figure,
    pub rent_per_million_good_tokens: Figure,
    pub assumptions: Vec<Text>,
    pub sensitivity: Vec<Sensitivity>,
    pub measured_fleet: Option<MeasuredFleet>,
}

/// The scenario with other assumptions. Another SLO is another row of the same run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sensitivity {
    pub slo: Slo,
    pub row: String,
    pub derate: f64,
    pub goodput_tokens_per_s: Figure,
    pub replicas_needed: Figure,
    /// For each of several rents an hour, the rent for a million good tokens.
    pub rent_per_million_good_tokens: Vec<(f64, Figure)>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MeasuredFleet {
    pub run: String,
    pub row: String,
    pub replicas: u32,
    pub goodput_tokens_per_s: Figure,
    /// Its goodput for each replica, over that of this row. It is the derating that was really seen.
    pub scaling_efficiency: Figure,
}

impl Plan {
    /// The sensitivity table has the SLO's limits at these multiples.
    pub const SLO_FACTORS: [f64; 2] = [0.75, 1.25];

    pub fn is_empty(&self) -> bool {
        self.replicas.is_none() && self.derate.is_none() && self.demand.is_none() && self.rent.is_none()
    }
}

impl Worksheet {
    /// `other_slos` are this run under [`Plan::SLO_FACTORS`], and `fleet` is a run on several replicas.
    pub fn plan(
        &mut self,
        plan: &Plan,
        other_slos: &[Worksheet],
        fleet: Option<&Worksheet>,
    ) -> Result<(), String> {
        let measured_fleet = fleet.map(|fleet| self.beside_fleet(fleet, plan.replicas)).transpose()?;
        let derate = plan.derate.unwrap_or(1.0);
        let needed = self.replicas_needed(plan.demand, derate);
        let replicas = (plan.replicas.or(needed.value.map(|count| count as u32)))
            .or(measured_fleet.as_ref().map(|fleet| fleet.replicas))
            .unwrap_or(self.replicas());
        let rent = plan.rent.as_ref().map(|rent| rent.per_hour);
        let per_million = |derate| rent.map_or(Figure::UNKNOWN, |rent| self.rent_per_million(rent, derate));

        let mut sheets: Vec<_> = other_slos.iter().collect();
        sheets.insert(sheets.len() / 2, self);
        let derates = DERATE_STEPS.map(|step| ((derate + step) * 1e6).round() / 1e6);
        let derates = || derates.into_iter().filter(|&derate| derate > 0.0 && derate <= 1.0);
        let cases = sheets.into_iter().flat_map(|sheet| derates().map(move |derate| (sheet, derate)));
        let sensitivity = cases.map(|(sheet, derate)| {
            let rents = rent.into_iter().flat_map(|rent| PRICE_FACTORS.map(|factor| rent * factor));
            Sensitivity {
                slo: sheet.slo.limits.clone(),
                row: sheet.run.row.clone(),
                derate,
                goodput_tokens_per_s: sheet.planned(replicas, derate),
                replicas_needed: sheet.replicas_needed(plan.demand, derate),
                rent_per_million_good_tokens: rents
                    .map(|rent| (rent, sheet.rent_per_million(rent, derate)))
                    .collect(),
            }
        });
        let is_unmeasured = replicas > self.replicas()
            && measured_fleet.as_ref().is_none_or(|fleet| fleet.replicas != replicas);
        let assumptions =
            [
                is_unmeasured.then(|| phrase::is_no_measurement(words::replicas(replicas.into()))),
                Some(plan.derate.map_or_else(phrase::assumes_no_derating, |share| {
                    phrase::assumes_derating(percent(share))
                })),
                Some(phrase::assumes_independence()),
                Some(phrase::assumes_same_load()),
                Some(phrase::assumes_same_promise()),
            ];
        let efficiency = measured_fleet
            .as_ref()
            .and_then(|fleet| fleet.scaling_efficiency.value)
            .filter(|&seen| seen < derate - 0.005);

        let scenario = Scenario {
            run: self.run.id.clone(),
            row: self.run.row.clone(),
            replicas,
            derate,
            goodput_tokens_per_s: self.planned(replicas, derate),
            demand: plan.demand,
            replicas_needed: needed,
            rent_per_hour: Figure::new(
                rent.map(|rent| rent * f64::from(replicas) * self.paid_share()),
                Evidence::Assumed,
            ),
            rent_per_million_good_tokens: per_million(derate),
            assumptions: assumptions.into_iter().flatten().collect(),
            sensitivity: sensitivity.collect(),
            measured_fleet,
        };
        let cost = (plan.rent.clone()).map(|rent| Cost {
            rent,
            rent_per_million_good_tokens: per_million(1.0),
            note: phrase::rent_alone(),
        });
        (self.scenario, self.cost) = (Some(scenario), cost);

        self.findings
            .extend(efficiency.map(|seen| finding::derating_too_kind(percent(derate), percent(seen))));
        let is_unshown = self.require.as_ref().is_some_and(|require| require.verdict != RequireVerdict::Pass);
        let attainment = self.figures.attainment;
        let low =
            attainment.at_most.or(attainment.value).filter(|&share| share < SOUND && self.require.is_none());
        let causes = [
            (self.flow.backlog_grows == Some(true)).then(phrase::backlog_grows),
            is_unshown.then(phrase::requirement_not_shown),
            low.map(|share| phrase::many_missed(percent(share))),
            self.has_finding(Code::CarriedInDiffer).then(phrase::was_unsteady),
        ];
        self.findings.extend(causes.into_iter().flatten().next().map(finding::scenario_unsound));
        let scaling = checklist::scaling(self);
        self.checklist.retain(|check| check.item != scaling.item);
        self.checklist.push(scaling);
        Ok(())
    }

    /// Its own, or else that of the replicas that were measured.
    pub fn scenario_or_plain(&self) -> Scenario {
        let plain = || {
            let mut copy = self.clone();
            copy.plan(&Plan::default(), &[], None).ok().and(copy.scenario)
        };
        self.scenario.clone().or_else(plain).expect("only a fleet can be refused")
    }

    fn planned(&self, replicas: u32, derate: f64) -> Figure {
        let copies = f64::from(replicas) / f64::from(self.replicas());
        self.figures.goodput_tokens_per_s.times(copies, Evidence::Assumed).times(derate, Evidence::Assumed)
    }

    fn replicas_needed(&self, demand: Option<Demand>, derate: f64) -> Figure {
        let (wanted, measured) = match demand {
            Some(Demand::GoodTokensPerS(wanted)) => (wanted, self.figures.goodput_tokens_per_s),
            Some(Demand::GoodTasksPerS(wanted)) => (wanted, self.figures.good_tasks_per_s),
            None => return Figure::UNKNOWN,
        };
        let needed = measured.price(wanted * f64::from(self.replicas()) / derate, Evidence::Assumed);
        // A demand of exactly eight replicas' worth must not round up to nine.
        Figure { value: needed.value.map(|count| (count - 1e-9).ceil().max(1.0)), ..needed }
    }

    /// A fleet that scaled is paid for by its mean size.
    fn paid_share(&self) -> f64 {
        self.simulation.as_ref().map_or(1.0, |it| it.mean_replicas / f64::from(self.replicas()))
    }

    fn rent_per_million(&self, per_hour: f64, derate: f64) -> Figure {
        let per_hour = per_hour * self.paid_share();
        self.planned(1, derate).price(per_hour / 3600.0 * 1e6, Evidence::Assumed)
    }

    fn beside_fleet(&self, fleet: &Worksheet, planned: Option<u32>) -> Result<MeasuredFleet, String> {
        let declared = fleet.configuration.get("replicas").map(|_| fleet.replicas());
        let replicas = declared.or(planned).ok_or(
            "the run that --fleet names does not say how many replicas it had. Give --replicas, or run it with --set replicas=N",
        )?;
        if replicas <= self.replicas() || fleet.run.id == self.run.id {
            return Err("--fleet is for another run, on more replicas than this one. Name such a run".into());
        }
        let may_differ = ["replicas", "devices", "topology", "arrivals", "concurrency", "slots"];
        let terms = Terms { vary: may_differ.map(str::to_owned).into(), max_regression: None };
        if let Some(refusal) = refusals(self, fleet, &terms).first() {
            return Err(format!(
                "the run that --fleet names is not this row on more replicas. {}",
                refusal.message
            ));
        }
        let goodput = fleet.figures.goodput_tokens_per_s;
        let own = self.figures.goodput_tokens_per_s;
        let perfect = own.value.map(|rate| rate * f64::from(replicas) / f64::from(self.replicas()));
        let evidence = goodput
            .evidence
            .max(own.evidence)
            .max(declared.map_or(Evidence::Assumed, |_| Evidence::Measured));
        Ok(MeasuredFleet {
            run: fleet.run.id.clone(),
            row: fleet.run.row.clone(),
            replicas,
            goodput_tokens_per_s: goodput,
            scaling_efficiency: Figure::ratio(goodput.value, perfect, evidence),
        })
    }
}
