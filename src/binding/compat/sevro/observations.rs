//! The readers that go to the disk. Observations cross as JSON text.

use std::path::{Path, PathBuf};

use napi::Env;
use napi_derive::napi;
use serde::Serialize;

use crate::binding::promise::{self, Failure, Promise, Result, blocking};
use crate::compat::sevro::{self, claude, codex};

#[napi(object, object_to_js = false)]
pub struct SevroRepositorySkill {
    pub name: String,
    pub folder: String,
    pub text: String,
    pub prompt: String,
}

#[napi(object, object_to_js = false)]
pub struct SevroClaudeRun {
    pub stream: String,
    pub exited_cleanly: bool,
    pub first_turn: Option<String>,
    pub config_dir: String,
    pub workspace: String,
    pub repository_skill: Option<SevroRepositorySkill>,
}

#[napi]
pub fn sevro_observe_claude(env: &Env, run: SevroClaudeRun) -> Result<Promise<String>> {
    let observe = move || {
        claude::observe(&claude::Run {
            stream: run.stream.as_bytes(),
            exited_cleanly: run.exited_cleanly,
            first_turn: run.first_turn.as_deref().map(str::as_bytes),
            config_dir: Path::new(&run.config_dir),
            workspace: Path::new(&run.workspace),
            repository_skill: run.repository_skill.map(|SevroRepositorySkill { name, folder, text, prompt }| {
                claude::RepositorySkill { name, folder, text, prompt }
            }),
        })
    };
    promise::spawn(env, as_json(observe))
}

#[napi(object, object_to_js = false)]
pub struct SevroInvokedSkill {
    pub name: String,
    pub mention: String,
    pub file: String,
}

#[napi(object, object_to_js = false)]
pub struct SevroCodexRun {
    pub first_turn: String,
    pub second_turn: Option<String>,
    pub follow_up_prompt: Option<String>,
    pub thread_id: String,
    pub home: String,
    pub workspace: String,
    pub plugin_roots: Vec<String>,
    pub invoked_skill: Option<SevroInvokedSkill>,
}

#[napi]
pub fn sevro_observe_codex(env: &Env, run: SevroCodexRun) -> Result<Promise<String>> {
    let observe = move || {
        let follow_up = run.follow_up_prompt.as_ref().zip(run.second_turn.as_ref());
        codex::observe(&codex::Run {
            first_turn: run.first_turn.as_bytes(),
            follow_up: follow_up.map(|(prompt, stream)| codex::FollowUp { prompt, stream: stream.as_bytes() }),
            thread_id: &run.thread_id,
            home: Path::new(&run.home),
            workspace: Path::new(&run.workspace),
            plugin_roots: &run.plugin_roots.iter().map(PathBuf::from).collect::<Vec<_>>(),
            invoked_skill: run.invoked_skill.map(|SevroInvokedSkill { name, mention, file }| codex::InvokedSkill {
                name,
                mention,
                file: file.into(),
            }),
        })
    };
    promise::spawn(env, as_json(observe))
}

#[napi]
#[allow(clippy::cast_precision_loss, reason = "an ordinal is a safe integer")]
pub fn sevro_codex_last_ordinal(env: &Env, home: String, thread_id: String) -> Result<Promise<Option<f64>>> {
    promise::spawn(env, blocking(move || codex::last_ordinal(Path::new(&home), &thread_id).map(|last| last as f64)))
}

#[napi]
pub fn sevro_fingerprint(env: &Env, workspace: String) -> Result<Promise<Option<String>>> {
    promise::spawn(env, blocking(move || sevro::fingerprint(Path::new(&workspace))))
}

async fn as_json<T: Serialize>(observe: impl FnOnce() -> T + Send + 'static) -> std::result::Result<String, Failure> {
    blocking(|| serde_json::to_string(&observe())).await?.map_err(Failure::internal)
}
