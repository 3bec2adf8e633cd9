//! A shell's background job.

use napi::Env;
use napi::bindgen_prelude::ObjectFinalize;
use napi_derive::napi;

use crate::binding::process::exit::{Exit, number};
use crate::binding::process::options::{count, duration};
use crate::binding::promise::{self, Promise, Result};
use crate::binding::terminal::NativeTerminal;
use crate::binding::text::{Text, hand_over};
use crate::shell::Job;
use crate::stream::log::Excerpt;

/// A piece of a job's log.
#[napi(object, object_from_js = false)]
pub struct JobOutput {
    #[napi(ts_type = "string")]
    pub text: Text,
    /// The `since` of the next read. It is never below this one's.
    pub next: f64,
    /// How much the log had lost between `since` and `text`.
    pub dropped_bytes: f64,
    /// Only with `until`: whether it matched, before `waitMs` ran out or the job ended.
    pub matched: Option<bool>,
}

#[napi(custom_finalize)]
pub struct NativeJob {
    job: Job,
    declared_bytes: i64,
}

impl ObjectFinalize for NativeJob {
    fn finalize(self, env: Env) -> napi::Result<()> {
        let _ = env.adjust_external_memory(-self.declared_bytes);
        Ok(())
    }
}

impl From<Job> for NativeJob {
    fn from(job: Job) -> Self {
        Self { job, declared_bytes: 0 }
    }
}

#[napi]
impl NativeJob {
    #[napi]
    pub fn terminal(&self) -> Option<NativeTerminal> {
        self.job.terminal.clone().map(Into::into)
    }

    /// Also says whether the log has ended.
    #[napi]
    pub fn read(&self, env: &Env, since: f64, wait_ms: f64) -> Result<Promise<(JobOutput, bool)>> {
        let job = self.job.clone();
        promise::spawn(env, async move {
            let wait = duration(Some(wait_ms)).unwrap_or_default();
            let (Excerpt { bytes, next, dropped_bytes }, ended) = job.read(count(since) as u64, wait).await;
            let (text, next, dropped_bytes) = (hand_over(bytes), number(next), number(dropped_bytes));
            Ok((JobOutput { text, next, dropped_bytes, matched: None }, ended))
        })
    }

    /// Tells the garbage collector how large the log is. It would otherwise be in no hurry to free so small an object.
    #[napi]
    pub fn declare_size(&mut self, env: &Env) {
        let bytes = self.job.log_bytes().try_into().unwrap_or(0);
        let _ = env.adjust_external_memory(bytes - std::mem::replace(&mut self.declared_bytes, bytes));
    }

    #[napi]
    pub fn stop(&self) {
        self.job.stop();
    }

    #[napi]
    pub fn finished(&self, env: &Env) -> Result<Promise<Exit>> {
        let job = self.job.clone();
        promise::spawn(env, async move { Ok(job.finished().await.into()) })
    }
}
