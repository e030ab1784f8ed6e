//! Doing the work of many requests in one go. Nothing waits for company: a batch is whatever
//! arrived while the one before it was under way.

use tokio::sync::{mpsc, oneshot};

const LARGEST_BATCH: usize = 256;

pub struct Gatherer<Job, Outcome>(mpsc::UnboundedSender<(Job, oneshot::Sender<Outcome>)>);

impl<Job: Send + 'static, Outcome: Send + 'static> Gatherer<Job, Outcome> {
    /// `work` gives one outcome for each job, in order.
    pub fn new<Work>(work: impl Fn(Vec<Job>) -> Work + Send + 'static) -> Self
    where
        Work: Future<Output = Vec<Outcome>> + Send + 'static,
    {
        // A connection has one request at a time, so the limit on connections bounds this.
        let (sender, mut queue) = mpsc::unbounded_channel::<(Job, oneshot::Sender<Outcome>)>();
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while queue.recv_many(&mut batch, LARGEST_BATCH).await > 0 {
                let (jobs, waiting): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
                // In a task of its own, a panic fails one batch and not all that follow.
                let outcomes = tokio::spawn(work(jobs)).await.unwrap_or_default();
                for (waiting, outcome) in waiting.into_iter().zip(outcomes) {
                    let _ = waiting.send(outcome);
                }
            }
        });
        Gatherer(sender)
    }

    /// `None` if the work panicked.
    pub async fn submit(&self, job: Job) -> Option<Outcome> {
        let (sender, outcome) = oneshot::channel();
        self.0.send((job, sender)).ok()?;
        outcome.await.ok()
    }
}
