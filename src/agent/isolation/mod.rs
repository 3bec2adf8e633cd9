//! Private homes and sandbox settings for both CLIs.
