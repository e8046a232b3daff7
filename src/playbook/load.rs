//! Follows includes, and checks everything that does not depend on a host.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Scope;
use super::desired::Desired;
use super::document::Document;
use super::template::{HOST_NAMES, Template, TemplateMode};
use super::templated::{Templated, each_scalar};
use super::{Inclusion, Playbook, PlaybookFile, builtin, check, measure, rollout, tuning};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin, Severity};
use crate::base::yaml::{self, Content, Duplicates, Node, Var};
use crate::inventory::{SharedVars, Variable, Vars, is_connection_variable};
use crate::playbook::sections::shape::{Shape, items};

const MAX_DEPTH: usize = 16;
const MAX_INCLUDES: usize = 1000;
const MAX_BYTES: usize = 1 << 20;

/// A playbook's text, and a path that is the same however the file was reached.
pub struct Contents {
    pub identity: PathBuf,
    pub text: String,
}

/// Reads a playbook's file. The caller supplies it, so that loading does no I/O of its own.
pub type ReadPlaybook<'a> = &'a dyn Fn(&Path) -> Result<Contents, Diagnostic>;

impl Playbook {
    /// Loads a playbook and its includes. `path` may be `builtin:NAME`. Returns `None` if it adds any error
    /// to `diagnostics`.
    pub fn load(path: &Path, read: ReadPlaybook, diagnostics: &mut Diagnostics) -> Option<Self> {
        let mut found = Diagnostics::default();
        let playbook = Self::load_leniently(path, read, &mut found).filter(|_| !found.has_errors());
        diagnostics.extend(found);
        playbook
    }

    /// A playbook that includes no file but built-in ones. `file` is its name in messages.
    pub fn from_text(file: &str, text: &str, diagnostics: &mut Diagnostics) -> Option<Self> {
        let read = |path: &Path| match path == Path::new(file) {
            true => Ok(Contents { identity: path.into(), text: text.into() }),
            false => Err(Diagnostic::error(format!("only `{}NAME` can be included here", builtin::PREFIX))),
        };
        Self::load(Path::new(file), &read, diagnostics)
    }

    /// What a playbook with no template and no pattern asks of any host, or its first error.
    pub fn desired_of_text(file: &str, text: &str) -> Result<Desired, String> {
        let mut diagnostics = Diagnostics::default();
        let (host, shared, facts) = (Default::default(), Default::default(), Default::default());
        let desired = Self::from_text(file, text, &mut diagnostics).and_then(|playbook| {
            let bound = playbook.bind(&Default::default(), &shared).ok()?;
            Some(bound.desired(Scope { host: &host, shared: &shared, facts: &facts }, &mut diagnostics))
        });
        let error = diagnostics.0.into_iter().find(|problem| problem.severity == Severity::Error);
        match (desired, error) {
            (Some(desired), None) => Ok(desired),
            (_, error) => Err(error.map(|error| error.message).unwrap_or_default()),
        }
    }

    /// Like `load`, but leaves out the parts that have errors, so that the rest can be checked further.
    pub(super) fn load_leniently(
        path: &Path,
        read: ReadPlaybook,
        diagnostics: &mut Diagnostics,
    ) -> Option<Self> {
        let mut resolver = IncludeResolver {
            read,
            diagnostics,
            files: vec![],
            opened: HashMap::new(),
            inclusions: vec![],
            trail: vec![],
            seen: HashSet::new(),
            includes: 0,
        };
        resolver.include(path, None, &[], &Vars::new());
        let mut playbook =
            Self { files: resolver.files, inclusions: resolver.inclusions, facts_used: Default::default() };
        playbook.files.first()?;
        playbook.facts_used = playbook.facts_reached(None, &SharedVars::default());
        Some(playbook)
    }
}

struct IncludeResolver<'a> {
    read: ReadPlaybook<'a>,
    diagnostics: &'a mut Diagnostics,
    files: Vec<PlaybookFile>,
    /// The index of each file by its identity, or `None` if it could not be parsed.
    opened: HashMap<PathBuf, Option<usize>>,
    inclusions: Vec<Inclusion>,
    /// The files that lead to the one being read.
    trail: Vec<usize>,
    /// The inclusions so far: each file, with the files whose `hosts` narrowed it.
    seen: HashSet<(usize, Vec<usize>)>,
    includes: usize,
}

impl IncludeResolver<'_> {
    fn include(
        &mut self,
        path: &Path,
        origin: Option<&Origin>,
        outer: &[(usize, Arc<Vars>)],
        overrides: &Vars,
    ) {
        let index = match self.open(path) {
            Ok(Some(index)) => index,
            Ok(None) => return,
            Err(error) => {
                let origin = error.origin.clone().or(origin.cloned());
                return self.diagnostics.push(Diagnostic { origin, ..error });
            }
        };
        let file = &self.files[index];
        let mut vars = file.vars.clone();
        vars.extend(overrides.clone());
        let vars = Arc::new(vars);
        let mut narrowed_by = outer.to_vec();
        narrowed_by.extend(file.hosts.is_some().then(|| (index, vars.clone())));
        if !self.seen.insert((index, narrowed_by.iter().map(|(file, _)| *file).collect())) {
            return;
        }
        self.trail.push(index);
        for (included, origin) in file.includes.clone() {
            self.include(&included, Some(&origin), &narrowed_by, &vars);
        }
        self.trail.pop();
        self.inclusions.push(Inclusion { file: index, vars, narrowed_by });
    }

    fn open(&mut self, path: &Path) -> Result<Option<usize>, Diagnostic> {
        self.includes += 1;
        if self.includes > MAX_INCLUDES {
            return Err(Diagnostic::error(format!(
                "there are more includes than the limit of {MAX_INCLUDES}"
            )));
        }
        let name = path.to_string_lossy();
        let Contents { identity, text } = match name.strip_prefix(builtin::PREFIX) {
            Some(name) => Contents { identity: path.into(), text: builtin::find(name)?.text.into() },
            None => (self.read)(path)?,
        };
        let known = self.opened.get(&identity).copied();
        if let Some(start) = self.trail.iter().position(|&index| known == Some(Some(index))) {
            let names: Vec<_> =
                self.trail[start..].iter().map(|&index| &*self.files[index].path).chain([&*name]).collect();
            return Err(Diagnostic::error(format!("playbooks include each other: {}", names.join(" -> "))));
        }
        if self.trail.len() > MAX_DEPTH {
            return Err(Diagnostic::error(format!(
                "includes are nested deeper than the limit of {MAX_DEPTH}"
            )));
        }
        if text.len() > MAX_BYTES {
            return Err(Diagnostic::error(format!(
                "{name} is larger than a playbook's limit of {} MiB",
                MAX_BYTES >> 20
            )));
        }
        Ok(known.unwrap_or_else(|| {
            let index = parse(path, &text, self.files.is_empty(), self.diagnostics).map(|file| {
                self.files.push(file);
                self.files.len() - 1
            });
            self.opened.insert(identity, index);
            index
        }))
    }
}

fn parse(path: &Path, text: &str, is_top: bool, diagnostics: &mut Diagnostics) -> Option<PlaybookFile> {
    let name = path.to_string_lossy();
    let root = yaml::parse(&name, text, Duplicates::Refuse).or_else(|errors| {
        diagnostics.extend(errors);
        // Parse again with repeated keys allowed, to report the other errors too.
        yaml::parse(&name, text, Duplicates::LastWins)
    });
    let root = root.ok()?;
    check::PLAYBOOK.check(&root, diagnostics);
    check_tags(&root, diagnostics);
    let document = Document::read(&root)?;
    let rollout = document.rollout.map(|rollout| {
        if !is_top {
            let warning = Diagnostic::warning("this `rollout` is ignored: only the top playbook's counts");
            diagnostics.push(warning.at(&rollout.0.origin));
        }
        rollout::RolloutSource::new(rollout.0, diagnostics)
    });
    for include in root.get("include").map(Node::items).unwrap_or_default() {
        if include.template().is_some() {
            let error = Diagnostic::error("an include cannot be a template").at(&include.origin);
            diagnostics.push(error.help("include it always, and give its tunings a `when`"));
        }
    }
    let take_over = document.take_over.map(|daemons| (take_over_tuning(daemons.0), 0));
    let tunings =
        take_over.into_iter().chain(document.tunings.into_iter().flat_map(|tunings| tunings.0).zip(1..));
    let own_name = document.name.and_then(|name| name.0.text().map(str::to_owned)).unwrap_or_default();
    let former_names = items(document.formerly);
    if let Some(same) = former_names.iter().find(|former| former.0.text() == Some(&own_name)) {
        diagnostics.push(Diagnostic::error("`formerly` is the playbook's own name").at(&same.0.origin));
    }
    Some(PlaybookFile {
        path: name.into(),
        name: own_name,
        formerly: former_names.iter().filter_map(|former| former.0.text().map(str::to_owned)).collect(),
        hosts: document.hosts.map(|hosts| Templated::new(hosts.0, diagnostics)),
        vars: document.vars.map(|vars| variables(&vars.0, diagnostics)).unwrap_or_default(),
        includes: items(document.include)
            .into_iter()
            .map(|include| (beside(path, &include.text), include.origin))
            .collect(),
        tunings: tunings
            .filter_map(|(node, number)| tuning::TuningSource::new(node, number, diagnostics))
            .collect(),
        rollout,
        measure: document.measure.and_then(|measure| measure::MeasureSource::new(measure.0, diagnostics)),
    })
}

/// The tuning that a playbook's own `take_over` stands for.
fn take_over_tuning(daemons: Node) -> Node {
    let origin = daemons.origin.clone();
    let word = |text: &str| Node {
        origin: origin.clone(),
        content: Content::Scalar { text: text.into(), plain: true, tag: None },
    };
    let entries = vec![(word("name"), word("Take over from daemons")), (word("take_over"), daemons)];
    Node { origin, content: Content::Map(entries) }
}

fn beside(including: &Path, include: &str) -> PathBuf {
    if include.starts_with(builtin::PREFIX) {
        include.into()
    } else if including.to_string_lossy().starts_with(builtin::PREFIX) {
        format!("{}{}", builtin::PREFIX, Path::new(include).file_stem().unwrap_or_default().to_string_lossy())
            .into()
    } else {
        including.with_file_name(include.trim_start_matches("./"))
    }
}

/// Refuses unknown YAML tags. YAML takes an unquoted pattern such as `!db` for a tag, and it would be lost
/// silently.
fn check_tags(root: &Node, diagnostics: &mut Diagnostics) {
    for (key, value) in root.entries() {
        let is_known = |tag: &str| {
            tag == "!unsafe" || tag.starts_with("!!") || (tag == "!vault" && key.text() == Some("vars"))
        };
        each_scalar(value, &mut |node| {
            if let Content::Scalar { tag: Some(tag), .. } = &node.content
                && !is_known(tag)
            {
                // The message does not show the tag, which may be a password that starts with `!`.
                let error = Diagnostic::error("this YAML tag has no meaning here").at(&node.origin);
                diagnostics.push(error.help("text that starts with `!` needs quotes"));
            }
        });
    }
}

/// Reads a playbook's `vars`. A broken template there is a warning, and becomes an error only where the
/// variable is used.
fn variables(vars: &Node, diagnostics: &mut Diagnostics) -> Vars {
    let mut problems = Diagnostics::default();
    each_scalar(vars, &mut |node| {
        if let Some(source) = node.template() {
            Template::checked(source, TemplateMode::Value, &node.origin, &mut problems);
        }
    });
    diagnostics
        .0
        .extend(problems.0.into_iter().map(|problem| Diagnostic { severity: Severity::Warning, ..problem }));
    let variable = |(key, value): &(Node, Node)| {
        let name = key.text().unwrap_or_default();
        if HOST_NAMES.contains(&name) {
            diagnostics.push(Diagnostic::error(format!("`{name}` is set by kerntune")).at(&key.origin));
        } else if is_connection_variable(name) {
            let error =
                Diagnostic::error(format!("`{name}` in a playbook would not change how hosts are reached"));
            diagnostics.push(error.at(&key.origin).help("set it in the inventory, in group_vars or with -e"));
        } else if name.starts_with(|c: char| c.is_ascii_digit())
            || name.contains(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        {
            let error = Diagnostic::error(format!("no template could read a variable named `{name}`"))
                .at(&key.origin);
            diagnostics.push(error.help("use letters, digits and `_`, and do not start with a digit"));
        }
        (name.to_owned(), Variable::at(Var::from_node(value), &key.origin))
    };
    vars.entries().iter().map(variable).collect()
}
