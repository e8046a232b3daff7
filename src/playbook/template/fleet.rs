//! `groups` as a template sees it. It is shared by all hosts, and never copied.

use std::sync::Arc;

use indexmap::IndexSet;
use minijinja::Value;
use minijinja::value::{Enumerator, Object, ObjectRepr};

use crate::inventory::GroupMembers;

/// Each group's hosts, by the group's name.
#[derive(Debug)]
pub struct GroupTable(pub Arc<GroupMembers>);

impl Object for GroupTable {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(Value::from_object(MemberList(self.0.get(key.as_str()?)?.clone())))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.0.keys().map(Value::from).collect())
    }
}

/// One group's hosts, in order.
#[derive(Debug)]
pub struct MemberList(pub Arc<IndexSet<String>>);

impl Object for MemberList {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.0.get_index(key.as_usize()?).map(Value::from)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.0.len())
    }
}

/// A group's hosts as the keys of a mapping, so that `in` need not go through all of them for every host.
#[derive(Debug)]
pub struct MemberSet(pub Arc<IndexSet<String>>);

impl Object for MemberSet {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.0.contains(key.as_str()?).then_some(true.into())
    }
}
