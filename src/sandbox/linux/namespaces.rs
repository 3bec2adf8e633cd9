//! The `namespaces` backend: its own users, mounts, processes, IPC and network.

use std::os::fd::{AsFd, OwnedFd};
use std::path::{Component, Path, PathBuf};

use landlock::{AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use parking_lot::Mutex;

use super::actions::{Kind, NAMESPACES};
use super::filter;
use super::mounts::{self, TMP};
use super::network::Network;
use super::plan::Plan;
use crate::os::Descriptor;
use crate::sandbox::entry::{Entry, Subject};
use crate::sandbox::environment;
use crate::sandbox::error::SandboxError;
use crate::sandbox::policy::{Backend, Policy};
use crate::sandbox::proxy::Proxy;
use crate::sandbox::view::{Rule, View};

/// The host's hold on a sandbox's namespaces.
#[derive(Debug)]
pub struct Namespaces {
    network: Option<Network>,
    /// Only while other trees can join.
    shared: Mutex<Option<Shared>>,
}

#[derive(Debug)]
struct Shared {
    namespaces: Vec<OwnedFd>,
    ruleset: Option<OwnedFd>,
}

pub fn unshare(policy: &Policy, mut view: View, subject: Subject) -> Result<Entry, SandboxError> {
    let mut plan = Plan::new(subject.stdio.len());
    plan.add(Kind::Unshare, 0, 0, &[]);
    let link = keep_in_sight(&mut view, subject.program);
    mounts::add(&view, terminal_path(subject.stdio).as_deref(), &mut plan)?;
    environment::point_to_writable(subject.env, Path::new(TMP), |path| {
        mounts::is_replaced(&view, path) || view.rule_for(path) == Rule::Write
    });
    let homes = ["HOME", "TMPDIR"].into_iter().filter_map(|name| subject.env.get(name)).map(Path::new);
    for folder in homes
        .chain(link.as_ref().and_then(|(link, _)| link.parent()))
        .filter(|path| is_plain(path) && mounts::is_replaced(&view, path))
    {
        mounts::add_folders(&view, folder, &mut plan);
    }
    if let Some((link, target)) = &link {
        plan.add(Kind::Link, 0, 0, &[link, target]);
    }

    let ruleset = write_ruleset(subject.stdio);
    if let Some(ruleset) = &ruleset {
        let number = plan.pass(copy(ruleset)?);
        let own = ["/dev", "/proc"]
            .into_iter()
            .chain(mounts::is_replaced(&view, Path::new(TMP)).then_some(TMP))
            .map(Path::new);
        let given =
            view.rules.iter().filter(|(_, rule)| **rule == Rule::Write).map(|(path, _)| path).chain(&view.pipes);
        own.chain(given.map(AsRef::as_ref)).for_each(|path| plan.add(Kind::AllowWrite, 0, number, &[&path]));
        plan.add(Kind::Restrict, 0, number, &[]);
    }

    plan.add(Kind::Loopback, 0, 0, &[]);
    let is_shared = subject.program.is_none();
    let (network, proxy) = Network::plan(policy, is_shared, &mut plan)?.unzip();
    if policy.network.is_some() {
        environment::point_to_proxy(subject.env);
    }
    add_command(&view.cwd, subject.stdio, &mut plan)?;
    let shared = Mutex::new(is_shared.then_some(Shared { namespaces: Vec::new(), ruleset }));
    Ok(Entry { plan, namespaces: Some(Namespaces { network, shared }), proxy, ..Entry::new(Backend::Namespaces) })
}

pub fn join(holder: &Entry, subject: &Subject) -> Result<Entry, SandboxError> {
    let held = holder.namespaces.as_ref().map(|namespaces| namespaces.shared.lock());
    let shared = held.as_ref().and_then(|held| held.as_ref()).filter(|it| it.namespaces.len() == NAMESPACES.len());
    let shared = shared
        .ok_or_else(|| SandboxError::Unavailable("The shell's sandbox has ended. Open a new shell.".to_owned()))?;
    let mut plan = Plan::new(subject.stdio.len());
    let numbers = shared
        .namespaces
        .iter()
        .map(|namespace| Ok(plan.pass(copy(namespace)?)))
        .collect::<Result<Vec<_>, SandboxError>>()?;
    plan.add(Kind::Join, 0, numbers[0], &[]);
    if let Some(ruleset) = &shared.ruleset {
        super::landlock::allow_terminal(ruleset, subject.stdio, AccessFs::WriteFile.into());
        let number = plan.pass(copy(ruleset)?);
        plan.add(Kind::Restrict, 0, number, &[]);
    }
    add_command(&subject.cwd, subject.stdio, &mut plan)?;
    Ok(Entry { plan, has_joined: true, proxy: holder.proxy.clone(), ..Entry::new(Backend::Namespaces) })
}

impl Namespaces {
    pub fn attach(&mut self, proxy: Option<&Proxy>) -> Result<(), SandboxError> {
        let Some((network, proxy)) = self.network.take().zip(proxy) else { return Ok(()) };
        let namespaces = network.attach(proxy).map_err(SandboxError::system("set up its network"))?;
        if let Some(shared) = self.shared.get_mut() {
            shared.namespaces = namespaces;
        }
        Ok(())
    }

    /// These descriptors would keep the mounts, and all that is in the private /tmp.
    pub fn release(&self) {
        self.shared.lock().take();
    }
}

fn add_command(cwd: &Path, stdio: &[Descriptor], plan: &mut Plan) -> Result<(), SandboxError> {
    if stdio.iter().any(|fd| nix::sys::stat::fstat(fd).is_ok_and(|it| it.st_mode & libc::S_IFMT == libc::S_IFDIR)) {
        return Err(SandboxError::Invalid(
            "stdio cannot have a folder's descriptor, which would lead out of the sandbox".to_owned(),
        ));
    }
    plan.add(Kind::Directory, 0, 0, &[&cwd]);
    plan.add_bytes(Kind::Filter, 0, 1, &filter::FOR_NAMESPACES);
    Ok(())
}

/// The private /tmp would cover the command's own folder and file. Gives a link that has to be made, and its target.
fn keep_in_sight(view: &mut View, program: Option<&Path>) -> Option<(PathBuf, PathBuf)> {
    let program = program.map(|program| view.cwd.join(program));
    let real = program.as_ref().and_then(|program| program.canonicalize().ok());
    for path in [view.cwd.clone()].into_iter().chain(real.clone()) {
        if mounts::is_replaced(view, &path) && path != Path::new(TMP) {
            view.rules.insert(path, Rule::Read);
        }
    }
    program.zip(real).filter(|(program, _)| is_plain(program) && mounts::is_replaced(view, program))
}

/// A path with `..` may lead anywhere.
fn is_plain(path: &Path) -> bool {
    !path.components().any(|part| part == Component::ParentDir)
}

/// Only of a pseudo-terminal that the command can already read and write, so that the name gives it nothing new.
fn terminal_path(stdio: &[Descriptor]) -> Option<PathBuf> {
    let path = nix::unistd::ttyname(super::landlock::terminal(stdio)?).ok()?;
    (path.starts_with("/dev/pts") && !path.ends_with("ptmx")).then_some(path)
}

/// A read-only mount does not stop writing to a named pipe, or to a file that was handed down for reading.
///
/// `None` before Linux 5.19, where Landlock would forbid moving a file to another folder.
fn write_ruleset(stdio: &[Descriptor]) -> Option<OwnedFd> {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let ruleset = ruleset.handle_access(AccessFs::WriteFile | AccessFs::Refer).ok()?.create().ok()?;
    let mut ruleset = ruleset.add_rule(PathBeneath::new(PathFd::new("/").ok()?, AccessFs::Refer)).ok()?;
    let is_written =
        |fd: &&Descriptor| fcntl(fd, FcntlArg::F_GETFL).is_ok_and(|flags| flags & OFlag::O_ACCMODE.bits() != 0);
    for fd in stdio.iter().filter(is_written) {
        // So that `> /dev/stdout` works. A pipe needs no rule, and takes none.
        drop((&mut ruleset).add_rule(PathBeneath::new(fd.as_fd(), AccessFs::WriteFile)));
    }
    ruleset.into()
}

fn copy(descriptor: &OwnedFd) -> Result<OwnedFd, SandboxError> {
    descriptor.try_clone().map_err(SandboxError::system("copy a descriptor"))
}
