//! Tests that boot a guest. Boots are what the suite's time goes on: check much in each.

mod matrix;
mod ppc64le;
mod s390x;
mod samples;
mod stored;
mod symptoms;
mod trial_case;
mod x86;
