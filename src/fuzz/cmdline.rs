//! Fuzzes command lines. The input's first line is a command line, and each further one holds edits.

use crate::boot::{Cmdline, Edit, near_miss};
use crate::script::probe::Snapshot;

pub fn seeds() -> Vec<String> {
    let seeds = [
        "BOOT_IMAGE=/vmlinuz root=/dev/vda1 ro quiet a=it\\'s -- single\npsi=1 root=UUID=1\n-quiet",
        "dyndbg=\"file a.c +p\" \"k=a b\" log-buf-len=1M\nlog_buf_len=4M k=\"c d\"\n-dyndbg",
        "console=tty0 console=ttyS0,9600 intel_iommu=off\nconsole=ttyS0,115200 intel_iommu=on\n-console=tty0",
        "default_hugepagesz=1G hugepages=2 hugepagesz=2M hugepages=9\nhugepagesz=2048K hugepages=4 hugepages=1",
        "hugepagesz=1G hugepages=4 rd.lvm.lv=v/root pci=noaer smt\nrd.lvm.lv=v/a nosmt pci=realloc\n-hugepagesz=1G",
        "ro kerntune.trial=7 panic=5 rd.shell=0 initrd=\\initrd\nrw isolcpus=1,2-5",
    ];
    seeds.map(String::from).into()
}

/// Parses edits. A line that starts with `-` is `Absent`. `None` if a playbook could not ask for them.
pub fn edits(text: &str) -> Option<Vec<Edit>> {
    let mut edits = vec![];
    for line in text.lines() {
        edits.extend(line.strip_prefix('-').map_or_else(|| Edit::present(line), Edit::absent).ok()?);
    }
    edits.truncate(8);
    let conflict = edits.iter().any(|one| edits.iter().any(|other| one.conflicts_with(other)));
    (!conflict).then_some(edits)
}

pub fn check(data: &[u8]) -> bool {
    let text = String::from_utf8_lossy(data);
    let (line, wanted) = text.split_once('\n').unwrap_or((&text, ""));
    let before = Cmdline::parse(line);
    assert_eq!(Cmdline::parse(&before.to_string()), before, "printing changes the line");
    Cmdline::running(&Snapshot::of_files([("/proc/cmdline", line)])).unwrap();

    let Some(edits) = edits(wanted) else { return false };
    let edits = Vec::from_iter(&edits);
    let after = before.edited(&edits);
    for edit in &edits {
        assert!(edit.holds_in(&after), "{edit:?} does not hold in `{after}`");
        let _ = (edit.shown(), edit.shown_in(&before), edit.is_critical());
    }
    if let Some(edit) = edits.first() {
        near_miss(&edit.key());
    }
    assert_eq!(after.edited(&edits).to_string(), after.to_string(), "editing again changes the line");
    assert_eq!(others(&after, &edits), others(&before, &edits), "a key that was not named has changed");
    // Skip lines with an open quote, which swallows the added tokens. `Boot::update` catches that by reading
    // its result back.
    if line.matches('"').count() % 2 == 0 {
        assert_eq!(Cmdline::parse(&after.to_string()), after, "the kernel would read the result differently");
    }
    true
}

/// The tokens that none of the edits names.
pub fn others(cmdline: &Cmdline, edits: &[&Edit]) -> Vec<String> {
    let family = |key: &str| key.trim_start_matches("no").replace("hugepagesz", "hugepages");
    let named: Vec<_> = edits.iter().map(|edit| family(&edit.key())).collect();
    let others = cmdline.tokens().iter().filter(|token| !named.contains(&family(token.key())));
    others.map(|token| format!("{} {:?}", token.key(), token.value())).collect()
}
