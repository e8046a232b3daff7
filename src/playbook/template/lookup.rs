//! Finds a variable among its sources, without rendering it.

use std::borrow::Cow;
use std::collections::HashSet;

use super::Template;
use crate::inventory::{HashBehaviour, Host, SharedVars, Variable, Vars};

/// The variables that `templates` may read, directly or through others. `visit` gets every template on the way.
pub fn reached(
    templates: impl IntoIterator<Item = &'static Template>,
    defaults: &Vars,
    host: Option<&Host>,
    shared: &SharedVars,
    mut visit: impl FnMut(&Template),
) -> Vec<(&'static str, Variable)> {
    let (mut templates, mut followed, mut found) = (Vec::from_iter(templates), HashSet::new(), vec![]);
    while let Some(template) = templates.pop() {
        visit(template);
        for name in template.variables.iter().filter(|name| followed.insert(**name)) {
            if let Some(variable) = find(name, layers(defaults, host, shared), shared.hash_behaviour) {
                templates.extend(Template::all_in(&variable.value));
                found.push((*name, variable.into_owned()));
            }
        }
    }
    found
}

/// The sources of variables, from the lowest precedence to the highest.
pub fn layers<'a>(
    defaults: &'a Vars,
    host: Option<&'a Host>,
    shared: &'a SharedVars,
) -> impl Iterator<Item = &'a Vars> {
    [Some(&shared.implied), Some(defaults), host.map(|host| &host.vars), Some(&shared.extra)]
        .into_iter()
        .flatten()
}

pub fn find<'a>(
    name: &str,
    layers: impl Iterator<Item = &'a Vars>,
    hash_behaviour: HashBehaviour,
) -> Option<Cow<'a, Variable>> {
    let definitions = layers.filter_map(|vars| vars.get(name)).map(Cow::Borrowed);
    definitions.reduce(|earlier, later| Cow::Owned(hash_behaviour.combine(&earlier, later.into_owned())))
}
