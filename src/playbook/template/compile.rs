//! Compiles each template once, and finds the names that it uses.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{LazyLock, PoisonError, RwLock};

use minijinja::machinery::{self, CodeGenerator, Instruction, Instructions, Token, ast};
use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Error, Value};

use super::TemplateError;
use super::error::word_in;
use super::library::{self, ENVIRONMENT};
use super::patch::{call, patch};
use crate::base::diagnostic::{Diagnostics, Origin, closest};
use crate::base::yaml::{Var, is_template};
use crate::facts::{self, FactsUsed};

const MAX_SOURCE_BYTES: usize = 16 << 10;
/// The most operators, filters, tests, members, calls and branches in a template. The engine compiles a chain
/// of them by recursion, which could overflow the stack.
const MAX_OPERATIONS: usize = 200;

/// How a template's source is read, and what it gives.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum TemplateMode {
    /// Text, or any value if it is one whole `{{ expression }}`.
    Value,
    /// An expression without braces, as in `when`.
    Condition,
    /// Text with each value between two `VALUE_MARK`s.
    Marked,
}

/// A compiled template, and the names that it reads.
pub struct Template {
    instructions: Instructions<'static>,
    /// The variables that it may read, other than `facts`.
    pub variables: BTreeSet<&'static str>,
    pub facts: FactsUsed,
    /// Each misspelled name, and what is wrong with it.
    unknown: Vec<(String, TemplateError)>,
}

type Compiled = Result<&'static Template, TemplateError>;

impl Template {
    /// Compiles a template, or takes it from a cache that all hosts and threads share. It is never freed.
    pub fn get(source: &str, mode: TemplateMode) -> Compiled {
        static CACHE: LazyLock<RwLock<HashMap<(&str, TemplateMode), Compiled>>> =
            LazyLock::new(RwLock::default);
        if let Some(compiled) = CACHE.read().unwrap_or_else(PoisonError::into_inner).get(&(source, mode)) {
            return compiled.clone();
        }
        let source: &'static str = String::from(source).leak();
        let compiled = compile(source, mode).map(|template| &*Box::leak(Box::new(template)));
        CACHE.write().unwrap_or_else(PoisonError::into_inner).insert((source, mode), compiled.clone());
        compiled
    }

    /// Compiles a template of a playbook, and reports all that is wrong with it on any host.
    pub fn checked(
        source: &str,
        mode: TemplateMode,
        origin: &Origin,
        diagnostics: &mut Diagnostics,
    ) -> Option<&'static Self> {
        let template =
            Self::get(source, mode).map_err(|failure| diagnostics.push(failure.at(origin))).ok()?;
        for (word, failure) in &template.unknown {
            diagnostics.push(failure.at(&word_in(origin, word)));
        }
        template.unknown.is_empty().then_some(template)
    }

    /// The templates in a variable's value, apart from those that do not compile.
    pub fn all_in(var: &Var) -> impl Iterator<Item = &'static Self> {
        var.scalars().into_iter().filter_map(|scalar| match scalar.revealed() {
            Var::Template { source, .. } => Self::get(source, TemplateMode::Value).ok(),
            _ => None,
        })
    }

    pub(super) fn run(&self, root: Value) -> Result<Value, Error> {
        let (mut text, blocks) = (String::new(), BTreeMap::new());
        let mut output = machinery::make_string_output(&mut text);
        let (value, _) =
            machinery::eval(&ENVIRONMENT, &self.instructions, root, &blocks, &mut output, AutoEscape::None)?;
        Ok(value.unwrap_or_else(|| text.into()))
    }

    pub(super) fn first_unknown_name(&self) -> Option<&TemplateError> {
        self.unknown.first().map(|(_, failure)| failure)
    }

    fn find_names(&mut self, code: &[Instruction<'static>]) {
        use Instruction::{
            ApplyFilter, CallFunction, GetAttr, GetItem, LoadConst, Lookup, PerformTest, StoreLocal,
        };
        let is_local = |name| code.iter().any(|other| matches!(other, StoreLocal(local) if *local == name));
        for (index, instruction) in code.iter().enumerate() {
            match (instruction, &code[index + 1..]) {
                (Lookup("facts"), [GetAttr(name), ..]) => self.use_fact(name),
                (Lookup("facts"), [LoadConst(name), GetItem, ..]) => self.use_fact(&name.to_string()),
                (Lookup("facts"), _) => self.facts.all = true,
                (Lookup(name), _) => self.variables.extend([*name]),
                (ApplyFilter(name, ..), _) => self.expect_known("filter", name, &library::filter_names()),
                (PerformTest(name, ..), _) => self.expect_known("test", name, &library::test_names()),
                (CallFunction(name, _), _) if !is_local(*name) && !["loop", "caller"].contains(name) => {
                    self.expect_known(
                        "function",
                        name,
                        &ENVIRONMENT.globals().map(|(name, _)| name).collect::<Vec<_>>(),
                    );
                }
                _ => {}
            }
        }
    }

    fn use_fact(&mut self, name: &str) {
        self.facts.names.insert(name.into());
        self.expect_known("fact", name, facts::NAMES);
    }

    fn expect_known(&mut self, what: &str, name: &str, known: &[&str]) {
        if !known.contains(&name) {
            let help = match closest(name, known.iter().copied()) {
                Some(close) => format!("did you mean `{close}`?"),
                None => format!("the {what}s are: {}", known.join(", ")),
            };
            let failure = TemplateError::invalid(format!("there is no {what} `{name}`")).help(help);
            self.unknown.push((name.into(), failure));
        }
    }
}

fn compile(source: &'static str, mode: TemplateMode) -> Result<Template, TemplateError> {
    if source.len() > MAX_SOURCE_BYTES {
        return Err(TemplateError::invalid(format!(
            "this template is longer than the limit of {MAX_SOURCE_BYTES} bytes"
        )));
    }
    let is_bare = mode == TemplateMode::Condition && !is_template(source);
    if count_operations(source, is_bare) > MAX_OPERATIONS {
        return Err(TemplateError::invalid(format!(
            "this template has more operators, filters and tests than the limit of {MAX_OPERATIONS}"
        )));
    }
    let syntax_error = |error: Error| {
        TemplateError::invalid(format!("invalid template: {}", error.detail().unwrap_or("syntax error")))
    };
    let name = if mode == TemplateMode::Marked { library::MARKED } else { "value" };
    let mut generator = CodeGenerator::new(name, source);
    let mut is_expression = true;
    if is_bare {
        generator.compile_expr(&machinery::parse_expr(source).map_err(syntax_error)?);
    } else {
        // As in Ansible, the line break after a block's tag is dropped. In a command it separates statements.
        let syntax = SyntaxConfig::builder()
            .trim_blocks(mode != TemplateMode::Marked)
            .build()
            .map_err(syntax_error)?;
        let root = machinery::parse(source, name, syntax).map_err(syntax_error)?;
        match whole_expression(&root) {
            Some(expression) if mode != TemplateMode::Marked => generator.compile_expr(expression),
            _ if mode == TemplateMode::Condition => {
                return Err(TemplateError::invalid("a condition is an expression, not text")
                    .help("write variables without braces: `rack == 1`"));
            }
            _ => {
                is_expression = false;
                generator.compile_stmt(&root);
            }
        }
    }
    let (mut instructions, _) = generator.finish();
    shorten_names(&mut instructions);
    let code: Vec<_> = (0..).map_while(|index| instructions.get(index).cloned()).collect();
    if is_expression {
        instructions.add(call("_defined", 1));
    }
    patch(&mut instructions, &code, source);
    let mut template =
        Template { instructions, variables: BTreeSet::new(), facts: FactsUsed::default(), unknown: vec![] };
    template.find_names(&code);
    Ok(template)
}

/// Takes `ansible.builtin.` off the names of filters and tests.
fn shorten_names(instructions: &mut Instructions<'static>) {
    for index in 0.. {
        match instructions.get_mut(index) {
            Some(Instruction::ApplyFilter(name, ..) | Instruction::PerformTest(name, ..)) => {
                *name = name.trim_start_matches("ansible.builtin.");
            }
            Some(_) => {}
            None => break,
        }
    }
}

fn count_operations(source: &str, is_bare: bool) -> usize {
    use Token::*;
    let is_operation = |(token, _): &(Token, _)| match token {
        Ident(word) => ["and", "or", "not", "is", "in", "if", "elif"].contains(word),
        Pipe | Dot | ParenOpen | BracketOpen | Tilde | Plus | Minus | Mul | Div | FloorDiv | Mod | Pow => {
            true
        }
        _ => false,
    };
    let tokens = machinery::tokenize(source, is_bare, ENVIRONMENT.syntax().clone());
    tokens.map_while(Result::ok).filter(is_operation).count()
}

fn whole_expression<'a>(root: &'a ast::Stmt<'static>) -> Option<&'a ast::Expr<'static>> {
    let ast::Stmt::Template(template) = root else { return None };
    match &template.children[..] {
        [ast::Stmt::EmitExpr(only)] => Some(&only.expr),
        _ => None,
    }
}
