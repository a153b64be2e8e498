//! One rule keeps expressions linear: a costly operation that is pure is done once for the same operands.
//!
//! So what does not depend on `count`, `each` or a loop's names is computed once, for all the instances of
//! a block and of its module, and for all the rounds of a loop. In `sort(keys(m))[count.index]`, `keys`
//! is given the same map each time, so it gives the same list, and then so does `sort`.

use super::walk::Walk;
use super::{Environment, Phase};
use crate::collections::Map;
use crate::diag::{Source, Span};
use crate::syntax::{Expr, ExprKind, Reference};
use crate::value::Value;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

/// Fewer steps than this cost less than keeping their result.
pub(super) const COSTLY: usize = 128;
/// Instances that share operands mostly follow each other, so the last few results are enough.
const RESULTS_PER_SITE: usize = 4;
/// Templates can make new sites without end, so a full table starts again.
const MOST_SITES: usize = 4096;

/// What is done at a place, and so what its operands are.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    /// A whole expression, of the names that it reads.
    Expression(std::mem::Discriminant<ExprKind>),
    /// A function, of its arguments.
    Call,
    /// A conditional, of its condition and both results.
    Choice,
    /// The splat this many steps from the end of a traversal, of its source and the names in its keys.
    Splat(usize),
    /// A variable's type, of the value that it is given.
    Conversion,
    /// Taking the marks off an argument, of that argument.
    Unmarking,
    /// The order of a list that is searched, of that list.
    Sorting,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Site {
    operation: Operation,
    phase: Phase,
    /// The address of the source, and the range in it. Two templates can have one name.
    place: Option<(usize, usize, usize)>,
}

impl Site {
    fn new(operation: Operation, phase: Phase, span: Option<&Span>) -> Self {
        let place = |span: &Span| {
            let range = span.range();
            (Arc::as_ptr(span.source()).addr(), range.start, range.end)
        };
        Self { operation, phase, place: span.map(place) }
    }
}

struct Computed {
    operands: Vec<Value>,
    result: Value,
    epoch: u64,
}

struct Kept {
    /// Newest first.
    results: Arc<[Arc<Computed>]>,
    /// Keeps any other source from taking its address.
    _source: Option<Arc<Source>>,
}

/// The sites that have been costly in one run, each with its last results.
#[derive(Default)]
pub(crate) struct SharedResults {
    sites: RwLock<Map<Site, Kept>>,
    /// Lets a run that does nothing costly go without the lock.
    is_used: AtomicBool,
    epoch: AtomicU64,
}

impl SharedResults {
    /// For when files may have changed. It also voids the results that are still being computed.
    pub fn expire(&self) {
        self.epoch.fetch_add(1, Ordering::AcqRel);
    }

    /// `None` for a site that has not been costly yet.
    fn results(&self, site: Site) -> Option<Arc<[Arc<Computed>]>> {
        if !self.is_used.load(Ordering::Relaxed) {
            return None;
        }
        let sites = self.sites.read().unwrap_or_else(PoisonError::into_inner);
        sites.get(&site).map(|kept| Arc::clone(&kept.results))
    }

    /// Adds the work of comparing to `steps`.
    fn find(
        &self,
        site: Site,
        results: &[Arc<Computed>],
        operands: &[Value],
        steps: &mut usize,
    ) -> Option<Value> {
        let epoch = self.epoch.load(Ordering::Acquire);
        for computed in results.iter().filter(|computed| computed.epoch == epoch) {
            let before = *steps;
            if Value::all_identical(&computed.operands, operands, steps) {
                if *steps - before >= COSTLY {
                    self.adopt(site, computed, operands);
                }
                return Some(computed.result.clone());
            }
        }
        None
    }

    /// A result was found for equal copies of its operands. Those are likely to come again, and only the very
    /// same values compare at once, so it is kept for them from now on.
    fn adopt(&self, site: Site, found: &Arc<Computed>, operands: &[Value]) {
        let mut sites = self.sites.write().unwrap_or_else(PoisonError::into_inner);
        let Some(kept) = sites.get_mut(&site) else { return };
        let Computed { result, epoch, .. } = &**found;
        let adopted =
            Computed { operands: operands.to_vec(), result: result.clone(), epoch: *epoch };
        let others = kept.results.iter().filter(|other| !Arc::ptr_eq(other, found)).cloned();
        kept.results =
            std::iter::once(Arc::new(adopted)).chain(others).take(RESULTS_PER_SITE).collect();
    }

    /// With no result, it only notes that the site is costly. So what runs just once holds no memory.
    fn keep(&self, site: Site, span: Option<&Span>, computed: Option<Computed>) {
        let mut sites = self.sites.write().unwrap_or_else(PoisonError::into_inner);
        if sites.len() >= MOST_SITES {
            sites.clear();
        }
        let kept = sites.entry(site).or_insert_with(|| Kept {
            results: Arc::default(),
            _source: span.map(|span| Arc::clone(span.source())),
        });
        let newest_first = computed.map(Arc::new).into_iter().chain(kept.results.iter().cloned());
        kept.results = newest_first.take(RESULTS_PER_SITE).collect();
        self.is_used.store(true, Ordering::Relaxed);
    }
}

impl Environment {
    /// The rule, for an operation outside a walk whose work grows with its one operand.
    pub fn share<E>(
        &self,
        operation: Operation,
        span: Option<&Span>,
        operand: &Value,
        compute: impl FnOnce() -> Result<Value, E>,
    ) -> Result<Value, E> {
        if operand.weight() < COSTLY {
            return compute();
        }
        let site = Site::new(operation, self.phase, span);
        let results = self.shared.results(site).unwrap_or_default();
        if let Some(result) =
            self.shared.find(site, &results, std::slice::from_ref(operand), &mut 0)
        {
            return Ok(result);
        }
        let epoch = self.shared.epoch.load(Ordering::Acquire);
        let result = compute()?;
        let computed = Computed { operands: vec![operand.clone()], result: result.clone(), epoch };
        self.shared.keep(site, span, Some(computed));
        Ok(result)
    }
}

/// An operation that has to be done, and the state of its walk as it begins.
pub(super) struct Begun {
    operation: Operation,
    operands: Option<Vec<Value>>,
    epoch: u64,
    work: usize,
    errors: usize,
    variations: usize,
}

impl Walk<'_> {
    /// Breaks with the result that the operation has given for these operands, if there is one.
    /// They are asked for only where it has been costly before.
    pub(super) fn recall(
        &mut self,
        operation: Operation,
        span: &Span,
        operands: impl FnOnce(&mut Self) -> Option<Vec<Value>>,
    ) -> ControlFlow<Value, Begun> {
        let Environment { shared, phase, .. } = self.evaluator.env;
        let site = Site::new(operation, *phase, Some(span));
        let results = shared.results(site);
        let operands = if results.is_some() { operands(self) } else { None };
        if let (Some(results), Some(operands)) = (&results, &operands) {
            let mut steps = 0;
            let found = shared.find(site, results, operands, &mut steps);
            self.spend(steps, span);
            if let Some(result) = found {
                return ControlFlow::Break(result);
            }
        }
        ControlFlow::Continue(Begun {
            operation,
            operands,
            epoch: shared.epoch.load(Ordering::Acquire),
            work: self.work,
            errors: self.errors.len(),
            variations: self.variations,
        })
    }

    /// Keeps the result of an operation that was costly, unless it failed or may differ next time.
    pub(super) fn offer(&self, begun: Begun, span: &Span, result: &Value) {
        let Begun { operation, operands, epoch, work, errors, variations } = begun;
        let is_sound = self.errors.len() == errors && self.variations == variations;
        if self.work - work >= COSTLY && is_sound && !self.is_compromised() {
            let Environment { shared, phase, .. } = self.evaluator.env;
            let computed =
                operands.map(|operands| Computed { operands, result: result.clone(), epoch });
            shared.keep(Site::new(operation, *phase, Some(span)), Some(span), computed);
        }
    }

    /// The values of the names that an expression reads, and of the providers that it calls.
    /// `None` if one has no value, which only evaluating the expression can judge.
    pub(super) fn read_by(&mut self, expr: &Expr) -> Option<Vec<Value>> {
        let mut values = Vec::new();
        expr.for_each_open(&mut |open| match &open.kind {
            ExprKind::Named { root, steps } => values.push(self.peek(root, steps, &open.span)),
            ExprKind::Call(call) if let Some(provider) = &call.provider => {
                let reference = Reference::ProviderFunction(provider.clone());
                values.push(self.evaluator.scope.resolve(&reference).ok());
            }
            _ => {}
        });
        values.into_iter().collect()
    }
}
