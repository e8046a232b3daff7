//! `cargo install`, from a package and from git, gives a program that needs nothing from the checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Sandbox, checkout, run};

/// Cargo, reusing the dependencies that were built for this test, and leaving our own binary alone.
fn cargo(directory: &Path, sandbox: &Sandbox) -> Command {
    let this_test = std::env::current_exe().unwrap();
    let mut command = Command::new(env!("CARGO"));
    command
        .current_dir(directory)
        .env("CARGO_TARGET_DIR", sandbox.path("target"))
        .env("CARGO_INCREMENTAL", "0")
        // tests/run sets this for the test harness, and it would make cargo build the dependencies again.
        .env_remove("RUSTC_BOOTSTRAP");
    command.env("CARGO_BUILD_BUILD_DIR", this_test.ancestors().nth(3).unwrap());
    command
}

fn install(sandbox: &Sandbox, source: &[&str]) {
    let mut command = cargo(sandbox.root(), sandbox);
    run(command.args(["install", "--debug", "--locked", "--root", "."]).args(source)).succeeds();
    // The default features build OpenSSL in. Every other test uses the system's.
    run(sandbox.command("ldd").arg("bin/kerntune")).succeeds().stdout_has("libc.so").never_says("libcrypto");
}

fn assert_plans(sandbox: &Sandbox) {
    run(sandbox.command("cp").arg("-R").arg(checkout("examples/site")).arg(".")).succeeds();
    let installed = |args: &[&str]| run(sandbox.command(sandbox.path("bin/kerntune")).args(args));
    installed(&["plan", "site/site.yaml", "-i", "site/inventory.ini", "--snapshots", "site/snapshots"])
        .succeeds()
        .stdout_has("iommu.strict");
    installed(&["init", "new"]).succeeds();
    installed(&["plan", "new/tuning/site.yaml", "--local", "-v"]).stdout_has("net.core.somaxconn");

    // With no ssh on PATH, only a build that has ML-KEM gets as far as connecting.
    let closed_port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    sandbox.write("ssh_config", format!("KexAlgorithms mlkem768x25519-sha256\nPort {closed_port}"));
    let mut facts = sandbox.command(sandbox.path("bin/kerntune"));
    run(facts.env("PATH", "").args(["facts", "-i", "127.0.0.1,", "-F", "ssh_config"]))
        .stdout_has("cannot connect");
}

#[test]
#[ignore = "needs minutes to compile: tests/run"]
fn from_a_package() {
    let sandbox = Sandbox::new();
    run(cargo(&checkout(""), &sandbox).args(["package", "--locked", "--allow-dirty", "--no-verify"]))
        .succeeds();
    let name = concat!("kerntune-", env!("CARGO_PKG_VERSION"));
    let archive = sandbox.path(&format!("target/package/{name}.crate"));
    assert!(archive.metadata().unwrap().len() < 2 << 20, "the package has bulk");
    // A package's files all have one old date, under which cargo would reuse what it built from an earlier package.
    run(sandbox.command("tar").arg("-xmf").arg(archive)).succeeds();
    install(&sandbox, &["--path", name]);
    fs::remove_dir_all(sandbox.path(name)).unwrap();
    assert_plans(&sandbox);
}

#[test]
#[ignore = "needs git, and minutes to compile: tests/run"]
fn from_a_git_url() {
    // The files as they are now, committed or not.
    let (sandbox, repository) = (Sandbox::new(), Sandbox::new());
    let script = r#"git init -q; git --work-tree="$0" add -A; git -c user.name=test -c user.email=test commit -qm all"#;
    run(repository.command("sh").args(["-ec", script]).arg(checkout(""))).succeeds();
    install(&sandbox, &["--git", &format!("file://{}", repository.root().display()), "kerntune"]);

    // Cargo names its clones after the repository's directory.
    let prefix = format!("{}-", repository.root().file_name().unwrap().display());
    let home = PathBuf::from(std::env::var_os("CARGO_HOME").unwrap());
    for clone in
        ["git/db", "git/checkouts"].iter().flat_map(|path| fs::read_dir(home.join(path)).unwrap()).flatten()
    {
        if clone.file_name().to_string_lossy().starts_with(&prefix) {
            fs::remove_dir_all(clone.path()).unwrap();
        }
    }
    drop(repository);
    assert_plans(&sandbox);
}
