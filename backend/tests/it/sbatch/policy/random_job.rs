//! A random job for a random site.

use fastrand::Rng;

use super::random_site::{Site, happens, pick, some_of};

/// Partitions and reservations. A `#` stands for the site's number.
const PLACEMENTS: &[&str] = &[
    "-p x#",
    "-p x#",
    "-p x#",
    "-p x#",
    "-p y#",
    "-p y#",
    "-p x#,y#",
    "-p x#",
    "-p y#",
    "-p closed#",
    "--reservation=r#",
    "--reservation=r#",
    "--reservation=r# -p z#",
    "",
];

const SHAPES: &[&str] = &[
    "",
    "",
    "",
    "",
    "-n2",
    "-n2",
    "-n3",
    "-n4",
    "-c2",
    "-n5",
    "-n8",
    "-n12",
    "-n16",
    "-n30",
    "-c4",
    "-c8",
    "-c13",
    "-N1 -n6",
    "-N1 -n10",
    "-N2",
    "-N3",
    "-N1-3",
    "-N1-2 -n4",
    "-N2 --ntasks-per-node=3",
    "-N2 -n3 -c2",
    "-n4 --ntasks-per-node=2",
    "-n20 --overcommit",
    "--exclusive",
];

const GPUS: &[&str] = &[
    "--gpus=1",
    "--gpus=1",
    "--gres=gpu:1",
    "--gpus=2",
    "--gpus=m2090:3",
    "--gres=gpu:1",
    "--gres=gpu:m2090:2",
    "--gpus-per-node=1",
    "--gpus-per-node=3",
];

const MEMORY: &[&str] = &[
    "--mem=1G",
    "--mem=2G",
    "--mem=3G",
    "--mem=5G",
    "--mem=10G",
    "--mem=30G",
    "--mem=0",
    "--mem-per-cpu=100M",
    "--mem-per-cpu=1G",
    "--mem-per-cpu=4G",
];

const TIMES: &[&str] = &[
    "",
    "",
    "-t 5",
    "-t 5",
    "-t 10",
    "-t 15",
    "-t 20",
    "-t 30",
    "-t 20",
    "-t 40",
    "-t 60",
    "-t 90",
    "-t 150",
    "-t 150 --time-min=10",
];

/// A random job's options, as they would stand after `#SBATCH`.
pub fn for_site(random: &mut Rng, site: &Site) -> String {
    let mut options =
        vec!["-A own#", pick(random, PLACEMENTS), pick(random, SHAPES), pick(random, TIMES)];
    for (chance, choices) in [(25, GPUS), (30, MEMORY)] {
        if happens(random, chance) {
            options.push(pick(random, choices));
        }
    }
    options.retain(|option| !option.is_empty());

    let stray_qos = some_of(random, &[(2, "--qos", &["p#"])]);
    let qos_and_array = some_of(
        random,
        &[
            (55, "--qos", &["a#", "b#", "b#", "b#", "b#", "a#,b#", "b#,a#"]),
            (15, "--array", &["1-2", "1-3", "1-3", "0-4%2", "999-1000", "999-1001"]),
        ],
    );

    let directives = format!("{} {qos_and_array} {stray_qos}", options.join(" "));
    directives.replace('#', &site.number.to_string())
}
