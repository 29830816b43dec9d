//! The systems that a cluster can be shaped like.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Machine {
    #[default]
    Castor,
    /// A few of Daint's Grace Hopper nodes.
    Daint,
}

/// What Slurm is told that each node has.
#[derive(Clone, Copy)]
pub struct NodeShape {
    pub sockets: u16,
    pub cores_per_socket: u16,
    pub memory_mib: u32,
    pub gpus: u16,
    pub gpu_type: &'static str,
}

impl NodeShape {
    pub fn cores(self) -> u16 {
        self.sockets * self.cores_per_socket
    }
}

impl Machine {
    /// The address of the system's record in the example site.
    pub fn system(self) -> &'static str {
        match self {
            Self::Castor => "castor",
            Self::Daint => "daint",
        }
    }

    /// The name of a node. `number` starts at 1.
    pub fn node_name(self, number: u16) -> String {
        match self {
            Self::Castor => format!("castor{number:02}"),
            Self::Daint => format!("nid005{number:03}"),
        }
    }

    pub fn node_shape(self) -> NodeShape {
        match self {
            Self::Castor => NodeShape {
                sockets: 2,
                cores_per_socket: 6,
                memory_mib: 24_000,
                gpus: 2,
                gpu_type: "m2090",
            },
            Self::Daint => NodeShape {
                sockets: 4,
                cores_per_socket: 72,
                memory_mib: 460_000,
                gpus: 4,
                gpu_type: "h100",
            },
        }
    }

    /// The partition that has every node, and takes the jobs that name none.
    pub fn default_partition(self) -> &'static str {
        match self {
            Self::Castor => "gpu",
            Self::Daint => "normal",
        }
    }

    /// The folder of the homes, as the cluster sees it.
    pub fn homes(self) -> &'static str {
        match self {
            Self::Castor => "/home",
            Self::Daint => "/users",
        }
    }

    /// Where the cluster sees the state's folder `scratch`.
    pub fn scratch_mount(self) -> &'static str {
        match self {
            Self::Castor => "/scratch",
            Self::Daint => "/capstor/scratch",
        }
    }

    /// The folder of the state that has a scratch folder for each account.
    pub fn scratch_folder(self) -> &'static str {
        match self {
            Self::Castor => "scratch/castor",
            Self::Daint => "scratch/cscs",
        }
    }
}
