//! What in a request to each kind of API would have the API itself reach the network.

use super::hosted_tools::HostedTools;
use crate::json::Json;

/// The Messages API.
pub const ANTHROPIC_TOOLS: HostedTools =
    HostedTools { containers: &["tools", "tool", "system", "messages", "content", "source"], is_hosted: at_anthropic };

/// The Responses API and Chat Completions, with what other vendors have added to the latter.
pub const OPENAI_TOOLS: HostedTools = HostedTools {
    containers: &["tools", "input", "instructions", "messages", "content", "output", "image_url", "video_url", "file"],
    is_hosted: at_openai,
};

/// `generateContent`, which takes each name in two spellings.
pub const GOOGLE_TOOLS: HostedTools = HostedTools {
    containers: &[
        "tools",
        "contents",
        "parts",
        "systeminstruction",
        "system_instruction",
        "functionresponse",
        "function_response",
        "generatecontentrequest",
        "generate_content_request",
    ],
    is_hosted: at_google,
};

fn at_anthropic(container: &str, name: &str, value: Json) -> bool {
    /// The starts of the types of tool that the client runs, or that reach nothing.
    const OWN: [&str; 7] = ["custom", "advisor_", "bash_", "computer_", "memory_", "text_editor_", "tool_search_"];
    match (container, name) {
        ("", "mcp_servers") => has_any(value),
        ("tools", "type") => !value.text().is_some_and(|kind| OWN.iter().any(|own| kind.starts_with(own))),
        // The API would fetch it.
        ("source", "url") => true,
        _ => false,
    }
}

fn at_openai(container: &str, name: &str, value: Json) -> bool {
    /// The types of tool that the client runs, or that reach nothing.
    const OWN: [&str; 6] = ["apply_patch", "custom", "function", "local_shell", "namespace", "tool_search"];
    match (container, name) {
        // A stored prompt brings its own tools.
        ("", "prompt" | "web_search_options" | "search_parameters") => true,
        ("", "plugins" | "data_sources") => has_any(value),
        ("", "enable_search") => value.bool() != Some(false),
        ("", "model") => value.text().is_some_and(|model| model.contains(":online")),
        ("tools", "type") => !OWN.iter().any(|own| value.is(own)),
        (_, "image_url" | "video_url") if value.is_object() => false,
        // The API would fetch it.
        (_, "image_url" | "video_url" | "file_url") | ("image_url" | "video_url", "url") | ("file", "file_data") => {
            !value.raw().is_some_and(|url| url.starts_with("\"data:"))
        }
        _ => false,
    }
}

fn at_google(container: &str, name: &str, _: Json) -> bool {
    match (container, name) {
        ("tools", "functiondeclarations" | "function_declarations") => false,
        // Cached content brings its own tools, and the API would fetch a file.
        ("tools", _) | (_, "cachedcontent" | "cached_content" | "filedata" | "file_data") => true,
        _ => false,
    }
}

fn has_any(list: Json) -> bool {
    let mut found = !list.is_array();
    list.for_each_element(|_| found = true);
    found
}
