//! Agent runs, sessions and summaries.
