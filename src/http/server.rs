//! Starting and stopping the server.

use super::{App, Options, connections, routes};
use anyhow::{Context, Result, anyhow};
use std::net::TcpListener;
use std::sync::Arc;
use std::thread::JoinHandle;
use tokio::sync::watch;

/// A server on threads of its own, so that it and the indexer never wait for each other.
pub struct Server {
    /// Dropping this stops it.
    stop: watch::Sender<()>,
    thread: JoinHandle<()>,
}

impl Server {
    pub fn start(listener: TcpListener, options: Options) -> Result<Server> {
        // Half the cores, as Redis and the indexer need theirs.
        let workers = std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, 4));
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
        listener.set_nonblocking(true)?;
        let (listener, router) = {
            // Outside it, the listener and the app's tasks would belong to the indexer's runtime.
            let _inside = runtime.enter();
            (tokio::net::TcpListener::from_std(listener)?, routes::router(Arc::new(App::new(options))))
        };
        let (stop, stopped) = watch::channel(());
        let serve = move || {
            runtime.block_on(connections::serve(listener, router, stopped));
            runtime.shutdown_background();
        };
        let thread = std::thread::Builder::new().name("http".into()).spawn(serve).context("cannot start a thread")?;
        Ok(Server { stop, thread })
    }

    /// Takes no more connections, and gives the requests under way a moment to finish.
    pub fn stop(self) -> Result<()> {
        drop(self.stop);
        self.thread.join().map_err(|_| anyhow!("the HTTP server failed"))
    }
}
