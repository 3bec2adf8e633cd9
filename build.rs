//! Compiles the keeper, which the addon embeds, for the addon's own target.

use std::env;
use std::path::PathBuf;
use std::process::Command;

/// A static program without libc or start files: it starts in a fraction of the time of one that has them.
const KEEPER_FLAGS: [&str; 11] = [
    "--edition=2024",
    "--crate-name=hostrun_keeper",
    "-Cpanic=abort",
    "-Copt-level=s",
    "-Clto",
    "-Cstrip=symbols",
    "-Crelocation-model=static",
    "-Crelro-level=off",
    "-Clink-arg=-nostartfiles",
    "-Clink-arg=-nostdlib",
    "-Clink-arg=-static",
];

fn main() {
    napi_build::setup();
    println!("cargo::rerun-if-changed=src/keeper");
    if variable("CARGO_CFG_TARGET_OS") == "linux" {
        compile_keeper();
    }
}

fn compile_keeper() {
    // Under `cargo clippy` the wrapper is Clippy's driver, so the keeper is linted with the rest.
    let mut rustc = match env::var("RUSTC_WORKSPACE_WRAPPER") {
        Ok(wrapper) if !wrapper.is_empty() => {
            let mut driver = Command::new(wrapper);
            driver.arg(variable("RUSTC")).args(["-Wclippy::pedantic", "-Wclippy::undocumented_unsafe_blocks"]);
            driver
        }
        _ => Command::new(variable("RUSTC")),
    };
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    if variable("CARGO_CFG_TARGET_ENV") == "musl" {
        // rustc would add start files of its own, whatever the linker is told.
        rustc.arg("-Clink-self-contained=no");
    }
    let output = PathBuf::from(variable("OUT_DIR")).join("hostrun-keeper");
    rustc.args(KEEPER_FLAGS).args(["--target", &variable("TARGET"), "src/keeper/main.rs", "-o"]).arg(output);
    assert!(rustc.status().expect("rustc should start").success(), "the keeper did not compile");
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo should set {name}"))
}
