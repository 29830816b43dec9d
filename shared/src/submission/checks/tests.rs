use crate::{
    cluster::{Node, Partition, Resource},
    gres, random_text, sbatch,
    submission::{Maintenance, NodeKind, Offer, Rates, demand::Demand},
    timestamp::Timestamp,
    units::TimeLimit,
};

/// Two GPU nodes in `gpu`, the default, and one larger node without GPUs in `cpu`.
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
        ..Partition::default()
    };
    Offer {
        partitions: vec![partition("gpu"), partition("cpu")],
        nodes: NodeKind::group(&[
            node("gpu", 12, "gpu:m2090:2"),
            node("gpu", 12, "gpu:m2090:2"),
            node("cpu", 64, ""),
        ]),
        associations: None,
        rates: Some(Rates { core_hour: Some(1.0), gpu_hour: Some(10.0), node_hour: None }),
        ..Offer::default()
    }
}

fn script(directives: &str) -> String {
    format!("#!/bin/sh\n#SBATCH {directives}\ntrue")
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
    ] {
        assert_eq!(
            Demand::of(sbatch::read(&script(directives)).first()).need(&Resource::Gpus(None)).total,
            total,
            "{directives}"
        );
    }
}

#[test]
fn what_can_never_fit_is_told_in_numbers_and_its_fix_fits() {
    let errors = |script: &str| {
        offer().assess(&sbatch::read(script)).problems.into_iter().filter(|it| it.is_error())
    };
    for (directives, says, fixed) in [
        ("-c 56", "56 cores on one node, and the most in gpu is 12 cores", "-c 12"),
        ("--ntasks-per-node=4 -c4", "16 cores on one node", "--ntasks-per-node=4 -c3"),
        ("--gres=gpu:m2090:3", "3 m2090 GPUs on one node", "--gres=gpu:m2090:2"),
        ("--gpus=a100:1", "no GPU of the type a100", "--gpus=m2090:1"),
        ("--gpus=5", "room for 4 GPUs on 2 nodes", "--gpus=4"),
        ("-N1 -n13", "room for 12 cores on 1 node", "-N1 -n12"),
        ("-c2 --mem-per-cpu=16G", "32 GiB of memory", "-c2 --mem-per-cpu=12000M"),
        ("-N3", "gpu has 2", "-N2"),
        ("-p cpu -G1", "has no such GPUs", "-p gpu -G1"),
        ("-p gpus", "You can use gpu, cpu", "-p gpu"),
        ("-t 2-0", "allows 1 d, and the job asks for 2 d", "-t 1-00:00:00"),
    ] {
        let problem = errors(&script(directives)).next().expect(directives);
        assert!(problem.message.contains(says) && problem.line == Some(2), "{problem:?}");
        assert_eq!(problem.fix.unwrap().edit.apply(&script(directives)), script(fixed));
        assert_eq!(errors(&script(fixed)).next(), None);
    }
    for directives in
        ["-p gpu,cpu -c56", "-n24", "-n99 -O", "-t 2-0 --time-min=60", "-n2 --ntasks-per-node=99"]
    {
        assert_eq!(errors(&script(directives)).next(), None, "{directives}");
    }
}

#[test]
fn a_check_without_its_data_says_so_and_does_not_block() {
    let problems = Offer::default().assess(&sbatch::read(&script("-p any -c999 -A any"))).problems;
    assert!(
        problems.len() == 1
            && !problems[0].is_error()
            && problems[0].message.contains("not checked")
    );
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
        offer
            .assess(&sbatch::read(&script(directives)))
            .problems
            .into_iter()
            .find(|it| it.message.contains("Maintenance"))
    };
    let found = warning("-N2 -t 24:00:00").unwrap();
    assert_eq!((found.is_error(), found.fix.unwrap().label.as_str()), (false, "Use 19 h 50 min"));
    assert!(warning("--gpus=3").is_some());
    assert_eq!(
        ["-N2 -t 19:50:00", "-N1", "-p cpu", "-N2 --reservation=m"].map(warning),
        [const { None }; 4]
    );
}

#[test]
fn a_gpu_that_seems_forgotten_is_pointed_out() {
    let warns = |script: &str| {
        offer()
            .assess(&sbatch::read(script))
            .problems
            .iter()
            .any(|it| it.message.contains("no GPU"))
    };
    assert!(warns(&script("-p gpu")) && warns(&(script("-p cpu") + "\nmodule load cuda/12")));
    assert!(!warns(&script("-G1")) && !warns(&(script("-p cpu") + " # no cuda")));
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
        let cost = offer().assess(&sbatch::read(&script(directives))).cost.unwrap();
        assert_eq!(
            (cost.core_hours, cost.gpu_hours, cost.units.unwrap()),
            expected,
            "{directives}"
        );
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
        let assessment = offer().assess(&sbatch::read(&script(&directives)));
        assert_eq!(
            assessment.cost.is_none(),
            assessment.problems.iter().any(|it| it.is_error()),
            "{directives}"
        );
    }
}
