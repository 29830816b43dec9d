//! Tests of whole scripts against a small cluster.

use crate::{
    cluster::{Association, Limit, Node, Partition, Qos, Resource, Scope, resolve_relative_qos},
    gres, random_text, sbatch,
    submission::{Assessment, Maintenance, NodeKind, Offer, Problem, Rates, demand::Demand},
    timestamp::Timestamp,
    units::TimeLimit,
};

/// An offer of two GPU nodes in `gpu`, the default, and one larger node without GPUs in `cpu`.
fn offer() -> Offer {
    let node = |partition: &str, cores: u64, gpus: &str| Node {
        partitions: vec![partition.to_owned()],
        cores,
        memory_mib: 24_000,
        gpus: gres::gpus(gpus),
        ..Node::default()
    };
    let partition = |name: &str| Partition {
        name: name.to_owned(),
        state: "UP".to_owned(),
        max_time: Some(TimeLimit::Minutes(1440)),
        is_default: name == "gpu",
        counts_memory: Some(true),
        ..Partition::default()
    };

    Offer {
        partitions: vec![partition("gpu"), partition("cpu")],
        nodes: NodeKind::group(&[
            node("gpu", 12, "gpu:m2090:2"),
            node("gpu", 12, "gpu:m2090:2"),
            node("cpu", 64, ""),
        ]),
        associations: Some(vec![Association {
            account: "physics".to_owned(),
            is_default: true,
            qos: vec!["normal".to_owned()],
            ..Association::default()
        }]),
        qos: Some(vec![Qos { name: "normal".to_owned(), ..Qos::default() }]),
        rates: Some(Rates { core_hour: Some(1.0), gpu_hour: Some(10.0), ..Rates::default() }),
        ..Offer::default()
    }
}

fn script(directives: &str) -> String {
    format!("#!/bin/sh\n#SBATCH {directives}\ntrue")
}

fn assess(offer: &Offer, script: &str) -> Assessment {
    offer.assess(&sbatch::read(script))
}

fn problems(offer: &Offer, directives: &str) -> Vec<Problem> {
    assess(offer, &script(directives)).problems
}

fn errors(offer: &Offer, directives: &str) -> Vec<Problem> {
    problems(offer, directives).into_iter().filter(Problem::is_error).collect()
}

fn reports(offer: &Offer, directives: &str, phrase: &str) -> bool {
    problems(offer, directives).iter().any(|problem| problem.message.contains(phrase))
}

#[test]
fn gpus_are_counted_whichever_way_they_are_asked_for() {
    for (directives, total) in [
        ("-N2 --gpus=2", 2),
        ("-N2 --gres=gpu:2", 4),
        ("-n3 --gpus-per-task=1", 3),
        ("--gpus=4 --gpus-per-node=2", 4),
        ("-n4 --ntasks-per-gpu=2", 2),
        ("--gres=shard:2", 0),
        ("--gpus=a100:2 --gpus-per-node=2", 2),
    ] {
        let reading = sbatch::read(&script(directives));
        let demand = Demand::new(reading.first());

        assert_eq!(demand.need(&Resource::Gpus(None)).total, total, "{directives}");
    }
}

#[test]
fn what_can_never_fit_is_told_in_numbers_and_its_fix_fits() {
    let offer = offer();

    for (directives, phrase, fixed) in [
        ("-c 56", "56 cores on one node, and the most in gpu is 12 cores", "-c 12"),
        ("--ntasks-per-node=4 -c4", "16 cores on one node", "--ntasks-per-node=4 -c3"),
        ("--gres=gpu:m2090:3", "3 m2090 GPUs on one node", "--gres=gpu:m2090:2"),
        ("--gpus=m209:1", "no GPU of the type m209", "--gpus=m2090:1"),
        ("--gpus=5", "room for 4 GPUs on 2 nodes", "--gpus=4"),
        ("-N1 -n13", "room for 12 cores on 1 node", "-N1 -n12"),
        ("-c2 --mem-per-cpu=16G", "32 GiB of memory", "-c2 --mem-per-cpu=12000M"),
        ("-N3", "gpu has 2", "-N2"),
        ("-p cpu -G1", "no GPUs in cpu", "-p gpu -G1"),
        ("-p gpus", "You can use gpu, cpu", "-p gpu"),
        ("-t 2-0", "allows 1 d, and the job asks for 2 d", "-t 1-00:00:00"),
    ] {
        let problem = errors(&offer, directives).into_iter().next().expect(directives);

        assert!(problem.message.contains(phrase), "{problem:?}");
        assert_eq!(problem.line, Some(2), "{problem:?}");
        assert_eq!(problem.fix.unwrap().edit.apply(&script(directives)), script(fixed));
        assert_eq!(errors(&offer, fixed), []);
    }

    for directives in
        ["-p gpu,cpu -c56", "-n24", "-n99 -O", "-t 2-0 --time-min=60", "-n2 --ntasks-per-node=99"]
    {
        assert_eq!(errors(&offer, directives), [], "{directives}");
    }
}

#[test]
fn a_check_without_its_data_says_so_and_does_not_block() {
    let problems = problems(&Offer::default(), "-p any -c999 -A any");

    assert_eq!(problems.len(), 1);
    assert!(!problems[0].is_error());
    assert!(problems[0].message.contains("not checked"));
}

/// The usual offer, with a QOS that allows 8 cores for one job.
fn limited_offer() -> Offer {
    let limits = vec![Limit { scope: Scope::Job, resource: Resource::Cores, most: 8 }];
    Offer {
        qos: Some(vec![Qos { name: "normal".to_owned(), limits, ..Qos::default() }]),
        ..offer()
    }
}

#[test]
fn private_nodes_leave_the_other_checks_standing() {
    let offer = Offer { nodes: Vec::new(), ..limited_offer() };

    assert!(reports(&offer, "-G99 --mem=9T", "does not show its nodes"));
    assert_eq!(errors(&offer, "-G99 --mem=9T --gres=fpga:1"), []);
    for directives in ["-n9", "-t 2-0", "-p other", "-A other"] {
        assert_eq!(errors(&offer, directives).len(), 1, "{directives}");
    }
}

#[test]
fn private_partitions_leave_the_other_checks_standing() {
    let offer = Offer { partitions: Vec::new(), ..limited_offer() };

    assert!(reports(&offer, "-p any", "does not show its partitions"));
    // A partition's own QOS could allow more.
    assert!(reports(&offer, "-n9", "allows 8 cores"));
    assert_eq!(errors(&offer, "-p any -t 9-0 -n9"), []);
    for directives in ["-c65", "-q other", "-A other"] {
        assert_eq!(errors(&offer, directives).len(), 1, "{directives}");
    }
}

#[test]
fn what_may_be_unseen_refuses_no_job() {
    let mut offer = offer();
    offer.partitions[0].totals = vec![(Resource::Nodes, 3)];

    for (directives, phrase) in [
        ("-N3", "does not show all of its nodes"),
        ("--reservation=course -c64", "does not show its reservations"),
    ] {
        assert!(reports(&offer, directives, phrase), "{directives}");
        assert_eq!(errors(&offer, directives), [], "{directives}");
    }
}

#[test]
fn per_cent_of_unseen_nodes_is_not_taken_for_an_amount() {
    let mut offer = limited_offer();
    let all_qos = offer.qos.as_mut().unwrap();
    all_qos[0].has_percentages = true;

    resolve_relative_qos(all_qos, &offer.partitions, &[]);

    assert!(reports(&offer, "-n9", "limits in per cent"));
    assert_eq!(errors(&offer, "-n9"), []);
}

#[test]
fn only_an_error_about_the_site_can_be_forced() {
    let forceable = |offer: &Offer, directives: &str| -> Vec<bool> {
        errors(offer, directives).iter().map(|error| error.can_force).collect()
    };

    assert_eq!(forceable(&offer(), "-c56"), [true]);
    assert_eq!(forceable(&offer(), "-t soon"), [false]);

    let advisory = Offer { is_advisory: true, ..offer() };
    assert_eq!(forceable(&advisory, "-c56 -t soon"), [false]);
    assert!(problems(&advisory, "-c56").iter().all(|problem| !problem.can_force));
}

#[test]
fn a_fix_is_offered_only_if_it_works() {
    let fixes = |directives: &str| -> Vec<Option<String>> {
        let errors = errors(&limited_offer(), directives);
        errors.into_iter().map(|error| Some(error.fix?.label)).collect()
    };
    let label = |text: &str| Some(text.to_owned());

    // The node would take 12, but the QOS would not.
    assert_eq!(fixes("-c56"), [label("Use --cpus-per-task=8")]);
    assert_eq!(fixes("-p cpi"), [label("Use cpu")]);
    assert_eq!(fixes("-p cpi -t 2-0"), [None]);
    assert_eq!(fixes("--tiem=60"), [label("Use --time")]);
    assert_eq!(fixes("--tiem=2-0"), [None]);
    assert_eq!(fixes("--gpus=a100:1"), [None]);

    // An error that was there before stands in the way of no fix.
    assert_eq!(fixes("-c56 --gres=gpu:3").iter().flatten().count(), 2);
}

#[test]
fn only_the_first_twenty_fixes_are_tried() {
    let script = format!("#!/bin/sh\ntrue\n{}", "#SBATCH --time=60\n".repeat(25));

    let problems = assess(&offer(), &script).problems;
    let of_lines = problems.iter().filter(|problem| problem.line.is_some());
    let has_fix: Vec<bool> = of_lines.map(|problem| problem.fix.is_some()).collect();

    assert_eq!(has_fix, [vec![true; 20], vec![false; 5]].concat());
}

#[test]
fn maintenance_warns_only_a_job_that_it_would_hold_up() {
    let window = Maintenance {
        reservation: Some("m".into()),
        start: Timestamp(20 * 3600),
        end: Timestamp(30 * 3600),
        nodes_left: vec![("gpu".into(), 1)],
    };
    let offer = Offer { maintenance: vec![window], ..offer() };
    let warning = |directives: &str| {
        let mut problems = problems(&offer, directives).into_iter();
        problems.find(|problem| problem.message.contains("Maintenance"))
    };

    let held_up = warning("-N2 -t 24:00:00").unwrap();
    assert!(!held_up.is_error());
    assert_eq!(held_up.fix.unwrap().label, "Use 19 h 50 min");

    for (directives, fitting) in [
        ("--gpus=3", "--time=19:50:00"),
        ("-N2 -t 24:00:00 --time-min=22:00:00", "--time-min=19:50:00"),
    ] {
        let fixed = warning(directives).unwrap().fix.unwrap().edit.apply(&script(directives));
        assert!(fixed.contains(fitting), "{fixed}");
    }
    assert_eq!(
        ["-N2 -t 19:50:00", "-N1", "-p cpu", "-N2 --reservation=m"].map(warning),
        [const { None }; 4]
    );
}

#[test]
fn a_gpu_that_seems_forgotten_is_pointed_out() {
    let warns = |script: &str| {
        let problems = assess(&offer(), script).problems;
        problems.iter().any(|problem| problem.message.contains("no GPU"))
    };

    assert!(warns(&script("-p gpu")));
    assert!(warns(&(script("-p cpu") + "\nmodule load cuda/12")));
    assert!(!warns(&script("-G1")));
    assert!(!warns(&(script("-p cpu") + " # no cuda")));
}

#[test]
fn a_job_that_only_lands_among_the_gpus_is_offered_a_partition_that_takes_it() {
    let fix = |offer: &Offer, directives: &str| problems(offer, directives).remove(0).fix.unwrap();
    let mut closed = offer();
    closed.partitions[1].accounts.denied = vec!["physics".to_owned()];

    let moved = fix(&offer(), "-t5");
    assert_eq!(moved.label, "Use cpu");
    assert_eq!(assess(&offer(), &moved.edit.apply(&script("-t5"))).problems, []);

    assert_eq!(fix(&offer(), "-t5 -p gpu").label, "Ask for a GPU");
    assert_eq!(fix(&closed, "-t5").label, "Ask for a GPU");
}

#[test]
fn the_cost_covers_every_task_component_and_whole_node() {
    for (directives, expected) in [
        ("-t 2:00:00 -N2 -c3 --gres=gpu:2", (12.0, 8.0, 92.0)),
        ("-t 30 --array=1-10", (5.0, 0.0, 5.0)),
        ("-t 60 --exclusive", (12.0, 2.0, 32.0)),
        ("-t 60 -G1 hetjob -t 60 -p cpu -n8", (9.0, 1.0, 19.0)),
        ("-c1", (24.0, 0.0, 24.0)),
    ] {
        let cost = assess(&offer(), &script(directives)).cost.unwrap();

        let figures = (cost.core_hours, cost.gpu_hours, cost.units.unwrap());
        assert_eq!(figures, expected, "{directives}");
    }
}

#[test]
fn no_size_of_request_overflows_a_check() {
    let pieces = [
        " -N16000000",
        " -n2147483647",
        " -c32767",
        " --ntasks-per-node=32767",
        " --mem-per-cpu=8000000T",
        " -B32767:32767:32767",
        " -O",
        " --gres=gpu:18446744073709551615",
        " --gpus-per-task=16000000",
        " -a0-18446744073709551615",
        " -t2000000000",
        " --exclusive",
    ];

    for directives in random_text::from_pieces(&pieces) {
        let assessment = assess(&offer(), &script(&directives));

        let has_errors = assessment.problems.iter().any(Problem::is_error);
        assert_eq!(assessment.cost.is_none(), has_errors, "{directives}");
    }
}
