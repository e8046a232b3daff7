//! Small parts that every other module uses: errors, patterns, text and YAML.

pub mod atomic_file;
pub mod cpu_set;
pub mod diagnostic;
pub mod duration;
pub mod glob;
pub mod home;
pub mod kernel_value;
pub mod refusal;
pub mod secret;
pub mod sharing;
pub mod text;
pub mod text_map;
pub mod yaml;
