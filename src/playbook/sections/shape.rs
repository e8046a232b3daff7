//! The types that a playbook is made of. Each gives its JSON Schema, and reads a node that fits it.
//!
//! The schemas list several types instead of using `anyOf`, so that a violation has one cause and one place.
//! `errorMessage` is what editors show for it, and we do too.

use schemars::{JsonSchema, Schema, json_schema};
use serde_json::json;

use crate::base::diagnostic::{Diagnostic, Origin};
use crate::base::yaml::Node;

/// Matches text that holds a template.
pub const TEMPLATE: &str = r"\{[{%]";

/// A part of a playbook that has a JSON Schema and can be read from a YAML node.
pub trait Shape: JsonSchema + Sized {
    /// `None` for a template that is not yet rendered, and for what the schema refuses.
    fn read(node: &Node) -> Option<Self>;
}

/// Implements `JsonSchema` with an expression.
macro_rules! schema {
    ($name:ident $(<$item:ident>)?, |$generator:pat_param| $schema:expr) => {
        impl $(<$item: schemars::JsonSchema>)? schemars::JsonSchema for $name $(<$item>)? {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn json_schema($generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                $schema
            }
        }
    };
}
pub(crate) use schema;

/// Defines a mapping with fixed keys. Each field is read as an `Option`, and its comment is its description.
macro_rules! mapping {
    ($(#[$meta:meta])* $vis:vis struct $name:ident { $($(#[$doc:meta])+ $field:ident: $shape:ty,)+ }) => {
        #[derive(schemars::JsonSchema)]
        #[schemars(deny_unknown_fields, transform = $crate::playbook::sections::shape::fixed_keys)]
        $(#[$meta])*
        $vis struct $name {
            $($(#[$doc])+ #[schemars(required)] pub $field: Option<$shape>,)+
        }

        impl $crate::playbook::sections::shape::Shape for $name {
            fn read(node: &$crate::base::yaml::Node) -> Option<Self> {
                let field = |name: &str| node.get(name.trim_start_matches("r#"));
                matches!(node.content, $crate::base::yaml::Content::Map(_)).then(|| Self {
                    $($field: field(stringify!($field)).and_then($crate::playbook::sections::shape::Shape::read),)+
                })
            }
        }
    };
}
pub(crate) use mapping;

/// Defines a section that is one list or one mapping of names.
macro_rules! section {
    ($(#[$doc:meta])+ pub struct $name:ident($shape:ty);) => {
        $(#[$doc])+
        #[derive(schemars::JsonSchema)]
        pub struct $name($shape);

        impl $crate::playbook::sections::shape::Shape for $name {
            fn read(node: &$crate::base::yaml::Node) -> Option<Self> {
                $crate::playbook::sections::shape::Shape::read(node).map(Self)
            }
        }
    };
}
pub(crate) use section;

/// Lets a mapping be empty or a template, and its keys be left out or be templates.
pub fn fixed_keys(schema: &mut Schema) {
    schema.remove("required");
    schema.insert("type".into(), json!(["object", "null", "string"]));
    schema.insert("pattern".into(), TEMPLATE.into());
    schema.insert("patternProperties".into(), json!({ TEMPLATE: {} }));
    schema.insert("additionalProperties".into(), false.into());
    schema.insert("errorMessage".into(), "expected a mapping".into());
}

pub fn require(keys: &'static [&'static str]) -> impl FnMut(&mut Schema) {
    move |schema| {
        schema.insert("type".into(), json!(["object", "string"]));
        schema.insert("required".into(), json!(keys));
    }
}

/// A scalar that is spelled as `pattern` says, or is a template.
pub fn spelled(pattern: &str, expected: &str) -> Schema {
    json_schema!({
        "type": ["string", "number"],
        "pattern": format!("^(?:{pattern})$|{TEMPLATE}"),
        "minimum": 0,
        "errorMessage": format!("expected {expected}"),
    })
}

/// Any scalar, as it was spelled.
#[derive(Clone, Debug)]
pub struct Text {
    pub text: String,
    pub origin: Origin,
}

schema!(
    Text,
    |_| json_schema!({ "type": ["string", "number", "boolean"], "errorMessage": "expected one value" })
);

impl Shape for Text {
    fn read(node: &Node) -> Option<Self> {
        let text = node.text().filter(|_| !node.is_null() && node.template().is_none())?;
        Some(Self { text: text.trim_matches([' ', '\t', '\n']).into(), origin: node.origin.clone() })
    }
}

impl Text {
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(&self.origin)
    }

    /// The text, if it can be part of one line of a file.
    pub fn line(&self) -> Result<&str, Diagnostic> {
        const LONGEST: usize = 4095;
        match self.text.chars().find(|&c| c != '\t' && c.is_control()) {
            Some('\n') => Err(self.error("this value must be one line")),
            Some(c) => {
                Err(self.error(format!("this value holds the control character {}", c.escape_debug())))
            }
            None if self.text.contains(crate::base::diagnostic::is_invisible) => {
                Err(self.error("this value holds an invisible character").help("type it again"))
            }
            None if self.text.len() > LONGEST => {
                Err(self.error(format!("this value is longer than the limit of {LONGEST} bytes")))
            }
            None => Ok(&self.text),
        }
    }
}

/// On or off, in any of the usual spellings.
#[derive(Clone, Copy)]
pub struct Switch(pub bool);

impl Switch {
    pub fn parse(text: &str) -> Option<Self> {
        match text.to_ascii_lowercase().as_str() {
            "on" | "yes" | "y" | "true" | "1" => Some(Self(true)),
            "off" | "no" | "n" | "false" | "0" => Some(Self(false)),
            _ => None,
        }
    }

    pub fn word(self) -> &'static str {
        if self.0 { "on" } else { "off" }
    }
}

schema!(Switch, |_| {
    let words = "[01YyNn]|[Oo][Nn]|[Oo][Ff][Ff]|[Yy][Ee][Ss]|[Nn][Oo]|[Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]";
    let mut schema = spelled(words, "on or off");
    schema.insert("type".into(), json!(["string", "integer", "boolean"]));
    schema.insert("maximum".into(), 1.into());
    schema.insert("examples".into(), json!(["on", "off"]));
    schema
});

impl Shape for Switch {
    fn read(node: &Node) -> Option<Self> {
        Self::parse(node.text()?)
    }
}

/// A value that has no origin of its own, with one.
pub struct Placed<T>(pub T, pub Origin);

schema!(Placed<T>, |generator| T::json_schema(generator));

impl<T: Shape> Shape for Placed<T> {
    fn read(node: &Node) -> Option<Self> {
        Some(Self(T::read(node)?, node.origin.clone()))
    }
}

/// A whole decimal number. One with a leading zero is refused: some would read it as octal.
pub struct Count(pub u32, pub Origin);

pub const COUNT: &str = "0|[1-9][0-9]{0,8}";

schema!(Count, |_| spelled(COUNT, "a whole number"));

impl Shape for Count {
    fn read(node: &Node) -> Option<Self> {
        Some(Self(node.text()?.parse().ok()?, node.origin.clone()))
    }
}

/// A list, or its one item.
pub struct List<T>(pub Vec<T>);

schema!(List<T>, |generator| {
    let item = generator.subschema_for::<T>();
    let mut schema = item.clone();
    schema.remove("description");
    if let Some(types) = schema.get_mut("type").and_then(|types| types.as_array_mut()) {
        types.retain(|name| name != "null");
        types.extend([json!("array"), json!("null")]);
    }
    let expected = item.get("errorMessage").and_then(|message| message.as_str()).unwrap_or_default();
    schema.insert("errorMessage".into(), format!("{expected} or a list").into());
    schema.insert("items".into(), item.into());
    schema
});

impl<T: Shape> Shape for List<T> {
    fn read(node: &Node) -> Option<Self> {
        Some(Self(node.items().iter().filter_map(T::read).collect()))
    }
}

/// A mapping whose keys the user chooses.
pub struct Map<T>(pub Vec<(Text, T)>);

schema!(Map<T>, |generator| json_schema!({
    "type": ["object", "null", "string"],
    "pattern": TEMPLATE,
    "additionalProperties": generator.subschema_for::<T>(),
    "errorMessage": "expected a mapping",
}));

impl<T: Shape> Shape for Map<T> {
    fn read(node: &Node) -> Option<Self> {
        let entry = |(key, value): &(Node, Node)| {
            let text = key.text().filter(|_| key.template().is_none())?.into();
            Some((Text { text, origin: key.origin.clone() }, T::read(value)?))
        };
        Some(Self(node.entries().iter().filter_map(entry).collect()))
    }
}

/// The items of a list that may have been left out.
pub fn items<T>(list: Option<List<T>>) -> Vec<T> {
    list.map(|list| list.0).unwrap_or_default()
}

/// The entries of a mapping that may have been left out.
pub fn entries<T>(map: Option<Map<T>>) -> Vec<(Text, T)> {
    map.map(|map| map.0).unwrap_or_default()
}
