//! The `landlock` backend, for where namespaces are forbidden. Its filter closes what this kernel's Landlock cannot.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope,
};
use nix::fcntl::{FcntlArg, OFlag, fcntl, open};
use nix::sys::stat::{Mode, fstat};

use super::actions::{Kind, SIGNALS};
use super::filter::{self, Gaps};
use super::plan::Plan;
use crate::os::unix::sys;
use crate::os::{self, Descriptor, is_shortage};
use crate::sandbox::entry::{Entry, Subject};
use crate::sandbox::error::SandboxError;
use crate::sandbox::policy::{Backend, Policy};
use crate::sandbox::scratch;
use crate::sandbox::view::{Rule, View};

/// The rest of /dev has the user's terminals and, for root, the disks.
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

/// The most entries of a folder above a hidden path. Each needs a rule.
const MAX_ENTRIES: usize = 100_000;

const MAKE_RULES: &str = "make its Landlock rules";

/// The newest of the versions that add something which is used here. The first cannot move a file to another folder.
static VERSION: LazyLock<Option<ABI>> = LazyLock::new(|| {
    [ABI::V9, ABI::V6, ABI::V5, ABI::V3, ABI::V2].into_iter().find(|version| handling(*version).is_ok())
});

static FILTER: LazyLock<Vec<u8>> = LazyLock::new(|| {
    filter::for_landlock(Gaps { truncation: lacks(ABI::V3), signals: lacks(ABI::V6), unix_sockets: lacks(ABI::V9) })
});

/// Why it cannot serve this policy here, with the cure.
pub fn refusal(policy: &Policy, view: &View) -> Option<String> {
    let is_written = |folder: &&Path| view.rules.get(*folder) == Some(&Rule::Write);
    let mut hidden = view.rules.iter().filter(|(_, rule)| matches!(rule, Rule::Hide | Rule::Read));
    Some(if !policy.routes.is_empty() {
        "it cannot hold an agent, which needs `namespaces`.".to_owned()
    } else if policy.network.is_some() {
        "it cannot honour sandbox.network, which must be false.".to_owned()
    } else if !policy.ports.is_empty() {
        "it cannot honour sandbox.ports.".to_owned()
    } else if let Some((path, folder)) = hidden.find_map(|(path, _)| Some((path, path.ancestors().find(is_written)?))) {
        format!(
            "it cannot {} {} within the writable {}. Move it, or narrow sandbox.write.",
            if view.rules[path] == Rule::Hide { "hide" } else { "protect" },
            path.display(),
            folder.display()
        )
    } else if VERSION.is_none() {
        "it needs Linux 5.19 or later, with `landlock` in /sys/kernel/security/lsm: if that lacks it, add it to the \
         kernel's `lsm=` parameter. A container's seccomp profile must allow `landlock_*`; gVisor has none."
            .to_owned()
    } else {
        return None;
    })
}

pub async fn restrict(policy: &Policy, mut view: View, mut subject: Subject<'_>) -> Result<Entry, SandboxError> {
    scratch::cover(&mut view, Path::new("/dev"), subject.program);
    let folder = scratch::provide(policy, &mut view, &mut subject)?;
    let rules = os::on_own_thread(move || rules_for(&view)).await.map_err(SandboxError::system("start a thread"))?;
    let mut rules = rules.map_err(SandboxError::system(MAKE_RULES))?;
    subject.stdio.iter().for_each(|fd| rules.allow_reopening(fd));
    let ruleset = Option::<OwnedFd>::from(rules.ruleset).ok_or(io::ErrorKind::Unsupported);
    let ruleset = ruleset.map_err(SandboxError::system(MAKE_RULES))?;
    let plan = plan(ruleset, &subject);
    Ok(Entry { plan, scratch: Some(folder).into(), ..Entry::new(Backend::Landlock) })
}

/// The holder has no command, and so still has its ruleset.
pub fn join(holder: &Entry, subject: &Subject) -> Result<Entry, SandboxError> {
    let ruleset = holder.plan.descriptors.first().ok_or_else(|| io::ErrorKind::NotFound.into());
    let ruleset = ruleset.and_then(OwnedFd::try_clone).map_err(SandboxError::system("copy a descriptor"))?;
    Ok(Entry { plan: plan(ruleset, subject), has_joined: true, ..Entry::new(Backend::Landlock) })
}

/// The command's stdout, if that is a terminal which it can read and write.
pub fn terminal(stdio: &[Descriptor]) -> Option<&Descriptor> {
    let is_read_and_written = |fd| fcntl(fd, FcntlArg::F_GETFL).is_ok_and(|it| it & libc::O_ACCMODE == libc::O_RDWR);
    stdio.get(1).filter(|fd| fd.is_terminal() && is_read_and_written(*fd))
}

/// So that `> /dev/stderr` works on a terminal, also where the ruleset is older than that.
pub fn allow_terminal(ruleset: &OwnedFd, stdio: &[Descriptor], rights: BitFlags<AccessFs>) {
    if let Some(terminal) = terminal(stdio) {
        drop(sys::allow_terminal(ruleset.as_fd(), terminal.as_fd(), rights.bits()));
    }
}

fn plan(ruleset: OwnedFd, subject: &Subject) -> Plan {
    let rights = AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::IoctlDev;
    allow_terminal(&ruleset, subject.stdio, rights & VERSION.map(handled).unwrap_or_default());
    let mut plan = Plan::new(subject.stdio.len());
    let number = plan.pass(ruleset);
    plan.add(Kind::Directory, 0, 0, &[&subject.cwd]);
    plan.add(Kind::Restrict, 0, number, &[]);
    plan.add_bytes(Kind::Filter, 0, if lacks(ABI::V6) { SIGNALS } else { 0 }, &FILTER);
    plan
}

fn lacks(version: ABI) -> bool {
    VERSION.is_none_or(|own| (own as i32) < version as i32)
}

/// Running a file takes the right to read it. A right to list would pass from each folder to the hidden ones in it.
fn handled(version: ABI) -> BitFlags<AccessFs> {
    AccessFs::from_all(version) & !(AccessFs::Execute | AccessFs::ReadDir)
}

fn handling(version: ABI) -> Result<Ruleset, landlock::RulesetError> {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(handled(version))?;
    let scopes = Scope::from_all(version);
    if scopes.is_empty() { Ok(ruleset) } else { ruleset.scope(scopes) }
}

/// A rule can only allow. So a path is hidden by allowing all that lies beside it, and beside each folder above it.
fn rules_for(view: &View) -> io::Result<Rules> {
    let version = VERSION.ok_or(io::ErrorKind::Unsupported)?;
    let ruleset = handling(version).and_then(Ruleset::create).map_err(system_error)?;
    let (mut rules, read) = (Rules { ruleset, version }, BitFlags::from(AccessFs::ReadFile));
    let hidden = view.rules.iter().filter(|(_, rule)| **rule == Rule::Hide);
    let above_hidden: BTreeSet<_> = hidden.flat_map(|(path, _)| path.ancestors().skip(1)).collect();
    for folder in above_hidden.iter().filter(|folder| view.rule_for(folder) != Rule::Hide) {
        // Of a folder that cannot be listed, the way to the command's directory is still known.
        let on_the_way = view.cwd.ancestors().find(|step| step.parent() == Some(folder)).map(PathBuf::from);
        for path in entries(folder)?.into_iter().chain(on_the_way) {
            if !above_hidden.contains(path.as_path()) && !view.rules.contains_key(&path) {
                unless_shortage(rules.allow(&path, read))?;
            }
        }
    }
    for (path, rule) in view.rules.iter().filter(|(path, _)| !above_hidden.contains(path.as_path())) {
        match rule {
            Rule::Read => rules.allow(path, read)?,
            Rule::Write => rules.allow(path, handled(version) & !(AccessFs::MakeChar | AccessFs::MakeBlock))?,
            Rule::Hide | Rule::Protect => {}
        }
    }
    view.pipes.iter().try_for_each(|pipe| rules.allow(pipe, read | AccessFs::WriteFile))?;
    for device in DEVICES {
        unless_shortage(rules.allow(Path::new(device), read | AccessFs::WriteFile | AccessFs::IoctlDev))?;
    }
    Ok(rules)
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let listed = unless_shortage(folder.read_dir())?.into_iter().flatten().map_while(Result::ok);
    let paths: Vec<_> = listed.map(|entry| entry.path()).take(MAX_ENTRIES + 1).collect();
    if paths.len() > MAX_ENTRIES {
        return Err(io::Error::other(format!("{} has over {MAX_ENTRIES} entries", folder.display())));
    }
    Ok(paths)
}

/// What has gone, or is out of the host's own reach, merely gets no rule.
fn unless_shortage<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    result.map(Some).or_else(|error| if is_shortage(&error) { Err(error) } else { Ok(None) })
}

fn system_error(error: landlock::RulesetError) -> io::Error {
    io::Error::from_raw_os_error(*landlock::Errno::from(error))
}

struct Rules {
    ruleset: RulesetCreated,
    version: ABI,
}

impl Rules {
    /// A link is not followed, since it may lead to what is hidden.
    fn allow(&mut self, path: &Path, rights: BitFlags<AccessFs>) -> io::Result<()> {
        let fd = open(path, OFlag::O_PATH | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC, Mode::empty())?;
        match fstat(&fd)?.st_mode & libc::S_IFMT {
            libc::S_IFLNK => Ok(()),
            libc::S_IFDIR => self.add(fd, rights),
            _ => self.add(fd, rights & AccessFs::from_file(self.version)),
        }
    }

    /// So that `/dev/stdin` and `/dev/stdout` work as the descriptors do. A pipe needs no rule, and takes none.
    fn allow_reopening(&mut self, fd: &Descriptor) {
        let (read, write) = (BitFlags::from(AccessFs::ReadFile), AccessFs::WriteFile | AccessFs::Truncate);
        let rights = match fcntl(fd, FcntlArg::F_GETFL).map(|flags| flags & (libc::O_ACCMODE | libc::O_PATH)) {
            Ok(libc::O_RDONLY) => read,
            Ok(libc::O_WRONLY) => write,
            Ok(libc::O_RDWR) => read | write,
            _ => return,
        };
        if fstat(fd).is_ok_and(|it| it.st_mode & libc::S_IFMT != libc::S_IFDIR) {
            drop(self.add(fd.as_fd(), rights));
        }
    }

    fn add(&mut self, fd: impl AsFd, rights: BitFlags<AccessFs>) -> io::Result<()> {
        let rule = PathBeneath::new(fd, rights & handled(self.version));
        (&mut self.ruleset).add_rule(rule).map(drop).map_err(system_error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::{self, Command, Settings};
    use crate::sandbox::SharedSandbox;
    use crate::stream::capture::{Capture, Overflow};

    #[test]
    fn the_trees_of_a_shared_sandbox_have_one_temporary_folder_until_it_is_closed() {
        let outside = tempfile::tempdir().unwrap();
        let env = [("OUT", outside.path())].into_iter().collect();
        let mut settings = Settings { cwd: Some("/".into()), env, ..Settings::default() };
        let policy = Policy { write: Some(Vec::new()), backends: vec![Backend::Landlock], ..Policy::default() };
        os::runtime().unwrap().block_on(async {
            let opened = SharedSandbox::open(policy, &mut settings).await;
            assert_eq!(opened.is_ok(), VERSION.is_some(), "{opened:?}");
            let Ok(sandbox) = opened else { return };
            for (line, is_ok) in [(": > $TMPDIR/a", true), (": < $TMPDIR/a", true), (": > $OUT/a", false)] {
                let command = Command::new(os::SHELL, ["-c", line], settings.clone());
                let ran = process::run(command, None, [(); 2].map(|()| Capture::new(99, Overflow::Tail))).await;
                assert_eq!(ran.unwrap().exit.ok(), is_ok, "{line}");
            }
            sandbox.close().await;
            assert!(!Path::new(settings.env.get("TMPDIR").unwrap()).exists());
        });
    }
}
