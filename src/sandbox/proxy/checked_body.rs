//! Reads whole request bodies within a budget, and has them judged.

use std::sync::Arc;

use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body, Bytes, Incoming};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::limits;
use super::message::Failure;
use crate::os;

/// Judging more would hold up a thread that supervises processes.
const MAX_JUDGED_IN_PLACE_BYTES: usize = 1024 * 1024;

pub type Check = fn(&[u8]) -> Result<(), String>;

pub struct CheckedBodies {
    budget: Arc<Semaphore>,
}

/// It counts against the budget until it has been sent.
struct Held {
    bytes: Vec<u8>,
    _share: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl CheckedBodies {
    pub fn new() -> Self {
        Self { budget: Arc::new(Semaphore::new(limits::ALL_CHECKED_BODIES_BYTES)) }
    }

    /// An empty body asks for nothing, and is not judged.
    pub async fn pass(&self, body: Incoming, check: Check) -> Result<Bytes, Failure> {
        let late = |_| Failure::new(StatusCode::REQUEST_TIMEOUT, "the request's body did not arrive in time");
        let bytes = timeout(limits::REQUEST_WAIT, self.read(body)).await.map_err(late)??;
        let verdict = match bytes.len() {
            0 => Ok(()),
            1..=MAX_JUDGED_IN_PLACE_BYTES => check(&bytes),
            _ => {
                let bytes = bytes.clone();
                os::on_new_thread(move || check(&bytes)).await.map_err(unavailable)?
            }
        };
        verdict.map(|()| bytes).map_err(Failure::forbidden)
    }

    async fn read(&self, mut body: Incoming) -> Result<Bytes, Failure> {
        let limit = limits::CHECKED_BODY_BYTES;
        let too_large = || Failure::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {limit} bytes"));
        // Taken at once: bodies that each held a part could wait for one another.
        let size = body.size_hint().exact().unwrap_or(limit.into());
        let size = u32::try_from(size).ok().filter(|size| *size <= limit).ok_or_else(too_large)?;
        let mut share = Arc::clone(&self.budget).acquire_many_owned(size).await.map_err(unavailable)?;
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            let chunk = frame.map_err(Failure::malformed)?.into_data().unwrap_or_default();
            if bytes.len() + chunk.len() > share.num_permits() {
                return Err(too_large());
            }
            bytes.extend_from_slice(&chunk);
        }
        drop(share.split(share.num_permits() - bytes.len()));
        Ok(Bytes::from_owner(Held { bytes, _share: share }))
    }
}

fn unavailable(cause: impl std::fmt::Display) -> Failure {
    Failure::new(StatusCode::SERVICE_UNAVAILABLE, format!("the request could not be judged: {cause}"))
}
