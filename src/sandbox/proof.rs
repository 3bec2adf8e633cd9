//! Has a backend prove, at its first use, that it denies what it should.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OnceCell;

use super::error::SandboxError;
use super::policy::{Backend, Confinement, Policy};
use crate::os::{self, is_shortage};
use crate::process::{self, Command, Settings, StartError};
use crate::stream::capture::{Capture, Overflow};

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

/// The inner error is why this backend cannot serve the policy, with the cure. Only a success is remembered.
pub fn prove(
    backend: Backend,
    policy: &Policy,
) -> Pin<Box<dyn Future<Output = Result<Result<(), String>, SandboxError>> + Send + '_>> {
    static PROVEN: [OnceCell<()>; 3] = [const { OnceCell::const_new() }; 3];

    Box::pin(async move {
        if backend != Backend::Namespaces || !cfg!(target_os = "linux") {
            return Ok(Err("this system does not have it.".to_owned()));
        }
        if policy.is_proof {
            return Ok(Ok(()));
        }
        match PROVEN[backend as usize].get_or_try_init(|| try_out(backend)).await {
            Ok(()) => Ok(Ok(())),
            Err(Flaw::Passing(error)) => Err(error),
            Err(Flaw::Lasting(cause)) => Ok(Err(format!("{cause}. {}", cure(&cause)))),
        }
    })
}

enum Flaw {
    Lasting(String),
    /// The system is short of processes, descriptors or memory. That is no reason to take a weaker backend.
    Passing(SandboxError),
}

async fn try_out(backend: Backend) -> Result<(), Flaw> {
    let hide = vec![HIDDEN.into()];
    let policy = Policy { write: Some(Vec::new()), hide, backends: vec![backend], is_proof: true, ..Policy::default() };
    let (sandbox, timeout) = (Some(Confinement::Own(Arc::new(policy))), Some(PROOF_LIMIT));
    let settings = Settings { cwd: Some("/".into()), sandbox, timeout, ..Settings::default() };
    let capture = || Capture::new(OUTPUT_BYTES, Overflow::Tail);
    match process::run(Command::new(os::SHELL, ["-c", NAMESPACES_SCRIPT], settings), None, [capture(), capture()]).await
    {
        Ok(ran) if ran.exit.ok() => Ok(()),
        Ok(ran) => {
            let said = [ran.stdout, ran.stderr].map(|output| output.into_text()).concat();
            Err(Flaw::Lasting(format!("its trial failed ({})", said.trim())))
        }
        Err(StartError::System { action, source }) => Err(Flaw::Passing(SandboxError::system(action)(source))),
        Err(StartError::Sandbox(SandboxError::System { action, source })) if is_shortage(&source) => {
            Err(Flaw::Passing(SandboxError::System { action, source }))
        }
        Err(error) => Err(Flaw::Lasting(error.to_string())),
    }
}

fn cure(cause: &str) -> String {
    let is = |setting: &str, value: &str| {
        std::fs::read_to_string(format!("/proc/sys/{}", setting.replace('.', "/")))
            .is_ok_and(|text| text.trim() == value)
    };
    let cure = if is("user.max_user_namespaces", "0") {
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
    };
    format!("{cure}, or accept a weaker sandbox with `backends: ['namespaces', 'landlock']`.")
}
