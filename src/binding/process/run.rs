//! `run`.

use napi::Env;
use napi::bindgen_prelude::{Buffer, Either, Uint8ArraySlice};
use napi_derive::napi;

use super::exit::{Exit, number};
use super::options::{NativeProcessOptions, count};
use crate::binding::cancel::Cancellation;
use crate::binding::promise::{self, Promise, Result};
use crate::process::{self, Command};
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
}

/// What `run` adds to an `Exit`.
#[napi(object, object_from_js = false)]
pub struct RunOutput {
    pub stdout: Either<String, Buffer>,
    pub stderr: Either<String, Buffer>,
    /// How much of stdout is not in `stdout`, because of `maxOutputBytes`.
    pub stdout_dropped_bytes: f64,
    /// How much of stderr is not in `stderr`, because of `maxOutputBytes`.
    pub stderr_dropped_bytes: f64,
    /// False if the command left some of `input` unread, which is no error.
    pub input_consumed: bool,
    /// False if `drainMs` ran out while another process still held stdout or stderr.
    pub drained: bool,
}

#[napi]
pub fn run(
    env: &Env,
    command: String,
    args: Vec<String>,
    options: NativeProcessOptions,
    capture: NativeCapture,
    input: Option<Either<String, Uint8ArraySlice>>,
    cancellation: Option<&Cancellation>,
) -> Result<Promise<(Exit, RunOutput)>> {
    let command = Command::new(command, args, options.into_settings(env, cancellation)?);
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
    promise::spawn(env, async move {
        let captures = std::array::from_fn(|_| Capture::new(count(capture.max_bytes), overflow));
        let ran = process::run(command, input, captures).await?;
        let (stdout, stdout_dropped_bytes) = encode(ran.stdout, capture.as_text);
        let (stderr, stderr_dropped_bytes) = encode(ran.stderr, capture.as_text);
        let (input_consumed, drained) = (ran.input_consumed, ran.exit.drained);
        let output = RunOutput { stdout, stderr, stdout_dropped_bytes, stderr_dropped_bytes, input_consumed, drained };
        Ok((ran.exit.into(), output))
    })
}

fn encode(captured: Captured, as_text: bool) -> (Either<String, Buffer>, f64) {
    if !as_text {
        return (Either::B(captured.bytes.into()), number(captured.dropped_bytes));
    }
    let whole = captured.with_whole_characters();
    let dropped_bytes = number(whole.dropped_bytes);
    (Either::A(whole.into_text()), dropped_bytes)
}
