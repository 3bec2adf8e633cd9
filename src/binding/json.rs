//! JSON for JavaScript to parse, which is much faster than building objects through Node-API.

use serde::Serialize;

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("these shapes hold no map, so they always serialize")
}
