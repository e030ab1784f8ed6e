//! Why a follower stopped filling a window.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filled {
    /// The window is full, and more is waiting.
    Full,
    CaughtUp,
    /// Standard input was closed.
    Ended,
}
