//! Copilot CLI.

mod habits;
mod home;
mod hooks;
pub(super) mod ledger;
mod login;
mod servers;

use super::habits::Habits;
use super::profile::{Profile, Start, lacking};
use crate::agent::error::AgentError;
use crate::agent::isolation::IsolatedCli;

const APPROVING_FLAGS: [&str; 10] = [
    "--allow-all",
    "--allow-all-paths",
    "--allow-all-tools",
    "--allow-all-urls",
    "--allow-tool",
    "--allow-url",
    "--assisted-approval",
    "--autopilot",
    "--config-dir",
    "--yolo",
];

pub struct Copilot;

impl Profile for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn introduces_itself_as(&self) -> Option<&'static str> {
        Some("Copilot")
    }

    fn honours(&self) -> &'static [&'static str] {
        &["effort", "instructions"]
    }

    fn start(&self, start: &mut Start) -> Result<(), AgentError> {
        start.line.switch("the protocol", "--acp");
        start.line.reserve("`cwd`", &["-C"]);
        start.line.reserve("`resume`", &["--resume", "-r", "--continue", "--session-id", "--connect"]);
        // It names no model of your own provider's.
        let from_variable = || Some(start.run.settings.env.get("COPILOT_MODEL")?.to_string_lossy().into_owned());
        start.first_model = start.model.clone().or_else(from_variable);
        start.pass_as_flags("--model", "--add-dir");
        if let Some(effort) = &start.run.options.effort {
            start.line.flag("`effort`", "--reasoning-effort", effort);
        }
        add_instructions(start)?;
        servers::declare(start)?;
        let home = home::find(&start.run);
        start.ledger = Some(Box::new(ledger::Events::new(&home)));
        if start.must_ask() {
            start.line.reserve("`access`", &APPROVING_FLAGS);
            start.run.settings.env.remove("COPILOT_ALLOW_ALL");
            start.run.settings.env.remove("COPILOT_ASSISTED_APPROVAL");
            hooks::check(&home, start)?;
            home::hide_approvals(&home, &mut start.run)?;
            // A conversation remembers it.
            start.choices.extend(start.run.options.resume.as_ref().map(|_| ("allow_all", "off")));
        }
        Ok(())
    }

    fn habits(&self) -> Box<dyn Habits> {
        Box::new(habits::CopilotHabits::default())
    }

    fn mcp_prefix(&self, server: &str) -> Option<String> {
        Some(format!("{server}-"))
    }

    fn isolated(&self) -> &'static dyn IsolatedCli {
        &login::ENCLOSED
    }
}

fn add_instructions(start: &mut Start) -> Result<(), AgentError> {
    const FOLDERS: &str = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS";
    let Some(instructions) = &start.run.options.instructions else { return Ok(()) };
    start.line.reserve("`instructions`", &["--no-custom-instructions"]);
    let folder = start.run.scratch()?.join("instructions");
    if folder.to_string_lossy().contains(',') {
        return Err(lacking("copilot", "instructions", "cannot read them from a TMPDIR that has a comma"));
    }
    std::fs::create_dir_all(&folder).map_err(|source| AgentError::File {
        action: "make",
        path: folder.clone(),
        source,
    })?;
    // Without front matter of ours, the start of the text could be taken for some.
    let text = format!("---\napplyTo: \"**\"\n---\n{instructions}");
    start.run.write_file("instructions/hostrun.instructions.md", text.as_bytes())?;
    let env = &mut start.run.settings.env;
    let mut folders = env.get(FOLDERS).unwrap_or_default().to_owned();
    folders.push(if folders.is_empty() { "" } else { "," });
    folders.push(folder);
    env.set(FOLDERS, folders);
    Ok(())
}
