//! What a run left as proof of its behaviour: tool calls, skill use and changes to the workspace.
