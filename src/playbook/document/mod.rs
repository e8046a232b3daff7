//! The keys of a playbook, from which its JSON Schema is made.

pub mod measure;
pub mod rollout;

use std::sync::LazyLock;

use schemars::generate::SchemaSettings;
use schemars::{Schema, json_schema};
use serde_json::{Value, json};

use self::measure::MeasureKeys;
use self::rollout::RolloutKeys;
use crate::base::yaml::Node;
use crate::playbook::harm_keys::HarmWord;
use crate::playbook::sections::shape::{List, Shape, Switch, Text, mapping, require, schema};
use crate::playbook::sections::{SECTIONS, TakeOver};

pub static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<Document>().to_value();
    unwrap_descriptions(&mut schema);
    schema
});

mapping! {
    /// A kerntune playbook: the kernel, NIC and idle settings that some hosts should have.
    #[allow(dead_code, reason = "the schema alone checks `version`")]
    #[schemars(title = "kerntune playbook", transform = require(&["name"]), transform = without_templates)]
    pub struct Document {
        /// Owns this playbook's settings on each host, and those of all that it includes. Under a new name it
        /// is another playbook, unless it has `formerly`.
        name: Name,
        /// Earlier names of this playbook. It takes over the settings that they own. Only the top playbook's counts.
        formerly: List<Name>,
        /// The version of the playbook format: 1.
        version: PlaybookVersion,
        /// An Ansible pattern of hosts and groups, like `web:&prod`. The default is `all`. Its templates see
        /// `vars` and `-e`.
        hosts: Expressions,
        /// Defaults for variables. The including playbook overrides them, then the inventory, then `-e`.
        vars: VariableDefaults,
        /// Playbooks whose tunings come first: paths relative to this file, or `builtin:NAME`. Their `hosts`
        /// and `vars` apply to their tunings.
        include: List<Text>,
        /// Daemons to stop and mask, because the playbook does their work: `tuned`, `irqbalance`. A rollback starts
        /// them again. For only some hosts, put it in a tuning.
        take_over: Raw<TakeOver>,
        /// Groups of settings, each with a purpose and a condition.
        tunings: TuningList,
        /// How changes are paced and guarded. Only the top playbook's counts. Its templates see `vars` and
        /// `-e`; those of hooks also see the host.
        rollout: Raw<RolloutKeys>,
        /// The benchmark for `kerntune measure` and `bisect`. Only the top playbook's counts. Its templates see `vars` and
        /// `-e`; the command's also see the host.
        measure: Raw<MeasureKeys>,
    }
}

mapping! {
    /// A group of settings, with its purpose and its condition.
    #[schemars(transform = without_templates, transform = add_sections)]
    pub struct TuningKeys {
        /// What plans and messages call this tuning.
        name: Text,
        /// The reason, or a link to it. Shown in the plan.
        why: Prose,
        /// What it costs. Shown in the plan.
        tradeoff: Prose,
        /// The gain that was reported for it, and by whom.
        effect: Prose,
        /// Shown for each host that the tuning applies to. It changes nothing.
        advice: Prose,
        /// How much a host without this tuning is likely to lose. `audit` ranks its findings by it. The default is
        /// `medium`.
        harm: HarmWord,
        /// The only live values that `audit` reports: patterns, or `<N` for the whole numbers below N. Without it,
        /// any value but the wanted one is a finding. Plans ignore it.
        bad_values: List<Text>,
        /// A pattern that narrows the playbook's `hosts`.
        hosts: Expressions,
        /// A Jinja expression of facts and variables, or a list of which all must hold. Where it turns false,
        /// the settings go back to what they were.
        when: Expressions,
        /// What a host cannot take is skipped with a note, instead of blocking the host. A conflict with
        /// another file, daemon or playbook still blocks.
        optional: Switch,
        /// Wins over earlier tunings. Without it, a disagreement is an error.
        r#override: Switch,
        /// Proof of effect, checked once the settings are live. If it fails after a change the run is undone;
        /// with nothing left to change, the host is blocked.
        expect: List<Expectation>,
    }
}

mapping! {
    /// A file that proves that a tuning has taken effect.
    #[schemars(transform = require(&["file", "equals"]))]
    pub struct Expectation {
        /// A path on the host. It may have wildcards, and every match is checked.
        file: Text,
        /// What the file must hold.
        equals: Text,
        /// Paths or patterns to leave out.
        except: List<Text>,
        /// Passes when no file matches. Otherwise one must.
        if_present: Switch,
    }
}

/// Forbids a template in place of this mapping. Its keys decide which templates are rendered, so they must be
/// known first.
pub fn without_templates(schema: &mut Schema) {
    schema.insert("type".into(), json!(["object"]));
    schema.remove("pattern");
    schema.remove("patternProperties");
}

fn add_sections(schema: &mut Schema) {
    let mut generator =
        SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true).into_generator();
    if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        properties.extend(
            SECTIONS.iter().map(|section| (section.key.into(), (section.schema)(&mut generator).into())),
        );
    }
}

/// Joins the lines of each description. They come from wrapped doc comments, and editors do their own
/// wrapping.
fn unwrap_descriptions(schema: &mut Value) {
    for (key, value) in schema.as_object_mut().into_iter().flatten() {
        match value {
            Value::String(text) if key == "description" => *text = text.replace('\n', " "),
            _ => unwrap_descriptions(value),
        }
    }
}

/// The schema for editors, in which a mapping's `errorMessage` is renamed. An editor would show it for an
/// unknown or missing key too, instead of naming the key.
pub fn for_editors(schema: &Value) -> Value {
    let Value::Object(entries) = schema else { return schema.clone() };
    let has_fixed_keys = schema["additionalProperties"] == false;
    let entry = |(key, value): (&String, &Value)| {
        let key = if has_fixed_keys && key == "errorMessage" { "patternErrorMessage" } else { key };
        (key.to_owned(), for_editors(value))
    };
    Value::Object(entries.iter().map(entry).collect())
}

/// The value of `tunings`. Each is kept as it was written, to be rendered later.
pub struct TuningList(pub Vec<Node>);

schema!(TuningList, |generator| json_schema!({
    "type": ["array", "null"],
    "items": generator.subschema_for::<TuningKeys>(),
    "errorMessage": "expected a list",
}));

impl Shape for TuningList {
    fn read(node: &Node) -> Option<Self> {
        Some(Self(node.items().to_vec()))
    }
}

/// A part that is kept as it was written, to be rendered later and then read as `T`.
pub struct Raw<T>(pub Node, std::marker::PhantomData<T>);

schema!(Raw<T>, |generator| T::json_schema(generator));

impl<T: Shape> Shape for Raw<T> {
    fn read(node: &Node) -> Option<Self> {
        Some(Self(node.clone(), std::marker::PhantomData))
    }
}

/// Defines shapes that keep their node, and differ only in their schema.
macro_rules! nodes {
    ($(struct $name:ident: $schema:tt,)+) => {$(
        #[allow(dead_code, reason = "some are there for their schema alone")]
        pub struct $name(pub Node);

        schema!($name, |_| json_schema!($schema));

        impl Shape for $name {
            fn read(node: &Node) -> Option<Self> {
                Some(Self(node.clone()))
            }
        }
    )+};
}

nodes! {
    struct Name: {
        "type": ["string", "number"],
        "pattern": "^[A-Za-z0-9_]([A-Za-z0-9_. -]*[A-Za-z0-9_])?$",
        "maxLength": 100,
        "errorMessage": "expected a name of up to 100 letters, digits, spaces, `.`, `-` and `_`",
    },
    struct PlaybookVersion: {
        "type": ["integer", "string"],
        "enum": [1, "1"],
        "errorMessage": "expected 1, the only playbook format that this kerntune reads",
    },
    struct VariableDefaults: { "type": ["object", "null"], "errorMessage": "expected a mapping" },
    struct Prose: { "type": ["string", "number", "boolean", "null"], "errorMessage": "expected text" },
    struct Expressions: {
        "type": ["string", "number", "boolean", "array"],
        "items": { "type": ["string", "number", "boolean"], "errorMessage": "expected text" },
        "errorMessage": "expected text or a list",
    },
}
