//! The one file that kerntune adds on Debian and Ubuntu. It edits what the files before it have set.

use super::defaults::ShellVariables;
use crate::base::secret;
use crate::boot::Edit;
use crate::boot::cmdline::{PAGE_COUNT, PAGE_SIZE};
use crate::boot::line::{LineTokens, Syntax};
use crate::boot::repeats::{Repeat, opposite, page_size, rivals};
use crate::boot::script::grub_word;
use crate::script::probe::Snapshot;
use crate::script::shell::quote;

/// The drop-in's name starts with `zz` to sort last. Vendors' files, such as hetzner.cfg, sort after any
/// number.
pub const PATH: &str = "/etc/default/grub.d/zz-kerntune.cfg";

const HEADER: &str = "# Written by kerntune, which overwrites any change. The parameters are at the end.\n\
    # To go without them, remove this file and run update-grub.\n\n";

/// The last line, which runs after the edits.
const SPARE_RECOVERY: &str = "\nkerntune_spare_recovery\n";

fn shipped(source: &str) -> String {
    source.lines().filter(|line| !line.contains("# shellcheck")).flat_map(|line| [line, "\n"]).collect()
}

fn recovery_functions() -> String {
    shipped(include_str!("drop_in_recovery.sh"))
}

pub fn render(edits: &[Edit]) -> String {
    let head = [HEADER.into(), shipped(include_str!("drop_in.sh")), recovery_functions()];
    head.into_iter().chain(edits.iter().map(call)).chain([SPARE_RECOVERY.into()]).collect()
}

/// A drop-in as 0.1.0 wrote it, which also edits the recovery entries. Any other text is returned as it is.
pub fn of_format_1(text: &str) -> String {
    text.strip_suffix(SPARE_RECOVERY)
        .map_or_else(|| text.into(), |rest| rest.replacen(&recovery_functions(), "", 1))
}

/// Takes in a drop-in, as the shell's `.` would.
pub fn source(text: &str, settings: &mut ShellVariables) -> Result<(), String> {
    let before = settings.cmdline().filter(|_| text.contains(SPARE_RECOVERY));
    run(&edits_in(text), settings)?;
    if let (Some([shared, _]), Some([edited, own])) = (before.as_deref(), settings.cmdline().as_deref())
        && let Some(added) =
            format!(" {} ", edited.trim()).strip_prefix(format!(" {}", shared.trim()).trim_end())
        && added.starts_with(' ')
    {
        settings.set_cmdline(vec![shared.clone(), format!("{} {own}", added.trim())]);
    }
    Ok(())
}

/// The edits that a drop-in makes. An edit whose lines were changed by hand is left out.
pub fn edits_in(text: &str) -> Vec<Edit> {
    let edit = |line: &str| match line.split_once(": ")? {
        ("# present", text) => Some(Edit::Present(text.into())),
        ("# absent", text) => Some(Edit::Absent(text.into())),
        _ => None,
    };
    text.lines().filter_map(edit).filter(|edit| text.contains(&call(edit))).collect()
}

pub fn stored_edits(snapshot: &Snapshot) -> Vec<Edit> {
    edits_in(snapshot.file(PATH).value().unwrap_or_default())
}

/// The lines of a drop-in that are not of its functions, nor about a key of the `known` edits.
pub fn foreign_lines<'t>(text: &'t str, known: &[&Edit]) -> Vec<&'t str> {
    let mut own = edits_in(text);
    own.retain(|edit| known.iter().any(|other| other.key() == edit.key()));
    let own = render(&own.into_iter().chain(known.iter().copied().cloned()).collect::<Vec<_>>());
    text.lines().filter(|line| !own.lines().any(|other| other.trim() == line.trim())).collect()
}

/// The `wanted` drop-in, with the comments that someone has added to the one there is `now`. Any other foreign line
/// could not be kept.
pub fn with_comments(
    wanted: Option<String>,
    now: Option<&str>,
    foreign: &[&str],
) -> Result<Option<String>, String> {
    if let Some(line) = foreign.iter().find(|line| !line.trim_start().starts_with('#')) {
        return Err(format!(
            "{PATH} has the line `{:.100}`, which no playbook is known to own. If the host's records were lost, apply \
             all of its playbooks in one command. Otherwise move the line to a file of your own",
            secret::mask(line)
        ));
    } else if foreign.is_empty() {
        return Ok(wanted);
    }
    let own = now.unwrap_or_default().lines().filter(|line| !foreign.contains(line));
    let is_same = own.eq(wanted.as_deref().unwrap_or_default().lines());
    let comments = String::from_iter(foreign.iter().flat_map(|line| [line, "\n"]));
    Ok(if is_same { now.map(Into::into) } else { Some(comments + &wanted.unwrap_or_default()) })
}

/// Applies `edits` to `settings` as `kerntune_edit` in drop_in.sh would.
fn run(edits: &[Edit], settings: &mut ShellVariables) -> Result<(), String> {
    if let Some(values) = settings.cmdline() {
        let mut words = LineTokens::new(Syntax::Grub, &values);
        edits.iter().for_each(|edit| words.put(edit, edit.added_tokens(), Some(0)));
        settings.set_cmdline(words.values()?);
    }
    Ok(())
}

fn call(edit: &Edit) -> String {
    let state = if matches!(edit, Edit::Present(_)) { "present" } else { "absent" };
    let new = edit.added_tokens().iter().map(grub_word).collect::<Vec<_>>().join(" ");
    let arguments: Vec<_> = [edit.key(), new].into_iter().chain(patterns(edit)).collect();
    let arguments: Vec<_> = arguments.iter().map(|argument| quote(argument)).collect();
    format!("\n# {state}: {}\nkerntune_edit {}\n", edit.text(), arguments.join(" "))
}

/// Shell patterns for the tokens that `Edit::claims` picks, once their quotes and backslashes are gone.
fn patterns(edit: &Edit) -> Vec<String> {
    let literal = |text: &str| -> String {
        let kept = text.chars().filter(|c| !"\\'\"".contains(*c));
        kept.map(|c| if "*?[".contains(c) { format!("[{c}]") } else { c.into() }).collect()
    };
    let token = edit.first();
    let key = literal(token.key()).replace('_', "[-_]");
    let with = |value: &str| format!("{key}={}", literal(value));
    let any = vec![key.clone(), format!("{key}=*")];
    let is_absent = matches!(edit, Edit::Absent(_));
    match (token.key(), token.value()) {
        (PAGE_SIZE, Some(size)) => {
            let sizes =
                spellings(size).into_iter().chain([literal(size)]).map(|size| format!("{key}={size}"));
            let counts_too = is_absent || edit.added_tokens().len() > 1;
            sizes.flat_map(|size| [counts_too.then(|| format!("{size} *")), Some(size)]).flatten().collect()
        }
        (PAGE_COUNT, value) if is_absent => {
            let counts = value.map_or(any, |count| vec![with(count)]);
            counts.into_iter().flat_map(|count| [format!("{PAGE_SIZE}=* {count}"), count]).collect()
        }
        (_, Some(value)) if is_absent => vec![with(value)],
        (_, None) if is_absent => any,
        (name, value) => match (Repeat::of(name), value) {
            (Repeat::Replaces, _) => any,
            (Repeat::Paired(end), Some(value)) if value.ends_with(end) => vec![format!("{key}=*{end}")],
            // A shell pattern cannot say "does not end in". Testing the last letter is enough, as no other
            // value shares it.
            (Repeat::Paired(end), _) => vec![format!("{key}=*[!{}]", &end[end.len() - 1..]), with(""), key],
            (_, None) => vec![key],
            (Repeat::Adds, Some(value)) => vec![with(value)],
            (Repeat::Flags, Some(flag)) => {
                opposite(flag).as_deref().into_iter().chain([flag]).map(with).collect()
            }
            (Repeat::Unless(groups), Some(value)) => {
                rivals(groups, value).into_iter().chain([value]).map(with).collect()
            }
            (Repeat::PerDevice(end), Some(value)) => {
                let device = with(value.split(end).next().unwrap_or(value));
                vec![format!("{device}{end}*"), device]
            }
        },
    }
}

/// Patterns for a page size in each unit that it is a whole number of.
fn spellings(size: &str) -> Vec<String> {
    let Some(bytes) = page_size(size) else { return vec![] };
    let units = ["", "[Kk]", "[Mm]", "[Gg]"].into_iter().zip((0..).step_by(10));
    let whole = units.filter(|(_, shift)| bytes.trailing_zeros() >= *shift);
    whole.map(|(unit, shift)| format!("{}{unit}", bytes >> shift)).collect()
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;
    use std::process::Command;

    use super::*;
    use crate::boot::script::kernel_arguments;

    /// Checks the planner's model of the drop-in against a real shell that runs it.
    #[test]
    fn the_shell_does_what_the_planner_expects() {
        let written = r#"ro|a=1|a=2|a|ab=1|a-b=1|a_b=2|q="x y"|"q=a=1 z"|'q=* a'|m=4G\$8G|$var|console=tty0|console=tty0,9|console=hvc0|pci=a|crashkernel=1G,high|crashkernel=9M,low|intel_iommu=off|hugepages=1|hugepagesz=1024M hugepages=2|hugepagesz=2M hugepages=3|default_hugepagesz=1G|--"#;
        let wanted = r#"a=1|a|a-b=3|q="* a"|q=`id`|m=4G$8G|d=x;y|console=tty0,7|console=hvc1|console|pci=b|crashkernel=2G|crashkernel=0,low|intel_iommu=on|hugepages=1|hugepages|hugepagesz=1G hugepages=4|hugepagesz=2M"#;
        let (written, wanted): (Vec<_>, Vec<_>) = (written.split('|').collect(), wanted.split('|').collect());
        let mut random = fastrand::Rng::with_seed(2);
        let (mut script, mut expected) = (format!("set -eu\n{}", render(&[])), vec![]);
        for _ in 0..400 {
            let mut value = || {
                (0..random.usize(..5))
                    .map(|_| written[random.usize(..written.len())])
                    .collect::<Vec<_>>()
                    .join(" ")
            };
            let values = vec![value(), value()];
            let mut edit = || {
                let text = wanted[random.usize(..wanted.len())].to_owned();
                if random.u8(..3) > 0 { Edit::Present(text) } else { Edit::Absent(text) }
            };
            let edits = [edit(), edit()];
            assert_eq!(edits_in(&render(&edits)), edits);
            let (first, second) = (quote(&values[0]), quote(&values[1]));
            writeln!(script, "GRUB_CMDLINE_LINUX={first} GRUB_CMDLINE_LINUX_DEFAULT={second}").unwrap();
            script += "kerntune_note_recovery\n";
            script.extend(edits.iter().map(call).chain([SPARE_RECOVERY.into()]));
            script += "printf '%s\\n' \"$GRUB_CMDLINE_LINUX and $GRUB_CMDLINE_LINUX_DEFAULT\"\n";
            let mut settings = ShellVariables::default();
            settings.set_cmdline(values.clone());
            source(&render(&edits), &mut settings).unwrap();
            expected.push((settings.cmdline().unwrap().join(" and "), values, edits));
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, script).unwrap();
        let output = Command::new("sh").arg(file.path()).output().unwrap();
        let lines = String::from_utf8(output.stdout).unwrap();
        assert_eq!(lines.lines().count(), expected.len(), "{}", String::from_utf8_lossy(&output.stderr));
        let booted = |text: &str| kernel_arguments(text, &|name| Some(name.into()));
        for (line, (expected, values, edits)) in lines.lines().zip(&expected) {
            assert_eq!(booted(line).to_string(), booted(expected).to_string(), "{edits:?} on {values:?}");
        }
    }
}
