//! Rules for the layout of src/: the order of the layers, no import circles, and one meaning for a name.
#![allow(clippy::unwrap_used)]

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, Meta, UseTree};

/// Each command has one of these, with the same meaning: its arguments, and the document that it prints.
const PER_COMMAND: &[&str] = &["Args", "Report"];

/// The segments of a Rust path. A module's own path leaves out `crate`.
type Segments = Vec<String>;

#[derive(Default)]
struct Module {
    /// Whether it is compiled only for tests, which may build their input with any module.
    is_test: bool,
    /// Submodules, in the order of their declarations.
    children: Vec<String>,
    types: Vec<String>,
    /// Functions, constants and statics.
    values: Vec<String>,
    /// What each `use` brings into scope, by its name here.
    imports: BTreeMap<String, Segments>,
    globs: Vec<Segments>,
    /// Every path that its code names, outside tests.
    paths: BTreeSet<Segments>,
}

/// Every module of a crate, by its path.
#[derive(Default)]
struct Tree(BTreeMap<Segments, Module>);

static KERNTUNE: LazyLock<Tree> = LazyLock::new(|| Tree::parse(include_str!("../src/lib.rs")));

/// Fills a `Tree` from syntax. It reads `mod name;` from the files under `src`.
struct Collector<'a> {
    src: &'a Path,
    tree: Tree,
    current: Segments,
    in_test: bool,
}

impl Collector<'_> {
    fn module(&mut self) -> &mut Module {
        self.tree.0.entry(self.current.clone()).or_default()
    }

    fn note(&mut self, path: Segments) {
        if !self.in_test && !path.is_empty() {
            self.module().paths.insert(path);
        }
    }

    fn note_use(&mut self, mut path: Segments, tree: &UseTree) {
        let (last, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.note_use(path, &step.tree);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|member| self.note_use(path.clone(), member));
            }
            UseTree::Glob(_) => {
                self.module().globs.push(path.clone());
                return self.note(path);
            }
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        if last != "self" {
            path.push(last.to_string());
        }
        let name = alias.unwrap_or_else(|| path.last().unwrap().clone());
        self.module().imports.insert(name, path.clone());
        self.note(path);
    }

    /// Finds the paths in a macro's or an attribute's arguments, which syn leaves as tokens.
    fn note_tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Segments::new(), 0);
        for token in tokens {
            match token {
                TokenTree::Punct(mark) if mark.as_char() == ':' => colons += 1,
                TokenTree::Ident(name) if colons == 2 => {
                    path.push(name.to_string());
                    colons = 0;
                }
                // A type that a macro defines.
                TokenTree::Ident(name) if path == ["struct"] || path == ["enum"] => {
                    self.module().types.push(name.to_string());
                    path.clear();
                }
                token => {
                    self.note(std::mem::take(&mut path));
                    colons = 0;
                    match token {
                        TokenTree::Ident(name) => path.push(name.to_string()),
                        TokenTree::Group(group) => self.note_tokens(group.stream()),
                        _ => {}
                    }
                }
            }
        }
        self.note(path);
    }
}

fn is_for_tests(item: &Item) -> bool {
    let attributes = match item {
        Item::Const(item) => &item.attrs,
        Item::Fn(item) => &item.attrs,
        Item::Impl(item) => &item.attrs,
        Item::Mod(item) => &item.attrs,
        Item::Use(item) => &item.attrs,
        _ => return false,
    };
    attributes.iter().any(
        |attribute| matches!(&attribute.meta, Meta::List(list) if list.path.is_ident("cfg") && list.tokens.to_string() == "test"),
    )
}

impl Visit<'_> for Collector<'_> {
    fn visit_item(&mut self, item: &Item) {
        let was_in_test = self.in_test;
        self.in_test |= is_for_tests(item);
        match item {
            Item::Struct(syn::ItemStruct { ident, .. })
            | Item::Enum(syn::ItemEnum { ident, .. })
            | Item::Trait(syn::ItemTrait { ident, .. })
            | Item::Type(syn::ItemType { ident, .. }) => self.module().types.push(ident.to_string()),
            Item::Fn(syn::ItemFn { sig: syn::Signature { ident, .. }, .. })
            | Item::Const(syn::ItemConst { ident, .. })
            | Item::Static(syn::ItemStatic { ident, .. }) => self.module().values.push(ident.to_string()),
            Item::Use(item) => self.note_use(vec![], &item.tree),
            _ => {}
        }
        visit::visit_item(self, item);
        self.in_test = was_in_test;
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        self.module().children.push(item.ident.to_string());
        self.current.push(item.ident.to_string());
        self.module().is_test = self.in_test;
        if item.content.is_some() {
            visit::visit_item_mod(self, item);
        } else {
            let stem = self.src.join(self.current.join("/"));
            let text = fs::read_to_string(stem.with_extension("rs"))
                .or_else(|_| fs::read_to_string(stem.join("mod.rs")));
            self.visit_file(&syn::parse_file(&text.unwrap()).unwrap());
        }
        self.current.pop();
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.note(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.note_tokens(call.tokens.clone());
        visit::visit_macro(self, call);
    }

    fn visit_attribute(&mut self, attribute: &Attribute) {
        if let Meta::List(list) = &attribute.meta {
            // serde and schemars take paths in quotes, as in `with = "crate::base::duration"`.
            let text = list.tokens.to_string();
            for quoted in text.split('"').skip(1).step_by(2) {
                self.note(quoted.split("::").map(String::from).collect());
            }
            self.note_tokens(list.tokens.clone());
        }
    }
}

/// Where a path leads.
struct Resolution {
    /// The modules that it passes through, re-exports included. The last is, or defines, what it names.
    trail: Vec<Segments>,
    is_module: bool,
}

/// For each module, the siblings that it imports, each with one place that does so.
type Imports = BTreeMap<Segments, BTreeMap<Segments, String>>;

impl Tree {
    fn parse(root: &str) -> Self {
        let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let mut collector = Collector { src: &src, tree: Self::default(), current: vec![], in_test: false };
        collector.visit_file(&syn::parse_file(root).unwrap());
        collector.tree
    }

    /// None for another crate's path, or a local name. `pending` holds the look-ups under way, since globs can loop.
    fn resolve(&self, from: &Segments, path: &[String], pending: &[(&Segments, &str)]) -> Option<Resolution> {
        let mut found = Resolution { trail: vec![from.clone()], is_module: true };
        for (index, name) in path.iter().enumerate() {
            let here = found.trail.last()?;
            let next = match name.as_str() {
                "self" => continue,
                "crate" => Resolution { trail: vec![vec![]], is_module: true },
                "super" => Resolution { trail: vec![here.split_last()?.1.into()], is_module: true },
                _ if index == 0 => self.look_up(here, name, pending)?,
                // What a module does not visibly hold, one of its macros defines.
                _ => self
                    .look_up(here, name, pending)
                    .unwrap_or(Resolution { trail: vec![], is_module: false }),
            };
            found.trail.extend(next.trail);
            found.is_module = next.is_module;
            if !found.is_module {
                break;
            }
        }
        Some(found)
    }

    fn look_up(&self, here: &Segments, name: &String, pending: &[(&Segments, &str)]) -> Option<Resolution> {
        let module = &self.0[here];
        if module.children.contains(name) {
            let child = here.iter().chain([name]).cloned().collect();
            return Some(Resolution { trail: vec![child], is_module: true });
        } else if module.types.contains(name) || module.values.contains(name) {
            return Some(Resolution { trail: vec![here.clone()], is_module: false });
        } else if pending.contains(&(here, name)) {
            return None;
        }
        let pending = [pending, &[(here, name)]].concat();
        if let Some(path) = module.imports.get(name) {
            return self.resolve(here, path, &pending);
        }
        module.globs.iter().find_map(|glob| {
            // A glob of an enum's variants leads to no module.
            let source = self.resolve(here, glob, &pending).filter(|source| source.is_module)?;
            let found = self.look_up(source.trail.last()?, name, &pending)?;
            Some(Resolution { trail: [source.trail, found.trail].concat(), ..found })
        })
    }

    /// An import by a module, or by anything inside it, counts for the first sibling on the path's trail.
    fn imports(&self) -> Imports {
        let mut imports = Imports::new();
        for (from, module) in self.0.iter().filter(|(_, module)| !module.is_test) {
            for path in &module.paths {
                // A single word that spells a module's name is a variable.
                let found = self.resolve(from, path, &[]).filter(|found| path.len() > 1 || !found.is_module);
                let Some(to) =
                    found.and_then(|found| found.trail.into_iter().find(|to| !from.starts_with(to)))
                else {
                    continue;
                };
                if let Some(importer) = from.get(..to.len()) {
                    let place = format!("{} names {}", from.join("::"), path.join("::"));
                    imports.entry(importer.into()).or_default().entry(to).or_insert(place);
                }
            }
        }
        imports
    }

    /// Imports of a top-level module that the root declares after the importer: both names, and the place.
    fn out_of_order(&self) -> Vec<(String, String, String)> {
        let position = |name: &String| self.0[&vec![]].children.iter().position(|layer| layer == name);
        let mut faults = vec![];
        for (from, imported) in self.imports().into_iter().filter(|(from, _)| from.len() == 1) {
            let later = imported.into_iter().filter(|(to, _)| position(&to[0]) > position(&from[0]));
            faults.extend(later.map(|(to, place)| (from[0].clone(), to[0].clone(), place)));
        }
        faults
    }

    /// The shortest circle through each module, as the sorted places of its imports, with the folder that holds it.
    fn circles(&self) -> BTreeSet<(Segments, Vec<String>)> {
        let imports = self.imports();
        let through = |start: &Segments| {
            let (mut queue, mut seen) = (VecDeque::from([(start, vec![])]), BTreeSet::new());
            while let Some((module, places)) = queue.pop_front() {
                for (next, place) in imports.get(module).into_iter().flatten() {
                    let mut places: Vec<String> = places.iter().chain([place]).cloned().collect();
                    if next == start {
                        places.sort();
                        return Some((start[..start.len() - 1].into(), places));
                    } else if seen.insert(next) {
                        queue.push_back((next, places));
                    }
                }
            }
            None
        };
        imports.keys().filter_map(through).collect()
    }

    /// Each name that several types have, with their modules.
    fn shared_type_names(&self, counts: impl Fn(&Segments, &str) -> bool) -> Vec<String> {
        let mut modules = BTreeMap::<_, Vec<_>>::new();
        for (path, module) in &self.0 {
            for name in module.types.iter().filter(|name| counts(path, name)) {
                modules.entry(name).or_default().push(path.join("::"));
            }
        }
        modules.retain(|_, modules| modules.len() > 1);
        modules.iter().map(|(name, modules)| format!("{name}: {}", modules.join(", "))).collect()
    }
}

#[test]
fn layers_import_only_from_those_declared_before_them() {
    let faults = KERNTUNE.out_of_order();
    assert!(faults.is_empty(), "these import a module that src/lib.rs declares later: {faults:#?}");
}

#[test]
fn siblings_do_not_import_each_other_in_a_circle() {
    let mut circles = KERNTUNE.circles();
    // The order of the top-level modules rules out a circle among them.
    circles.retain(|(folder, _)| !folder.is_empty());
    let circles: Vec<_> = circles.iter().map(|(_, places)| places.join("; ")).collect();
    assert!(circles.is_empty(), "move what both need to a file of its own: {circles:#?}");
}

fn shell_files(directory: &Path) -> Vec<std::path::PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { shell_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "sh")).collect()
}

/// A script is made of several files, and the later of two definitions would silently replace the other.
#[test]
fn no_two_shell_functions_share_a_name() {
    let mut defined = BTreeMap::new();
    for file in shell_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")) {
        let text = fs::read_to_string(&file).unwrap();
        let names =
            text.lines().filter(|line| line.starts_with("kt_")).filter_map(|line| line.split_once("() "));
        for (name, _) in names {
            assert_eq!(defined.insert(name.to_owned(), file.clone()), None, "{name} is also in {file:?}");
        }
    }
    assert!(defined.contains_key("kt_file"));
}

#[test]
fn no_two_types_share_a_name() {
    let shared = KERNTUNE.shared_type_names(|module, name| {
        let is_of_a_command = module.len() == 2 && ["cli", "report"].contains(&&*module[0]);
        !(is_of_a_command && PER_COMMAND.contains(&name))
    });
    assert!(shared.is_empty(), "give each of these a name that says what it is: {shared:#?}");
}

mod checker {
    use super::*;

    /// The circles of a folder `f` in which `b` imports `a`. `parent` and `a` are the code of `f` and of `a`.
    fn circles(parent: &str, a: &str) -> Vec<Vec<String>> {
        let b = "use super::a::A; pub struct B; pub fn run() {} pub mod deep { pub struct D; }";
        let root = format!("mod f {{ {parent} mod a {{ pub struct A; {a} }} mod b {{ {b} }} }}");
        Tree::parse(&root).circles().into_iter().map(|(_, places)| places).collect()
    }

    #[test]
    fn a_circle_is_found_in_each_form_of_import() {
        for (parent, a) in [
            ("", "use super::b::B;"),
            ("", "use super::b;"),
            ("", "use super::b::DefinedByAMacro;"),
            ("pub use b::DefinedByAMacro;", "use super::DefinedByAMacro;"),
            ("", "use super::b::*;"),
            ("", "use crate::f::b::deep::D;"),
            ("", "use self::super::b::B;"),
            ("", "use crate::{f::{a::A as Own, b::{self as other}}};"),
            ("", "fn x() { use super::b::B; }"),
            ("", "fn x() { super::b::run() }"),
            ("", "fn x(_: Vec<crate::f::b::B>) {}"),
            ("", "fn x() { vec![(1, super::b::run())]; }"),
            ("", "struct S { #[serde(default = \"super::b::run\")] x: u8 }"),
            ("", "use crate::f; fn x() { f::b::run() }"),
            ("", "mod inner { use super::super::b::B; }"),
            ("pub use b::B;", "use super::B;"),
            ("pub use self::b::{B as Renamed};", "use crate::f::Renamed;"),
            ("use b::deep;", "fn x() { super::deep::D::new() }"),
            ("pub use b::*;", "use super::B;"),
            ("pub use b::B;", "use super::*; fn x(_: B) {}"),
        ] {
            assert_eq!(circles(parent, a).len(), 1, "{parent} / {a}");
        }
    }

    #[test]
    fn other_mentions_make_no_circle() {
        for (parent, a) in [
            ("use b::B; pub struct Own(B);", "use super::Own;"),
            ("pub use b::*; pub struct Own;", "use super::Own;"),
            ("use std::fmt::Debug;", "use super::Debug;"),
            ("", "use other_crate::b::B;"),
            ("", "use super::*; fn x(b: u8) -> u8 { b }"),
            ("", "/// See [`super::b::B`].\nfn x() { \"super::b::B\"; }"),
            ("", "#[cfg(test)] mod tests { use super::super::b::B; }"),
            ("", "#[cfg(test)] use super::b::B;"),
            ("pub use a::*;", "pub use super::*; fn x(_: Unknown) {}"),
        ] {
            assert_eq!(circles(parent, a), Vec::<Vec<String>>::new(), "{parent} / {a}");
        }
    }

    #[test]
    fn a_long_circle_is_reported_once_with_its_folder_and_places() {
        let tree = Tree::parse(
            "mod f { mod g { mod a { use super::b; } mod b { use super::c; } mod c { use super::a; } mod d { use super::a; } } }",
        );
        let [(folder, places)] = Vec::from_iter(tree.circles()).try_into().unwrap();
        assert_eq!(folder, ["f", "g"]);
        assert_eq!(places, ["f::g::a names super::b", "f::g::b names super::c", "f::g::c names super::a"]);
    }

    #[test]
    fn only_an_import_of_a_later_layer_is_out_of_order() {
        let tree = Tree::parse(
            "mod z { mod inner { use crate::run; } } mod m { use crate::z; } mod a { pub fn run() {} } pub use a::run;",
        );
        assert_eq!(tree.out_of_order(), [("z".into(), "a".into(), "z::inner names crate::run".into())]);
    }

    #[test]
    fn types_of_every_sort_can_share_a_name() {
        let tree = Tree::parse(
            "mod a { struct X; type Y = u8; impl T for X { type Z = u8; } }
             mod b { fn f() { enum X {} } trait Y {} use super::a::X as Z; struct Z2; }
             mod c { struct Z; mapping! { pub struct Y { key: X } } }",
        );
        assert_eq!(tree.shared_type_names(|_, _| true), ["X: a, b", "Y: a, b, c"]);
    }

    #[test]
    fn modules_in_files_are_read() {
        let imports = KERNTUNE.imports();
        let path = |text: &str| text.split("::").map(String::from).collect::<Segments>();
        assert!(imports[&path("cli")].contains_key(&path("engine")));
        assert!(imports[&path("base::yaml")].contains_key(&path("base::diagnostic")));
    }
}
