//! Random policies and random jobs: no job that Slurm runs may be refused by the portal.

use std::{collections::HashMap, fmt};

use fastrand::Rng;
use futures_util::{StreamExt, stream};
use hpc_portal_sandbox::Release;

use super::{
    QUICK_SCHEDULER,
    fate::{self, Fate},
    random_job,
    random_site::{NODES, Site, USERS},
    set_policy,
    verdict::Verdict,
};
use crate::support::{
    cluster,
    portal::{Portal, castor},
};

const SEED: u64 = 1;

/// Each cluster's lines for `slurm.conf`, and its lines for the portal's settings.
const CLUSTERS: [(&str, &str); 4] = [
    ("EnforcePartLimits=NO", ""),
    ("EnforcePartLimits=ALL", "memory_is_consumable = true\nmax_array_size = 1001"),
    ("SelectTypeParameters=CR_Core\nEnforcePartLimits=ANY", "memory_is_consumable = false"),
    ("AccountingStorageEnforce=associations,limits,qos,safe", "memory_is_consumable = true"),
];

#[tokio::test]
async fn a_quick_sample_has_no_false_refusal() {
    let mut tally = Tally::default();
    let run = Run { name: "differential-quick", release: Release::V24_11, sites: 12, rounds: 2 };

    run.compare(CLUSTERS[0], &mut Rng::with_seed(SEED), &mut tally).await;

    tally.assert_acceptable();
}

#[tokio::test]
#[ignore = "it takes minutes: scripts/differential runs it"]
async fn the_whole_has_no_false_refusal() {
    let seed = std::env::var("DIFFERENTIAL_SEED").map_or(SEED, |seed| seed.parse().unwrap());
    let release = match std::env::var("DIFFERENTIAL_SLURM").as_deref() {
        Ok("22.05") => Release::V22_05,
        Ok("24.11") | Err(_) => Release::V24_11,
        Ok(other) => panic!("the sandbox has no Slurm {other}"),
    };
    println!("Slurm {release}, seed {seed}");

    let mut random = Rng::with_seed(seed);
    let mut tally = Tally::default();
    let run = Run { name: "differential", release, sites: 24, rounds: 6 };
    for settings in CLUSTERS {
        run.compare(settings, &mut random, &mut tally).await;
    }

    tally.assert_acceptable();
}

/// The size of a comparison. In each round, each site gets one job, so that no job waits for
/// another under the same limit.
struct Run {
    name: &'static str,
    release: Release,
    sites: usize,
    rounds: usize,
}

impl Run {
    async fn compare(
        &self,
        (slurm_settings, portal_settings): (&str, &str),
        random: &mut Rng,
        tally: &mut Tally,
    ) {
        println!("A cluster with {}", slurm_settings.replace('\n', " "));

        let cluster =
            cluster::own(self.name, self.release, NODES, &[QUICK_SCHEDULER, slurm_settings]);
        let settings = castor(&cluster, &cluster.slurmrestd_url()) + portal_settings;
        let portal = Portal::start(&settings).await;

        let mut callers = HashMap::new();
        for user in USERS {
            callers.insert(user, portal.api(user).await);
        }

        let sites: Vec<Site> =
            (0..self.sites).map(|number| Site::random(random, number, self.release)).collect();
        let accounting: Vec<String> =
            sites.iter().flat_map(|site| site.accounting.clone()).collect();
        let control: Vec<String> = sites.iter().flat_map(|site| site.control.clone()).collect();
        set_policy(&cluster, &callers["alice"], &accounting, &control).await;

        for _ in 0..self.rounds {
            let options: Vec<String> =
                sites.iter().map(|site| random_job::for_site(random, site)).collect();
            let jobs: Vec<(&str, &str)> =
                sites.iter().zip(&options).map(|(site, job)| (site.user, job.as_str())).collect();

            let checks = stream::iter(&jobs).map(|(user, job)| Verdict::fetch(&callers[user], job));
            let verdicts: Vec<Verdict> = checks.buffered(2).collect().await;
            let fates = fate::submit_all(&cluster, &jobs).await;

            for (index, site) in sites.iter().enumerate() {
                tally.add(site, &options[index], &verdicts[index], &fates[index]);
            }
        }
    }
}

#[derive(Default)]
struct Tally {
    passed_and_ran: usize,
    warned_and_ran: usize,
    false_refusals: usize,
    /// Jobs that ran, but have an option that this release's slurmrestd has no field for.
    not_carried: usize,
    rightly_refused: usize,
    /// Jobs that Slurm never ran, and of which the portal only warned.
    only_warned: usize,
    /// Jobs that Slurm never ran, and of which the portal said nothing.
    missed: usize,
}

impl Tally {
    fn add(&mut self, site: &Site, job: &str, verdict: &Verdict, fate: &Fate) {
        let has_run = *fate == Fate::Ran;
        let text = verdict.text();
        let is_not_carried =
            text.matches("error: ").count() == 1 && text.contains("(v0.0.38) cannot carry");

        let (count, heading) = match (has_run, verdict.refuses(), verdict.is_silent()) {
            (true, true, _) if is_not_carried => (&mut self.not_carried, Some("Not carried")),
            (true, true, _) => (&mut self.false_refusals, Some("FALSE REFUSAL")),
            (true, _, true) => (&mut self.passed_and_ran, None),
            (true, ..) => (&mut self.warned_and_ran, Some("Needless warning")),
            (false, true, _) => (&mut self.rightly_refused, None),
            (false, _, true) => (&mut self.missed, Some("Miss")),
            (false, ..) => (&mut self.only_warned, None),
        };
        *count += 1;

        if let Some(heading) = heading {
            println!("{heading}: {job}\n  Slurm: {fate:?}\n  portal: {text}");
            for line in site.accounting.iter().chain(&site.control) {
                println!("    {line}");
            }
        }
    }

    fn ran(&self) -> usize {
        self.passed_and_ran + self.warned_and_ran + self.false_refusals + self.not_carried
    }

    fn pairs(&self) -> usize {
        self.ran() + self.rightly_refused + self.only_warned + self.missed
    }

    fn assert_acceptable(&self) {
        println!("{self}");

        assert_eq!(self.false_refusals, 0, "the portal refused jobs that Slurm ran");
        // Without both, a portal that refused nothing would pass, and so would a Slurm that ran nothing.
        assert!(self.ran() * 5 >= self.pairs(), "too few jobs ran");
        assert!(self.rightly_refused * 5 >= self.pairs(), "too few jobs were refused");
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{} pairs          error  warning  nothing", self.pairs())?;
        writeln!(
            formatter,
            "Slurm ran it     {:7}  {:7}  {:7}",
            self.false_refusals + self.not_carried,
            self.warned_and_ran,
            self.passed_and_ran
        )?;
        write!(
            formatter,
            "It never ran     {:7}  {:7}  {:7}",
            self.rightly_refused, self.only_warned, self.missed
        )
    }
}
