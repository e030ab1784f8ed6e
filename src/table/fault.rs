//! Why a file is not read: it is at fault, or it is too large.

use anyhow::Result;
use std::fmt;
use std::io::{self, Read, Write};

/// The file is at fault, and cannot be read further.
#[derive(Debug)]
pub struct BadTable(pub String);

impl fmt::Display for BadTable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for BadTable {}

impl BadTable {
    pub fn of(cause: impl fmt::Display) -> Self {
        BadTable(cause.to_string())
    }
}

/// The file is past a limit.
#[derive(Debug)]
pub struct TooLarge(pub String);

impl fmt::Display for TooLarge {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}. Split it", self.0)
    }
}

impl std::error::Error for TooLarge {}

/// What one file may still take as it is unpacked, with all that is packed inside it.
pub struct Allowance(usize);

const UNPACKED_BYTES: usize = 256 << 20;

impl Default for Allowance {
    fn default() -> Self {
        Allowance(UNPACKED_BYTES)
    }
}

impl Allowance {
    pub fn spend(&mut self, bytes: usize) -> Result<(), TooLarge> {
        let too_large = || TooLarge(format!("the file takes more than {} MiB when unpacked", UNPACKED_BYTES >> 20));
        self.0 = self.0.checked_sub(bytes).ok_or_else(too_large)?;
        Ok(())
    }

    /// Counts the bytes that come, whatever size an archive claims for them.
    pub fn copy(&mut self, from: impl Read, to: &mut impl Write) -> Result<()> {
        let bytes = io::copy(&mut from.take(self.0 as u64 + 1), to).map_err(BadTable::of)?;
        Ok(self.spend(bytes as usize)?)
    }
}
