use leasedex::cli::{self, Exit};
use std::process::ExitCode;

/// Indexing makes many small, short-lived allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    ExitCode::from(match cli::main() {
        Exit::Success => 0,
        Exit::Negative => 1,
        Exit::Failure => 2,
    })
}
