//! Has a backend prove, at its first use, that it denies what it should.

use std::ffi::OsString;
use std::net::{Ipv4Addr, TcpListener};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OnceCell;

use super::error::SandboxError;
use super::policy::{Backend, Confinement, Policy};
use super::scratch;
use crate::os::{self, is_shortage};
use crate::process::{self, Command, Settings, StartError};
use crate::stream::capture::{Capture, Captured, Overflow};

const PROOF_LIMIT: Duration = Duration::from_secs(60);
const OUTPUT_BYTES: usize = 1024;

/// Anyone can read this file, and write that folder, outside a sandbox. So nothing has to be made for the proof.
const HIDDEN: &str = "/etc/passwd";
const NAMESPACES_SCRIPT: &str = r#"
fail() { echo "$1"; exit 1; }
(: < /etc/passwd) 2> /dev/null && fail 'a hidden file could be read'
[ -w /var/tmp ] && fail 'a folder outside could be written'
[ "$PPID" = 1 ] || fail 'the processes outside could be seen'
while read -r name _; do
  case $name in Inter-* | face | lo:) ;; eth* | en* | wl*) fail 'the network outside could be seen' ;; esac
done < /proc/net/dev
: > /tmp/proof"#;

/// These backends judge a write only when it is tried, so `$1` is a folder of the proof's own, and `$2` its own port.
/// SIGURG does nothing to a process that gets it.
const SHARED_SYSTEM_SCRIPT: &str = r#"
fail() { echo "$1"; exit 1; }
(: < /etc/passwd) 2> /dev/null && fail 'a hidden file could be read'
(: > "$1/proof") 2> /dev/null && fail 'a folder outside could be written'
kill -s URG "$PPID" 2> /dev/null && fail 'a process outside could be signalled'
[ -n "$2" ] && /bin/bash -c ': > "/dev/tcp/127.0.0.1/$0"' "$2" 2> /dev/null && fail 'a server outside could be reached'
kill -s URG $$ && : > "$TMPDIR/proof""#;

/// The inner error is why a backend does not work here, with the cure.
type Verdict = Result<Result<(), String>, SandboxError>;

/// Only a success is remembered.
pub fn prove(backend: Backend, policy: &Policy) -> Pin<Box<dyn Future<Output = Verdict> + Send + '_>> {
    static PROVEN: [OnceCell<()>; 3] = [const { OnceCell::const_new() }; 3];

    Box::pin(async move {
        if policy.is_proof {
            return Ok(Ok(()));
        }
        match PROVEN[backend as usize].get_or_try_init(|| try_out(backend, policy)).await {
            Ok(()) => Ok(Ok(())),
            Err(Flaw::Passing(error)) => Err(error),
            Err(Flaw::Lasting(cause)) => Ok(Err(format!("{cause}. {}", cure(backend, &cause, policy)))),
        }
    })
}

enum Flaw {
    Lasting(String),
    /// The system is short of processes, descriptors or memory. That is no reason to take a weaker backend.
    Passing(SandboxError),
}

impl From<SandboxError> for Flaw {
    fn from(error: SandboxError) -> Self {
        match &error {
            SandboxError::System { source, .. } if is_shortage(source) => Self::Passing(error),
            _ => Self::Lasting(error.to_string()),
        }
    }
}

async fn try_out(backend: Backend, asked: &Policy) -> Result<(), Flaw> {
    let host_env = asked.host_env.get("TMPDIR").map(|folder| ("TMPDIR", folder)).into_iter().collect();
    let (write, hide, backends) = (Some(Vec::new()), vec![HIDDEN.into()], vec![backend]);
    let policy = Policy { write, hide, backends, host_env, is_proof: true, ..Policy::default() };
    if backend == Backend::Namespaces {
        return run_script(policy, vec![NAMESPACES_SCRIPT.into()]).await;
    }
    let outside = scratch::create(&policy)?;
    // Without a loopback there is no server to reach.
    let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).ok();
    let port = server.as_ref().and_then(|server| server.local_addr().ok()).map(|address| address.port().to_string());
    let script = vec![SHARED_SYSTEM_SCRIPT.into(), "sh".into(), outside.path().into(), port.unwrap_or_default().into()];
    let verdict = run_script(Policy { read: vec![outside.path().into()], ..policy }, script).await;
    outside.close().await;
    verdict
}

async fn run_script(policy: Policy, script: Vec<OsString>) -> Result<(), Flaw> {
    let (sandbox, timeout) = (Some(Confinement::Own(Arc::new(policy))), Some(PROOF_LIMIT));
    let settings = Settings { cwd: Some("/".into()), sandbox, timeout, ..Settings::default() };
    let capture = || Capture::new(OUTPUT_BYTES, Overflow::Tail);
    let command = Command::new(os::SHELL, ["-c".into()].into_iter().chain(script), settings);
    match process::run(command, None, [capture(), capture()]).await {
        Ok(ran) if ran.exit.ok() => Ok(()),
        Ok(ran) => {
            let said = [ran.stdout, ran.stderr].map(Captured::into_text).concat();
            Err(Flaw::Lasting(format!("its trial failed ({})", said.trim())))
        }
        Err(StartError::System { action, source }) => Err(Flaw::Passing(SandboxError::system(action)(source))),
        Err(StartError::Sandbox(error)) => Err(error.into()),
        Err(error) => Err(Flaw::Lasting(error.to_string())),
    }
}

fn cure(backend: Backend, cause: &str, policy: &Policy) -> String {
    match backend {
        Backend::Namespaces if policy.backends.contains(&Backend::Landlock) => format!("{}.", namespaces_cure(cause)),
        Backend::Namespaces => {
            format!(
                "{}, or accept a weaker sandbox with `backends: ['namespaces', 'landlock']`.",
                namespaces_cure(cause)
            )
        }
        _ if cause.contains("temporary folder") => "Make /tmp writable, or set TMPDIR to a folder that is.".to_owned(),
        Backend::Landlock => {
            "Run it outside any other sandbox, or allow the `landlock_*` and `seccomp` calls there.".to_owned()
        }
        Backend::Seatbelt => "It needs /usr/bin/sandbox-exec, which cannot run within another sandbox.".to_owned(),
    }
}

fn namespaces_cure(cause: &str) -> &'static str {
    let is = |setting: &str, value: &str| {
        std::fs::read_to_string(format!("/proc/sys/{}", setting.replace('.', "/")))
            .is_ok_and(|text| text.trim() == value)
    };
    if is("user.max_user_namespaces", "0") {
        "As root, run `sysctl -w user.max_user_namespaces=15000`"
    } else if is("kernel.unprivileged_userns_clone", "0") {
        "As root, run `sysctl -w kernel.unprivileged_userns_clone=1`"
    } else if is("kernel.apparmor_restrict_unprivileged_userns", "1") {
        "AppArmor forbids it, as on Ubuntu 24.04: as root, run `sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`"
    } else if cause.contains("not implemented") {
        "It needs Linux 5.12 or later"
    } else {
        "In Docker, start the container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined \
         --security-opt systempaths=unconfined`; it cannot be made in a chroot or within another sandbox"
    }
}
