//! Pairs an endpoint with a login, from what the caller has given and from the user's own variables and settings.

use super::providers::{
    ANTHROPIC, BASE_URL, CLOUDS, COMPANIONS, HEADERS, HEADERS_HELPER, Provider, has_login_header, headers, is_on,
};
use super::settings::LoginSettings;
use crate::agent::isolation::{IsolationError, Login, Variable, Variables};

pub const DEFAULT_URL: &str = "https://api.anthropic.com";

pub struct Choice<'a> {
    /// `isolation.env`.
    given: &'a Variables,
    has_file: bool,
    own: &'a LoginSettings,
    provider: &'static Provider,
    /// The variables that hold a login for this provider.
    keys: Vec<&'static str>,
    skips_auth: bool,
}

impl<'a> Choice<'a> {
    pub fn new(given: &'a Variables, has_file: bool, own: &'a LoginSettings) -> Self {
        let is_set = |variables: &Variables, name: Option<&str>| {
            name.and_then(|name| variables.get(name)).is_some_and(|variable| is_on(&variable.value))
        };
        let holds = |name: Option<&str>| {
            is_set(if name.is_some_and(|name| given.mentions(name)) { given } else { &own.variables }, name)
        };
        let with = |provider: &'static Provider| {
            let skips_auth = holds(provider.skip_auth);
            let of_gateway = if skips_auth { ANTHROPIC.keys } else { &[] };
            let keys = [provider.keys, provider.signing_keys, of_gateway].concat();
            Self { given, has_file, own, provider, keys, skips_auth }
        };
        let clouds: &'static [Provider] = &CLOUDS;
        let direct = with(&ANTHROPIC);
        match clouds.iter().find(|cloud| is_set(given, cloud.switch)) {
            Some(cloud) => with(cloud),
            None if direct.is_wholly_given() => direct,
            None => clouds.iter().find(|cloud| holds(cloud.switch)).map_or(direct, with),
        }
    }

    /// The user's files then have no say.
    pub fn is_wholly_given(&self) -> bool {
        let names_provider = self.provider.switch.is_none() || self.gives_switch();
        names_provider && self.given_login().is_some() && self.given_url().is_some()
    }

    pub fn needs_stored_login(&self) -> bool {
        self.provider.switch.is_none() && self.given_login().is_none() && self.own_login().is_none()
    }

    pub fn check(&self) -> Result<(), IsolationError> {
        let (url, own_url) = (self.provider.urls[0], self.own_url());
        let mismatch = |login: String, endpoint: String| {
            let cure = format!("give both the login and {url} in isolation.env, or neither");
            Err(IsolationError::Mismatch { login, endpoint, cure })
        };
        let own_switch = self.provider.switch.filter(|_| !self.gives_switch());
        let own_switch = own_switch.and_then(|name| self.own.variables.get(name));
        if let Some(switch) = own_switch
            && self.given_login().is_none()
            && let Some(login) = (Self { provider: &ANTHROPIC, keys: ANTHROPIC.keys.into(), ..*self }).given_login()
        {
            let cure = format!("set isolation.env.{} to 0, or give no such login", switch.name);
            return Err(IsolationError::Mismatch { login, endpoint: switch.to_string(), cure });
        }
        if let Some((own_url, own_login)) = own_url.zip(self.own_login()) {
            match (self.given_login(), self.given_url()) {
                (Some(login), None) if !self.restates_own_key() => {
                    return mismatch(login, format!("{own_url}, whose own login is {own_login}"));
                }
                (None, Some(given)) if self.redirects() => {
                    return mismatch(own_login, format!("isolation.env.{}", given.name));
                }
                _ => {}
            }
        }
        if let Some(helper) = self.own.describe(&[HEADERS_HELPER]).filter(|_| !self.given.mentions(HEADERS)) {
            return Err(IsolationError::Uncopyable { what: helper, cure: format!("give isolation.env.{HEADERS}") });
        }
        if self.given_login().is_some() {
            return Ok(());
        }
        let lacks_key = own_switch.filter(|_| !self.skips_auth && self.own_key().is_none());
        let Some(what) = self.uncopyable(self.own).or(lacks_key.map(ToString::to_string)) else { return Ok(()) };
        let key = self.keys.first().or(self.provider.references.first()).copied().unwrap_or_default();
        let cure = match (self.provider.switch, own_url) {
            (Some(switch), _) => format!("give {switch} in isolation.env, with {key} or whatever else finds the login"),
            (None, Some(_)) => format!("give {key} and {url} in isolation.env"),
            (None, None) => format!("give isolation.env.{key} or isolation.env.ANTHROPIC_API_KEY"),
        };
        Err(IsolationError::Uncopyable { what, cure })
    }

    /// Without isolation, a project's settings would outrank the user's.
    pub fn check_project(&self, project: &LoginSettings) -> Result<(), IsolationError> {
        if self.given_login().is_some() || self.gives_switch() {
            return Ok(());
        }
        let in_force = |name| self.given.get(name).or(self.own.variables.get(name)).map(|it| it.value.as_str());
        let switches = CLOUDS.iter().filter_map(|cloud| project.variables.get(cloud.switch?));
        let others = project.variables.among(self.provider.urls).chain(self.keys_in(&project.variables));
        let mut named = switches.filter(|switch| is_on(&switch.value)).chain(others);
        let differing = named.find(|it| in_force(&it.name) != Some(&it.value)).map(ToString::to_string);
        differing.or_else(|| self.uncopyable(project)).map_or(Ok(()), |what| Err(IsolationError::ProjectLogin(what)))
    }

    /// All but a stored login.
    pub fn login(&self) -> Login {
        let (mut login, own, provider) = (Login::default(), &self.own.variables, self.provider);
        let is_free = |variable: &&Variable| !self.given.mentions(&variable.name);
        let gives_another = self.given_login().is_some() && !self.restates_own_key();

        let switches = [provider.switch, provider.skip_auth].into_iter().filter_map(|name| own.get(name?));
        let details = provider.details.iter().flat_map(|prefix| own.starting_with(prefix));
        let urls = own.among(provider.urls).filter(|_| !self.redirects());
        for variable in switches.chain(details).chain(urls).filter(is_free) {
            // A URL can have a password in it.
            if variable.value.contains("://") && variable.value.contains('@') {
                login.secret.add_variable(variable);
            } else {
                login.endpoint.variables.set(&variable.name, &variable.value);
            }
        }
        if !gives_another {
            let keys = own.among(&self.keys).filter(is_free);
            keys.for_each(|key| login.secret.add_variable(key));
        }
        let stays = !(self.redirects() && self.own_url().is_some());
        for companion in own.among(&COMPANIONS).filter(is_free).filter(|_| stays) {
            if !(gives_another && is_login_header(companion)) {
                login.secret.variables.set(&companion.name, &companion.value);
                login.secret.sources.extend(companion.file.clone());
            }
        }
        for (name, value) in own.get(HEADERS).into_iter().flat_map(|variable| headers(&variable.value)) {
            login.secret.note_field(name, value);
        }
        for (name, value) in self.given.get(HEADERS).into_iter().flat_map(|variable| headers(&variable.value)) {
            if login.secret.note_field(name, value) {
                login.secret.exposed.push(HEADERS.into());
            }
        }
        login
    }

    fn gives_switch(&self) -> bool {
        self.provider.switch.is_some_and(|name| self.given.mentions(name))
    }

    fn given_url(&self) -> Option<&Variable> {
        self.given.among(self.provider.urls).next()
    }

    fn own_url(&self) -> Option<&Variable> {
        // An empty variable in `isolation.env` takes the user's away.
        let is_cleared = |name: &str| self.given.mentions(name) && self.given.get(name).is_none();
        let is_default = |url: &Variable| url.name == BASE_URL && same_url(&url.value, DEFAULT_URL);
        self.own.variables.among(self.provider.urls).find(|url| !is_default(url) && !is_cleared(&url.name))
    }

    /// Whether the caller names an endpoint that is not the user's own.
    fn redirects(&self) -> bool {
        self.given_url().is_some_and(|given| !self.own_url().is_some_and(|own| same_url(&own.value, &given.value)))
    }

    fn keys_in<'b>(&'b self, variables: &'b Variables) -> impl Iterator<Item = &'b Variable> {
        let takes_header = self.provider.switch.is_none() || self.skips_auth;
        variables.among(&self.keys).chain(variables.get(HEADERS).filter(|it| takes_header && is_login_header(it)))
    }

    fn given_login(&self) -> Option<String> {
        let variable = self.keys_in(self.given).chain(self.given.among(self.provider.references)).next();
        let file = (self.has_file && self.provider.switch.is_none()).then(|| "isolation.credentialFile".into());
        variable.map(|variable| format!("isolation.env.{}", variable.name)).or(file)
    }

    fn own_key(&self) -> Option<&Variable> {
        self.keys_in(&self.own.variables).next()
    }

    fn own_login(&self) -> Option<String> {
        self.uncopyable(self.own).or_else(|| self.own_key().map(ToString::to_string))
    }

    /// Whether the caller's key is plainly meant for the user's endpoint: it is the user's own, or it takes the place
    /// of one that the same caller put in the run's `env`.
    fn restates_own_key(&self) -> bool {
        let is_callers = |own: &Variable| own.file.is_none() && self.own_url().is_some_and(|url| url.file.is_none());
        self.keys_in(&self.own.variables).any(|own| {
            self.keys_in(self.given)
                .any(|given| given.value == own.value || (given.name == own.name && is_callers(own)))
        })
    }

    /// A login that only a command or the user's home could give. A helper would run outside the sandbox, in a
    /// workspace that tools can write.
    fn uncopyable(&self, settings: &LoginSettings) -> Option<String> {
        let provider = if self.skips_auth { &ANTHROPIC } else { self.provider };
        let is_outranked = settings.variables.among(provider.keys).next().is_some();
        let reference = settings.variables.among(provider.references).next().filter(|_| !is_outranked);
        settings.describe(provider.helpers).or(reference.map(ToString::to_string))
    }
}

fn is_login_header(variable: &Variable) -> bool {
    variable.name == HEADERS && has_login_header(&variable.value)
}

fn same_url(one: &str, other: &str) -> bool {
    one.trim_end_matches('/') == other.trim_end_matches('/')
}
