//! The `qdisc` of a `link` rule.

use indexmap::IndexMap;
use schemars::json_schema;
use serde_json::json;

use crate::base::diagnostic::{Diagnostic, Origin};
use crate::base::yaml::Node;
use crate::mechanism::qdisc::{KINDS, Qdisc};
use crate::playbook::sections::shape::{Map, Shape, TEMPLATE, Text, schema};

/// A kind with its parameters, from a mapping or from one line such as `fq maxrate 20Gbit`.
pub struct QdiscKeys {
    kind: Text,
    /// Each name and value. The last name of a line may lack its value.
    parameters: Vec<(Text, Option<Text>)>,
}

schema!(QdiscKeys, |generator| {
    let mut kinds_of = IndexMap::<_, Vec<_>>::new();
    for kind in KINDS {
        kind.parameters
            .iter()
            .for_each(|parameter| kinds_of.entry(parameter.name).or_default().push(kind.name));
    }
    let parameters = kinds_of.into_iter().map(|(name, kinds)| (name, format!("For {}.", kinds.join(", "))));
    let property = |(name, description): (&str, String)| {
        let mut schema = Text::json_schema(generator);
        schema.insert("description".into(), description.into());
        (name.to_owned(), schema.into())
    };
    let properties =
        [("kind", format!("One of {}.", kind_names()))].into_iter().chain(parameters).map(property);
    json_schema!({
        "type": ["object", "string"],
        "properties": properties.collect::<serde_json::Map<_, _>>(),
        "patternProperties": json!({ TEMPLATE: {} }),
        "additionalProperties": false,
        "required": ["kind"],
        "errorMessage": "expected a qdisc's name, or a mapping with `kind`",
    })
});

fn kind_names() -> String {
    Vec::from_iter(KINDS.iter().map(|kind| kind.name)).join(", ")
}

impl Shape for QdiscKeys {
    fn read(node: &Node) -> Option<Self> {
        if let Some(line) = Text::read(node) {
            let word = |word: &str| Text { text: word.into(), origin: line.origin.clone() };
            let mut words = line.text.split_whitespace().map(word);
            let kind = words.next().unwrap_or_else(|| word(""));
            return Some(Self {
                kind,
                parameters: std::iter::from_fn(|| Some((words.next()?, words.next()))).collect(),
            });
        }
        // Part of a qdisc would be another qdisc, so one with a template in it waits until that is rendered.
        let Map(entries) = Map::<Text>::read(node).filter(|map| map.0.len() == node.entries().len())?;
        let parameters = entries.into_iter().filter(|(name, _)| name.text != "kind");
        let parameters = parameters.map(|(name, value)| (name, Some(value))).collect();
        Some(Self { kind: Text::read(node.get("kind")?)?, parameters })
    }
}

impl QdiscKeys {
    pub fn origin(&self) -> &Origin {
        &self.kind.origin
    }

    pub fn checked(&self) -> Result<Qdisc, Diagnostic> {
        let name = self.kind.line()?;
        let kind = KINDS.iter().find(|kind| kind.name == name).ok_or_else(|| {
            self.kind
                .error(format!("kerntune cannot set the qdisc `{name}`"))
                .help(format!("it sets {}", kind_names()))
        })?;
        let mut qdisc = Qdisc::new(kind);
        for (at, (key, value)) in self.parameters.iter().enumerate() {
            let parameter = kind.parameter(key.line()?).ok_or_else(|| {
                let known = kind.parameters.iter().map(|parameter| parameter.name);
                key.error(format!("{name} has no parameter `{}`", key.text)).suggest(&key.text, known)
            })?;
            if self.parameters[..at].iter().any(|(earlier, _)| earlier.text == key.text) {
                return Err(key.error(format!("`{}` is given twice", key.text)));
            }
            let value = value.as_ref().ok_or_else(|| key.error(format!("`{}` needs a value", key.text)))?;
            qdisc.set(parameter, parameter.checked(value.line()?).map_err(|why| value.error(why))?);
        }
        Ok(qdisc)
    }
}
