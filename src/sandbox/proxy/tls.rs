//! TLS towards servers, trusting what the host trusts.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::OnceCell;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName};
use tokio_rustls::rustls::{ClientConfig, RootCertStore, crypto};

use super::destination::Host;
use super::limits;
use super::transfer::Stream;
use crate::os::{self, Environment};

/// Of Debian and Alpine, Fedora, openSUSE, and macOS.
const SYSTEM_BUNDLES: [&str; 5] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

pub struct Tls {
    /// Files and folders of certificates, each with the variable that names it.
    sources: Vec<(&'static str, PathBuf)>,
    connector: OnceCell<TlsConnector>,
}

impl Tls {
    pub fn new(env: &Environment) -> Self {
        let files = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"].map(|name| Some((name, env.get(name)?.into())));
        let folders = env.get("SSL_CERT_DIR").into_iter().flat_map(std::env::split_paths);
        let mut sources: Vec<_> = files.into_iter().flatten().chain(folders.map(|it| ("SSL_CERT_DIR", it))).collect();
        sources.retain(|(_, path)| !path.as_os_str().is_empty());
        Self { sources, connector: OnceCell::new() }
    }

    pub async fn secure(&self, stream: Box<dyn Stream>, host: &Host) -> io::Result<Box<dyn Stream>> {
        let connector = self.connector.get_or_try_init(|| async {
            let sources = self.sources.clone();
            os::on_own_thread(move || connector(&sources)).await?
        });
        let name = match host {
            Host::Name(name) => ServerName::try_from(name.clone()).map_err(io::Error::other)?,
            Host::Address(address) => (*address).into(),
        };
        let secured = connector.await?.connect(name, stream).await.map_err(|error| {
            io::Error::other(format!("TLS failed: {error}. A private authority belongs in NODE_EXTRA_CA_CERTS"))
        });
        Ok(Box::new(secured?))
    }
}

fn connector(sources: &[(&str, PathBuf)]) -> io::Result<TlsConnector> {
    let mut roots = RootCertStore::empty();
    match SYSTEM_BUNDLES.iter().find_map(|bundle| read_file(Path::new(bundle)).ok()) {
        Some(certificates) => drop(roots.add_parsable_certificates(certificates)),
        // Slim container images have no bundle.
        None => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
    }
    for (variable, path) in sources {
        let certificates = if path.is_dir() { read_folder(path) } else { read_file(path) };
        let failure = |error| io::Error::other(format!("{variable} names {}: {error}", path.display()));
        roots.add_parsable_certificates(certificates.map_err(failure)?);
    }
    let config = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .map_err(io::Error::other)?;
    Ok(Arc::new(config.with_root_certificates(roots).with_no_client_auth()).into())
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is small and builds for every target with zig")]
pub fn provider() -> Arc<crypto::CryptoProvider> {
    Arc::new(crypto::ring::default_provider())
}

fn read_folder(path: &Path) -> io::Result<Vec<CertificateDer<'static>>> {
    let entries = fs::read_dir(path)?.take(limits::CERTIFICATE_FOLDER_ENTRIES).flatten();
    Ok(entries.flat_map(|entry| read_file(&entry.path()).unwrap_or_default()).collect())
}

fn read_file(path: &Path) -> io::Result<Vec<CertificateDer<'static>>> {
    // Opening a FIFO would hold a shared thread for ever.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut text = Vec::new();
    fs::File::open(path)?.take(limits::CERTIFICATE_FILE_BYTES).read_to_end(&mut text)?;
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(&text).flatten().collect();
    if certificates.is_empty() { Err(io::Error::other("it holds no PEM certificate")) } else { Ok(certificates) }
}
