//! The form of a system's record.

use crate::content::records::inputs::{
    Input,
    Kind::{Choice, Group, Lines, List, Markdown, Number, Picture, Text, YesNo},
};

pub const STATUSES: &[(&str, &str)] = &[
    ("", "Not stated"),
    ("planned", "Planned"),
    ("in_service", "In service"),
    ("retired", "Retired"),
];

const NODE_ROLES: &[(&str, &str)] = &[
    ("", "Compute"),
    ("login", "Login"),
    ("storage", "Storage"),
    ("administration", "Administration"),
];

const CPU: &[Input] = &[
    Input::new("model", "CPU model", Text),
    Input::new("architecture", "Architecture", Text).hint("Such as x86-64 or Arm"),
    Input::new("core_design", "Core design", Text).hint("Such as Zen 3"),
    Input::new("sockets", "Sockets", Number),
    Input::new("cores_per_socket", "Cores per socket", Number),
    Input::new("threads_per_core", "Threads per core", Number),
    Input::new("numa_domains_per_socket", "NUMA domains per socket", Number),
    Input::new("ghz", "Clock (GHz)", Number),
    Input::new("fp64_per_cycle", "FP64 operations per cycle", Number)
        .hint("Of one core; for the peak"),
];

const PEAK: &[Input] = &[
    Input::new("precision", "Precision", Text).hint("Such as BF16 or FP64 matrix"),
    Input::new("tflops", "Peak of one GPU (TFlop/s)", Number),
];

const INTERCONNECT: &[Input] = &[
    Input::new("name", "Link", Text).hint("Such as NVLink 4"),
    Input::new("gb_per_s", "Both directions (GB/s)", Number),
];

const GPU: &[Input] = &[
    Input::new("count", "GPUs per node", Number),
    Input::new("model", "GPU model", Text),
    Input::new("dies", "Dies in one GPU", Number).hint("If Slurm counts each as a GPU"),
    Input::new("slurm_type", "Type in Slurm", Text).hint("Such as a100"),
    Input::new("memory_gb", "Memory of one GPU (GB)", Number),
    Input::new("memory_kind", "Kind of GPU memory", Text).hint("Such as HBM3"),
    Input::new("memory_gb_per_s", "Memory bandwidth (GB/s)", Number),
    Input::new("cores", "Cores of one GPU", Number),
    Input::new("fp64_gflops", "FP64 peak of one GPU (GFlop/s)", Number),
    Input::new("pcie_width", "Expected PCIe lanes of a GPU", Number),
    Input::new("peaks", "Peaks at other precisions", List("Peak", PEAK)),
    Input::new("interconnect", "Between GPUs", Group(INTERCONNECT)),
    Input::new("cpu_link", "From CPU to GPU", Group(INTERCONNECT)),
];

const DISK: &[Input] = &[
    Input::new("count", "How many", Number),
    Input::new("size_gb", "Size (GB)", Number),
    Input::new("kind", "Kind", Text).hint("Such as NVMe"),
    Input::new("purpose", "Used for", Text),
];

const ADAPTER: &[Input] = &[
    Input::new("model", "Model", Text),
    Input::new("count", "How many", Number),
    Input::new("fabric", "Fabric", Text).hint("Such as HDR InfiniBand"),
    Input::new("pcie_width", "Expected PCIe lanes", Number),
    Input::new("pcie_gt_per_s", "Expected PCIe speed (GT/s)", Number),
    Input::new("gbit_per_s", "Expected port rate (Gb/s)", Number),
];

const EXPECTED: &[Input] = &[
    Input::new("name", "Version or setting", Text)
        .hint("As on a node's health page, such as BIOS version"),
    Input::new("value", "Expected value", Text),
];

const NODE_GROUP: &[Input] = &[
    Input::new("name", "Group name", Text),
    Input::new("role", "Role", Choice(NODE_ROLES)).hint("Only compute nodes count in the totals"),
    Input::new("hostlist", "Hostlist", Text).hint("Such as gpu[01-32]"),
    Input::new("count", "Number of nodes", Number).hint("If there is no hostlist"),
    Input::new("model", "Node model", Text),
    Input::new("memory_gb", "Memory per node (GB)", Number),
    Input::new("memory_kind", "Kind of memory", Text).hint("Such as DDR5"),
    Input::new("has_unified_memory", "CPUs and GPUs share memory", YesNo),
    Input::new("cpu", "Processors", Group(CPU)),
    Input::new("gpu", "GPUs", Group(GPU)),
    Input::new("disks", "Disks", List("Disk", DISK)),
    Input::new("adapters", "Network adapters", List("Adapter", ADAPTER)),
    Input::new("expected", "For the health checks", List("Expected value", EXPECTED)),
];

const PARTITION: &[Input] = &[
    Input::new("name", "Partition name", Text),
    Input::new("purpose", "What it is for", Text),
    Input::new("hostlist", "Its nodes", Text),
    Input::new("max_time", "Longest job", Text).hint("Such as 1-00:00:00"),
    Input::new("max_nodes", "Most nodes of a job", Number),
    Input::new("max_running_jobs", "Most running jobs of a user", Number),
    Input::new("max_jobs", "Most jobs of a user in all", Number),
    Input::new("has_whole_nodes", "Jobs get whole nodes", YesNo),
    Input::new("rates", "Its own rates", Group(RATES)).hint("Without these it has the system's."),
];

const NETWORK: &[Input] = &[
    Input::new("name", "Network name", Text),
    Input::new("purpose", "Used for", Text),
    Input::new("gbit_per_s", "Speed (Gb/s)", Number),
    Input::new("topology", "Topology", Text),
    Input::new("switches", "Switches", Text),
];

const DRIVER: &[Input] = &[
    Input::new("name", "Driver or firmware", Text),
    Input::new("version", "Version", Text),
    Input::new("purpose", "For", Text),
];

const MPI_STACK: &[Input] = &[
    Input::new("name", "MPI library", Text),
    Input::new("version", "Version", Text),
    Input::new("compilers", "Built with", Lines).hint("One compiler on each line"),
];

const SOFTWARE: &[Input] = &[
    Input::new("operating_system", "Operating system", Text),
    Input::new("scheduler", "Scheduler", Text),
    Input::new("compilers", "Compilers", Lines).hint("One on each line"),
    Input::new("container_runtimes", "Container runtimes", Lines).hint("One on each line"),
    Input::new("tools", "Tools", Lines).hint("One on each line"),
    Input::new("mpi", "MPI stacks", List("MPI stack", MPI_STACK)),
];

const ACCESS: &[Input] = &[
    Input::new("login_host", "Login host", Text),
    Input::new("jump_host", "Jump host", Text),
    Input::new("identity_file", "SSH identity file", Text).hint("Such as ~/.ssh/centre-key"),
    Input::new("rules", "Who may use it, and how", Markdown(4)).hint("Markdown"),
    Input::new("apply", "How to apply", Markdown(3)).hint("Markdown"),
    Input::new("host_keys", "SSH host keys", Lines).hint("As ssh-keyscan prints them"),
];

const TIER_ROLES: &[(&str, &str)] = &[
    ("", "Not stated"),
    ("home", "Home"),
    ("scratch", "Scratch"),
    ("project", "Project"),
    ("archive", "Archive"),
];

const PURGE_CLOCKS: &[(&str, &str)] = &[("", "Last read or change"), ("change", "Last change")];

const TIER: &[Input] = &[
    Input::new("mount", "Mount point", Text).hint("Such as /scratch"),
    Input::new("role", "Kind of tier", Choice(TIER_ROLES)),
    Input::new("purpose", "What it is for", Text),
    Input::new("path", "A user's path", Text).hint("Such as /scratch/{user} or /project/{project}"),
    Input::new("size_tb", "Size (TB)", Number),
    Input::new("default_quota_gb", "Default quota (GB)", Number),
    Input::new("default_quota_files", "Default quota (files)", Number),
    Input::new("file_system", "File system", Text),
    Input::new("network", "Network", Text),
    Input::new("backed_up", "Backed up", YesNo),
    Input::new("purge_rule", "Purge rule", Text),
    Input::new("purge_after_days", "Purged after (days)", Number).hint("Gives each user warnings"),
    Input::new("purge_clock", "Counted from", Choice(PURGE_CLOCKS)),
];

const RATES: &[Input] = &[
    Input::new("core_hour", "One core-hour", Number),
    Input::new("gpu_hour", "One GPU-hour", Number),
    Input::new("node_hour", "One node-hour", Number),
    Input::new("memory_gb_per_core", "Memory that counts as a core (GB)", Number)
        .hint("A job pays for the larger"),
    Input::new("cores_per_gpu", "Cores that count as a GPU", Number),
    Input::new("memory_gb_per_gpu", "Memory that counts as a GPU (GB)", Number),
];

const PICTURE: &[Input] =
    &[Input::new("file", "Picture", Picture), Input::new("caption", "Caption", Text)];

const SECTION: &[Input] = &[
    Input::new("title", "Heading", Text),
    Input::new("body", "Text", Markdown(10)).hint("Markdown"),
];

pub const INPUTS: &[Input] = &[
    Input::new("name", "Name", Text),
    Input::new("kind", "Make or type", Text).hint("Such as Cray XC30"),
    Input::new("parent", "Part of", Text).hint("The address of another system"),
    Input::new("status", "Status", Choice(STATUSES)),
    Input::new("summary", "Summary", Text).hint("One sentence, for lists"),
    Input::new("description", "Description", Markdown(6))
        .hint("Markdown. Quote totals as {{nodes}}, {{cores}}, {{gpus}} and {{memory_gb}}."),
    Input::section("Nodes"),
    Input::new("node_groups", "Node groups", List("Node group", NODE_GROUP))
        .hint("Totals are computed from these. Leave empty what you do not know."),
    Input::section("Partitions and rates"),
    Input::new("partitions", "Partitions", List("Partition", PARTITION)),
    Input::new("rates", "Rates", Group(RATES))
        .hint("In the centre's compute currency. They add up."),
    Input::section("Networks and software"),
    Input::new("networks", "Networks", List("Network", NETWORK)),
    Input::new("drivers", "Drivers and firmware", List("Driver", DRIVER)),
    Input::new("software", "Software", Group(SOFTWARE)),
    Input::section("Access and storage"),
    Input::new("access", "Access", Group(ACCESS)),
    Input::new("storage", "Storage", List("Storage tier", TIER)),
    Input::section("Pictures and more text"),
    Input::new("pictures", "Pictures", List("Picture", PICTURE)),
    Input::new("sections", "More sections", List("Section", SECTION)),
    Input::new("credit", "Sources", Markdown(2)).hint("Markdown"),
];
