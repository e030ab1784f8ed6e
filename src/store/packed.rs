//! Values as bytes in the private keys: postcard records, and zstd for what is seldom rewritten.

use serde::Serialize;
use std::cell::RefCell;
use std::io::Write;
use zstd::zstd_safe::{CCtx, CParameter, Strategy};

pub fn append(bytes: &mut Vec<u8>, value: &impl Serialize) {
    *bytes = postcard::to_extend(value, std::mem::take(bytes)).expect("a vector takes any value of known length");
}

pub fn bytes(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    append(&mut bytes, value);
    bytes
}

/// Each of the `parts` gets a code of its own, as text and small numbers need different ones.
pub fn compress(parts: &[&[u8]]) -> Vec<u8> {
    // Setting one up takes longer than packing a chunk does.
    thread_local!(static ZSTD: RefCell<CCtx<'static>> = RefCell::default());
    let compress = |context: &mut CCtx<'static>| {
        let mut out = zstd::Encoder::with_context(Vec::new(), context);
        // Shorter repeats among the numbers are chance, and take more room than they save.
        out.set_parameter(CParameter::MinMatch(7))?;
        out.set_parameter(CParameter::Strategy(Strategy::ZSTD_fast))?;
        out.set_pledged_src_size(Some(parts.iter().map(|part| part.len() as u64).sum()))?;
        for (index, part) in parts.iter().enumerate() {
            if index > 0 {
                out.flush()?;
            }
            out.write_all(part)?;
        }
        out.finish()
    };
    ZSTD.with_borrow_mut(compress).expect("any bytes can be compressed")
}

/// `None` where they are not what [`compress`] gives.
pub fn decompress(bytes: &[u8]) -> Option<Vec<u8>> {
    thread_local!(static ZSTD: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default());
    // No string in Redis is longer, so a damaged header cannot ask for more memory than that.
    let size = zstd::zstd_safe::get_frame_content_size(bytes).ok()?.filter(|&size| size <= 512 << 20)?;
    ZSTD.with_borrow_mut(|zstd| zstd.decompress(bytes, size as usize)).ok()
}
