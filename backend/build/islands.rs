//! Builds the `frontend` crate for the browser, as `islands.js`, `islands_bg.wasm` and its Brotli
//! form. They are empty when the islands are left out.
//!
//! - `PORTAL_WASM`: `auto` (the default), `require` or `skip`
//! - `PORTAL_WASM_RUSTC`: a rustc that has the wasm32-unknown-unknown standard library

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{Result, is_release, mode::Mode};

const TARGET: &str = "wasm32-unknown-unknown";

pub fn build(root: &Path, out: &Path) -> Result<()> {
    println!("cargo::rerun-if-env-changed=PORTAL_WASM_RUSTC");

    let mode = Mode::read("PORTAL_WASM");
    if mode != Mode::Skip {
        match wasm_rustc() {
            Ok(rustc) => return bind(&compile(root, &rustc, out)?, out),
            Err(why) => mode.report_missing("live updates", &why),
        }
    }

    for name in ["islands.js", "islands_bg.wasm", "islands_bg.wasm.br", "input.wasm"] {
        fs::write(out.join(name), "")?;
    }
    Ok(())
}

fn wasm_rustc() -> Result<String> {
    let rustc = env::var("PORTAL_WASM_RUSTC").or_else(|_| env::var("RUSTC"))?;
    let printed = Command::new(&rustc)
        .args(["--print", "target-libdir", "--target", TARGET])
        .output()
        .map_err(|error| format!("cannot run {rustc}: {error}"))?;

    // rustc prints the path whether or not the target is installed.
    let libraries = PathBuf::from(String::from_utf8_lossy(&printed.stdout).trim());
    if libraries.is_dir() {
        return Ok(rustc);
    }

    // rustup rewrites this list when a target is added.
    let components = libraries.ancestors().nth(2).map(|dir| dir.join("components"));
    if let Some(components) = components.filter(|file| file.exists()) {
        println!("cargo::rerun-if-changed={}", components.display());
    }
    Err(format!("run `rustup target add {TARGET}`, or set PORTAL_WASM_RUSTC").into())
}

fn compile(root: &Path, rustc: &str, out: &Path) -> Result<PathBuf> {
    // One cache for each target folder, whatever OUT_DIR's hash is.
    // Cargo writes the second file only when its first build has ended.
    let marks = ["CACHEDIR.TAG", ".rustc_info.json"];
    let is_target_dir = |dir: &&Path| marks.iter().any(|mark| dir.join(mark).exists());
    let target_dir = out.ancestors().take(7).find(is_target_dir);
    let dir = target_dir.unwrap_or(out).join("wasm");

    let profile = if is_release() { "wasm-release" } else { "wasm-dev" };
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo
        .current_dir(root)
        .args(["rustc", "--locked", "-p", "hpc-portal-frontend", "--lib"])
        .args(["--crate-type", "cdylib", "--target", TARGET, "--profile", profile])
        .env("CARGO_TARGET_DIR", &dir)
        .env("CARGO_BUILD_BUILD_DIR", &dir)
        .env("RUSTC", rustc)
        // The host's flags, features and cfgs must not reach the wasm build.
        .env("CARGO_ENCODED_RUSTFLAGS", "");

    for (key, _) in env::vars_os() {
        let name = key.to_string_lossy();
        if name.starts_with("CARGO_FEATURE_") || name.starts_with("CARGO_CFG_") {
            cargo.env_remove(&key);
        }
    }

    if !cargo.status()?.success() {
        return Err(format!("the frontend does not compile for {TARGET}").into());
    }
    Ok(dir.join(TARGET).join(profile).join("hpc_portal_frontend.wasm"))
}

fn bind(wasm: &Path, out: &Path) -> Result<()> {
    // Binding takes seconds, and an edit to the example site also brings us here.
    let bytes = fs::read(wasm)?;
    let last_input = out.join("input.wasm");
    if fs::read(&last_input).is_ok_and(|last| last == bytes) {
        return Ok(());
    }

    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(wasm)
        .out_name("islands")
        .web(true)?
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(out)?;

    let mut plain = fs::File::open(out.join("islands_bg.wasm"))?;
    let mut packed = Vec::new();
    // The best quality takes too long to do at each start, or in each debug build.
    let quality = if is_release() { 11 } else { 0 };
    let settings = brotli::enc::BrotliEncoderParams { quality, ..Default::default() };
    brotli::BrotliCompress(&mut plain, &mut packed, &settings)?;
    fs::write(out.join("islands_bg.wasm.br"), packed)?;

    Ok(fs::write(last_input, bytes)?)
}
