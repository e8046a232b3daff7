//! `kerntune kconfig`: prints input for a kernel build.

use std::path::PathBuf;

use super::repository::Repository;
use super::selection::VariableArgs;
use super::{CommandResult, Exit, print, show};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::cli::files::{load_playbook, playbook_dir};
use crate::playbook::kernel_build::{Build, UBUNTU_ARCHES, ubuntu_annotations};

/// uname's names that are not among Ubuntu's architectures.
const OTHER_ARCHES: [&str; 5] = ["i686", "armv6l", "ppc64", "loongarch64", "sparc64"];

/// The arguments of `kerntune kconfig`.
#[derive(clap::Args)]
pub struct Args {
    /// A playbook file, or builtin:NAME
    playbook: PathBuf,

    /// What the build takes
    #[arg(long, value_enum, default_value_t = BuildFormat::Fragment)]
    format: BuildFormat,

    /// The kernel's architecture, as `uname -m` prints it; sets facts.arch
    #[arg(long, value_parser = uname_arch)]
    arch: Option<String>,

    #[command(flatten)]
    variables: VariableArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum BuildFormat {
    /// For the kernel's scripts/kconfig/merge_config.sh
    Fragment,
    /// For debian.master/config/annotations; without --arch, for each of Ubuntu's architectures
    Ubuntu,
}

/// Checks `--arch`. A misspelt architecture would match no `when`, and so lose options silently.
fn uname_arch(text: &str) -> Result<String, String> {
    let known: Vec<_> = UBUNTU_ARCHES.iter().map(|(uname, _)| *uname).chain(OTHER_ARCHES).collect();
    match UBUNTU_ARCHES.iter().find(|(_, debian)| *debian == text) {
        _ if known.contains(&text) => Ok(text.into()),
        Some((uname, _)) => Err(format!("uname calls it `{uname}`")),
        None => Err(format!("use one of uname's names: {}", known.join(", "))),
    }
}

pub fn run(args: Args) -> CommandResult {
    let mut diagnostics = Diagnostics::default();
    let shared =
        Repository::open(&args.variables, None, &mut diagnostics)?.shared(None, playbook_dir(&args.playbook));
    if diagnostics.has_errors() {
        return Err(diagnostics);
    }
    let Some(playbook) = load_playbook(&args.playbook, &mut diagnostics) else { return Err(diagnostics) };
    let only = args.arch.as_deref();
    let mut desired = |arch| playbook.without_host(arch, &shared, "kconfig", &mut diagnostics);
    let text = match args.format {
        BuildFormat::Fragment => Build::of(&desired(only), &mut diagnostics).fragment(),
        BuildFormat::Ubuntu => {
            let arches = UBUNTU_ARCHES.iter().filter(|(uname, _)| only.is_none_or(|only| only == *uname));
            let each: Vec<_> = arches.map(|(uname, debian)| (*debian, desired(Some(uname)))).collect();
            if let Some(arch) = only.filter(|_| each.is_empty()) {
                return Err(Diagnostic::error(format!("Ubuntu builds no kernel for {arch}")).into());
            }
            let builds = each.iter().map(|(arch, desired)| (*arch, Build::of(desired, &mut diagnostics)));
            ubuntu_annotations(&builds.collect::<Vec<_>>())
        }
    };
    if diagnostics.has_errors() {
        return Err(diagnostics);
    }
    if text.is_empty() {
        let place = only.map(|arch| format!(" on {arch}")).unwrap_or_default();
        diagnostics.push(Diagnostic::warning(format!("the playbook sets no kernel option{place}")));
    }
    show(&diagnostics);
    print(&text)?;
    Ok(Exit::Success)
}
