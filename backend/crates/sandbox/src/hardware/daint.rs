//! The trees of Daint's Grace Hopper nodes. Their versions are examples.

use std::{fs, io, os::unix::fs::symlink, path::Path};

use super::NodeTree;
use crate::Machine;

const DRIVER_VERSION: &str = "550.54.15";

const FILES: [(&str, &str); 9] = [
    ("etc/passwd", "root:x:0:0::/:/bin/sh"),
    ("proc/cpuinfo", "model name\t: Neoverse-V2"),
    ("proc/loadavg", "0.31 0.28 0.25 1/3012 9100"),
    (
        "proc/mounts",
        "rootfs / squashfs ro 0 0\nusers /users nfs rw 0 0\ncapstor /capstor/scratch lustre rw 0 0",
    ),
    ("proc/sys/kernel/osrelease", "5.14.21-150500.55.65-64kb"),
    ("sys/class/dmi/id/bios_vendor", "HPE"),
    ("sys/class/dmi/id/bios_version", "1.5.0"),
    ("sys/module/lustre/version", "2.15.4"),
    ("sys/module/nvidia/version", DRIVER_VERSION),
];

impl NodeTree {
    /// Creates a node of Daint whose GPUs have these temperatures.
    pub fn create_for_daint(root: &Path, name: &str, celsius: [u32; 4]) -> io::Result<Self> {
        let tree = Self::create_empty(root, name)?;

        for (path, text) in FILES {
            tree.write(path, text)?;
        }
        for tier in ["users", "capstor/scratch"] {
            fs::create_dir_all(root.join(tier))?;
        }

        tree.link_cpus()?;

        for module in 0..Machine::Daint.node_shape().gpus {
            let dir = format!("sys/bus/pci/devices/00{module}9:01:00.0");
            for (file, id) in [("class", "0x030200"), ("vendor", "0x10de"), ("device", "0x2342")] {
                tree.write(&format!("{dir}/{file}"), id)?;
            }

            // The data goes over NVLink, so one lane is all that such a GPU has.
            for which in ["max", "current"] {
                tree.write(&format!("{dir}/{which}_link_speed"), "16.0 GT/s PCIe")?;
                tree.write(&format!("{dir}/{which}_link_width"), "1")?;
            }
        }

        tree.program("nvidia-smi", &format!("cat <<'XML'\n{}\nXML", nvidia_smi_xml(celsius)))?;
        Ok(tree)
    }

    /// The files of 288 cores are slow to make, so the nodes share those of one tree beside them.
    fn link_cpus(&self) -> io::Result<()> {
        let shared_root = self.root.with_file_name("daint-cpus");
        let done = shared_root.join("done");

        if !done.exists() {
            let shape = Machine::Daint.node_shape();
            Self::create_empty(&shared_root, "")?
                .write_cpus(shape.sockets, shape.cores_per_socket)?;
            fs::write(done, "")?;
        }

        fs::create_dir_all(self.root.join("sys/devices"))?;
        symlink("../../../daint-cpus/sys/devices/system", self.root.join("sys/devices/system"))
    }
}

fn nvidia_smi_xml(celsius: [u32; 4]) -> String {
    let gpu = |(module, celsius): (usize, u32)| {
        format!(
            "<gpu id=\"000000{module}9:01:00.0\"><product_name>NVIDIA GH200 120GB</product_name>\
             <fb_memory_usage><total>97871 MiB</total></fb_memory_usage>\
             <temperature><gpu_temp>{celsius} C</gpu_temp></temperature></gpu>"
        )
    };
    let gpus: String = celsius.into_iter().enumerate().map(gpu).collect();

    format!(
        "<nvidia_smi_log>\n<driver_version>{DRIVER_VERSION}</driver_version><attached_gpus>4</attached_gpus>{gpus}\n</nvidia_smi_log>"
    )
}
