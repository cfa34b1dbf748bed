//! The checkpoints as bytes, so that the next process need not replay the history.

use retrim_math::digest;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Bytes from another version of the model fail their checksum. Raise the number when a checkpoint's content or
/// meaning changes.
const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "/11");

pub(crate) fn digest_of(seed: u64, value: &impl Serialize) -> u64 {
    digest(seed, &postcard::to_vec(value).unwrap_or_default())
}

fn checksum(body: &[u8]) -> [u8; 8] {
    digest(digest(0, VERSION.as_bytes()), body).to_le_bytes()
}

pub(crate) fn encode(checkpoints: &impl Serialize) -> Vec<u8> {
    let mut bytes = postcard::to_vec(checkpoints).unwrap_or_default();
    bytes.extend(checksum(&bytes));
    bytes
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (body, sum) = bytes.split_last_chunk()?;
    (checksum(body) == *sum).then(|| postcard::from_bytes(body).ok())?
}
