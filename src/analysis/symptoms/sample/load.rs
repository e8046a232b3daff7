//! Whether a sample saw any load to learn from.

use schemars::JsonSchema;
use serde::Serialize;

use super::files::CounterFiles;

/// What kerntune's own login and its second reading may add to a sample.
const OWN_PACKETS: f64 = 100.0;
const OWN_CPU_SECONDS: f64 = 0.3;
/// The first reading may still be on its way: a small segment, and its acknowledgement.
const OWN_BYTES_A_PACKET: f64 = 600.0;

/// Monitoring agents and a LAN's broadcasts stay below these.
const IDLE_PACKETS_A_SECOND: f64 = 50.0;
const IDLE_CPUS: f64 = 0.2;
const IDLE_SHARE_OF_CPUS: f64 = 0.01;

/// How busy a host was during its sample.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Load")]
pub struct SampleLoad {
    /// The sample's length by the host's own clock.
    pub seconds: f64,
    /// How many CPUs' worth of work was done, if that could be read.
    pub busy_cpus: Option<f64>,
    /// Received and sent, on all interfaces, if that could be read.
    pub packets_per_second: Option<f64>,
    /// The CPUs did next to nothing besides kerntune's own work.
    pub cpu_idle: bool,
    /// There was next to no traffic besides kerntune's own.
    pub network_idle: bool,
}

impl SampleLoad {
    /// `own_bytes` is the size of the first reading.
    pub(super) fn of(files: &CounterFiles, seconds: f64, own_bytes: usize) -> Self {
        let cpus = files.cpu().ok().and_then(|cpu| {
            let count = cpu.number("count")? as f64;
            Some((f64::try_from(cpu.fields.get("busy")?.clone()).ok()? * count, count))
        });
        let packets = files.packets().ok().map(|packets| packets as f64);
        let own_packets = OWN_PACKETS + own_bytes as f64 / OWN_BYTES_A_PACKET;
        let is_idle = |(busy, all): (f64, f64)| {
            busy - OWN_CPU_SECONDS / seconds < IDLE_CPUS.max(all * IDLE_SHARE_OF_CPUS)
        };
        Self {
            seconds,
            busy_cpus: cpus.map(|(busy, _)| (busy * 100.0).round() / 100.0),
            packets_per_second: packets.map(|packets| (packets / seconds).round()),
            cpu_idle: cpus.is_some_and(is_idle),
            network_idle: packets
                .is_some_and(|packets| packets - own_packets < IDLE_PACKETS_A_SECOND * seconds),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.cpu_idle && self.network_idle
    }
}
