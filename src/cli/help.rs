//! The examples that end each command's `--help` and manual page.

use clap::{Command, CommandFactory};

use super::Cli;

/// An example's purpose, and its command line.
type Example = (&'static str, &'static str);

const IMPORT_TUNED: Example =
    ("Carry a TuneD profile over", "kerntune import tuned /usr/lib/tuned/network-latency > latency.yaml");

const IMPORT_SYSCTL: Example =
    ("Carry sysctl files over", "kerntune import sysctl /etc/sysctl.d /etc/sysctl.conf > sysctls.yaml");

#[rustfmt::skip]
const EXAMPLES: &[(&str, &[Example])] = &[
    ("kerntune", &[
        ("Start a repository", "kerntune init"),
        ("See what a playbook would change", "kerntune plan tuning/site.yaml -i inventory.ini -b"),
        ("Make those changes", "kerntune apply tuning/site.yaml -i inventory.ini -b"),
    ]),
    ("validate", &[
        ("Check playbooks by themselves", "kerntune validate site.yaml database.yaml"),
        ("Check their patterns and variables too", "kerntune validate site.yaml -i inventory.ini"),
    ]),
    ("plan", &[
        ("Plan for the web servers, through sudo", "kerntune plan site.yaml -i inventory.ini -l web -b"),
        ("Plan for this machine", "kerntune plan site.yaml --local"),
        ("Save a plan for review", "kerntune plan site.yaml -i inventory.ini -b --out site.plan"),
        ("Check for drift", "kerntune plan site.yaml -i inventory.ini -b --detailed-exitcode"),
    ]),
    ("apply", &[
        ("Show the plan, ask, and apply it", "kerntune apply site.yaml -i inventory.ini -b"),
        ("Change a setting that two playbooks own", "kerntune apply base.yaml web.yaml -i inventory.ini -b"),
        ("Also reboot where it is needed", "kerntune apply site.yaml -i inventory.ini -b --reboot"),
        ("Carry out a saved plan, without asking", "kerntune apply site.plan --yes"),
    ]),
    ("rollback", &[
        ("Take back the newest run", "kerntune rollback -i inventory.ini -b"),
        ("Take back a playbook's settings on one host", "kerntune rollback --playbook site -i db1, -b"),
    ]),
    ("status", &[
        ("See what the hosts own, and what has drifted", "kerntune status -i inventory.ini -b"),
        ("Also find settings whose playbook is gone", "kerntune status base.yaml web.yaml -i inventory.ini -b"),
    ]),
    ("history", &[("See who changed a host, and when", "kerntune history -i inventory.ini -l db1 -b")]),
    ("facts", &[
        ("Describe this machine", "kerntune facts --local"),
        ("Describe a fleet, for a script", "kerntune facts -i inventory.ini --format json"),
    ]),
    ("snapshot", &[
        ("Save a fleet's state", "kerntune snapshot -i inventory.ini -b --out snapshots"),
        ("Plan against it later, offline", "kerntune plan site.yaml --snapshots snapshots"),
    ]),
    ("audit", &[("Look for known regressions, with no playbook", "kerntune audit -i inventory.ini -b")]),
    ("diff", &[
        ("Compare two hosts", "kerntune diff web1 web2 -i inventory.ini -b"),
        ("Find the hosts that differ from their like", "kerntune diff --outliers -i inventory.ini -b"),
    ]),
    ("capture", &[
        ("Write down what sets web1 apart", "kerntune capture web1 --against web2 -i inventory.ini > web.yaml"),
    ]),
    ("measure", &[("See whether a tuning helps", "kerntune measure database.yaml -i inventory.ini -l db1 -b")]),
    ("bisect", &[
        ("Find which of a playbook's settings matter", "kerntune bisect site.yaml -i inventory.ini -l db1 -b"),
        ("Find why db1 is slower than db2", "kerntune bisect bench.yaml -i inventory.ini -l db1 --like db2 -b"),
    ]),
    ("import", &[IMPORT_TUNED, IMPORT_SYSCTL]),
    ("sysctl", &[IMPORT_SYSCTL]),
    ("tuned", &[IMPORT_TUNED]),
    ("kconfig", &[
        ("Print a fragment for merge_config.sh", "kerntune kconfig site.yaml --format fragment --arch s390x"),
    ]),
    ("inventory", &[
        ("Print groups and variables", "kerntune inventory -i inventory.ini --list"),
        ("Try a pattern", "kerntune inventory -i inventory.ini --list-hosts -l 'web:&prod'"),
    ]),
    ("init", &[("Start a repository in a new directory", "kerntune init fleet")]),
    ("schema", &[
        ("Refresh the editor's schema", "kerntune schema > schemas/playbook.schema.json"),
        ("Describe a plan's JSON", "kerntune schema plan"),
    ]),
    ("completions", &[
        ("For bash", "kerntune completions bash > ~/.local/share/bash-completion/completions/kerntune"),
        ("For fish", "kerntune completions fish > ~/.config/fish/completions/kerntune.fish"),
    ]),
    ("man", &[("Install them for yourself", "kerntune man ~/.local/share/man/man1")]),
];

pub fn examples_of(command: &Command) -> &'static [Example] {
    EXAMPLES.iter().find(|(name, _)| *name == command.get_name()).map_or(&[], |(_, examples)| examples)
}

pub fn with_examples(command: Command) -> Command {
    let heading = *command.get_styles().get_header();
    let mut text = format!("{heading}Examples:{heading:#}");
    for (purpose, line) in examples_of(&command) {
        text += &format!("\n  # {purpose}\n  {line}");
    }
    command.after_help(text).mut_subcommands(with_examples)
}

/// The command line without its hidden commands, which completion scripts would otherwise offer.
pub fn public_commands() -> Command {
    let all = Cli::command();
    Command::new("kerntune")
        .version(env!("CARGO_PKG_VERSION"))
        .about(all.get_about().cloned().unwrap_or_default())
        .subcommand_required(true)
        .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()).cloned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(command: &Command) {
        let name = command.get_name();
        let shows_itself = |(_, line): &Example| line.split(' ').any(|word| word == name);
        assert!(examples_of(command).iter().any(shows_itself), "add an example of `{name}` to {}", file!());
        for (_, line) in examples_of(command) {
            let words = shlex::split(line).unwrap().into_iter().take_while(|word| word != ">");
            if let Err(error) = Cli::command().try_get_matches_from(words) {
                panic!("{line}: {error}");
            }
        }
        command.get_subcommands().for_each(check);
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        check(&public_commands());
    }
}
