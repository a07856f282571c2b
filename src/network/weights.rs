//! The network's published file: from a folder or the model hub, and always checked.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

use crate::model::verifier::NETWORK;
use crate::{Error, Result, files};

const HUB: &str = "https://huggingface.co";
const FILE: &str = "model.safetensors";
const BYTES: u64 = 88_249_960;
const SHA256: &str = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1";
/// Progress is reported after so many bytes.
const STEP_BYTES: u64 = 1 << 18;
/// Until the server answers, and for the whole file.
const ANSWER_TIME: Duration = Duration::from_secs(20);
const DOWNLOAD_TIME: Duration = Duration::from_secs(3600);

/// From the file, or from its folder.
pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    let path = if path.is_dir() { &path.join(FILE) } else { path };
    let bytes =
        files::read(path, BYTES).and_then(|bytes| checked(bytes).map_err(|reason| Error::content(path, reason)));
    bytes.map_err(|error| {
        Error::network(format_args!("the verifier's weights: {error}; get them from {}", address(HUB)))
    })
}

pub(super) fn download(folder: &Path, progress: impl FnMut(u64, u64)) -> Result<Vec<u8>> {
    let (hub, path) =
        (std::env::var("HF_ENDPOINT").ok().filter(|hub| !hub.is_empty()).unwrap_or(HUB.into()), folder.join(FILE));
    let bytes = receive(&address(&hub), progress).map_err(|error| error.to_string()).and_then(checked);
    let bytes = bytes.map_err(|reason| {
        Error::network(format_args!(
            "the verifier's weights could not be downloaded from {hub} ({reason}). Get {} in another way, and \
             save it as {} or name its folder with --weights",
            address(HUB),
            path.display()
        ))
    })?;
    files::write_atomically(&path, &bytes)?;
    Ok(bytes)
}

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, which a public file with a known hash does not need"
)]
fn receive(address: &str, mut progress: impl FnMut(u64, u64)) -> Result<Vec<u8>, ureq::Error> {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let request = ureq::get(address)
        .config()
        .tls_config(tls.build())
        .timeout_resolve(Some(ANSWER_TIME))
        .timeout_connect(Some(ANSWER_TIME))
        .timeout_recv_response(Some(ANSWER_TIME))
        .timeout_recv_body(Some(DOWNLOAD_TIME));
    let (mut body, mut bytes) = (request.build().call()?.into_body().into_reader().take(BYTES + 1), Vec::new());
    while body.by_ref().take(STEP_BYTES).read_to_end(&mut bytes)? > 0 {
        progress(bytes.len() as u64, BYTES);
    }
    Ok(bytes)
}

fn address(hub: &str) -> String {
    format!("{}/{NETWORK}/resolve/main/{FILE}", hub.trim_end_matches('/'))
}

fn checked(bytes: Vec<u8>) -> Result<Vec<u8>, String> {
    let hash: String = Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    if hash == SHA256 {
        Ok(bytes)
    } else {
        Err(format!("it is not the {FILE} of {NETWORK}, whose SHA-256 is {SHA256}"))
    }
}
