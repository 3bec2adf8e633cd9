//! The variables that tell programs where they can write, and how they reach the network.

use std::path::Path;

use crate::os::Environment;

/// With the folder that each gets in the sandbox's temporary folder. The home is read-only.
const CACHES: [(&str, &str); 2] = [("XDG_CACHE_HOME", ".cache"), ("npm_config_cache", ".npm")];

/// curl reads only the lower case for HTTP, and npm prefers its own settings.
const PROXY_VARIABLES: [&str; 6] =
    ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "npm_config_proxy", "npm_config_https_proxy"];
const EXEMPTION_VARIABLES: [&str; 3] = ["NO_PROXY", "no_proxy", "npm_config_noproxy"];

/// Keeps the caller's own choice of a folder if the command can write there.
pub fn point_to_writable(env: &mut Environment, temporary: &Path, is_writable: impl Fn(&Path) -> bool) {
    for (name, folder) in
        CACHES.map(|(name, folder)| (name, temporary.join(folder))).into_iter().chain([("TMPDIR", temporary.into())])
    {
        if !env.get(name).is_some_and(|own| is_writable(Path::new(own))) {
            env.set(name, folder);
        }
    }
}

#[cfg(target_os = "linux")]
pub fn point_to_proxy(env: &mut Environment) {
    point_to_proxy_at(env, &format!("http://127.0.0.1:{}", super::PROXY_PORT));
}

/// The host's own proxy is out of the command's reach. hostrun's passes requests on to it.
pub fn point_to_proxy_at(env: &mut Environment, url: &str) {
    for name in PROXY_VARIABLES {
        env.set(name, url);
    }
    for name in EXEMPTION_VARIABLES {
        env.set(name, "localhost,127.0.0.1,::1,0.0.0.0,127.0.0.0/8");
    }
    env.remove("ALL_PROXY");
    env.remove("all_proxy");
    env.set("NODE_USE_ENV_PROXY", "1");
}
