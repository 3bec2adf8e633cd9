//! Why a turn of Codex's failed. `codex exec` gives only prose, and `app-server` a code besides.

use crate::events::{Failure, FailureKind};
use crate::json::{Json, shape};

/// Before those of a login, since "Your API key has reached its spend limit" is one.
const LIMIT_PHRASES: [&str; 8] = [
    "rate limit",
    "usage limit",
    "quota",
    "too many requests",
    "spend limit",
    "spend cap",
    "out of credits",
    "upgrade to plus",
];
const LOGIN_PHRASES: [&str; 4] = ["unauthorized", "api key", "access token", "sign in again"];

shape! {
    struct ErrorBody<'a> { message: Json<'a>, info = "codexErrorInfo": Json<'a>, codex_error_info: Json<'a> }
}

pub fn error_message(error: Json) -> Option<String> {
    error.string().or_else(|| error.read::<Option<ErrorBody>>()?.message.string())
}

pub fn failure(error: Json) -> Failure {
    let Some(message) = error_message(error) else {
        return Failure::new(FailureKind::Other, "codex reported a failed turn, and no cause");
    };
    // A rollout has the same codes with underscores.
    let code = error.read::<Option<ErrorBody>>().and_then(|error| error.info.text().or(error.codex_error_info.text()));
    let code = code.map(|code| code.replace('_', "").to_ascii_lowercase());
    let kind = match code.as_deref() {
        Some("unauthorized") => FailureKind::Auth,
        Some(
            "usagelimitexceeded"
            | "ratelimitexceeded"
            | "apikeyspendlimitexceeded"
            | "projectspendlimitexceeded"
            | "organizationspendlimitexceeded",
        ) => FailureKind::RateLimit,
        Some("sessionbudgetexceeded") => FailureKind::Budget,
        Some("inferencehookdenied") => FailureKind::Hook,
        Some("sandboxerror" | "threadrollbackfailed" | "toomanydenials") => FailureKind::Other,
        _ => kind_by_prose(&message.to_ascii_lowercase()),
    };
    Failure { kind, message }
}

fn kind_by_prose(message: &str) -> FailureKind {
    let status =
        message.split("status").skip(1).find_map(|rest| rest.trim_start_matches([':', ' ']).get(..3)?.parse().ok());
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    match status {
        Some(status) => FailureKind::of_http_status(status),
        None if mentions(&LIMIT_PHRASES) => FailureKind::RateLimit,
        None if mentions(&LOGIN_PHRASES) => FailureKind::Auth,
        None => FailureKind::Api,
    }
}
