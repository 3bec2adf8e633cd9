//! A `PermissionRequest` hook answers in our place, and what it allows runs outside the sandbox.
//!
//! Codex has no way to keep such a hook and ignore its approval, so it is turned off for the thread, or refused.

use serde_json::{Map, Value, json};

use crate::events::Reader;
use crate::json::{Json, shape};

shape! {
    struct Listing<'a> { data: Json<'a> }
    struct Entry<'a> { hooks: Json<'a> }
    struct Hook<'a> {
        key: Json<'a>,
        event = "eventName": Json<'a>,
        is_async = "async": Json<'a>,
        enabled: Json<'a>,
        is_managed = "isManaged": Json<'a>,
        trust = "trustStatus": Json<'a>,
        hash = "currentHash": Json<'a>,
        path = "sourcePath": Json<'a>,
    }
}

impl Hook<'_> {
    fn can_approve(&self) -> bool {
        let runs = self.enabled.bool() != Some(false) && !self.trust.is("untrusted") && !self.trust.is("modified");
        runs && self.event.is("permissionRequest") && self.is_async.bool() != Some(true)
    }
}

/// The warning.
pub fn turned_off(file: &str) -> String {
    format!("hooks.PermissionRequest in {file} is turned off, because it could approve a call beyond `access`")
}

/// The thread's `hooks.state`, if `listing` has such a hook that is not an administrator's.
pub fn turn_off_approving(listing: Json, reader: &mut Reader) -> Option<Value> {
    let (mut state, mut is_needed) = (Map::new(), false);
    for_each_hook(listing, |hook| {
        let Some(key) = hook.key.string().filter(|_| hook.is_managed.bool() != Some(true)) else { return };
        if hook.can_approve() {
            is_needed = true;
            reader.warn(&turned_off(&hook.path.text().unwrap_or_default()));
        }
        // This table replaces one in the caller's `args`, so it restates that of the other hooks.
        let mut entry = json!({ "enabled": hook.enabled.bool() != Some(false) && !hook.can_approve() });
        if hook.trust.is("trusted") {
            entry["trusted_hash"] = hook.hash.string().into();
        }
        state.insert(key, entry);
    });
    is_needed.then_some(state.into())
}

/// Names the first such hook of a thread that has opened.
pub fn still_approving(listing: Json) -> Option<String> {
    let mut found = None;
    for_each_hook(listing, |hook| {
        if found.is_none() && hook.can_approve() {
            let file = hook.path.text().unwrap_or_default();
            found =
                Some(format!("hooks.PermissionRequest in {file}, which could approve a call and cannot be turned off"));
        }
    });
    found
}

fn for_each_hook(listing: Json, mut visit: impl FnMut(&Hook)) {
    listing.read::<Option<Listing>>().unwrap_or_default().data.for_each_element(|entry| {
        let hooks = entry.read::<Option<Entry>>().unwrap_or_default().hooks;
        hooks.for_each_element(|hook| visit(&hook.read::<Option<Hook>>().unwrap_or_default()));
    });
}
