//! `summarize`, `summarizeFile`, `readTranscript` and `readTrajectory`. What they give crosses as JSON.

use std::sync::Arc;

use napi::Env;
use napi::bindgen_prelude::{Either, Uint8ArraySlice};
use napi_derive::napi;
use tokio::sync::{Mutex, mpsc};
use tokio::task::JoinHandle;

use super::event::filter;
use super::options::{adapter, path_at_call};
use super::summary::AgentSummary;
use crate::agent::saved::{self, Known};
use crate::binding::json::to_json;
use crate::binding::promise::{self, Failure, Promise, Result, blocking, guarded};
use crate::events::{Event, EventFilter, EventKind};
use crate::os::on_new_thread;
use crate::process::{StartError, runtime};

#[napi]
pub fn summarize(
    transcript: Either<String, Uint8ArraySlice>,
    agent: Option<String>,
    exit_code: Option<i64>,
) -> Result<String> {
    guarded(|| {
        let bytes = match &transcript {
            Either::A(text) => text.as_bytes(),
            Either::B(bytes) => bytes.as_ref(),
        };
        Ok(to_json(&AgentSummary::from(saved::summarize(bytes, known(agent, exit_code)?)?)))
    })
}

#[napi]
pub fn summarize_file(
    env: &Env,
    path: String,
    agent: Option<String>,
    exit_code: Option<i64>,
) -> Result<Promise<String>> {
    let path = path_at_call(path);
    let work = move || Ok(to_json(&AgentSummary::from(saved::summarize_file(&path, known(agent, exit_code)?)?)));
    promise::spawn(env, async { blocking(work).await? })
}

#[napi]
pub fn read_trajectory(env: &Env, path: String) -> Result<Promise<String>> {
    let path = path_at_call(path);
    promise::spawn(env, async { blocking(move || Ok(to_json(&saved::trajectory::read(&path)?))).await? })
}

type Outcome = std::result::Result<String, Failure>;

/// A file that is being read. Being collected as garbage closes it.
#[napi]
pub struct NativeTranscript {
    batches: Arc<Mutex<mpsc::Receiver<Vec<Event>>>>,
    reading: Option<JoinHandle<Outcome>>,
}

#[napi]
pub fn open_transcript(path: String, agent: Option<String>, events: Option<Vec<String>>) -> Result<NativeTranscript> {
    guarded(|| {
        let (path, known, (sender, batches)) = (path_at_call(path), known(agent, None)?, mpsc::channel(1));
        let filter = events.map_or(EventFilter::DEFAULT.with(EventKind::Prompt), |types| filter(Some(types)));
        let work = move || Ok(to_json(&AgentSummary::from(saved::pulled::read(&path, known, filter, sender)?)));
        // It waits for as long as its consumer does, so it must not hold one of the threads that others queue for.
        let reading = runtime()?.spawn(async {
            on_new_thread(work).await.map_err(|source| StartError::System { action: "start a thread", source })?
        });
        Ok(NativeTranscript { batches: Arc::new(Mutex::new(batches)), reading: Some(reading) })
    })
}

#[napi]
impl NativeTranscript {
    /// A list of events, or `null` after the last.
    #[napi]
    pub fn next(&self, env: &Env) -> Result<Promise<Option<String>>> {
        let batches = Arc::clone(&self.batches);
        promise::spawn(env, async move { Ok(batches.lock().await.recv().await.map(|events| to_json(&events))) })
    }

    /// Gives the summary of what was read, once the file is closed.
    #[napi]
    pub fn close(&mut self, env: &Env) -> Result<Promise<String>> {
        let (batches, reading) = (Arc::clone(&self.batches), self.reading.take());
        promise::spawn(env, async move {
            batches.lock().await.close();
            reading
                .ok_or_else(|| Failure::internal("a transcript was closed twice"))?
                .await
                .map_err(Failure::internal)?
        })
    }
}

fn known(agent: Option<String>, exit_code: Option<i64>) -> std::result::Result<Known, Failure> {
    Ok(Known { agent: agent.as_deref().map(adapter).transpose()?, exit_code })
}
