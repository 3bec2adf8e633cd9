//! The variables of an isolated CLI. Its tools can read every one of them.

use std::env::{join_paths, split_paths};
use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::{Conventions, IsolationError};
use crate::process::Environment;

const INHERITED: [&str; 10] = [
    "LANG",
    "LANGUAGE",
    "LOGNAME",
    "NODE_EXTRA_CA_CERTS",
    "SHELL",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "TERM",
    "TZ",
    "USER",
];

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// The harmless variables of `outer`, and then those that the caller has `given`.
pub fn allow_listed(
    outer: &Environment,
    given: &Environment,
    workspace: &Path,
    all: &[&Conventions],
) -> Result<Environment, IsolationError> {
    refuse_reserved(given, all)?;
    let path = trusted_path(outer.get("PATH").unwrap_or_default(), workspace);
    let is_harmless = |name: &str| INHERITED.contains(&name) || name.starts_with("LC_");
    let inherited = outer.iter().filter(|(name, _)| name.to_str().is_some_and(is_harmless));
    Ok([(OsStr::new("PATH"), path.as_os_str())].into_iter().chain(inherited).chain(given.iter()).collect())
}

pub fn refuse_reserved(given: &Environment, all: &[&Conventions]) -> Result<(), IsolationError> {
    let own = all.iter().flat_map(|cli| cli.temp_variables.iter().copied().chain(cli.home_variable));
    let reserved = own.chain(["HOME", "TMPDIR"]).find(|name| given.get(name).is_some());
    reserved.map_or(Ok(()), |name| Err(IsolationError::ReservedVariable(name)))
}

/// The CLI runs `git` and `bwrap` from `PATH`, unconfined, so no folder that tools can write may be on it.
fn trusted_path(path: &OsStr, workspace: &Path) -> OsString {
    let is_trusted =
        |folder: &Path| folder.is_absolute() && folder.canonicalize().is_ok_and(|real| !real.starts_with(workspace));
    let trusted = join_paths(split_paths(path).filter(|folder| is_trusted(folder))).unwrap_or_default();
    if trusted.is_empty() { SYSTEM_PATH.into() } else { trusted }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_and_the_folders_that_tools_can_write_stay_behind() {
        let outer =
            Environment::from_iter([("PATH", "/usr/lib::.:/usr/bin"), ("LC_ALL", "C"), ("TZ", "A"), ("MY_KEY", "k")]);
        let env = allow_listed(&outer, &Environment::from_iter([("TZ", "B")]), Path::new("/usr/lib"), &[]).unwrap();
        assert_eq!(env, Environment::from_iter([("PATH", "/usr/bin"), ("LC_ALL", "C"), ("TZ", "B")]));
    }
}
