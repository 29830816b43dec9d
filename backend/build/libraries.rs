//! Bundles the npm packages that `frontend/libraries` names into the folder `libraries`. The
//! folder is empty when they are left out.
//!
//! - `PORTAL_LIBRARIES`: `auto` (the default), `require` or `skip`

use std::{fs, path::Path, process::Command, time::SystemTime};

use crate::{Result, mode::Mode};

const WHAT_THEY_GIVE: &str = "the code editor, charts that zoom, and the typeface";

pub fn build(root: &Path, out: &Path) -> Result<()> {
    let folder = out.join("libraries");
    make_empty(&folder)?;

    let mode = Mode::read("PORTAL_LIBRARIES");
    if mode == Mode::Skip {
        return Ok(());
    }

    if let Err(why) = bundle(&root.join("frontend/libraries"), &folder) {
        mode.report_missing(WHAT_THEY_GIVE, &why);
        make_empty(&folder)?;
    }
    Ok(())
}

fn make_empty(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    Ok(fs::create_dir(folder)?)
}

fn bundle(source: &Path, folder: &Path) -> Result<()> {
    let installed_at = modified(&source.join("node_modules/.package-lock.json"));
    if installed_at < modified(&source.join("package-lock.json")) {
        let install = ["ci", "--ignore-scripts", "--no-audit", "--no-fund"];
        run(Command::new("npm").args(install).current_dir(source))?;
    }

    run(Command::new("node").arg("build.js").arg(folder).current_dir(source))
}

fn modified(file: &Path) -> Option<SystemTime> {
    fs::metadata(file).ok()?.modified().ok()
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| {
        format!("cannot run {program} ({error}); install it, and set PORTAL_LIBRARIES=require")
    })?;

    if output.status.success() {
        return Ok(());
    }
    // Cargo shows only the first line of a message.
    let errors = String::from_utf8_lossy(&output.stderr).replace('\n', " ");
    Err(format!("{program} failed: {errors}").into())
}
