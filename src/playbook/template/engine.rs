//! The template engine with its limits set, before kerntune adds filters and tests to it.

use std::sync::LazyLock;

use minijinja::{Environment, UndefinedBehavior};

/// The most work that one template may do. It is far more than a real one needs, and is used up in well under
/// a second.
const FUEL: u64 = 1_000_000;

pub fn strict() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    // Without this, an error does not say what was undefined.
    environment.set_debug(true);
    environment.set_fuel(Some(FUEL));
    environment.set_recursion_limit(100);
    environment.remove_global("debug");
    environment
}

/// The engine with its own filters and tests unchanged, which kerntune's wrappers call.
pub static PLAIN: LazyLock<Environment> = LazyLock::new(strict);
