//! Carries the batches of all feeds to JavaScript together, since a crossing costs more than a batch does.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use napi::Env;
use napi_derive::napi;
use serde::ser::{Serialize, SerializeSeq, Serializer};

use super::event::write_event;
use super::feed::{NativeAgentFeed, Source};
use crate::agent::{Batch, Bell};
use crate::binding::json::to_json;
use crate::binding::promise::{self, Promise, Result};
use crate::events::Event;

/// A delivery with this much takes no further batch, so that it is read quickly, and is no large object to V8.
const FULL_BYTES: usize = 64 * 1024;

#[napi(object, object_from_js = false)]
pub struct NativeDelivery {
    /// JSON of one flat list. Each batch has its ticket, its length, and then its `ProgressEvent`s.
    /// A ticket can occur more than once, and no batch is empty.
    pub batches: String,
    /// The feeds that have no further batch.
    pub ends: Vec<NativeFeedEnd>,
}

#[napi(object, object_from_js = false)]
pub struct NativeFeedEnd {
    pub ticket: u32,
    pub has_result: bool,
    /// The result as JSON, or why there is none.
    pub text: String,
}

struct Batches(Vec<(u32, Vec<Event>)>);

impl Serialize for Batches {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for (ticket, events) in &self.0 {
            list.serialize_element(ticket)?;
            list.serialize_element(&events.len())?;
            events.iter().try_for_each(|event| write_event(&mut list, event))?;
        }
        list.end()
    }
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
        let (mut batches, mut ends) = (Vec::new(), Vec::new());
        let mut bytes = 0;
        while let Some(ticket) = self.bell.next_ticket() {
            let (events, end) = match self.flowing(ticket).and_then(|source| source.take()) {
                None => continue,
                Some(Ok(Batch { events, result })) => (events, result.map(|json| (true, json))),
                Some(Err(error)) => (Vec::new(), Some((false, error.to_string()))),
            };
            bytes += events.iter().map(Event::size).sum::<usize>();
            if !events.is_empty() {
                batches.push((ticket, events));
            }
            if let Some((has_result, text)) = end {
                bytes += text.len();
                self.members().remove(&ticket);
                ends.push(NativeFeedEnd { ticket, has_result, text });
            }
            if bytes >= FULL_BYTES {
                self.bell.hurry();
                break;
            }
        }
        (batches.len() + ends.len() > 0).then(|| NativeDelivery { batches: to_json(&Batches(batches)), ends })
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
