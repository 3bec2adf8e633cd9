//! Puts a whole CLI into hostrun's sandbox. Its login stays in the host, behind a route of the proxy.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::create_private_folder;
use super::reach::Reach;
use super::store::Carried;
use super::{
    Api, Conventions, Inside, IsolationError, IsolationOptions, Keychain, Login, LoginSearch, Outside, Subject,
    Variables,
};
use super::{environment, home, program};
use crate::agent::tools::McpServer;
use crate::os;
use crate::process::{Environment, PrivateFolder, Settings, StartError};
use crate::sandbox::proxy::Route;
use crate::sandbox::{Backend, Confinement, PROXY_PORT, Policy};
use crate::stream::redactor::Redactor;

/// What the CLI has in the place of a key.
pub const DUMMY_KEY: &str = "kept-outside-the-sandbox";

const MODEL_PREFIX: &str = "/model";
/// A shorter key, such as a local server's `none`, is part of harmless values too.
const MIN_KEY_BYTES: usize = 12;

/// Programs put sockets in `TMPDIR`, and a socket's whole path must fit in 108 bytes.
const MAX_TEMPORARY_PATH_BYTES: usize = 64;
/// The sandbox makes it in its own /tmp.
const SHORT_TEMPORARY: &str = "/tmp/agent";

/// With these the CLI would have reached its endpoint, which the host now does for it.
const PROXY_VARIABLES: [&str; 8] =
    ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "all_proxy", "http_proxy", "https_proxy", "no_proxy"];
const CERTIFICATE_VARIABLES: [&str; 3] = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_DIR", "SSL_CERT_FILE"];

#[derive(Debug)]
pub struct EnclosureOptions {
    /// The harmless variables of the run's `env`, and `extraEnv`.
    pub env: Environment,
    /// `sandbox.network` is true.
    pub has_open_network: bool,
}

/// What of a run only an enclosure has to know.
pub struct Contents<'a> {
    pub options: &'a EnclosureOptions,
    pub directories: &'a [PathBuf],
    /// The same as the caller wrote them, with their links.
    pub named_directories: &'a [PathBuf],
    /// The conversation that goes on, or with `forks` is copied.
    pub resume: Option<&'a str>,
    pub forks: bool,
    pub has_functions: bool,
    pub transcript: Option<&'a Path>,
    /// Those with a URL are pointed at their routes.
    pub mcp_servers: &'a mut BTreeMap<String, McpServer>,
}

pub struct Enclosure {
    /// Commands can write all of it, so the host writes there only before the CLI starts.
    folder: PrivateFolder,
    conversations: Option<Carried>,
    pub redactor: Redactor,
    pub warnings: Vec<String>,
}

impl Enclosure {
    pub fn temporary_folder(&self) -> PathBuf {
        self.folder.path().join("tmp")
    }

    /// Has every key redacted, and names those that commands can read.
    fn warn_of_keys(&mut self, inside: &Environment, all: &[&Conventions], exposed: &[String]) {
        let known = all.iter().flat_map(|cli| cli.key_variables).copied();
        let names: BTreeSet<&str> = known.chain(exposed.iter().map(String::as_str)).collect();
        let given = Variables::of(inside);
        for key in names.into_iter().filter_map(|name| given.get(name)).filter(|key| key.value != DUMMY_KEY) {
            self.redactor.add([key.value.clone()]);
            let why =
                if exposed.contains(&key.name) { "it cannot be kept outside" } else { "it is not this run's login" };
            self.warnings.push(format!("tools can read {}, and so can the model: {why}", key.name));
        }
    }

    /// Call it once the tree is gone. Returns whether the conversation has been saved, and the folder is gone.
    pub async fn close(self, session_id: Option<String>) -> bool {
        let is_saved = match self.conversations {
            Some(conversations) => os::clean_up(move || conversations.save(session_id.as_deref()).is_ok()).await,
            None => true,
        };
        self.folder.close().await && is_saved
    }
}

/// Replaces the variables and the sandbox of `settings`. The enclosure goes into `made` as soon as it exists.
pub async fn enclose(
    options: &IsolationOptions,
    subject: Subject<'_>,
    contents: Contents<'_>,
    settings: &mut Settings,
    made: &mut Option<Enclosure>,
) -> Result<(), IsolationError> {
    let Subject { cli, all, args, workspace, is_session, .. } = subject;
    match (cli.store(), &options.state_dir) {
        (Some(_), None) if subject.resumes => return Err(IsolationError::ResumeWithoutState),
        (None, Some(_)) => return Err(IsolationError::UnknownStore),
        _ => {}
    }
    environment::refuse_reserved(&options.env, all)?;
    let mut policy = take_policy(settings)?;
    let mut reach = Reach::new(&policy, workspace, contents.directories, subject.may_edit)?;
    let named = [("transcriptPath", contents.transcript), ("stateDir", options.state_dir.as_deref())];
    named.into_iter().filter_map(|(role, path)| Some((role, path?))).try_for_each(|it| reach.refuse_links(it))?;
    contents.named_directories.iter().try_for_each(|path| reach.refuse_links(("directories", path)))?;

    let keychain = Keychain::of_system(settings);
    let (env, keychain) = (&settings.env, keychain.as_ref());
    let search = LoginSearch { options, env, args, workspace, is_session, keychain };
    let login = match cli.own_sandbox() {
        Some(own) => own.find_login(search).await?,
        None => Login::default(),
    };
    options.protected_paths.iter().try_for_each(|path| reach.hide("the protected path", path).map(drop))?;
    login.secret.sources.iter().try_for_each(|path| reach.hide("the credential file", path).map(drop))?;
    reach.hide_usual_places(all, env);
    let state = options.state_dir.as_ref().map(|path| {
        create_private_folder(path)?;
        Ok::<_, IsolationError>(reach.hide("stateDir", path)?.join(subject.agent))
    });
    let state = state.transpose()?;

    let folder = home::create_hidden(env, |path| !reach.is_in_sight(path))?;
    let (root, hold) = (folder.path().to_owned(), folder.hold());
    let enclosure =
        made.insert(Enclosure { folder, conversations: None, redactor: Redactor::default(), warnings: Vec::new() });
    let (conventions, user_home, temp) = (cli.conventions(), root.join("home"), enclosure.temporary_folder());
    let usual_home = conventions.home_paths.first().filter(|_| conventions.home_variable.is_none());
    let cli_home = usual_home.map_or_else(|| root.join("cli"), |path| user_home.join(path));
    [&user_home, &cli_home, &temp].into_iter().try_for_each(|path| create_private_folder(path))?;

    let mut inside: Environment = contents.options.env.iter().chain(options.env.iter()).collect();
    pass_connection_to_host(&options.env, &mut inside, &mut policy.host_env);
    let (base_url, has_open_network) = (route_url(MODEL_PREFIX), contents.options.has_open_network);
    let (login, model, base_url) = (&login, subject.model, &base_url);
    let has_servers = contents.has_functions || !contents.mcp_servers.is_empty();
    let place = Inside {
        search,
        login,
        model,
        home: &cli_home,
        user_home: &user_home,
        base_url,
        has_open_network,
        has_servers,
    };
    let Outside { api, sources, programs, exposed } = cli.move_inside(place, &mut inside)?;
    sources.iter().try_for_each(|path| reach.hide("the credential file", path).map(drop))?;
    let secrets = [&login.secret.values[..], api.as_ref().map_or(&[], |api| &api.secrets)].concat();
    withhold(&secrets, &mut inside);
    enclosure.warn_of_keys(&inside, all, &exposed);
    enclosure.redactor.add(secrets.iter().cloned());
    policy.routes.extend(api.map(|api| model_route(api, secrets, has_open_network)));
    route_servers(contents.mcp_servers, &mut policy, &mut enclosure.redactor);

    if let Some((state, store)) = state.zip(cli.store()) {
        let (resume, forks, home) = (contents.resume.map(String::from), contents.forks, cli_home.clone());
        let opening = os::on_new_thread(move || store.open(state, &home, resume.as_deref(), forks));
        enclosure.conversations =
            Some(opening.await.map_err(|source| StartError::System { action: "start a thread", source })??);
    }
    all.iter().flat_map(|cli| cli.temp_variables.iter().chain(&cli.home_variable)).for_each(|it| inside.remove(it));
    let temp = if temp.as_os_str().len() > MAX_TEMPORARY_PATH_BYTES { SHORT_TEMPORARY.into() } else { temp };
    let temps = conventions.temp_variables.iter().chain(&["TMPDIR"]).map(|name| (*name, &temp));
    let own = conventions.home_variable.map(|name| (name, &cli_home));
    temps.chain([("HOME", &user_home)]).chain(own).for_each(|(it, to)| inside.set(it, to));

    for program in programs.iter().map(PathBuf::as_path).chain([subject.binary]) {
        for file in program::files(cli, program, settings, |path| reach.could_be_planted(path)) {
            reach.show(file);
        }
    }
    reach.apply(&mut policy);
    policy.hide.extend(root.parent().map(PathBuf::from));
    policy.write.get_or_insert_default().push(root.clone());
    policy.private_folder = Some(root);
    settings.env = inside;
    settings.sandbox = Some(Confinement::Own(Arc::new(policy)));
    settings.folders.push(hold);
    Ok(())
}

fn model_route(api: Api, secrets: Vec<String>, has_open_network: bool) -> Route {
    let check = (!has_open_network).then_some(api.refuse_hosted_tools);
    Route {
        prefix: MODEL_PREFIX.into(),
        target: api.url,
        paths: Some(api.paths.into()),
        headers: api.headers,
        secrets,
        check,
    }
}

fn take_policy(settings: &mut Settings) -> Result<Policy, IsolationError> {
    let Some(Confinement::Own(policy)) = settings.sandbox.take() else {
        return Err(IsolationError::SandboxMissing("an agent needs a sandbox of its own".to_owned()));
    };
    if cfg!(target_os = "linux") && policy.backends.contains(&Backend::Namespaces) {
        return Ok(Policy { backends: vec![Backend::Namespaces], ..Arc::unwrap_or_clone(policy) });
    }
    let others: Vec<_> = policy.backends.iter().filter(|it| **it != Backend::Namespaces).map(|it| it.name()).collect();
    Err(IsolationError::SandboxMissing(format!(
        "an agent's sandbox needs the backend namespaces, on Linux, and cannot be made with {}: \
         use `isolation` without `sandbox`",
        if others.is_empty() { "this system".to_owned() } else { others.join(" or ") }
    )))
}

/// The URL under which the CLI reaches a server of the host's. The route adds nothing, so commands gain no secret by it.
pub fn route_to_host(prefix: &str, url: &str, settings: &mut Settings) -> String {
    let Some(Confinement::Own(policy)) = &mut settings.sandbox else { return url.to_owned() };
    let (target, headers, secrets) = (url.to_owned(), Vec::new(), Vec::new());
    Arc::make_mut(policy).routes.push(Route {
        prefix: prefix.into(),
        target,
        paths: None,
        headers,
        secrets,
        check: None,
    });
    route_url(prefix)
}

fn route_url(prefix: &str) -> String {
    format!("http://127.0.0.1:{PROXY_PORT}{prefix}")
}

fn pass_connection_to_host(given: &Environment, inside: &mut Environment, host: &mut Environment) {
    if PROXY_VARIABLES.iter().any(|name| given.get(name).is_some()) {
        for name in PROXY_VARIABLES {
            host.remove(name);
        }
    }
    for (from, names) in [(given, &PROXY_VARIABLES[..]), (&*inside, &CERTIFICATE_VARIABLES[..])] {
        names.iter().filter_map(|name| Some((name, from.get(name)?))).for_each(|(name, value)| host.set(name, value));
    }
    for name in PROXY_VARIABLES {
        inside.remove(name);
    }
    // An administrator's settings may name a proxy, which must not get the requests for a route.
    inside.set("NO_PROXY", "localhost,127.0.0.1,::1");
}

/// A key may be in a variable of any name.
fn withhold(secrets: &[String], env: &mut Environment) {
    let has_key = |value: &str| secrets.iter().any(|key| key.len() >= MIN_KEY_BYTES && value.contains(key));
    *env = env.iter().filter(|(_, value)| !has_key(&value.to_string_lossy())).collect();
}

fn route_servers(servers: &mut BTreeMap<String, McpServer>, policy: &mut Policy, redactor: &mut Redactor) {
    for (number, server) in servers.values_mut().enumerate() {
        let secrets: Vec<_> = server.secrets().collect();
        let McpServer::Http { url, headers } = server else { continue };
        let prefix = format!("/mcp/{number}");
        let target = std::mem::replace(url, route_url(&prefix));
        let headers = std::mem::take(headers).into_iter().collect();
        redactor.add(secrets.iter().cloned());
        policy.routes.push(Route { prefix, target, paths: None, headers, secrets, check: None });
    }
}
