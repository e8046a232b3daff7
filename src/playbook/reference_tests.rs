//! Which hosts the reference playbooks choose.

use super::{Playbook, Scope, builtins};
use crate::base::diagnostic::Diagnostics;
use crate::facts::Facts;
use crate::inventory::{Host, Inventory, SharedVars, parse_extra};
use crate::playbook::desired::Desired;

fn desired(name: &str, facts: &Facts, vars: &str) -> Desired {
    let builtin = builtins().iter().find(|builtin| builtin.name == name).unwrap();
    let mut diagnostics = Diagnostics::default();
    let playbook = Playbook::from_text(builtin.path, builtin.text, &mut diagnostics);
    let playbook = playbook.unwrap_or_else(|| panic!("{}", diagnostics.render()));
    let (mut inventory, extra) = (Inventory::default(), parse_extra(vars).unwrap());
    let shared = SharedVars { extra, ..SharedVars::default() }.into();
    inventory.add_host("a", &[]);
    let host = Host { name: "a".into(), ..Host::default() };
    let scope = Scope { host: &host, shared: &shared, facts };
    let desired = playbook.bind(&inventory, &Default::default()).unwrap().desired(scope, &mut diagnostics);
    assert_eq!(diagnostics.render(), "", "{name}");
    desired
}

fn host(arch: &str, virt: &str, kernel: &str) -> Facts {
    Facts {
        arch: Some(arch.into()),
        virt: Some(virt.into()),
        kernel: Some(kernel.into()),
        next_kernel: Some(kernel.into()),
        ..Facts::default()
    }
}

#[test]
fn no_builtin_trips_over_facts_that_are_none() {
    for builtin in builtins() {
        for arch in ["x86_64", "aarch64", "s390x", "ppc64le"] {
            let facts = Facts { virt: None, ..host(arch, "", "6.1.0") };
            let tunings = desired(builtin.name, &facts, "a=1").tunings;
            assert!(tunings.iter().all(|tuning| tuning.advice.is_none()), "{}", builtin.name);
        }
    }
}

#[test]
fn lazy_iommu_is_for_z_from_6_7() {
    for (arch, kernel, applies) in [
        ("s390x", "5.15.0-91-generic", 0),
        ("s390x", "6.7.0", 1),
        ("s390x", "6.12.95+deb12-s390x", 1),
        ("x86_64", "6.8.0", 0),
    ] {
        assert_eq!(desired("s390x-lazy-iommu", &host(arch, "kvm", kernel), "a=1").tunings.len(), applies);
    }
}

#[test]
fn striding_is_for_a_z14_and_newer() {
    for (z_generation, applies) in [(None, 0), (Some(12), 0), (Some(13), 0), (Some(14), 1), (Some(15), 1)] {
        let facts = Facts { z_generation, ..host("s390x", "lpar", "6.8.0") };
        assert_eq!(desired("connectx4-striding-rq", &facts, "a=1").tunings.len(), applies);
    }
}

#[test]
fn cede_advice_is_for_partitions_that_run_guests() {
    for (kernel, kvm_host, applies) in [
        ("6.7.9", true, 0),
        ("6.8.0-31-generic", true, 1),
        ("6.8.0", false, 0),
        ("6.9.4", true, 0),
        ("6.10.0", true, 0),
    ] {
        let facts = Facts { kvm_host: Some(kvm_host), ..host("ppc64le", "powervm", kernel) };
        let tunings = desired("power-nested-cede", &facts, "power_cede_workaround=true").tunings;
        assert_eq!(tunings.len(), applies, "{kernel}");
        assert!(tunings.iter().all(|tuning| tuning.advice.is_some() && tuning.requirements.is_empty()));
    }
}

#[test]
fn the_cede_workaround_is_opt_in_and_retires() {
    for (vars, applies) in [
        ("a=1", 0),
        ("power_cede_workaround=false", 0),
        ("power_cede_workaround=true", 1),
        ("power_cede_workaround=true power_hypervisor_kernel=6.8.0-31-generic", 1),
        ("power_cede_workaround=true power_hypervisor_kernel=6.9.4", 0),
        ("{power_cede_workaround: yes, power_hypervisor_kernel: 6.10}", 0),
        ("{power_cede_workaround: yes, power_hypervisor_kernel: 6.8}", 1),
    ] {
        let tunings = desired("power-nested-cede", &host("ppc64le", "kvm", "6.8.0"), vars).tunings;
        assert_eq!(tunings.len(), applies, "{vars}");
    }
}
