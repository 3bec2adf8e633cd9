//! A started worker. Its output is pulled, one read at a time.

use std::sync::Arc;

use napi::Env;
use napi_derive::napi;

use super::backlog::{PiBacklog, PiChunk};
use crate::binding::process::exit::Exit;
use crate::binding::process::options::{NativeProcessOptions, duration};
use crate::binding::promise::{self, Failure, Promise, Result, guarded};
use crate::binding::text::{Text, hand_over};
use crate::compat::pi::records::Record;
use crate::compat::pi::{Arrival, Worker};
use crate::events::DEFAULT_MAX_LINE_BYTES;
use crate::json::MAX_VALUES;
use crate::process::StartError;

#[napi(string_enum = "snake_case")]
pub enum PiRecordKind {
    Plain,
    PermissionRequest,
    TurnEnd,
}

#[napi(object, object_from_js = false)]
pub struct PiRecord {
    pub kind: PiRecordKind,
    #[napi(ts_type = "string")]
    pub json: Text,
}

/// What one read from a pipe brought.
#[napi(object, object_from_js = false)]
pub struct PiArrival {
    pub chunk: Option<PiChunk>,
    pub records: Vec<PiRecord>,
    pub session_id: Option<String>,
    pub problem: Option<String>,
}

#[napi(object, object_from_js = false)]
pub struct PiEnd {
    pub exit: Exit,
    /// All that its containment could hold is gone.
    pub cleaned: bool,
}

/// Rejects with the code `NO_CGROUP` and the bare cause if a required cgroup cannot be had.
#[napi]
pub fn pi_start_worker(
    env: &Env,
    command: String,
    args: Vec<String>,
    options: NativeProcessOptions,
    backlog: &PiBacklog,
    reads_records: bool,
) -> Result<Promise<PiWorker>> {
    let settings = guarded(|| options.into_settings(env, None))?;
    let backlog = backlog.backlog.clone();
    promise::spawn(env, async move {
        match Worker::start(&command, &args, settings, backlog, reads_records).await {
            Ok(worker) => Ok(PiWorker { worker: Arc::new(worker) }),
            Err(StartError::NoCgroup { why }) => Err(Failure::new("NO_CGROUP", why)),
            Err(error) => Err(error.into()),
        }
    })
}

#[napi]
pub struct PiWorker {
    worker: Arc<Worker>,
}

#[napi]
impl PiWorker {
    #[napi(getter)]
    pub fn pid(&self) -> i32 {
        self.worker.control().pid()
    }

    #[napi(getter)]
    pub fn why_no_cgroup(&self) -> Option<String> {
        self.worker.why_no_cgroup().map(str::to_owned)
    }

    /// The command has ended or is being killed. Some of its output may still be unread.
    #[napi(getter)]
    pub fn is_over(&self) -> bool {
        self.worker.control().cause().is_some()
    }

    #[napi(getter)]
    pub fn active_requests(&self) -> u32 {
        self.worker.records().map_or(0, |reader| reader.active_requests().try_into().unwrap_or(u32::MAX))
    }

    /// Counts a message that is about to be written.
    #[napi]
    pub fn expect_answer(&self, uuid: Option<String>) {
        if let Some(mut reader) = self.worker.records() {
            reader.expect_answer(uuid);
        }
    }

    /// Takes back the last `expectAnswer`.
    #[napi]
    pub fn expect_one_less(&self) {
        if let Some(mut reader) = self.worker.records() {
            reader.expect_one_less();
        }
    }

    /// Null when both pipes have ended.
    #[napi]
    pub fn read(&self, env: &Env) -> Result<Promise<Option<PiArrival>>> {
        let worker = Arc::clone(&self.worker);
        promise::spawn(env, async move { Ok(worker.read().await.map(Into::into)) })
    }

    /// Resolves when all of the text is in the pipe, or with false if that is closed.
    #[napi]
    pub fn write(&self, env: &Env, text: String) -> Result<Promise<bool>> {
        let worker = Arc::clone(&self.worker);
        promise::spawn(env, async move { Ok(worker.write(&text).await) })
    }

    #[napi]
    pub fn pause(&self, env: &Env) -> Result<Promise<()>> {
        promise::guarded(|| Ok(crate::process::require_unix("pause")?))?;
        promise::when_done(env, self.worker.control().pause())
    }

    #[napi]
    pub fn resume(&self, env: &Env) -> Result<Promise<()>> {
        promise::when_done(env, self.worker.control().resume())
    }

    /// Resolves when the grace is over and the kill has been ordered.
    #[napi]
    pub fn stop(&self, env: &Env, grace_ms: f64) -> Result<Promise<()>> {
        let worker = Arc::clone(&self.worker);
        promise::when_done(env, async move { worker.stop(duration(Some(grace_ms)).unwrap_or_default()).await })
    }

    #[napi]
    pub fn finished(&self, env: &Env) -> Result<Promise<PiEnd>> {
        let worker = Arc::clone(&self.worker);
        promise::spawn(env, async move {
            let exit = worker.finished().await;
            Ok(PiEnd { cleaned: exit.cleanup.is_thorough(), exit: exit.into() })
        })
    }
}

impl From<Arrival> for PiArrival {
    fn from(Arrival { chunk, records, session_id }: Arrival) -> Self {
        let problem = records.iter().find_map(|record| match record {
            Record::Oversized => Some(format!("a line of more than {DEFAULT_MAX_LINE_BYTES} bytes was skipped")),
            Record::TooWide => Some(format!("a line of more than {MAX_VALUES} values was skipped")),
            _ => None,
        });
        let records = records.into_iter().filter_map(|record| match record {
            Record::Plain(json) => Some(PiRecord { kind: PiRecordKind::Plain, json: hand_over(json) }),
            Record::PermissionRequest(json) => {
                Some(PiRecord { kind: PiRecordKind::PermissionRequest, json: hand_over(json) })
            }
            Record::TurnEnd(json) => Some(PiRecord { kind: PiRecordKind::TurnEnd, json: hand_over(json) }),
            Record::Oversized | Record::TooWide => None,
        });
        Self { chunk: chunk.map(Into::into), records: records.collect(), session_id, problem }
    }
}
