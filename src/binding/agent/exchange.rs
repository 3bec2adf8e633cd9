//! Carries the batches of all feeds to JavaScript together, since a crossing costs more than a batch does.

use std::collections::HashMap;
use std::sync::Arc;

use napi::Env;
use napi_derive::napi;
use parking_lot::Mutex;

use super::feed::{NativeAgentFeed, Source};
use crate::agent::{Batch, ReadyQueue};
use crate::binding::json::to_json;
use crate::binding::promise::{self, Promise, Result};

/// A delivery with this much takes no further batch, so that it is read quickly, and is no large object to V8.
const FULL_BYTES: usize = 64 * 1024;

/// Just under the longest string that V8 can make.
const MAX_STRING_BYTES: usize = 511 * 1024 * 1024;

#[napi(object, object_from_js = false)]
#[derive(Default)]
pub struct NativeDelivery {
    /// A line for each batch: its feed's ticket, and then a JSON array of `AgentProgressEvent`s. One string costs
    /// JavaScript far less than an object for each.
    pub batches: String,
    pub ends: Vec<NativeFeedEnd>,
}

#[napi(object, object_from_js = false)]
pub struct NativeFeedEnd {
    pub ticket: u32,
    /// As JSON.
    pub result: Option<String>,
    pub error: Option<String>,
}

#[napi]
#[derive(Clone, Default)]
pub struct NativeExchange {
    members: Arc<Mutex<HashMap<u32, Member>>>,
    ready_queue: Arc<ReadyQueue>,
}

struct Member {
    source: Source,
    held: bool,
}

#[napi]
impl NativeExchange {
    #[napi(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Delivers the feed's batches under this ticket, until its end.
    #[napi]
    pub fn add(&self, feed: &NativeAgentFeed, ticket: u32) {
        self.members.lock().insert(ticket, Member { source: feed.source.clone(), held: false });
        feed.source.connect(&self.ready_queue, ticket);
    }

    /// Of a feed that is held, only the last batch is delivered.
    #[napi]
    pub fn hold(&self, ticket: u32, held: bool) {
        let mut members = self.members.lock();
        let Some(member) = members.get_mut(&ticket) else { return };
        member.held = held;
        if !held {
            member.source.connect(&self.ready_queue, ticket);
        }
    }

    /// One call at a time.
    #[napi]
    pub fn collect(&self, env: &Env) -> Result<Promise<NativeDelivery>> {
        let exchange = self.clone();
        promise::spawn(env, async move {
            loop {
                exchange.ready_queue.due().await;
                let delivery = exchange.take();
                if !(delivery.batches.is_empty() && delivery.ends.is_empty()) {
                    return Ok(delivery);
                }
            }
        })
    }

    fn take(&self) -> NativeDelivery {
        let (mut delivery, mut bytes) = (NativeDelivery::default(), 0);
        while let Some(ticket) = self.ready_queue.next_ticket() {
            let (events, result, error) = match self.flowing(ticket).and_then(|source| source.take()) {
                None => continue,
                Some(Ok(Batch { events, result })) => ((!events.is_empty()).then(|| to_json(&events)), result, None),
                Some(Err(error)) => (None, None, Some(error.to_string())),
            };
            // The delivery would fail as a whole, for every feed in it.
            let (events, result, error) = if events.iter().chain(&result).any(|json| json.len() > MAX_STRING_BYTES) {
                (None, None, Some("an event or the result is too large for JavaScript; lower maxLineBytes".to_owned()))
            } else {
                (events, result, error)
            };
            bytes += events.iter().chain(&result).map(String::len).sum::<usize>();
            if let Some(events) = events {
                delivery.batches.extend([&ticket.to_string(), &events, "\n"]);
            }
            if result.is_some() || error.is_some() {
                self.members.lock().remove(&ticket);
                delivery.ends.push(NativeFeedEnd { ticket, result, error });
            }
            if bytes >= FULL_BYTES {
                self.ready_queue.hurry();
                break;
            }
        }
        delivery
    }

    /// A consumer that has gone never lets go of its hold, and its feed must still be removed.
    fn flowing(&self, ticket: u32) -> Option<Source> {
        let members = self.members.lock();
        members
            .get(&ticket)
            .filter(|member| !member.held || member.source.has_ended())
            .map(|member| member.source.clone())
    }
}
