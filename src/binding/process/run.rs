//! `run`.

use napi::Env;
use napi::bindgen_prelude::{Buffer, Either, Either3, Uint8ArraySlice};
use napi_derive::napi;
use serde::Serialize;

use super::exit::{Exit, number};
use super::live::NativeLiveOutput;
use super::options::{NativeProcessOptions, count};
use crate::binding::cancel::Cancellation;
use crate::binding::json::to_json;
use crate::binding::promise::{self, Promise, Result};
use crate::binding::text::NativeText;
use crate::process::{self, Caller, Command};
use crate::stream::capture::{self, Capture, Captured};

/// What happens to a stream that passes `maxOutputBytes`.
#[napi(string_enum = "kebab-case")]
#[derive(Clone, Copy)]
pub enum Overflow {
    Kill,
    Head,
    Tail,
    HeadTail,
}

#[napi(object, object_to_js = false)]
pub struct NativeCapture {
    pub max_bytes: f64,
    pub overflow: Overflow,
    pub as_text: bool,
    pub merge_output: bool,
}

/// What `run` adds to an `Exit`, besides the output itself.
#[napi(object, object_from_js = false)]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunOutput {
    /// How much of stdout is not in `stdout`, because of `maxOutputBytes`.
    pub stdout_dropped_bytes: f64,
    /// How much of stderr is not in `stderr`, because of `maxOutputBytes`.
    pub stderr_dropped_bytes: f64,
    /// False if the command left some of `input` unread, which is no error.
    pub input_consumed: bool,
    /// False if `drainMs` ran out while another process still held stdout or stderr.
    pub drained: bool,
}

#[derive(Serialize)]
struct Outcome {
    #[serde(flatten)]
    exit: Exit,
    #[serde(flatten)]
    output: RunOutput,
}

/// Gives an `Exit & RunOutput` as JSON, then stdout and stderr, each of which is null if it is empty.
#[napi]
#[allow(clippy::type_complexity, reason = "napi cannot see through an alias")]
#[allow(clippy::too_many_arguments, reason = "napi takes a reference to a class only as an argument")]
pub fn run(
    env: &Env,
    command: String,
    args: Vec<String>,
    options: NativeProcessOptions,
    capture: NativeCapture,
    input: Option<Either<String, Uint8ArraySlice>>,
    cancellation: Option<&Cancellation>,
    live: Option<&NativeLiveOutput>,
) -> Result<Promise<(String, Option<Either3<String, Buffer, NativeText>>, Option<Either3<String, Buffer, NativeText>>)>>
{
    let mut command = Command::new(command, args, options.into_settings(env, cancellation)?);
    command.settings.merge_output = capture.merge_output;
    let live = live.map(|live| live.output.clone());
    // Copied, since the caller may change its array while the command reads.
    let input = input.map(|input| match input {
        Either::A(text) => text.into_bytes(),
        Either::B(bytes) => bytes.to_vec(),
    });
    let overflow = match capture.overflow {
        Overflow::Kill => capture::Overflow::Kill,
        Overflow::Head => capture::Overflow::Head,
        Overflow::Tail => capture::Overflow::Tail,
        Overflow::HeadTail => capture::Overflow::HeadTail,
    };
    let work = async move {
        let captures = std::array::from_fn(|_| Capture::new(count(capture.max_bytes), overflow));
        let ran = process::run_live(command, input, captures, live).await?;
        let (stdout, stdout_dropped_bytes) = encode(ran.stdout, capture.as_text);
        let (stderr, stderr_dropped_bytes) = encode(ran.stderr, capture.as_text);
        let (input_consumed, drained) = (ran.input_consumed, ran.exit.drained);
        let output = RunOutput { stdout_dropped_bytes, stderr_dropped_bytes, input_consumed, drained };
        Ok((to_json(&Outcome { exit: ran.exit.into(), output }), stdout, stderr))
    };
    if Caller::IS_PASSED_ON { promise::spawn(env, work) } else { promise::spawn(env, promise::begin_here(work)?) }
}

fn encode(captured: Captured, as_text: bool) -> (Option<Either3<String, Buffer, NativeText>>, f64) {
    if captured.bytes.is_empty() {
        return (None, number(captured.dropped_bytes));
    }
    if !as_text {
        return (Some(Either3::B(captured.bytes.into())), number(captured.dropped_bytes));
    }
    let whole = captured.with_whole_characters();
    let dropped_bytes = number(whole.dropped_bytes);
    if NativeText::is_needed_for(&whole) {
        return (Some(Either3::C(NativeText::new(whole))), dropped_bytes);
    }
    (Some(Either3::A(whole.into_text())), dropped_bytes)
}
