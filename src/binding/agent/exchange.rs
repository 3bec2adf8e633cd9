//! Carries the batches of all feeds to JavaScript together, since a crossing costs more than a batch does.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use napi::{Either, Env};
use napi_derive::napi;

use super::event::ProgressEvent;
use super::feed::{NativeAgentFeed, NativeAgentResult, Source};
use crate::agent::{Batch, Bell};
use crate::binding::json::to_json;
use crate::binding::promise::{self, Promise, Result};
use crate::events::Event;

/// A delivery with this much takes no further batch, so that it is read quickly, and is no large object to V8.
const FULL_BYTES: usize = 64 * 1024;

#[napi(object, object_from_js = false)]
pub struct NativeDelivery {
    /// JSON of three lists: the ticket of each batch, the length of each, and all their `ProgressEvent`s.
    /// A ticket can occur more than once, and no batch is empty.
    pub batches: String,
    /// The feeds that have no further batch.
    pub ends: Vec<NativeFeedEnd>,
}

#[napi(object, object_from_js = false)]
pub struct NativeFeedEnd {
    pub ticket: u32,
    /// Text says why there is none.
    pub result: Either<NativeAgentResult, String>,
}

#[napi]
#[derive(Clone, Default)]
pub struct NativeExchange {
    members: Arc<Mutex<HashMap<u32, Member>>>,
    bell: Arc<Bell>,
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
        self.members().insert(ticket, Member { source: feed.source.clone(), held: false });
        feed.source.connect(&self.bell, ticket);
    }

    /// Of a feed that is held, only the last batch is delivered.
    #[napi]
    pub fn hold(&self, ticket: u32, held: bool) {
        let mut members = self.members();
        let Some(member) = members.get_mut(&ticket) else { return };
        member.held = held;
        if !held {
            member.source.connect(&self.bell, ticket);
        }
    }

    /// One call at a time.
    #[napi]
    pub fn collect(&self, env: &Env) -> Result<Promise<NativeDelivery>> {
        let exchange = self.clone();
        promise::spawn(env, async move {
            loop {
                exchange.bell.due().await;
                if let Some(delivery) = exchange.take() {
                    return Ok(delivery);
                }
            }
        })
    }

    fn take(&self) -> Option<NativeDelivery> {
        let (mut tickets, mut lengths, mut all_events, mut ends) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut bytes = 0;
        while let Some(ticket) = self.bell.next_ticket() {
            let (events, result) = match self.flowing(ticket).and_then(|source| source.take()) {
                None => continue,
                Some(Ok(Batch { events, result })) => {
                    bytes += result.as_ref().map_or(0, |result| result.json.len());
                    (events, result.map(Either::A))
                }
                Some(Err(error)) => (Vec::new(), Some(Either::B(error.to_string()))),
            };
            bytes += events.iter().map(Event::size).sum::<usize>();
            if !events.is_empty() {
                tickets.push(ticket);
                lengths.push(events.len());
            }
            all_events.extend(events.into_iter().map(ProgressEvent::from));
            if let Some(result) = result {
                self.members().remove(&ticket);
                ends.push(NativeFeedEnd { ticket, result });
            }
            if bytes >= FULL_BYTES {
                self.bell.hurry();
                break;
            }
        }
        (tickets.len() + ends.len() > 0)
            .then(|| NativeDelivery { batches: to_json(&(tickets, lengths, all_events)), ends })
    }

    /// A consumer that has gone never lets go of its hold, and its feed must still be removed.
    fn flowing(&self, ticket: u32) -> Option<Source> {
        let members = self.members();
        members
            .get(&ticket)
            .filter(|member| !member.held || member.source.has_ended())
            .map(|member| member.source.clone())
    }

    fn members(&self) -> MutexGuard<'_, HashMap<u32, Member>> {
        self.members.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
