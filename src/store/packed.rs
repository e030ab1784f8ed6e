//! Values as bytes in the private keys: postcard records, and zstd for what is seldom rewritten.

use serde::Serialize;
use std::cell::RefCell;

pub fn append(bytes: &mut Vec<u8>, value: &impl Serialize) {
    *bytes = postcard::to_extend(value, std::mem::take(bytes)).expect("a vector takes any value of known length");
}

pub fn bytes(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    append(&mut bytes, value);
    bytes
}

pub fn compress(bytes: &[u8]) -> Vec<u8> {
    // Setting one up takes longer than packing a chunk does.
    thread_local!(static ZSTD: RefCell<zstd::bulk::Compressor<'static>> = RefCell::default());
    ZSTD.with_borrow_mut(|zstd| zstd.compress(bytes)).expect("any bytes can be compressed")
}

/// `None` where they are not what [`compress`] gives.
pub fn decompress(bytes: &[u8]) -> Option<Vec<u8>> {
    thread_local!(static ZSTD: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default());
    // No string in Redis is longer, so a damaged header cannot ask for more memory than that.
    let size = zstd::zstd_safe::get_frame_content_size(bytes).ok()?.filter(|&size| size <= 512 << 20)?;
    ZSTD.with_borrow_mut(|zstd| zstd.decompress(bytes, size as usize)).ok()
}
