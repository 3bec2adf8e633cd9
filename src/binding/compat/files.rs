//! The core's own rules about files, so that no drop-in has others.

use std::path::Path;

use napi::Env;
use napi::bindgen_prelude::Buffer;
use napi_derive::napi;

use crate::binding::promise::{self, Failure, Promise, Result, blocking, guarded};
use crate::os::{self, Environment, Links};
use crate::process::{self, Settings};

/// It throws for a larger file, and for anything but a regular one.
#[napi]
pub fn read_regular_file(path: String, follow_link: bool, max_bytes: u32) -> Result<Buffer> {
    guarded(|| {
        let links = if follow_link { Links::Follow } else { Links::Refuse };
        match os::read_regular(Path::new(&path), links, max_bytes as usize + 1) {
            Ok(bytes) if bytes.len() <= max_bytes as usize => Ok(bytes.into()),
            Ok(_) => Err(Failure::new("EFBIG", format!("{path} is larger than {max_bytes} bytes"))),
            Err(error) => Err(Failure::new(os::errno_code(&error), format!("cannot read {path}: {error}"))),
        }
    })
}

/// The first executable file of that name in the folders of `search_path`.
#[napi(catch_unwind)]
pub fn find_program(name: String, search_path: String) -> Option<String> {
    let settings = Settings { env: Environment::from_iter([("PATH", search_path)]), ..Settings::default() };
    process::find_program(name, &settings).ok()?.to_str().map(str::to_owned)
}

/// Where a write to an absolute path would land. Null if its links lead nowhere.
#[napi]
pub fn destination_of(env: &Env, path: String) -> Result<Promise<Option<String>>> {
    promise::spawn(env, blocking(move || os::destination(Path::new(&path))?.to_str().map(str::to_owned)))
}

#[napi(catch_unwind)]
pub fn is_program(path: String) -> bool {
    Path::new(&path).is_file() && os::check_executable(Path::new(&path)).is_ok()
}
