//! Agents that speak version 1 of the Agent Client Protocol.
//!
//! The protocol leaves much open, and each agent fills the gaps in its own way. A [`Profile`] says how one is started,
//! and its `habits` say what its frames really mean. All else here is the same for every agent.

mod client;
mod copilot;
mod frames;
mod functions;
mod gemini;
mod generic;
mod habits;
mod handshake;
mod isolation;
mod journal;
mod ledger;
mod opencode;
mod permissions;
mod profile;
#[cfg(test)]
mod properties;
mod qwen;
mod rpc;
mod settings;

use profile::{Profile, Start};

use super::adapter::{Adapter, Plan, Planning, SavedForm};
use super::error::AgentError;
use super::isolation::IsolatedCli;
use super::prompt::TurnRequest;
use crate::events::Reader;

pub static GEMINI: Acp = Acp(&gemini::Gemini);
pub static OPENCODE: Acp = Acp(&opencode::Opencode);
pub static QWEN: Acp = Acp(&qwen::Qwen);
pub static COPILOT: Acp = Acp(&copilot::Copilot);
/// It recognizes any agent's output, so it comes last in the registry.
pub static GENERIC: Acp = Acp(&generic::Generic);

pub struct Acp(&'static dyn Profile);

impl Adapter for Acp {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn plan(&self, run: Planning) -> Result<Plan, AgentError> {
        let mut start = Start::new(self.0, run)?;
        let mut functions = functions::Functions::serve(&mut start)?;
        self.0.start(&mut start)?;
        if let Some(functions) = &mut functions {
            functions.note_declaration(&start);
        }
        start.line.append(&start.run.options.args)?;
        let frames = frames::Frames::live(self.0);
        let mut reader = Reader::new(self.name(), Box::new(frames.clone()));
        start.warnings.iter().for_each(|warning| reader.warn(warning));
        let args = std::mem::take(&mut start.line).into_words();
        Ok(Plan { args, protocol: Box::new(client::Client::new(start, frames, functions)), reader, session_id: None })
    }

    fn check_turn(&self, turn: &TurnRequest) -> Result<(), AgentError> {
        turn.effort
            .as_ref()
            .map_or(Ok(()), |_| Err(profile::lacking(self.name(), "effort", "cannot change it for a turn")))
    }

    fn isolated(&self) -> &'static dyn IsolatedCli {
        self.0.isolated()
    }

    fn recognize(&self, line: &str) -> Option<SavedForm> {
        let found = frames::introduction(line)?;
        self.0.introduces_itself_as().is_none_or(|own| own == found).then_some(SavedForm::Output)
    }

    fn saved_reader(&self) -> Reader {
        Reader::new(self.name(), Box::new(frames::Frames::saved(self.0)))
    }
}
