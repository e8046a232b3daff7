//! The options that a module is loaded with: every `options` line in turn, then the command line.

use super::{Order, Source, drop_ins};
use crate::boot::Cmdline;
use crate::mechanism::kernel_file::module;
use crate::mechanism::{HostState, persist};
use crate::script::probe::Query;

const DROP_INS: &str = "modprobe.d/*.conf";

pub fn queries() -> Vec<Query> {
    drop_ins::queries(DROP_INS)
}

pub fn queries_for(pattern: &str) -> Vec<Query> {
    let Some((name, parameter)) = module::parameter_of(pattern) else { return vec![] };
    [queries(), module::queries(name, parameter), crate::boot::queries()].concat()
}

pub fn fill(
    order: &mut Order,
    path: &str,
    from_cmdline: Option<Source>,
    host: &HostState,
) -> Result<(), String> {
    order.after = from_cmdline;
    let Some((name, parameter)) = module::parameter_of(path) else { return Ok(()) };
    if module::is_built_in(name, host.snapshot) {
        return Ok(());
    }
    let from_cmdline = order.after.take();
    for (file, text) in drop_ins::read(DROP_INS, host.snapshot)? {
        for line in drop_ins::lines(&text.replace("\\\n", "").replace("\\\\", "\\")) {
            let mut words = line.splitn(2, char::is_whitespace);
            let options = (words.next() == Some("options"))
                .then(|| words.next()?.trim().split_once(char::is_whitespace));
            if let Some((_, options)) = options.flatten().filter(|(named, _)| named.replace('-', "_") == name)
                && let Some(value) = Cmdline::parse(options).last(parameter)
            {
                order.add_drop_in(Source::new(value, file), persist::MODPROBE_FILE);
            }
        }
    }
    order.after = from_cmdline.or(order.after.take());
    Ok(())
}
