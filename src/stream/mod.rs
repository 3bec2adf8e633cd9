//! What happens to bytes between a pipe and their reader: bounding, framing and decoding.
