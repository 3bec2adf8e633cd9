//! What the caller says to the model: a prompt, a steering message, or a tool's output.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::events::EventFilter;

#[derive(Debug, Default)]
pub struct Prompt(pub Vec<Part>);

#[derive(Debug)]
pub enum Part {
    Text(String),
    Image(Image),
}

#[derive(Debug)]
pub struct Image {
    pub bytes: Vec<u8>,
    pub media_type: String,
}

impl Prompt {
    pub fn of_text(text: impl Into<String>) -> Self {
        Self(vec![Part::Text(text.into())])
    }

    pub fn size(&self) -> usize {
        let size = |part: &Part| match part {
            Part::Text(text) => text.len(),
            Part::Image(image) => image.bytes.len(),
        };
        self.0.iter().map(size).sum()
    }

    /// Each part in a protocol's own form.
    pub fn map<T>(&self, text: impl Fn(&str) -> T, image: impl Fn(&Image) -> T) -> Vec<T> {
        let convert = |part: &Part| match part {
            Part::Text(part) => text(part),
            Part::Image(part) => image(part),
        };
        self.0.iter().map(convert).collect()
    }
}

impl Image {
    pub fn base64(&self) -> String {
        STANDARD.encode(&self.bytes)
    }

    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64())
    }
}

/// A prompt, with what holds for its turn alone.
#[derive(Debug, Default)]
pub struct TurnRequest {
    pub prompt: Prompt,
    pub events: EventFilter,
    pub model: Option<String>,
    pub effort: Option<String>,
}
