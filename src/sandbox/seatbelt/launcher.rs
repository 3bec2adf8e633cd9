//! Prepares the folder, the proxy and the command line with which `sandbox-exec` confines a command.

use std::ffi::OsString;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::net::TcpListener;

use super::profile;
use crate::os::{self, Environment};
use crate::sandbox::entry::{Entry, Subject};
use crate::sandbox::error::SandboxError;
use crate::sandbox::policy::{Backend, Policy};
use crate::sandbox::proxy::{AllowList, Proxy};
use crate::sandbox::view::View;
use crate::sandbox::{environment, scratch};

/// Never looked for on a `PATH`, where a command could have put another.
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// The size of a compiled profile is limited.
const MAX_PATHS: usize = 500;

/// Why it cannot serve this policy here, with the cure.
pub fn refusal(policy: &Policy, view: &View) -> Option<String> {
    if cfg!(target_os = "macos") { unmet(policy, view) } else { Some("it needs macOS.".to_owned()) }
}

fn unmet(policy: &Policy, view: &View) -> Option<String> {
    if !policy.routes.is_empty() {
        Some("it cannot hold an agent. Use `isolation` without `sandbox`.".to_owned())
    } else if !policy.ports.is_empty() {
        Some("it cannot honour sandbox.ports, since it has no loopback of its own.".to_owned())
    } else {
        (view.rules.len() + view.pins.len() > MAX_PATHS)
            .then(|| format!("it takes at most {MAX_PATHS} paths. Give sandbox.hide whole folders."))
    }
}

pub async fn confine(policy: &Policy, mut view: View, mut subject: Subject<'_>) -> Result<Entry, SandboxError> {
    let folder = scratch::provide(policy, &mut view, &mut subject)?;
    let (proxy, ports) = match &policy.network {
        Some(allowed) => Some(open_proxy(allowed, &policy.host_env, subject.env).await?).unzip(),
        None => (None, None),
    };
    let launcher = profile::arguments(&view, &ports.unwrap_or_default());
    Ok(Entry { launcher, proxy, scratch: Some(folder).into(), ..Entry::new(Backend::Seatbelt) })
}

pub fn join(holder: &Entry) -> Entry {
    let (launcher, proxy) = (holder.launcher.clone(), holder.proxy.clone());
    Entry { launcher, proxy, has_joined: true, ..Entry::new(Backend::Seatbelt) }
}

/// Gives the ports of the host's loopback that the command may dial. Every process on this machine can dial the proxy's.
async fn open_proxy(
    allowed: &AllowList,
    host_env: &Environment,
    env: &mut Environment,
) -> Result<(Arc<Proxy>, Vec<u16>), SandboxError> {
    let failed = || SandboxError::system("listen for its proxy");
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(failed())?;
    let address = listener.local_addr().map_err(failed())?;
    let proxy = Proxy::new(allowed.clone(), host_env, Vec::new()).map_err(SandboxError::Invalid)?;
    let credentials = proxy.require_token();
    proxy.serve(listener);
    environment::point_to_proxy_at(env, &format!("http://{credentials}@{address}"));
    // A profile can name no other address. The rest of the loopback is reached through the proxy.
    let localhost = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()];
    let direct = allowed.loopback_addresses().into_iter().filter(|listed| localhost.contains(&listed.ip()));
    Ok((Arc::new(proxy), direct.chain([address]).map(|address| address.port()).collect()))
}

/// `sandbox-exec` would report a file that cannot be run only by an exit code, and names the program by its path.
pub fn check_program(path: &Path, cwd: &Path, has_argv0: bool) -> Result<std::io::Result<()>, SandboxError> {
    if has_argv0 {
        return Err(SandboxError::Unavailable("seatbelt: it cannot honour argv0.".to_owned()));
    }
    Ok(os::check_executable(&cwd.join(path)))
}

/// Puts `sandbox-exec` and its arguments before a command.
pub fn wrap(launcher: &[OsString], path: &mut PathBuf, argv: &mut Vec<OsString>) {
    let program = std::mem::replace(path, SANDBOX_EXEC.into());
    let start = [SANDBOX_EXEC.into()].into_iter().chain(launcher.iter().cloned()).chain(["--".into(), program.into()]);
    argv.splice(..argv.len().min(1), start);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::policy::Port;
    use crate::sandbox::view::Rule;

    #[test]
    fn the_command_follows_the_options_even_if_it_looks_like_one() {
        let (mut path, mut argv) = (PathBuf::from("-n/x"), vec!["x".into(), "-p".into()]);
        wrap(&["-p".into(), "profile".into()], &mut path, &mut argv);
        assert_eq!(path, Path::new(SANDBOX_EXEC));
        assert_eq!(argv, [SANDBOX_EXEC, "-p", "profile", "--", "-n/x", "-p"]);
    }

    #[test]
    fn what_it_cannot_honour_is_refused_by_name() {
        assert_eq!(unmet(&Policy::default(), &View::default()), None);
        let published = Policy { ports: vec![Port { inside: 80, host: 80 }], ..Policy::default() };
        assert!(unmet(&published, &View::default()).unwrap().contains("sandbox.ports"));
        let rules = (0..=MAX_PATHS).map(|number| (format!("/{number}").into(), Rule::Hide)).collect();
        assert!(unmet(&Policy::default(), &View { rules, ..View::default() }).unwrap().contains("sandbox.hide"));
        assert!(check_program(Path::new(os::SHELL), Path::new("/"), true).unwrap_err().to_string().contains("argv0"));
    }

    #[test]
    fn the_proxy_serves_only_those_who_have_its_own_token() {
        use base64::prelude::{BASE64_STANDARD, Engine};
        use tokio::io::{AsyncReadExt, AsyncWriteExt};

        os::runtime().unwrap().block_on(async {
            let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let target = server.local_addr().unwrap();
            let allowed = AllowList::parse(&[target.to_string()]).unwrap();
            let open = async || {
                let mut env = Environment::default();
                let (proxy, ports) = open_proxy(&allowed, &Environment::default(), &mut env).await.unwrap();
                let url = env.get("https_proxy").unwrap().to_str().unwrap();
                let (credentials, address) = url.strip_prefix("http://").unwrap().split_once('@').unwrap();
                assert_eq!((ports[0], format!("127.0.0.1:{}", ports[1])), (target.port(), address.to_owned()));
                let header = format!("proxy-authorization: Basic {}\r\n", BASE64_STANDARD.encode(credentials));
                (proxy, address.to_owned(), header)
            };
            let ((_first, address, own), (_second, _, other)) = (open().await, open().await);
            for (line, header, status) in [
                (format!("CONNECT {target}"), &*own, b"200"),
                (format!("CONNECT {target}"), &*other, b"407"),
                (format!("CONNECT {target}"), "", b"407"),
                (format!("GET http://{target}/"), "", b"407"),
                ("GET /".to_owned(), "", b"407"),
            ] {
                let mut client = tokio::net::TcpStream::connect(&address).await.unwrap();
                client.write_all(format!("{line} HTTP/1.1\r\nhost: a\r\n{header}\r\n").as_bytes()).await.unwrap();
                let mut start = [0; 12];
                client.read_exact(&mut start).await.unwrap();
                assert!(start.ends_with(status), "{line}: {}", String::from_utf8_lossy(&start));
            }
        });
    }
}
