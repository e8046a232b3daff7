//! One variable of a host, as text.

use std::sync::Arc;

use super::template::{Context, KnownFacts, Template, TemplateError, TemplateFault, TemplateMode, spelling};
use crate::base::diagnostic::{Diagnostic, Origin};
use crate::base::yaml::Var;
use crate::inventory::{Host, SharedVars, Unopened};

/// A variable's text, with the templates in it rendered.
pub struct HostVariable {
    pub text: String,
    pub origin: Option<Arc<Origin>>,
    pub is_secret: bool,
}

/// Why a host's variable has no text.
pub struct VariableError {
    pub diagnostic: Box<Diagnostic>,
    /// The encrypted value that was in the way.
    pub vault: Option<Arc<Unopened>>,
}

/// `None` if the variable is not set, or is `omit`.
pub fn variable(
    name: &str,
    host: &Host,
    shared: &Arc<SharedVars>,
) -> Result<Option<HostVariable>, VariableError> {
    let Some(variable) = shared.extra.get(name).or_else(|| host.vars.get(name)) else { return Ok(None) };
    let failed = |failure: TemplateError| {
        let mut diagnostic = Box::new(failure.diagnostic());
        diagnostic.message.insert_str(0, &format!("cannot use `{name}` of {}: ", host.name));
        let vault = match &failure.fault {
            TemplateFault::Vault(shut) => {
                Some(Unopened::value(&shut.0, diagnostic.origin.as_ref(), shut.1.clone()))
            }
            _ => None,
        };
        VariableError { diagnostic, vault }
    };
    let value = match variable.value.revealed() {
        Var::Template { .. } | Var::Vault(_) => {
            let context = Context::new(&Arc::default(), Some(host), shared, KnownFacts::Nothing);
            &Template::get(name, TemplateMode::Condition)
                .and_then(|it| context.evaluate(it))
                .map_err(failed)?
        }
        _ => &variable.value,
    };
    if matches!(value, Var::List(_) | Var::Map(_)) {
        let failure = TemplateError::invalid("it is a list or a mapping, not one value");
        return Err(failed(failure.in_variable(name, variable.origin.as_ref())));
    }
    let (origin, is_secret) = (variable.origin.clone(), value.holds_secret());
    Ok(spelling(value).map(|text| HostVariable { text: text.into(), origin, is_secret }))
}
