//! One copy of what many hosts have alike, and one working out of it.

use std::collections::{HashSet, VecDeque};
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

/// Hands out one copy of equal values. It forgets those that nobody holds any more.
pub struct SharedValues<T: ?Sized>(Mutex<Option<HashSet<Arc<T>>>>);

impl<T: ?Sized + Eq + Hash> SharedValues<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub fn share(&self, value: impl std::borrow::Borrow<T> + Into<Arc<T>>) -> Arc<T> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = known.get_or_insert_default();
        if let Some(shared) = known.get(value.borrow()) {
            return shared.clone();
        }
        if known.len() == known.capacity() {
            known.retain(|shared| Arc::strong_count(shared) > 1);
            known.reserve(known.len());
        }
        let shared: Arc<T> = value.into();
        known.insert(shared.clone());
        shared
    }
}

/// The results for the last few keys. It suits large keys of which a fleet has few, such as kernel configs.
pub struct RecentResults<K, V>(Mutex<VecDeque<(K, V)>>);

impl<K, V: Clone> RecentResults<K, V> {
    const MOST: usize = 16;

    pub const fn new() -> Self {
        Self(Mutex::new(VecDeque::new()))
    }

    /// The result for the key that `is_it` accepts. If there is none, `work_out` gives both.
    pub fn get(&self, is_it: impl Fn(&K) -> bool, work_out: impl FnOnce() -> (K, V)) -> V {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let take =
            |recent: &mut VecDeque<(K, V)>| recent.remove(recent.iter().position(|(key, _)| is_it(key))?);
        let mut recent = lock();
        let (key, result) = match take(&mut recent) {
            Some(known) => known,
            None => {
                drop(recent);
                let new = work_out();
                recent = lock();
                take(&mut recent).unwrap_or(new)
            }
        };
        recent.truncate(Self::MOST - 1);
        recent.push_front((key, result.clone()));
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_values_are_one_copy_while_they_are_held() {
        let values = SharedValues::<u32>::new();
        let (held, dropped) = (values.share(0), Arc::downgrade(&values.share(1)));
        (2..100).for_each(|other| assert_eq!(*values.share(other), other));
        assert!(Arc::ptr_eq(&held, &values.share(0)));
        assert!(dropped.upgrade().is_none());
    }

    #[test]
    fn a_result_is_kept_while_it_is_in_use() {
        let results = RecentResults::new();
        let get = |key: u32, result: u32| results.get(|known| *known == key, || (key, result));
        (1..100).for_each(|round| assert_eq!((get(0, round), get(round, round)), (1, round)));
        assert_eq!(get(1, 0), 0);
    }
}
