//! What signals mean to a command that runs until it is stopped.

use std::io::{self, IsTerminal};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

/// Becomes true on SIGTERM or SIGINT, or when the terminal closes. Any other SIGHUP is only noted:
/// logrotate's scripts send one, and by default it would end the process without a word.
pub fn stop_signal() -> io::Result<watch::Receiver<bool>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (mut hangup, had_terminal) = (signal(SignalKind::hangup())?, io::stderr().is_terminal());
    let (stop, stopped) = watch::channel(false);
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
                _ = hangup.recv() => {}
            }
            // Otherwise a command typed by hand would live on unseen, and keep its port.
            if had_terminal && !io::stderr().is_terminal() {
                break;
            }
            tracing::info!("got SIGHUP, and going on. Rotated files need no signal, and new settings need a restart");
        }
        stop.send_replace(true);
    });
    Ok(stopped)
}
