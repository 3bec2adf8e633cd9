//! When each call began to run, after any wait for permission.
//!
//! The CLI writes that at once and the conversation a little later, so after a kill it may be all that tells of a call.

use std::collections::VecDeque;

use serde_json::value::RawValue;

use crate::events::{Moment, short_id};
use crate::json::{Json, fields_of, shape};

const MAX_STARTS: usize = 256;
const MAX_INPUT_BYTES: usize = 64 * 1024;

shape! {
    struct Started<'a> { id = "toolUseId": Json<'a>, name: Json<'a>, input: Json<'a> }
}

pub struct Start {
    pub id: String,
    pub name: String,
    pub input: Option<Box<RawValue>>,
    pub at_ms: Option<u64>,
}

/// Of the calls that have no result yet.
#[derive(Default)]
pub struct Starts(VecDeque<Start>);

impl Starts {
    pub fn add(&mut self, line: &str, moment: &Moment) {
        let Started { id, name, input } = fields_of(line);
        let (Some(id), Some(name)) = (short_id(id), short_id(name)) else { return };
        let input = input.raw().filter(|raw| raw.len() <= MAX_INPUT_BYTES).and_then(|_| input.to_raw());
        if self.0.len() == MAX_STARTS {
            self.0.pop_front();
        }
        self.0.push_back(Start { id, name, input, at_ms: moment.at_ms });
    }

    pub fn take(&mut self, id: &str) -> Option<Start> {
        self.0.remove(self.0.iter().rposition(|start| start.id == id)?)
    }

    pub fn take_all(&mut self) -> VecDeque<Start> {
        std::mem::take(&mut self.0)
    }
}
