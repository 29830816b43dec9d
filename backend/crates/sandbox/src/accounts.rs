//! The cluster's Unix accounts and projects.

pub struct Account {
    pub name: &'static str,
    pub uid: u32,
}

pub const SLURM: Account = Account { name: "slurm", uid: 61004 };

pub const ACCOUNTS: [Account; 8] = [
    Account { name: "root", uid: 0 },
    Account { name: "alice", uid: 61001 },
    Account { name: "bob", uid: 61002 },
    Account { name: "carol", uid: 61003 },
    SLURM,
    Account { name: "slurmrest", uid: 61005 },
    Account { name: "portal", uid: 61006 },
    Account { name: "bench", uid: 61007 },
];

pub struct Project {
    pub name: &'static str,
    pub gid: u32,
    pub fair_share: u32,
    pub members: &'static [&'static str],
}

/// A member's first project is their default. `carol` is in none.
pub const PROJECTS: [Project; 3] = [
    Project { name: "hp2c", gid: 62001, fair_share: 60, members: &["alice"] },
    Project { name: "biology", gid: 62002, fair_share: 40, members: &["alice", "bob"] },
    Project { name: "operations", gid: 62003, fair_share: 1, members: &["bench"] },
];

pub fn passwd() -> String {
    let line =
        |Account { name, uid }: &Account| format!("{name}:x:{uid}:{uid}::/home/{name}:/bin/bash\n");
    ACCOUNTS.iter().map(line).collect::<String>()
        + "sshd:x:61099:65534::/run/sshd:/bin/false\nnobody:x:65534:65534::/:/bin/false\n"
}

pub fn group() -> String {
    let own = ACCOUNTS.iter().map(|Account { name, uid }| format!("{name}:x:{uid}:\n"));
    let shared =
        PROJECTS.iter().map(|p| format!("{}:x:{}:{}\n", p.name, p.gid, p.members.join(",")));
    own.chain(shared).collect::<String>() + "nogroup:x:65534:\n"
}

/// A shell script that enters the cluster, projects and members into Slurm's accounting.
pub fn registration() -> String {
    let mut script = String::from("set -e\nsacctmgr -Qi add cluster demo\n");
    for Project { name, fair_share, members, .. } in PROJECTS {
        script += &format!("sacctmgr -Qi add account {name} fairshare={fair_share}\n");
        script += &format!("sacctmgr -Qi add user {} account={name}\n", members.join(","));
    }
    script
}
