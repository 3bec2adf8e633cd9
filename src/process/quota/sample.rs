//! Decides whether trees are over a limit together, and if so gives the index of the one that has the most.
//!
//! A sample is not taken in one instant, so it can add up what never existed together. Each excess is confirmed.

use crate::os::{self, Listed};

pub fn over_processes(trees: &[Vec<Listed>], max: usize) -> Option<usize> {
    if trees.iter().map(Vec::len).sum::<usize>() <= max {
        return None;
    }
    let is_still_there = |member: &Listed| os::start_time(member.pid) == Some(member.started);
    largest_if_over(&measure(trees, |member| u64::from(is_still_there(member))), max as u64)
}

pub fn over_memory(trees: &[Vec<Listed>], max: u64) -> Option<usize> {
    let held = |member: &Listed| os::held_memory(member.pid).unwrap_or_default();
    let rough = measure(trees, held);
    // However much of it is shared, one process's anonymous memory is all there.
    if let Some(tree) = rough.iter().position(|tree| tree.iter().any(|held| held.at_least > max)) {
        return Some(tree);
    }
    if rough.iter().flatten().map(|held| held.at_most).sum::<u64>() <= max {
        return None;
    }

    // This costs hundreds of times as much.
    let mut shares = measure(trees, os::memory_share);
    // A process that has ended or executed meanwhile has left its share to those that were read after it.
    for (share, member) in shares.iter_mut().flatten().zip(trees.iter().flatten()) {
        *share = held(member).at_most.min(*share);
    }
    largest_if_over(&shares, max)
}

fn measure<T>(trees: &[Vec<Listed>], amount: impl Fn(&Listed) -> T) -> Vec<Vec<T>> {
    trees.iter().map(|tree| tree.iter().map(&amount).collect()).collect()
}

/// Of equals, it is the newest.
fn largest_if_over(amounts: &[Vec<u64>], max: u64) -> Option<usize> {
    let totals = amounts.iter().map(|tree| tree.iter().sum::<u64>());
    let (largest, _) = totals.clone().enumerate().max_by_key(|(_, total)| *total)?;
    (totals.sum::<u64>() > max).then_some(largest)
}
