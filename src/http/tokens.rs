//! Who may ask. No message here ever shows a token.

use anyhow::{Context, Result, bail, ensure};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use subtle::ConstantTimeEq;

/// A shorter token draws a warning.
const SAFE_LENGTH: usize = 16;
const LARGEST_FILE: u64 = 1 << 20;
/// The name in the audit log for the token of a server without a token file.
const LINK_USER: &str = "sign-in-link";

/// Each token after its owner's name.
pub struct Tokens(Vec<(Arc<str>, String)>);

impl Tokens {
    /// One new token, which is also returned.
    pub fn for_this_run() -> Result<(Tokens, String)> {
        let token = format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?);
        Ok((Tokens(vec![(LINK_USER.into(), token.clone())]), token))
    }

    pub fn read(path: &Path) -> Result<Tokens> {
        let (mut text, name) = (String::new(), path.display());
        let mut read = || {
            let file = std::fs::File::open(path)?;
            let mode = file.metadata()?.permissions().mode();
            let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
            ensure!(decoded.take(LARGEST_FILE).read_to_string(&mut text)? < LARGEST_FILE as usize, "it is over 1 MiB");
            Ok(mode)
        };
        let mode = read().with_context(|| format!("cannot read the tokens in {name}"))?;
        let tokens = Tokens::parse(&text).with_context(|| format!("the token file {name}"))?;
        if mode & 0o004 != 0 {
            tracing::warn!("every user of this machine can read the tokens in {name}. Run `chmod o-r` on it");
        }
        for (owner, _) in tokens.0.iter().filter(|(_, token)| token.len() < SAFE_LENGTH) {
            tracing::warn!("the token of {owner} is short enough to guess. Make one with `openssl rand -hex 16`");
        }
        Ok(tokens)
    }

    fn parse(text: &str) -> Result<Tokens> {
        let mut tokens: Vec<(Arc<str>, String)> = Vec::new();
        for (line, number) in text.lines().map(str::trim).zip(1..) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let pair = line.split_once(':').map(|(owner, token)| (owner.trim(), token.trim()));
            let Some((owner, token)) = pair.filter(|(owner, token)| !owner.is_empty() && !token.is_empty()) else {
                bail!("line {number} is not `name:token`");
            };
            ensure!(!owner.contains(char::is_control), "the name on line {number} has a control character");
            ensure!(
                token.bytes().all(|byte| byte.is_ascii_graphic()),
                "the token on line {number} has a space or a character outside ASCII, which a header cannot carry"
            );
            ensure!(
                tokens.iter().all(|(_, other)| other != token),
                "line {number} repeats an earlier token, so the audit log could not tell who asked"
            );
            tokens.push((owner.into(), token.into()));
        }
        ensure!(!tokens.is_empty(), "it has no `name:token` line");
        Ok(Tokens(tokens))
    }

    /// Whose token an `Authorization` header has. The time taken does not depend on how much of it is right.
    pub(super) fn owner(&self, authorization: &[u8]) -> Option<&Arc<str>> {
        let (scheme, offered) = authorization.split_at_checked("Bearer ".len())?;
        let offered = scheme.eq_ignore_ascii_case(b"Bearer ").then(|| offered.trim_ascii())?;
        let pick = |found, (owner, token)| if bool::from(<[u8]>::ct_eq(token, offered)) { Some(owner) } else { found };
        self.0.iter().map(|(owner, token)| (owner, token.as_bytes())).fold(None, pick)
    }
}
