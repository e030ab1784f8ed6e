//! `generate`: man pages and shell completions, from the same source as `--help`.

use super::Exit;
use anyhow::{Context, Result};
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub enum What {
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    Man { folder: PathBuf },
}

pub fn run(what: What, mut command: clap::Command) -> Result<Exit> {
    match what {
        What::Completions { shell } => {
            // The library panics on a closed pipe, so it gets none.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command, "leasedex", &mut script);
            std::io::stdout().write_all(&script)?;
        }
        What::Man { folder } => std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(command, &folder))
            .with_context(|| format!("cannot write to {}", folder.display()))?,
    }
    Ok(Exit::Success)
}
