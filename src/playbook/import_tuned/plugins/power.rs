//! The plugins that only write a file for each device: scsi_host, audio, video, usb and uncore.

use serde_json::json;

use super::hardware::{files, names, switch};
use super::{Converted, NO_EQUIVALENT, always};
use crate::tuned::{Devices, Unit};

/// plugin_audio.py, _init_devices
const SOUND_MODULES: [&str; 2] = ["snd_hda_intel", "snd_ac97_codec"];

pub fn option(
    plugin: &str,
    key: &str,
    value: &str,
    devices: &Devices,
    changes: &mut Vec<String>,
) -> Converted {
    let each = |directory: &str, every: &str, file: &str, value: &str| {
        let path = |name: &String| format!("{directory}/{}/{file}", if name == "*" { every } else { name });
        Ok(files(names(devices)?.iter().map(path), value))
    };
    let number = || value.parse::<u32>().map_err(|_| format!("`{value}` is not a whole number"));
    match (plugin, key) {
        ("scsi_host", "alpm") => {
            changes.push(
                "newer TuneD spares external and hot-plug SATA ports, and the playbook does not".into(),
            );
            each("/sys/class/scsi_host", "host*", "link_power_management_policy", value)
        }
        ("usb", "autosuspend") => {
            each("/sys/bus/usb/devices", "*", "power/autosuspend", if switch(value)? { "1" } else { "0" })
        }
        ("video", "panel_power_savings") if number()? <= 4 => {
            each("/sys/class/drm", "card*-*", "amdgpu/panel_power_savings", value)
        }
        ("video", "radeon_powersave") => Err("TuneD tries each method on the card until one is taken".into()),
        ("uncore", "min_freq_khz" | "max_freq_khz") => {
            changes.push(
                "TuneD fits it to the range of each device, and the playbook skips a refused value".into(),
            );
            each("/sys/devices/system/cpu/intel_uncore_frequency", "*", key, &number()?.to_string())
        }
        ("audio", "timeout") => Ok(sound(&SOUND_MODULES, "power_save", &number()?.to_string(), devices)),
        ("audio", "reset_controller") => Ok(reset_controller(switch(value)?, devices)),
        _ => Err(NO_EQUIVALENT.into()),
    }
}

/// What `[audio]` sets for the options that it lacks. plugin_audio.py, _get_config_options
pub fn audio_defaults(unit: &Unit, devices: &Devices) -> Vec<super::Item> {
    let defaults = [
        ("timeout", sound(&SOUND_MODULES, "power_save", "0", devices)),
        ("reset_controller", reset_controller(true, devices)),
    ];
    defaults
        .into_iter()
        .filter(|(key, _)| !unit.options.contains_key(*key))
        .flat_map(|(_, items)| items)
        .collect()
}

fn reset_controller(is_on: bool, devices: &Devices) -> Vec<super::Item> {
    sound(&SOUND_MODULES[..1], "power_save_controller", if is_on { "Y" } else { "N" }, devices)
}

fn sound(modules: &[&str], parameter: &str, value: &str, devices: &Devices) -> Vec<super::Item> {
    let item = |module| {
        always(json!({ "sysfs": { format!("/sys/module/{module}/parameters/{parameter}"): value } }))
    };
    modules.iter().filter(|module| devices.has(module)).map(item).collect()
}
