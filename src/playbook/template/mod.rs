//! Jinja templates over variables that keep both their spelling and their type.

mod ansible_facts;
mod compile;
mod context;
mod cpu_filters;
mod engine;
mod error;
mod filters;
mod fleet;
mod library;
mod lookup;
mod mapping_filters;
mod patch;
mod text_filters;
mod value;

pub use compile::{Template, TemplateMode};
pub use context::{Context, HOST_NAMES, KnownFacts, TemplateFacts};
pub use engine::strict as strict_engine;
pub use error::{TemplateError, TemplateFault};
pub use library::{IN_HOOK, VALUE_MARK};
pub use lookup::reached;
pub use value::spelling;
