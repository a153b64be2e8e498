//! The nodes that wait in one lane, the most urgent first.

use super::NodeId;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use tokio::time::Instant;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Waiting {
    pub priority: u64,
    pub node: Reverse<NodeId>,
    pub since: Instant,
}

#[derive(Default)]
pub(super) struct Line {
    /// Those that came in order, as the instances of one block do. A heap would be slow for a million.
    in_order: VecDeque<Waiting>,
    others: BinaryHeap<Waiting>,
}

impl Line {
    pub fn push(&mut self, waiting: Waiting) {
        match self.in_order.back() {
            Some(last) if waiting > *last => self.others.push(waiting),
            _ => self.in_order.push_back(waiting),
        }
    }

    pub fn peek(&self) -> Option<&Waiting> {
        self.in_order.front().max(self.others.peek())
    }

    pub fn pop(&mut self) -> Option<Waiting> {
        if self.in_order.front() > self.others.peek() {
            self.in_order.pop_front()
        } else {
            self.others.pop()
        }
    }

    pub fn drain(&mut self) -> impl Iterator<Item = Waiting> {
        self.in_order.drain(..).chain(self.others.drain())
    }
}
