//! Kconfig choices. Exactly one member is `y`, and a build takes a new member only if the others are turned
//! off.

struct Choice {
    prefix: &'static str,
    members: &'static [&'static str],
    /// The option that Kconfig sets to the chosen member's name, in lower case and without the prefix.
    derived: Option<&'static str>,
}

const fn choice(prefix: &'static str, members: &'static [&'static str]) -> Choice {
    Choice { prefix, members, derived: None }
}

const fn named(derived: &'static str, prefix: &'static str, members: &'static [&'static str]) -> Choice {
    Choice { prefix, members, derived: Some(derived) }
}

/// Sources are paths in Linux 6.12.
#[rustfmt::skip]
const CHOICES: &[Choice] = &[
    // drivers/iommu/Kconfig
    choice("IOMMU_DEFAULT_", &["DMA_STRICT", "DMA_LAZY", "PASSTHROUGH"]),
    // kernel/Kconfig.preempt. Linux 6.13 added LAZY, and let RT go with it or with PREEMPT.
    choice("PREEMPT", &["_NONE", "_VOLUNTARY", "", "_LAZY"]),
    choice("PREEMPT", &["_NONE", "_VOLUNTARY", "_RT"]),
    // kernel/Kconfig.hz
    named("HZ", "HZ_", &["100", "250", "300", "1000"]),
    // kernel/time/Kconfig
    choice("", &["HZ_PERIODIC", "NO_HZ_IDLE", "NO_HZ_FULL"]),
    // init/Kconfig
    choice("", &["TICK_CPU_ACCOUNTING", "VIRT_CPU_ACCOUNTING_NATIVE", "VIRT_CPU_ACCOUNTING_GEN"]),
    choice("CC_OPTIMIZE_FOR_", &["PERFORMANCE", "SIZE"]),
    choice("KERNEL_", &["GZIP", "BZIP2", "LZMA", "XZ", "LZO", "LZ4", "ZSTD", "UNCOMPRESSED"]),
    // mm/Kconfig
    choice("TRANSPARENT_HUGEPAGE_", &["ALWAYS", "MADVISE", "NEVER"]),
    choice("MHP_DEFAULT_ONLINE_TYPE_", &["OFFLINE", "ONLINE_AUTO", "ONLINE_KERNEL", "ONLINE_MOVABLE"]),
    named("ZSWAP_COMPRESSOR_DEFAULT", "ZSWAP_COMPRESSOR_DEFAULT_", &["DEFLATE", "LZO", "842", "LZ4", "LZ4HC", "ZSTD"]),
    // drivers/cpufreq/Kconfig
    choice("CPU_FREQ_DEFAULT_GOV_", &["PERFORMANCE", "POWERSAVE", "USERSPACE", "ONDEMAND", "CONSERVATIVE", "SCHEDUTIL"]),
    // drivers/pci/pcie/Kconfig, drivers/pci/Kconfig
    choice("PCIEASPM_", &["DEFAULT", "POWERSAVE", "POWER_SUPERSAVE", "PERFORMANCE"]),
    choice("PCIE_BUS_", &["TUNE_OFF", "DEFAULT", "SAFE", "PERFORMANCE", "PEER2PEER"]),
    // net/ipv4/Kconfig, net/sched/Kconfig
    named("DEFAULT_TCP_CONG", "DEFAULT_", &["BIC", "CUBIC", "HTCP", "HYBLA", "VEGAS", "VENO", "WESTWOOD", "DCTCP", "CDG", "BBR", "RENO"]),
    named("DEFAULT_NET_SCH", "DEFAULT_", &["FQ", "CODEL", "FQ_CODEL", "FQ_PIE", "SFQ", "PFIFO_FAST"]),
    // arch/Kconfig
    choice("LTO_", &["NONE", "CLANG_FULL", "CLANG_THIN"]),
    // arch/x86/Kconfig, arch/x86/Kconfig.debug
    choice("X86_INTEL_TSX_MODE_", &["OFF", "ON", "AUTO"]),
    choice("UNWINDER_", &["ORC", "FRAME_POINTER", "GUESS"]),
    // arch/arm64/Kconfig
    choice("ARM64_", &["4K_PAGES", "16K_PAGES", "64K_PAGES"]),
    // arch/powerpc/Kconfig
    choice("PPC_", &["4K_PAGES", "64K_PAGES"]),
    // arch/s390/Kconfig
    choice("MARCH_", &["Z10", "Z196", "ZEC12", "Z13", "Z14", "Z15", "Z16"]),
    choice("TUNE_", &["DEFAULT", "Z10", "Z196", "ZEC12", "Z13", "Z14", "Z15", "Z16"]),
    choice("EXPOLINE_", &["OFF", "AUTO", "FULL"]),
];

impl Choice {
    /// The member that `option=value` chooses, by its own name or through the derived option.
    fn chosen(&self, option: &str, value: &str) -> Option<&'static str> {
        self.members.iter().copied().find(|member| {
            (value == "y" && option.strip_prefix(self.prefix) == Some(member))
                || (self.derived == Some(option) && value == member.to_ascii_lowercase())
        })
    }
}

/// The other options that `option=value` decides: the members of its choice, and what is derived from them.
pub fn implied(option: &str, value: &str) -> Vec<(String, String)> {
    let mut options: Vec<(String, String)> = vec![];
    for choice in CHOICES {
        let Some(chosen) = choice.chosen(option, value) else { continue };
        let members = choice.members.iter().map(|&member| {
            (format!("{}{member}", choice.prefix), if member == chosen { "y" } else { "n" }.to_owned())
        });
        let derived = choice.derived.map(|name| (name.to_owned(), chosen.to_ascii_lowercase()));
        for pair in members.chain(derived) {
            if pair.0 != option && !options.contains(&pair) {
                options.push(pair);
            }
        }
    }
    options
}

/// Whether `option` is `n` only because one of `wanted` is another member of its choice. It then needs no
/// equivalent of its own.
pub fn is_implied<'a>(
    option: &str,
    value: &str,
    wanted: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> bool {
    let turns_off = |(other, its): (&str, &str)| implied(other, its).contains(&(option.into(), "n".into()));
    value == "n" && wanted.into_iter().any(turns_off)
}

/// The option and value that Kconfig derives from a choice: `DEFAULT_BBR=y` gives `DEFAULT_TCP_CONG="bbr"`.
pub fn derived(option: &str, value: &str) -> Option<(&'static str, String)> {
    CHOICES
        .iter()
        .find_map(|choice| Some((choice.derived?, choice.chosen(option, value)?.to_ascii_lowercase())))
}
