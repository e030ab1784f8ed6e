//! `estimate`.

use super::Exit;
use super::settings::Global;
use anyhow::{Result, bail};

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args, _: &Global) -> Result<Exit> {
    bail!("this command is not built yet")
}
