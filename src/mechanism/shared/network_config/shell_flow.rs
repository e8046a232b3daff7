//! Follows the outline of a shell script, to tell which of its commands for NICs will run. It knows the tests that
//! hooks make of their interface and action. Any other condition leaves a doubt, which nothing later removes.

use std::collections::BTreeMap;
use std::ops::Not;

use crate::base::glob;
use crate::mechanism::shared::boot_setters::applies::Applies;
use crate::mechanism::shared::boot_setters::nic_command::{HIDDEN, NicCommand, is_unknown};

/// The variables whose values are known.
pub type Variables<'w> = BTreeMap<&'w str, &'w str>;

/// A command, with the position of its first word.
type Reached = (usize, Applies, NicCommand);

const SEPARATORS: [&str; 6] = [";", ";;", "&", "&&", "|", "||"];

/// In this order, `min` is "and", and `max` is "or".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Truth {
    No,
    Maybe,
    Yes,
}
use Truth::{Maybe, No, Yes};

impl Not for Truth {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            No => Yes,
            Maybe => Maybe,
            Yes => No,
        }
    }
}

/// A compound command that has begun.
struct Block<'w> {
    /// Whether the script gets here at all.
    is_entered: Truth,
    /// Whether the present branch is chosen, and whether it or an earlier one is.
    is_chosen: Truth,
    is_decided: Truth,
    /// The word of a `case`.
    subject: &'w str,
}

struct Flow<'w> {
    nic: &'w str,
    variables: Variables<'w>,
    blocks: Vec<Block<'w>>,
    has_not_exited: Truth,
    /// Whether the list so far has succeeded, and the operator that joins the next command to it.
    status: Truth,
    operator: &'w str,
    reached: Vec<Reached>,
}

/// The words of an outline, with a `;` where a line ends a command.
pub fn words(outline: &str) -> Vec<&str> {
    let mut words = vec![];
    for line in outline.lines() {
        words.extend(line.split_whitespace());
        if words.last().is_some_and(|last| !SEPARATORS.contains(last)) {
            words.push(";");
        }
    }
    words
}

/// The commands that run, or may, in one pass through the script. Of a loop's passes, it takes the one for `nic`.
pub fn run<'w>(words: &[&'w str], nic: &'w str, variables: Variables<'w>) -> Vec<Reached> {
    let mut flow = Flow {
        nic,
        variables,
        blocks: vec![],
        has_not_exited: Yes,
        status: Yes,
        operator: ";",
        reached: vec![],
    };
    let mut rest = words;
    while !rest.is_empty() {
        rest = flow.step(rest, words.len() - rest.len());
    }
    flow.reached
}

/// Splits at the first of `ends` outside parentheses and `[[ ]]`.
fn up_to<'s, 'w>(words: &'s [&'w str], ends: &[&str]) -> (&'s [&'w str], &'s [&'w str]) {
    let mut depth = 0_usize;
    let is_end = |word: &&str| {
        let ends_it = depth == 0 && (ends.contains(word) || *word == ")");
        match *word {
            "(" | "[[" => depth += 1,
            ")" | "]]" => depth = depth.saturating_sub(1),
            _ => {}
        }
        ends_it
    };
    words.split_at(words.iter().position(is_end).unwrap_or(words.len()))
}

fn past_separators<'s, 'w>(words: &'s [&'w str]) -> &'s [&'w str] {
    &words[words.iter().take_while(|word| **word == ";").count()..]
}

impl<'w> Flow<'w> {
    /// Takes one keyword, operator or simple command, and returns what is left.
    fn step<'s>(&mut self, words: &'s [&'w str], at: usize) -> &'s [&'w str] {
        let Some((&first, rest)) = words.split_first() else { return words };
        match (first, rest) {
            // Whether a function is called is not followed.
            ("function", [_, "(", ")", body @ ..] | [_, body @ ..]) | (HIDDEN, ["(", ")", body @ ..]) => {
                self.enter(Maybe, "");
                return past_separators(body).get(1..).unwrap_or_default();
            }
            ("if" | "{" | "(", _) => self.enter(Yes, ""),
            ("while" | "until", _) => self.enter(Maybe, ""),
            ("for", _) => {
                let (header, body) = up_to(rest, &[";"]);
                self.begin_loop(header);
                return body;
            }
            ("case", [subject, "in", arms @ ..]) => {
                self.enter(No, self.value(subject));
                return self.arm(arms);
            }
            (";;", _) => return self.arm(rest),
            ("then", _) => self.choose(self.status),
            ("else", _) => self.choose(Yes),
            ("elif", _) => {
                if let Some(block) = self.blocks.last_mut() {
                    block.is_chosen = !block.is_decided;
                }
            }
            ("fi" | "done" | "esac" | "}" | ")", _) => {
                self.blocks.pop();
                self.status = Maybe;
            }
            ("do", _) => {}
            _ if SEPARATORS.contains(&first) => self.operator = first,
            _ => {
                let (command, later) = up_to(words, &SEPARATORS);
                self.command(command, at);
                return later;
            }
        }
        rest
    }

    fn runs(&self) -> Truth {
        let in_list = match self.operator {
            "&&" => self.status,
            "||" => !self.status,
            _ => Yes,
        };
        let in_block = self.blocks.last().map_or(Yes, |block| block.is_entered.min(block.is_chosen));
        in_list.min(in_block).min(self.has_not_exited)
    }

    fn enter(&mut self, is_chosen: Truth, subject: &'w str) {
        self.blocks.push(Block { is_entered: self.runs(), is_chosen, is_decided: No, subject });
        self.operator = ";";
    }

    fn begin_loop(&mut self, header: &[&'w str]) {
        let [name, "in", items @ ..] = header else { return self.enter(Maybe, "") };
        let name = name.trim_end_matches('=');
        let item = match items.iter().map(|item| self.value(item)).collect::<Vec<_>>() {
            items if items.contains(&self.nic) => self.nic,
            items if items.iter().any(|item| is_unknown(item)) => "?",
            _ => HIDDEN,
        };
        self.variables.insert(name, item);
        self.enter(if is_unknown(item) { Maybe } else { Yes }, "");
    }

    fn choose(&mut self, condition: Truth) {
        self.operator = ";";
        if let Some(block) = self.blocks.last_mut() {
            block.is_chosen = condition.min(!block.is_decided);
            block.is_decided = block.is_decided.max(condition);
        }
    }

    /// Takes the patterns of a `case`'s next arm.
    fn arm<'s>(&mut self, words: &'s [&'w str]) -> &'s [&'w str] {
        let words = past_separators(words);
        if words.first() == Some(&"esac") {
            return words;
        }
        let (patterns, rest) = up_to(words.strip_prefix(&["("]).unwrap_or(words), &[]);
        let subject = self.blocks.last().map_or("?", |block| block.subject);
        let each = patterns.iter().filter(|word| **word != "|").map(|pattern| self.matches(subject, pattern));
        self.choose(each.max().unwrap_or(Maybe));
        rest.get(1..).unwrap_or_default()
    }

    fn value(&self, word: &'w str) -> &'w str {
        word.strip_prefix('$').and_then(|name| self.variables.get(name).copied()).unwrap_or(word)
    }

    fn matches(&self, word: &'w str, pattern: &'w str) -> Truth {
        match (self.value(word), self.value(pattern)) {
            (_, "*") => Yes,
            (HIDDEN, HIDDEN) => Maybe,
            (word, pattern) if is_unknown(word) || pattern.contains(['$', '?']) => Maybe,
            (word, pattern) if glob::matches(pattern, word) => Yes,
            _ => No,
        }
    }

    fn test(&self, words: &[&'w str]) -> Truth {
        let term = |words: &[&'w str]| match *words {
            [left, "=" | "==", right] => self.matches(left, right),
            [left, "!=", right] | ["!", left, "=" | "==", right] => !self.matches(left, right),
            ["-x", "ethtool" | "ip"] => Yes,
            ["!", "-x", "ethtool" | "ip"] => No,
            _ => Maybe,
        };
        let all = |words: &[&'w str]| words.split(|word| ["-a", "&&"].contains(word)).map(term).min();
        words.split(|word| ["-o", "||"].contains(word)).filter_map(all).max().unwrap_or(Maybe)
    }

    fn command(&mut self, words: &[&'w str], at: usize) {
        let runs = self.runs();
        let succeeds = match words {
            ["[" | "[[", test @ .., _] | ["test", test @ ..] => self.test(test),
            ["true" | ":" | "sleep", ..] => Yes,
            ["exit", ..] => {
                self.has_not_exited = self.has_not_exited.min(!runs);
                Maybe
            }
            _ => self.program(words, at, runs),
        };
        self.status = match self.operator {
            "&&" => self.status.min(succeeds),
            "||" => self.status.max(succeeds),
            "|" => Maybe,
            _ => succeeds,
        };
    }

    /// Takes a command that may assign variables or set a NIC, and returns whether it succeeds.
    fn program(&mut self, words: &[&'w str], at: usize, runs: Truth) -> Truth {
        if runs == No {
            return Maybe;
        }
        let values: Vec<_> = words.iter().map(|word| self.value(word)).collect();
        let only_assigns = words.chunks(2).all(|pair| pair[0].ends_with('='));
        for (index, name) in words.iter().enumerate().filter_map(|(i, it)| Some((i, it.strip_suffix('=')?))) {
            match values.get(index + 1).filter(|_| only_assigns && runs == Yes) {
                Some(value) => self.variables.insert(name, value),
                None => self.variables.remove(name),
            };
        }
        // What follows a here-document's start may be its text.
        if words.contains(&"<<") {
            self.has_not_exited = self.has_not_exited.min(Maybe);
        }
        let values = values.strip_prefix(&["exec"]).unwrap_or(&values);
        let found = (0..values.len()).find_map(|start| Some((start, NicCommand::parse(&values[start..])?)));
        let Some((start, command)) = found else { return Maybe };
        // After another word, such as `sudo` or `echo`, it may be only an argument.
        let is_sure = start == 0 && runs == Yes;
        self.reached.push((at, if is_sure { Applies::Surely } else { Applies::Perhaps }, command));
        if start == 0 { Yes } else { Maybe }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Whether the one command runs for eth0, when eth0 comes up.
    fn reach(outline: &str) -> Truth {
        let outline = outline.replace("SET", "ethtool -K $1 gro off");
        let reached = run(&words(&outline), "eth0", [("1", "eth0"), ("2", "up")].into());
        match reached.iter().find(|(.., command)| command.may_be_for("eth0")) {
            Some((_, Applies::Surely, NicCommand { nic: Some(_), .. })) => Yes,
            Some(_) => Maybe,
            None => No,
        }
    }

    #[test]
    fn conditions_on_the_interface_and_the_action_are_followed() {
        for (outline, expected) in [
            ("_ _\nSET\nexit _", Yes),
            ("exit _\nSET", No),
            ("[ $1 = eth0 ] && [ $2 = up ] &&\nSET", Yes),
            ("[ $1 = eth1 ] || exit _\nSET", No),
            ("[ $2 != up ] && exit\nSET", Yes),
            ("[ _ _ ] || exit\nSET", Maybe),
            ("[ $2 = _ ] && { _ ; exit ; }\nSET", Yes),
            ("if [[ $1 == eth* && $2 == up ]] ; then\nSET\nfi", Yes),
            ("if [ $1 = eth1 -o $2 = _ ] ; then SET ; fi", No),
            ("if [ $2 = _ ] ; then _ ; elif [ $2 = up ] ; then SET ; fi", Yes),
            ("if [ $2 = up ] ; then _ ; else SET ; fi", No),
            ("if _ ; then _ ; else SET ; fi", Maybe),
            ("if _ ; then _ ; fi\nSET", Yes),
            ("if _ | _ ; then if [ $2 = up ] ; then SET ; fi ; fi", Maybe),
            ("case $2 in\n_ ) _ ;;\nup | pre-up )\nSET\n;;\nesac", Yes),
            ("case $2 in up ) _ ;; * ) SET ;; esac", No),
            ("case $1 in eth* ) ;; * ) exit ;; esac\nSET", Yes),
            ("case $v1 in _ ) SET ;; esac", Maybe),
            ("v1= $1 v2= $2\n[ $v2 = up ] && ethtool -K $v1 gro off", Yes),
            ("v1= eth1\nethtool -K $v1 gro off", No),
            ("v1= ? ( _ | _ )\nethtool -K $v1 gro off", Maybe),
            ("_ ( )\n{\nSET\n}", Maybe),
            ("_ ( ) { _ ; }\nSET", Yes),
            ("for v1= in eth1 eth0 ; do ethtool -K $v1 gro off ; done", Yes),
            ("for v1= in eth1 _ ; do ethtool -K $v1 gro off ; done", No),
            ("for v1= in ? ; do ethtool -K $v1 gro off ; done", Maybe),
            ("_ SET", Maybe),
            ("_ << _\nSET\n_", Maybe),
        ] {
            assert_eq!(reach(outline), expected, "{outline}");
        }
    }

    proptest! {
        #[test]
        fn any_order_of_words_comes_to_an_end(
            outline in r"((if|then|elif|else|fi|case|in|esac|for|do|done|function|_|\(|\)|\[\[|\[|;;|;|&&|v1=|ip|set|SET) ){0,14}",
        ) {
            let outline = outline.replace("SET", "ethtool -K eth0 gro off");
            let words = words(&outline);
            prop_assert!(run(&words, "eth0", Variables::new()).iter().all(|(at, ..)| *at < words.len()));
        }
    }
}
