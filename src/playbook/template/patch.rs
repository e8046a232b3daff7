//! Changes a template's compiled code where the engine differs from what variables need.
//!
//! A minijinja value is a number or an object, never both, and a variable must print as `0x10` yet compare
//! as 16. So such a variable is an object, and the compiled code is patched to unwrap it before each operator.

use std::collections::BTreeSet;

use minijinja::machinery::{Instruction, Instructions};

pub fn call(filter: &'static str, arguments: u16) -> Instruction<'static> {
    const NOT_CACHED: u8 = !0;
    Instruction::ApplyFilter(filter, Some(arguments), NOT_CACHED)
}

/// Puts kerntune's filters around each operator. The new code goes after the end and is reached by a jump, so
/// that existing jumps keep their targets.
pub fn patch(instructions: &mut Instructions<'static>, code: &[Instruction<'static>], source: &str) {
    let guarded = guarded_parents(instructions, code, source);
    instructions.add(Instruction::Jump(u32::MAX));
    for (index, instruction) in (0..).zip(code) {
        let (before, after) = (&code[..index as usize], &code[index as usize + 1..]);
        let mut steps = replacement(before, instruction);
        let compares = is_compared_with_boolean(instruction, after).then_some("_python_boolean");
        if let Some(filter) = compares.or(guarded.contains(&(index as usize)).then_some("_parent")) {
            steps.extend(steps.is_empty().then(|| instruction.clone()).into_iter().chain([call(filter, 1)]));
        }
        let mut steps = steps.into_iter();
        let Some(first) = steps.next() else { continue };
        let start = instructions.add(first);
        for step in steps.chain([Instruction::Jump(index + 1)]) {
            instructions.add(step);
        }
        if let Some(slot) = instructions.get_mut(index) {
            *slot = Instruction::Jump(start);
        }
    }
}

/// Whether a variable is read to be compared, as text, with `true` or `false`.
fn is_compared_with_boolean(instruction: &Instruction, after: &[Instruction]) -> bool {
    use Instruction::*;
    let as_text = after.iter().take_while(|next| matches!(next, ApplyFilter("string" | "lower", ..))).count();
    matches!((instruction, &after[as_text..]), (Lookup(_) | GetAttr(_) | GetItem, [LoadConst(word), Eq | Ne, ..])
        if as_text > 0 && matches!(word.as_str(), Some("true" | "false" | "True" | "False")))
}

/// The instructions that give `a` and `a.b` in each `a.b.c | default(...)` or `a.b.c is defined`.
fn guarded_parents(instructions: &Instructions, code: &[Instruction], source: &str) -> BTreeSet<usize> {
    use Instruction::*;
    let is_guarded = |index: usize| {
        let rest =
            instructions.get_span(index as u32).and_then(|span| source.get(span.end_offset as usize..));
        let words = rest.unwrap_or_default().split(|c: char| !c.is_alphanumeric());
        let word = words.into_iter().find(|word| !["", "is", "not", "ansible", "builtin"].contains(word));
        matches!(word, Some("default" | "d" | "defined" | "undefined"))
    };
    let mut parents = BTreeSet::new();
    for index in (0..code.len()).rev() {
        let parent = match code[..=index] {
            [.., Lookup(_) | GetAttr(_) | GetItem, GetAttr(_)] => index - 1,
            [.., Lookup(_) | GetAttr(_) | GetItem, LoadConst(_) | Lookup(_), GetItem] => index - 2,
            _ => continue,
        };
        if parents.contains(&index) || is_guarded(index) {
            parents.insert(parent);
        }
    }
    parents
}

fn replacement(
    before: &[Instruction<'static>],
    instruction: &Instruction<'static>,
) -> Vec<Instruction<'static>> {
    use Instruction::*;
    let both = |left, right| vec![call(right, 1), Swap, call(left, 1), Swap, instruction.clone()];
    let order = |operator: &str| vec![LoadConst(operator.into()), call("_order", 3)];
    match (before, instruction) {
        (_, Add | Sub | Mul | Div | IntDiv | Rem | Pow) => both("_scalar", "_scalar"),
        (_, Eq | Ne) => vec![call("_compared", 2), UnpackList(2), instruction.clone()],
        (_, CompareAndPreserve(_)) => vec![call("_chained", 2), UnpackList(2), instruction.clone()],
        (_, In) => vec![call("_container", 1), call("_compared", 2), UnpackList(2), In],
        (_, StringConcat) => both("_text", "_text"),
        (_, SetAttr(_)) => vec![Swap, call("_bounded", 1), Swap, instruction.clone()],
        (_, Neg) => vec![call("_scalar", 1), Neg],
        (_, Lt) => order("<"),
        (_, Lte) => order("<="),
        (_, Gt) => order(">"),
        (_, Gte) => order(">="),
        ([.., Lookup("facts"), GetAttr("kconfig")], GetAttr(name)) => {
            vec![LoadConst((*name).into()), call("_member", 2)]
        }
        ([.., Lookup("facts"), GetAttr("kconfig"), LoadConst(_) | Lookup(_)], GetItem) => {
            vec![call("_member", 2)]
        }
        _ => vec![],
    }
}
