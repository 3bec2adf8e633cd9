//! Finds the login that the user's Claude Code would use, unless the caller has given another.

mod choice;
mod managed;
mod outside;
mod providers;
mod settings;
mod stored;
#[cfg(test)]
mod tests;

use std::path::Path;

use choice::Choice;
pub use managed::is_secret;
pub use outside::keep_outside;
use settings::LoginSettings;
use stored::STORAGE_VARIABLE;
pub use stored::token_in;

use super::conventions::CONVENTIONS;
use crate::agent::isolation::{Credential, IsolationError, Login, LoginSearch, Variables, cli_home, read_settings};

pub async fn find(search: LoginSearch<'_>) -> Result<Login, IsolationError> {
    let LoginSearch { options, env, .. } = search;
    let given = Variables::of(&options.env);
    if given.mentions(STORAGE_VARIABLE) {
        return Err(IsolationError::ReservedVariable(STORAGE_VARIABLE));
    }
    let has_file = options.credential_file.is_some();
    let user_file = cli_home(&CONVENTIONS, env).join("settings.json");
    let mut own = LoginSettings::new(Variables::of(env));
    if !Choice::new(&given, has_file, &own).is_wholly_given() {
        own.add_file(&stored::state_file(env))?;
        own.add_file(&user_file)?;
    }
    let choice = Choice::new(&given, has_file, &own);
    choice.check()?;
    // A workspace is not trusted to say where a secret goes.
    let mut project_files =
        Vec::from([".claude/settings.local.json", ".claude/settings.json"].map(|name| search.workspace.join(name)));
    // A command may have left a link.
    project_files.retain(|file| options.enclosure.is_none() || file.canonicalize().is_ok_and(|real| real == *file));
    project_files.iter().try_for_each(|file| choice.check_project(&readable_part(file)))?;

    let mut login = choice.login();
    let own_sources = login.secret.sources.len();
    let managed = managed::read(&mut login.secret);
    if options.enclosure.is_some() {
        // To hide an administrator's files from commands would hide them from the CLI too.
        login.secret.sources.truncate(own_sources);
    }
    let has_managed_login = !Choice::new(&Variables::default(), false, &managed).needs_stored_login();
    if let Some(file) = &options.credential_file {
        login.secret.add_file(CONVENTIONS.credential_name, Credential::read(file)?)?;
    } else if choice.needs_stored_login() {
        match stored::copy(&mut login.secret, env, search.keychain, own.field("primaryApiKey").map(|(key, _)| key))
            .await
        {
            Err(IsolationError::NoLogin { .. }) if has_managed_login => {}
            copied => copied?,
        }
    }
    if options.enclosure.is_some() {
        // The project's settings may repeat the key, where commands would read it.
        let keys: Vec<_> = login.secret.values.iter().map(String::as_str).collect();
        project_files.retain(|file| matches!(read_settings(file, &keys), Ok(Some(_))));
        login.secret.sources.extend(project_files);
    }
    Ok(login)
}

/// The CLI passes over a file that it cannot read.
fn readable_part(file: &Path) -> LoginSettings {
    let mut settings = LoginSettings::default();
    settings.add_file(file).map(|()| settings).unwrap_or_default()
}
