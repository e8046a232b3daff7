//! A NIC's interrupts as the probe found them: the queue that each serves, and whether it can be moved.

use std::collections::BTreeMap;

use super::cpus::{ALL_FILES, NO_FILE};
use crate::script::probe::Snapshot;

/// More queues than any NIC has.
const MOST_QUEUES: usize = 8192;

pub struct Interrupt<'s> {
    number: &'s str,
    /// `None` for a control vector.
    queue: Option<usize>,
    is_managed: bool,
    handler: &'s str,
}

/// In the order of their numbers. `None` if the snapshot is too old to tell.
pub fn of<'s>(nic: &str, snapshot: &'s Snapshot) -> Option<Vec<Interrupt<'s>>> {
    let parse = |line: &'s str| {
        let mut words = line.splitn(4, ' ');
        let (number, queue, freedom) = (words.next()?, words.next()?, words.next()?);
        let queue = queue.parse().ok().filter(|queue| *queue < MOST_QUEUES);
        Some(Interrupt {
            number,
            queue,
            is_managed: freedom == "managed",
            handler: words.next().unwrap_or_default(),
        })
    };
    snapshot.success(&format!("interrupts {nic}"))?.lines().map(parse).collect()
}

/// The knob's value, from the CPU list of each interrupt.
pub fn value(interrupts: &[Interrupt], lists: &[String]) -> String {
    let steered = |interrupt: &Interrupt| interrupt.queue.filter(|_| !interrupt.is_managed);
    let is_plain = interrupts.iter().enumerate().all(|(at, interrupt)| steered(interrupt) == Some(at));
    if is_plain || interrupts.len() != lists.len() {
        return lists.join(" ");
    }
    let mut queues = BTreeMap::<usize, Vec<&str>>::new();
    let mut files = vec![];
    for (interrupt, list) in interrupts.iter().zip(lists) {
        let Some(queue) = steered(interrupt) else {
            files.push(format!("({list})"));
            continue;
        };
        let own = queues.entry(queue).or_default();
        if !own.contains(&list.as_str()) {
            own.push(list);
        }
        files.push(list.clone());
    }
    let last = queues.keys().last().copied().unwrap_or(0);
    let word = |queue| queues.get(&queue).map_or(NO_FILE.into(), |lists| lists.join("/"));
    format!("{}{ALL_FILES}{}", Vec::from_iter((0..=last).map(word)).join(" "), files.join(" "))
}

pub fn movable_queue_numbers<'s>(interrupts: &[Interrupt<'s>]) -> impl Iterator<Item = &'s str> {
    interrupts.iter().filter(|it| it.queue.is_some() && !it.is_managed).map(|it| it.number)
}

pub fn has_queues(interrupts: &[Interrupt]) -> bool {
    interrupts.iter().any(|interrupt| interrupt.queue.is_some())
}

pub fn has_movable_queues(interrupts: &[Interrupt]) -> bool {
    interrupts.iter().any(|interrupt| interrupt.queue.is_some() && !interrupt.is_managed)
}

/// Names the queues' interrupts that the kernel keeps where they are.
pub fn managed_note(nic: &str, interrupts: &[Interrupt]) -> Option<String> {
    const MOST_NAMED: usize = 4;
    let managed = Vec::from_iter(interrupts.iter().filter(|it| it.queue.is_some() && it.is_managed));
    let name = |it: &&Interrupt| match it.handler {
        "" => it.number.to_owned(),
        handler => format!("{} ({handler})", it.number),
    };
    let names = Vec::from_iter(managed.iter().take(MOST_NAMED).map(name)).join(", ");
    match managed.len() {
        0 => None,
        1 => Some(format!("Interrupt {names} of {nic} is left where it is: the kernel lets nobody move it.")),
        count => {
            let rest =
                if count > MOST_NAMED { format!(" and {} more", count - MOST_NAMED) } else { String::new() };
            Some(format!(
                "Interrupts {names}{rest} of {nic} are left where they are: the kernel lets nobody move them."
            ))
        }
    }
}
