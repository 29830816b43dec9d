//! Generated sysfs and proc trees of nodes, for the real probe to read.

mod daint;

use std::{
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Instant,
};

pub const FABRIC_CARD: &str = "sys/bus/pci/devices/0000:1a:00.0";
pub const FABRIC_PORT: &str = "sys/class/infiniband/mlx4_0/ports/1";
const STRAY_PID: u32 = 4242;

/// What the probe takes for the root of one node.
pub struct NodeTree {
    pub root: PathBuf,
    created_at: Instant,
}

impl NodeTree {
    /// Creates a healthy, idle node of Castor. It has all that must raise no alarm: GPUs whose links
    /// have slowed, a narrow bridge and on-board card, a virtual function, and ports that are not cabled.
    pub fn create(root: &Path, name: &str) -> io::Result<Self> {
        let tree = Self::create_empty(root, name)?;

        tree.write_pci_devices()?;
        tree.write_cpus(2, 6)?;
        for (path, text) in FILES {
            tree.write(path, text)?;
        }
        for tier in ["scratch", "project", "store"] {
            fs::create_dir_all(root.join(tier))?;
        }

        let name_sum: u32 = name.bytes().map(u32::from).sum();
        let gpu_report = nvidia_smi_xml(38 + name_sum % 7);
        tree.program("nvidia-smi", &format!("cat <<'XML'\n{gpu_report}\nXML"))?;
        tree.program("ofed_info", "echo MLNX_OFED_LINUX-4.9-7.1.0.0:")?;

        Ok(tree)
    }

    /// Replaces what is at `root` with a node that has only a name and its first process.
    fn create_empty(root: &Path, name: &str) -> io::Result<Self> {
        fs::remove_dir_all(root).ok();
        let tree = Self { root: root.to_owned(), created_at: Instant::now() };

        tree.write("proc/sys/kernel/hostname", &format!("{name}.example.org"))?;
        tree.process(1, "systemd", 0, 0, "/init.scope")?;
        Ok(tree)
    }

    fn write_pci_devices(&self) -> io::Result<()> {
        let devices = [
            ("00:03.0", ["0x060400", "0x8086", "0x340a"], ("5.0", 16), ("2.5", 4)),
            ("0b:00.0", ["0x020000", "0x8086", "0x10c9"], ("2.5", 4), ("2.5", 2)),
            ("14:00.0", ["0x030200", "0x10de", "0x1091"], ("5.0", 16), ("2.5", 16)),
            ("15:00.0", ["0x030200", "0x10de", "0x1091"], ("5.0", 16), ("2.5", 16)),
            ("1a:00.0", ["0x0c0600", "0x15b3", "0x673c"], ("5.0", 8), ("5.0", 8)),
            ("1a:00.1", ["0x0c0600", "0x15b3", "0x1004"], ("5.0", 8), ("Unknown", 0)),
        ];

        for (address, ids, max_link, current_link) in devices {
            let dir = format!("sys/bus/pci/devices/0000:{address}");
            for (file, id) in ["class", "vendor", "device"].into_iter().zip(ids) {
                self.write(&format!("{dir}/{file}"), id)?;
            }
            for (which, (speed, width)) in [("max", max_link), ("current", current_link)] {
                self.write(&format!("{dir}/{which}_link_speed"), &format!("{speed} GT/s PCIe"))?;
                self.write(&format!("{dir}/{which}_link_width"), &width.to_string())?;
            }
        }
        Ok(())
    }

    fn write_cpus(&self, sockets: u16, cores_per_socket: u16) -> io::Result<()> {
        for cpu in 0..sockets * cores_per_socket {
            let socket = cpu / cores_per_socket;
            let dir = format!("sys/devices/system/cpu/cpu{cpu}");
            self.write(&format!("{dir}/topology/thread_siblings_list"), &cpu.to_string())?;
            self.write(&format!("{dir}/topology/physical_package_id"), &socket.to_string())?;
            self.write(&format!("{dir}/cpufreq/scaling_governor"), "performance")?;
        }
        Ok(())
    }

    /// Writes a file of the tree. It changes at once, because a probe may be reading it.
    pub fn write(&self, path: &str, text: &str) -> io::Result<()> {
        let path = self.root.join(path);
        let partial = self.root.join("partial");

        fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
        fs::write(&partial, format!("{text}\n"))?;
        fs::rename(partial, path)
    }

    /// Installs a shell script as a program in `usr/bin`.
    pub fn program(&self, name: &str, script: &str) -> io::Result<()> {
        self.write(&format!("usr/bin/{name}"), &format!("#!/bin/sh\n{script}"))?;
        fs::set_permissions(self.root.join("usr/bin").join(name), fs::Permissions::from_mode(0o755))
    }

    /// Adds a process that has used a whole core since the tree was made, unless it is process 1.
    pub fn process(
        &self,
        pid: u32,
        name: &str,
        parent: u32,
        uid: u32,
        cgroup: &str,
    ) -> io::Result<()> {
        let ticks = if pid == 1 { 0 } else { self.created_at.elapsed().as_millis() / 10 };
        let status = format!("Name:\t{name}\nUid:\t{uid}\t{uid}\t{uid}\t{uid}");
        let stat = format!(
            "{pid} ({name}) R {parent} {pid} {pid} 0 -1 4194304 0 0 0 0 {ticks} 0 0 0 20 0 1 0"
        );

        self.write(&format!("proc/{pid}/status"), &status)?;
        self.write(&format!("proc/{pid}/cgroup"), &format!("0::{cgroup}"))?;
        self.write(&format!("proc/{pid}/stat"), &stat)
    }

    /// Has a left-over MPI rank of bob's burn a core. To keep it burning, call this several times a
    /// second.
    pub fn burn(&self) -> io::Result<()> {
        self.process(STRAY_PID, "xhpl", 1, 61002, "/user.slice/user-61002.slice/session-7.scope")
    }
}

fn nvidia_smi_xml(celsius: u32) -> String {
    let gpu = |bus: u32| {
        format!(
            "<gpu id=\"00000000:{bus}:00.0\"><product_name>Tesla M2090</product_name><vbios_version>70.10.46.00.01</vbios_version>\
             <fb_memory_usage><total>5375 MiB</total></fb_memory_usage><utilization><gpu_util>0 %</gpu_util></utilization>\
             <ecc_errors><volatile><single_bit><total>0</total></single_bit><double_bit><total>0</total></double_bit></volatile></ecc_errors>\
             <temperature><gpu_temp>{celsius} C</gpu_temp></temperature></gpu>"
        )
    };

    format!(
        "<nvidia_smi_log>\n<driver_version>390.157</driver_version><attached_gpus>2</attached_gpus>{}{}\n</nvidia_smi_log>",
        gpu(14),
        gpu(15)
    )
}

const FILES: [(&str, &str); 23] = [
    ("etc/passwd", "root:x:0:0::/:/bin/sh\nbob:x:61002:61002::/home/bob:/bin/bash"),
    ("proc/cpuinfo", "model name\t: Intel(R) Xeon(R) CPU X5650"),
    ("proc/loadavg", "0.02 0.04 0.05 1/212 4300"),
    (
        "proc/mounts",
        "/dev/sda1 / ext4 rw 0 0\nscratch /scratch gpfs rw 0 0\nproject /project gpfs rw 0 0\nstore /store gpfs rw 0 0",
    ),
    ("proc/sys/kernel/osrelease", "2.6.32-279.el6.x86_64"),
    ("sys/class/dmi/id/bios_vendor", "IBM"),
    ("sys/class/dmi/id/bios_version", "1.16"),
    ("sys/class/dmi/id/bios_date", "06/12/2012"),
    ("sys/class/firmware-attributes/example/attributes/TurboMode/current_value", "Enabled"),
    ("sys/class/infiniband/mlx4_0/hca_type", "MT26428"),
    ("sys/class/infiniband/mlx4_0/fw_ver", "2.9.1000"),
    ("sys/class/infiniband/mlx4_0/ports/1/state", "4: ACTIVE"),
    ("sys/class/infiniband/mlx4_0/ports/1/phys_state", "5: LinkUp"),
    ("sys/class/infiniband/mlx4_0/ports/1/rate", "40 Gb/sec (4X QDR)"),
    ("sys/class/infiniband/mlx4_0/ports/1/link_layer", "InfiniBand"),
    ("sys/class/infiniband/mlx4_0/ports/1/counters/symbol_error", "0"),
    ("sys/class/infiniband/mlx4_0/ports/1/counters/link_downed", "1"),
    ("sys/class/infiniband/mlx4_0/ports/2/state", "1: DOWN"),
    ("sys/class/infiniband/mlx4_0/ports/2/phys_state", "3: Disabled"),
    ("sys/class/infiniband/mlx4_0/ports/2/rate", "10 Gb/sec (4X)"),
    ("sys/class/infiniband/mlx4_0/ports/2/link_layer", "Ethernet"),
    ("sys/module/mlx4_core/version", "4.9-7.1.0"),
    ("sys/module/nvidia/version", "390.157"),
];
