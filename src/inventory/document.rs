//! Inventories in YAML: groups that hold `hosts`, `vars` and `children`.

use super::{Inventory, Variable, Vars};
use crate::base::diagnostic::{Diagnostic, Diagnostics, printable};
use crate::base::yaml::{Content, Node, Var};

pub fn read(inventory: &mut Inventory, document: &Node, problems: &mut Diagnostics) {
    for (name, _, body) in entries(document, "an inventory", problems) {
        read_group(inventory, name, body, problems);
    }
}

fn read_group(inventory: &mut Inventory, name: &str, body: &Node, problems: &mut Diagnostics) -> usize {
    let group = inventory.group_id(name);
    for (section, key, value) in entries(body, &format!("group `{}`", printable(name)), problems) {
        if !["hosts", "vars", "children"].contains(&section) {
            // Ansible warns and goes on, so inventories with such keys exist.
            let message =
                format!("`{}` is ignored: a group has hosts, vars and children", printable(section));
            let warning = Diagnostic::warning(message).suggest(section, ["hosts", "vars", "children"]);
            problems.push(warning.at(&key.origin));
            continue;
        }
        let nothing = Node {
            origin: value.origin.clone(),
            content: Content::Scalar { text: String::new(), plain: true, tag: None },
        };
        let members = match text(value) {
            Some(name) if section != "vars" => vec![(name, value, &nothing)],
            _ => entries(value, &format!("`{section}`"), problems),
        };
        for (name, key, value) in members {
            let outcome = match section {
                "vars" => {
                    inventory.set_group_var(group, name, Variable::at(Var::from_node(value), &key.origin))
                }
                "hosts" => inventory.declare_hosts(group, name, &vars(value, "a host's variables", problems)),
                _ => {
                    let child = read_group(inventory, name, value, problems);
                    inventory.add_child(group, child)
                }
            };
            problems.0.extend(outcome.err().map(|problem| problem.at(&key.origin)));
        }
    }
    group
}

pub fn vars(node: &Node, what: &str, problems: &mut Diagnostics) -> Vars {
    let entries = entries(node, what, problems).into_iter();
    entries
        .map(|(name, key, value)| (name.to_owned(), Variable::at(Var::from_node(value), &key.origin)))
        .collect()
}

/// A name, its node, and its value.
type NamedNode<'a> = (&'a str, &'a Node, &'a Node);

/// The entries of a mapping. Null and `[]` count as an empty mapping.
fn entries<'a>(node: &'a Node, what: &str, problems: &mut Diagnostics) -> Vec<NamedNode<'a>> {
    let mut entries = vec![];
    match &node.content {
        Content::Map(pairs) => {
            for (key, value) in pairs {
                match &key.content {
                    Content::Scalar { text, .. } if !text.is_empty() => entries.push((&**text, key, value)),
                    _ => problems.push(Diagnostic::error("expected a name here").at(&key.origin)),
                }
            }
        }
        Content::List(items) if items.is_empty() => {}
        Content::Scalar { .. } if text(node).is_none() => {}
        _ => {
            let help = "write each entry as `name:` on a line of its own, with no `-` before it";
            problems.push(Diagnostic::error(format!("{what} must be a mapping")).at(&node.origin).help(help));
        }
    }
    entries
}

/// The text of a scalar that is not null.
fn text(node: &Node) -> Option<&str> {
    match &node.content {
        Content::Scalar { text, .. } if Var::from_node(node) != Var::Null => Some(text),
        _ => None,
    }
}
