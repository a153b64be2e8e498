//! Running evaluations on the threads for computing.
//!
//! No thread ever waits for a provider. A pass that meets calls of providers' functions goes on with
//! unknowns and gathers them all. They are then made, and the evaluation is run again with the answers.

use super::namespace::Namespace;
use super::pass::Pass;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::eval::Replay;
use crate::exec::{Place, Progress, Stop, Workers};
use crate::runtime::checks::CheckLog;
use crate::runtime::providers::Question;
use crate::runtime::reporter::Reporter;
use futures::stream::BoxStream;
use std::ops::ControlFlow;
use std::sync::Arc;

type Evaluated<T> = Result<T, Diagnostics>;

/// What to evaluate. It may be called several times.
trait Job<T>: Fn(&Pass<'_>) -> Evaluated<T> + Send + 'static {}

impl<T, F: Fn(&Pass<'_>) -> Evaluated<T> + Send + 'static> Job<T> for F {}

/// Which kind of stop cuts an evaluation short.
#[derive(Clone, Copy)]
enum Obeys {
    Request,
    /// It belongs to a change that is under way, which a mere request lets end.
    Abort,
}

/// What the passes of one evaluation have in common.
struct Evaluation<J> {
    job: J,
    obeys: Obeys,
    replay: Replay,
}

impl<J> Evaluation<J> {
    fn new(job: J, obeys: Obeys) -> Self {
        Self { job, obeys, replay: Replay::default() }
    }
}

pub(crate) struct Evaluations {
    pub namespace: Namespace,
    pub checks: CheckLog,
    pub(in crate::runtime) workers: Workers,
    pub(in crate::runtime) reporter: Arc<Reporter>,
    pub(in crate::runtime) stop: Stop,
}

impl Evaluations {
    pub async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl Fn(&Pass<'_>) -> Evaluated<T> + Send + 'static,
    ) -> Evaluated<T> {
        Arc::clone(self).finish(Evaluation::new(job, Obeys::Request)).await
    }

    /// Evaluates the same for each of many subjects, and gives them back in order. Most are done by then.
    pub fn run_each<S: Clone + Send + 'static, T: Send + 'static>(
        self: &Arc<Self>,
        subjects: Vec<S>,
        job: impl Fn(&Pass<'_>, &S) -> Evaluated<T> + Clone + Send + 'static,
    ) -> BoxStream<'static, (S, Progress<Evaluated<T>>)> {
        let this = Arc::clone(self);
        self.workers.run_each(subjects, move |subject| {
            let replay = Replay::default();
            let progress = match this.attempt(|pass| job(pass, &subject), &replay, Obeys::Request) {
                ControlFlow::Break(result) => Progress::Done(result),
                ControlFlow::Continue(questions) => {
                    let job = job.clone();
                    let subject = subject.clone();
                    let job = move |pass: &Pass<'_>| job(pass, &subject);
                    Arc::clone(&this)
                        .ask(questions, Evaluation { job, obeys: Obeys::Request, replay })
                }
            };
            (subject, progress)
        })
    }

    /// The first pass, for a caller that is already on a thread for computing.
    pub fn begin<T: Send + 'static>(
        self: Arc<Self>,
        job: impl Fn(&Pass<'_>) -> Evaluated<T> + Send + 'static,
    ) -> Progress<Evaluated<T>> {
        self.pass(Evaluation::new(job, Obeys::Request))
    }

    /// For what follows a change, such as its postconditions.
    pub async fn run_after_change<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl Fn(&Pass<'_>) -> Evaluated<T> + Send + 'static,
    ) -> Evaluated<T> {
        Arc::clone(self).finish(Evaluation::new(job, Obeys::Abort)).await
    }

    /// For a change that is under way. Its step gives up its place while a function is called, since
    /// that call needs one too.
    pub async fn run_in_change<T: Send + 'static>(
        self: &Arc<Self>,
        place: &mut Place,
        job: impl Fn(&Pass<'_>) -> Evaluated<T> + Send + 'static,
    ) -> Evaluated<T> {
        let this = Arc::clone(self);
        match self.workers.run(move || this.pass(Evaluation::new(job, Obeys::Abort))).await {
            Progress::Done(result) => result,
            Progress::Waiting(rest) => {
                place.permit.vacate();
                let value = rest.await?;
                self.stop.unless_aborted(place.permit.regain()).await.ok_or_else(stopped)?;
                Ok(value)
            }
        }
    }

    async fn finish<T: Send + 'static>(
        self: Arc<Self>,
        evaluation: Evaluation<impl Job<T>>,
    ) -> Evaluated<T> {
        let workers = self.workers.clone();
        workers.run(move || self.pass(evaluation)).await.finish().await
    }

    fn pass<T: Send + 'static>(
        self: Arc<Self>,
        evaluation: Evaluation<impl Job<T>>,
    ) -> Progress<Evaluated<T>> {
        match self.attempt(&evaluation.job, &evaluation.replay, evaluation.obeys) {
            ControlFlow::Break(result) => Progress::Done(result),
            ControlFlow::Continue(questions) => self.ask(questions, evaluation),
        }
    }

    /// Breaks with the result, unless providers have to be asked first.
    fn attempt<T>(
        &self,
        job: impl FnOnce(&Pass<'_>) -> Evaluated<T>,
        replay: &Replay,
        obeys: Obeys,
    ) -> ControlFlow<Evaluated<T>, Vec<Question>> {
        let is_stopped = || match obeys {
            Obeys::Request => self.stop.is_requested(),
            Obeys::Abort => self.stop.is_aborted(),
        };
        if is_stopped() {
            return ControlFlow::Break(Err(stopped().into()));
        }
        let pass = Pass::new(&self.namespace, replay, &is_stopped);
        let result = job(&pass);
        let questions = pass.questions.take();
        if !questions.is_empty() {
            return ControlFlow::Continue(questions);
        }
        self.reporter.warn(pass.warnings.take());
        for note in pass.checks.take() {
            self.checks.add(note);
        }
        ControlFlow::Break(result)
    }

    /// Asks, and evaluates again. After a stop it leaves the rest unanswered, and the next pass ends at once.
    fn ask<T: Send + 'static>(
        self: Arc<Self>,
        questions: Vec<Question>,
        evaluation: Evaluation<impl Job<T>>,
    ) -> Progress<Evaluated<T>> {
        Progress::Waiting(Box::pin(async move {
            if let Some(functions) = &self.namespace.functions {
                match evaluation.obeys {
                    Obeys::Request => self.stop.unless_requested(functions.ask(questions)).await,
                    Obeys::Abort => self.stop.unless_aborted(functions.ask(questions)).await,
                };
            }
            self.finish(evaluation).await
        }))
    }
}

fn stopped() -> Diagnostic {
    Code::Stopped.error("An evaluation was stopped")
}
