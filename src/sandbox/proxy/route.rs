//! Reverse proxies that keep a secret outside the sandbox.

use std::cmp::Reverse;
use std::fmt;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Method, Request, Response, StatusCode, Uri};
use percent_encoding::percent_decode_str;

use super::checked_body::{Check, CheckedBodies};
use super::destination::{Origin, basic_credentials};
use super::message::{Body, Failure, is_encoded, items, remove_hop_headers, whole};
use super::redaction::redact;
use crate::stream::redactor::Redactor;

/// The client's own login; what could turn a request to another method, path or host; and ranges, which could fetch
/// a secret in pieces too small to be recognised.
const DROPPED_HEADERS: [&str; 12] = [
    "authorization",
    "x-api-key",
    "forwarded",
    "x-forwarded-host",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
    "accept-encoding",
    "if-range",
    "range",
];

#[derive(Clone)]
pub struct Route {
    /// The client is given `http://127.0.0.1:PORT<prefix>` as its base URL.
    pub prefix: String,
    /// The real base URL, perhaps with a path and a query. The allow-list does not bind it.
    pub target: String,
    /// The methods and paths below the prefix that are served, in which `*` stands for a plain name. None serves the
    /// target alone, with any method but TRACE.
    pub paths: Option<Vec<(&'static str, &'static str)>>,
    /// Set on each request, in place of the client's own of that name and of its `authorization` and `x-api-key`.
    pub headers: Vec<(String, String)>,
    /// Redacted from replies.
    pub secrets: Vec<String>,
    /// Judges a whole request body that is not empty, before it is sent.
    pub check: Option<Check>,
}

/// Any other field may hold a secret.
impl fmt::Debug for Route {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Route").field("prefix", &self.prefix).finish_non_exhaustive()
    }
}

pub struct Routes {
    /// The longest prefix first.
    routes: Vec<ParsedRoute>,
    bodies: CheckedBodies,
}

pub struct ParsedRoute {
    pub origin: Origin,
    prefix: String,
    target: Uri,
    paths: Option<Vec<(&'static str, &'static str)>>,
    headers: HeaderMap,
    redactor: Option<Redactor>,
    check: Option<Check>,
}

impl Routes {
    pub fn new(routes: Vec<Route>) -> Result<Self, String> {
        let mut routes: Vec<_> = routes.into_iter().map(ParsedRoute::new).collect::<Result<_, _>>()?;
        routes.sort_by_key(|route| Reverse((route.prefix.len(), route.prefix.clone())));
        if let Some(twins) = routes.windows(2).find(|pair| pair[0].prefix == pair[1].prefix) {
            return Err(format!("two routes have the prefix {:?}", twins[0].prefix));
        }
        Ok(Self { routes, bodies: CheckedBodies::new() })
    }

    pub fn targets(&self) -> impl Iterator<Item = &Origin> {
        self.routes.iter().map(|route| &route.origin)
    }

    /// The request's route, and the request as its target is to get it.
    pub async fn prepare(&self, request: Request<Incoming>) -> Result<(&ParsedRoute, Request<Body>), Failure> {
        let (mut head, body) = request.into_parts();
        let path = head.uri.path();
        if !is_plain(path) {
            return Err(Failure::forbidden("a path may have no dot segment, backslash or encoded slash"));
        }
        let found = self.routes.iter().find_map(|route| {
            let rest = path.strip_prefix(&route.prefix)?;
            (rest.is_empty() || rest.starts_with('/')).then_some((route, rest))
        });
        let (route, rest) = found.ok_or_else(|| Failure::forbidden(format!("this proxy does not serve {path}")))?;
        if items(&head.headers, header::UPGRADE).iter().any(|protocol| protocol == "websocket") {
            return Err(Failure::new(StatusCode::UPGRADE_REQUIRED, "use plain HTTP here, and no WebSocket"));
        }
        head.uri = route
            .locate(&head.method, rest, head.uri.query())
            .ok_or_else(|| Failure::forbidden(format!("this proxy does not serve {} {}", head.method, head.uri)))?;
        let body = match route.check {
            Some(_) if is_encoded(&head.headers) => {
                return Err(Failure::forbidden("an encoded body cannot be judged: send it without Content-Encoding"));
            }
            Some(check) => whole(self.bodies.pass(body, check).await?),
            None => body.boxed_unsync(),
        };
        // First, or the client's `Connection` could name one of the route's headers.
        remove_hop_headers(&mut head.headers).map_err(Failure::malformed)?;
        for name in DROPPED_HEADERS {
            head.headers.remove(name);
        }
        head.headers.extend(route.headers.clone());
        head.headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        Ok((route, Request::from_parts(head, body)))
    }
}

impl ParsedRoute {
    /// An error quotes neither the target nor a header's value.
    fn new(route: Route) -> Result<Self, String> {
        let Route { prefix, target, paths, headers: given, mut secrets, check } = route;
        let prefix = prefix.trim_end_matches('/').to_owned();
        let is_path = prefix.starts_with('/') && prefix.parse::<Uri>().is_ok_and(|url| url.path() == prefix);
        if !(prefix.is_empty() || is_path && is_plain(&prefix)) {
            return Err(format!("the prefix {prefix:?} is not a plain path"));
        }
        let parsed = target.parse::<Uri>().ok().and_then(|target| Some((Origin::of(&target)?, target)));
        let (origin, target) = parsed.ok_or_else(|| format!("the URL for {prefix:?} is no valid http or https URL"))?;
        let mut headers = HeaderMap::new();
        if let Some(credentials) = basic_credentials(&target) {
            secrets.extend(credentials.to_str().ok().and_then(|it| it.strip_prefix("Basic ")).map(str::to_owned));
            headers.insert(header::AUTHORIZATION, credentials);
        }
        for (name, value) in given {
            let refusal = |cause| format!("the header {name:?} for {} {cause}", origin.authority());
            let name = HeaderName::try_from(&name).map_err(|_| refusal("has an invalid name"))?;
            if [header::HOST, header::CONTENT_LENGTH, header::TRANSFER_ENCODING].contains(&name) {
                return Err(refusal("is one that the sandbox's proxy sets itself"));
            }
            let value = HeaderValue::try_from(value.trim()).map_err(|_| refusal("has an invalid value"))?;
            headers.try_insert(name, value).map_err(|_| refusal("is one too many"))?;
        }
        let redactor = (!secrets.is_empty()).then(|| {
            let mut redactor = Redactor::default();
            redactor.add(secrets);
            redactor
        });
        Ok(Self { origin, prefix, target, paths, headers, redactor, check })
    }

    /// The target's path and query for a request that is served. `rest` is its path below the prefix.
    fn locate(&self, method: &Method, rest: &str, query: Option<&str>) -> Option<Uri> {
        let path = match &self.paths {
            Some(paths) => paths
                .iter()
                .any(|(own, pattern)| *own == method.as_str() && fits(rest, pattern))
                .then(|| self.target.path().trim_end_matches('/').to_owned() + rest),
            // The reply to TRACE is the request, with its secret.
            None => (matches!(rest, "" | "/") && query.is_none() && method != Method::TRACE)
                .then(|| self.target.path().to_owned()),
        }?;
        // The client cannot overrule a parameter of the target.
        let name = |pair: &str| percent_decode_str(pair.split('=').next().unwrap_or(pair)).collect::<Vec<u8>>();
        let own = parameters(self.target.query());
        let added = parameters(query).filter(|pair| !own.clone().any(|own| name(own) == name(pair)));
        let query = own.clone().chain(added).collect::<Vec<_>>().join("&");
        if query.is_empty() { path } else { format!("{path}?{query}") }.parse().ok()
    }

    pub fn clean(&self, response: Response<Incoming>) -> Result<Response<Body>, Failure> {
        let Some(redactor) = &self.redactor else { return Ok(response.map(BodyExt::boxed_unsync)) };
        if is_encoded(response.headers()) {
            let text = format!("{} encoded its reply unasked, which could hide a secret", self.origin.destination);
            return Err(Failure::new(StatusCode::BAD_GATEWAY, text));
        }
        Ok(redact(response, redactor.clone()).map(BodyExt::boxed_unsync))
    }
}

fn parameters(query: Option<&str>) -> impl Iterator<Item = &str> + Clone {
    query.unwrap_or_default().split('&').filter(|pair| !pair.is_empty())
}

fn fits(path: &str, pattern: &str) -> bool {
    let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    let fits_segment = |(segment, pattern): (&str, &str)| match pattern.split_once('*') {
        Some((start, end)) => segment.strip_prefix(start).and_then(|it| it.strip_suffix(end)).is_some_and(is_name),
        None => segment == pattern,
    };
    path.split('/').count() == pattern.split('/').count() && path.split('/').zip(pattern.split('/')).all(fits_segment)
}

fn is_plain(path: &str) -> bool {
    path.split('/').all(|segment| {
        let segment: Vec<u8> = percent_decode_str(segment).collect();
        !matches!(&segment[..], b"." | b"..") && !segment.iter().any(|byte| b"/\\".contains(byte))
    })
}
