//! How a command ended.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success,
    /// Nothing found, differences found, or lines rejected under `--strict`.
    Negative,
    Failure,
}

impl Exit {
    pub(super) fn success_if(is_success: bool) -> Exit {
        if is_success { Exit::Success } else { Exit::Negative }
    }
}
