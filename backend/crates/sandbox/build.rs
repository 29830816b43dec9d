//! Compiles the sandbox's SPANK plugin once for each release: Slurm loads only one made for its own.

use std::{env, error::Error, path::PathBuf};

const SOURCE: &str = "inside/say_hello.c";
/// The releases, each with its major and minor number, a byte each, as Slurm packs them.
const RELEASES: [(&str, u32); 2] = [("22.05", 0x16_05_00), ("24.11", 0x18_0b_00)];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={SOURCE}");
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);

    for (release, number) in RELEASES {
        let status = cc::Build::new()
            .warnings(false)
            .try_get_compiler()?
            .to_command()
            // Without this machine's libc, it loads in the cluster's own.
            .args(["-shared", "-fPIC", "-nostdlib", "-fno-stack-protector"])
            .arg(format!("-DSLURM_VERSION={number}"))
            .arg(SOURCE)
            .arg("-o")
            .arg(out_dir.join(format!("say_hello-{release}.so")))
            .status()?;
        if !status.success() {
            return Err(format!("{SOURCE} does not compile").into());
        }
    }

    Ok(())
}
