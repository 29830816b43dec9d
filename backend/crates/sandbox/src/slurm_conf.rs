//! Slurm's configuration files.

use crate::{Options, Release, ports::Ports};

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

pub fn node_name(number: u16) -> String {
    format!("castor{number:02}")
}

pub fn slurm(options: &Options, ports: &Ports) -> String {
    let node_line = |number: u16| {
        let name = node_name(number);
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
DefMemPerCPU=512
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
AccountingStorageTRES=gres/gpu,gres/gpu:m2090
AccountingStoreFlags=job_comment,job_script
NodeName=DEFAULT Sockets=2 CoresPerSocket=6 ThreadsPerCore=1 RealMemory=24000 Gres=gpu:m2090:2
{nodes}\
PartitionName=gpu Nodes=ALL MaxTime=1-00:00:00 Default=YES
PartitionName=normal Nodes=ALL MaxTime=INFINITE
PartitionName=debug Nodes=castor[01-02] MaxTime=30
{extra}
",
        slurmctld = ports.slurmctld(),
        slurmdbd = ports.slurmdbd(),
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
pub const GRES: &str = "Name=gpu Type=m2090 File=/etc/slurm/gpu[0-1] Flags=nvidia_gpu_env\n";

/// The files that stand for GPUs, each with the device that it links to. Slurm wants character
/// devices for GPUs, and schedules these like real ones.
pub const GPU_DEVICES: [(&str, &str); 2] = [("gpu0", "/dev/null"), ("gpu1", "/dev/zero")];

/// The text of `cgroup.conf`. Slurm 22.05 cannot switch cgroups off, but leaves them unused.
pub fn cgroup(release: Release) -> &'static str {
    match release {
        Release::V22_05 => "CgroupPlugin=cgroup/v1\n",
        Release::V24_11 => "CgroupPlugin=disabled\n",
    }
}
