//! TuneD's profiles, loaded as TuneD loads them: from the controller's disk for an import, and from a snapshot for a
//! plan. Nothing that a profile names is ever run. Sources are paths in TuneD 2.28.

mod any_host;
mod conf;
mod devices;
mod functions;
mod host_cpus;
mod loader;
mod machine;
mod places;
mod profile;
mod unit;
pub mod values;
mod variables;

pub use any_host::{HostAnswer, HostQuestion};
pub use conf::Conf;
pub use devices::Devices;
pub use functions::cpu_list;
pub use host_cpus::{CpuForm, CpuSource, HostCpus};
pub use loader::{LoadFailure, ProfileFile, ProfileLoader};
pub use machine::{TunedMachine, python_regex, search};
pub use places::{DIRECTORIES, Places};
pub use profile::TunedProfile;
pub use unit::{TunedOption, Unit};
pub use variables::TunedVariables;
