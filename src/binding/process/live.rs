//! `onOutput`: JavaScript pulls the text, one piece at a time.

use napi::Env;
use napi_derive::napi;

use crate::binding::promise::{self, Promise, Result};
use crate::stream::live::LiveOutput;

/// The output of one run or line, as it comes.
#[napi]
#[derive(Default)]
pub struct NativeLiveOutput {
    pub(crate) output: LiveOutput,
}

#[napi]
impl NativeLiveOutput {
    #[napi(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Some text and its stream's name, or null once it is closed and all has been taken.
    #[napi(ts_return_type = "Promise<[text: string, stream: 'stdout' | 'stderr'] | null>")]
    pub fn next(&self, env: &Env) -> Result<Promise<Option<(String, &'static str)>>> {
        let output = self.output.clone();
        promise::spawn(env, async move { Ok(output.next().await.map(|piece| (piece.text, piece.stream))) })
    }

    #[napi]
    pub fn close(&self) {
        self.output.close();
    }
}

/// A worker that is terminated leaves its last `next` waiting.
impl Drop for NativeLiveOutput {
    fn drop(&mut self) {
        self.close();
    }
}
