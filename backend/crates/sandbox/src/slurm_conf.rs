//! Slurm's configuration files.

use crate::{Machine, NodeShape, Options, Release, ports::Ports};

/// The settings that `slurm.conf` and `slurmdbd.conf` share.
///
/// `NoInAddrAny` binds to the host name's address, and the cluster's host name is `localhost`.
const COMMON: &str = "\
AuthType=auth/munge
AuthAltTypes=auth/jwt
AuthAltParameters=jwt_key=/etc/slurm/jwt.key
SlurmUser=slurm
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
";

/// The partitions of a machine, as its record in the example site has them, and what memory a job
/// gets that asks for none.
fn policy(machine: Machine) -> &'static str {
    match machine {
        Machine::Castor => {
            "\
DefMemPerCPU=512
PartitionName=gpu Nodes=ALL MaxTime=1-00:00:00 Default=YES
PartitionName=normal Nodes=ALL MaxTime=INFINITE
PartitionName=debug Nodes=castor[01-02] MaxTime=30"
        }
        Machine::Daint => {
            "\
DefMemPerCPU=1500
PartitionName=normal Nodes=ALL MaxTime=1-00:00:00 OverSubscribe=EXCLUSIVE Default=YES
PartitionName=debug Nodes=ALL MaxTime=30 MaxNodes=2 OverSubscribe=EXCLUSIVE
PartitionName=xfer Nodes=ALL MaxTime=1-00:00:00 MaxNodes=1"
        }
    }
}

pub fn slurm(options: &Options, machine: Machine, ports: &Ports) -> String {
    let NodeShape { sockets, cores_per_socket, memory_mib, gpus, gpu_type } = machine.node_shape();

    let node_line = |number: u16| {
        let name = machine.node_name(number);
        let port = ports.slurmd(number);
        format!("NodeName={name} NodeHostname=localhost NodeAddr=127.0.0.1 Port={port}\n")
    };
    let nodes: String = (1..=options.nodes).map(node_line).collect();

    format!(
        "{COMMON}\
ClusterName=demo
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={slurmctld}
StateSaveLocation=/var/lib/cluster/controller
SlurmdSpoolDir=/run/spool-%n
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd-%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/linux
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=2,bf_interval=5
PriorityType=priority/multifactor
PriorityWeightFairshare=10000
ReturnToService=2
MaxJobCount=30000
GresTypes=gpu
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort={slurmdbd}
AccountingStorageEnforce=associations,limits,qos
AccountingStorageTRES=gres/gpu,gres/gpu:{gpu_type}
AccountingStoreFlags=job_comment,job_script
NodeName=DEFAULT Sockets={sockets} CoresPerSocket={cores_per_socket} ThreadsPerCore=1 RealMemory={memory_mib} Gres=gpu:{gpu_type}:{gpus}
{nodes}\
{policy}
{extra}
",
        slurmctld = ports.slurmctld(),
        slurmdbd = ports.slurmdbd(),
        policy = policy(machine),
        extra = options.extra_settings.join("\n"),
    )
}

pub fn slurmdbd(ports: &Ports, password: &str) -> String {
    format!(
        "{COMMON}\
DbdHost=localhost
DbdAddr=127.0.0.1
DbdPort={slurmdbd}
PidFile=/run/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort={mariadb}
StorageUser=slurm
StoragePass={password}
",
        slurmdbd = ports.slurmdbd(),
        mariadb = ports.mariadb(),
    )
}

/// The text of `gres.conf`.
pub fn gres(machine: Machine) -> String {
    let NodeShape { gpus, gpu_type, .. } = machine.node_shape();
    let last = gpus - 1;

    format!("Name=gpu Type={gpu_type} File=/etc/slurm/gpu[0-{last}] Flags=nvidia_gpu_env\n")
}

/// The files that stand for GPUs, each with the device that it links to. Slurm wants character
/// devices for GPUs, and schedules these like real ones.
pub const GPU_DEVICES: [(&str, &str); 4] =
    [("gpu0", "/dev/null"), ("gpu1", "/dev/zero"), ("gpu2", "/dev/full"), ("gpu3", "/dev/urandom")];

/// The text of `cgroup.conf`. Slurm 22.05 cannot switch cgroups off, but leaves them unused.
pub fn cgroup(release: Release) -> &'static str {
    match release {
        Release::V22_05 => "CgroupPlugin=cgroup/v1\n",
        Release::V24_11 => "CgroupPlugin=disabled\n",
    }
}
