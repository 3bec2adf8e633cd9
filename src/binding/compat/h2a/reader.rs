//! The strict reader, fed by JavaScript so that it serves any child.

use napi::bindgen_prelude::Uint8ArraySlice;
use napi_derive::napi;

use crate::binding::process::options::count;
use crate::binding::promise::{Result, guarded};
use crate::compat::h2a::{Answer, Rules, Step, StrictReader, ToolUse};

#[napi(object, js_name = "H2aRules", object_to_js = false)]
pub struct H2aRules {
    pub max_frame_bytes: f64,
    pub max_total_bytes: f64,
    pub ignored_types: Vec<String>,
    pub replays: u32,
}

#[napi(js_name = "H2aStep", object_from_js = false)]
pub enum H2aStep {
    Text { text: String },
    ToolUse { id: String, name: String, input_json: String },
    Replayed,
    Refused,
}

#[napi(object, js_name = "H2aAnswer", object_from_js = false)]
pub struct H2aAnswer {
    pub awaits_tools: bool,
    pub input_tokens: Option<f64>,
    pub output_tokens: Option<f64>,
}

#[napi(js_name = "H2aReader")]
pub struct H2aReader(StrictReader);

#[napi]
impl H2aReader {
    #[napi(constructor)]
    pub fn new(rules: H2aRules) -> Self {
        let H2aRules { max_frame_bytes, max_total_bytes, ignored_types, replays } = rules;
        let (max_frame_bytes, max_total_bytes) = (count(max_frame_bytes), count(max_total_bytes));
        Self(StrictReader::new(Rules { max_frame_bytes, max_total_bytes, ignored_types, replays }))
    }

    #[napi]
    pub fn push(&mut self, chunk: Uint8ArraySlice) -> Result<Vec<H2aStep>> {
        guarded(|| Ok(convert(self.0.push(&chunk))))
    }

    #[napi]
    pub fn finish(&mut self) -> Result<Vec<H2aStep>> {
        guarded(|| Ok(convert(self.0.finish())))
    }

    #[napi]
    pub fn answer(&self) -> Option<H2aAnswer> {
        let Answer { awaits_tools, input_tokens, output_tokens } = self.0.answer()?;
        Some(H2aAnswer { awaits_tools, input_tokens, output_tokens })
    }
}

fn convert(steps: Vec<Step>) -> Vec<H2aStep> {
    let convert = |step| match step {
        Step::Text(text) => H2aStep::Text { text },
        Step::ToolUse(ToolUse { id, name, input_json }) => H2aStep::ToolUse { id, name, input_json },
        Step::Replayed => H2aStep::Replayed,
        Step::Refused => H2aStep::Refused,
    };
    steps.into_iter().map(convert).collect()
}
