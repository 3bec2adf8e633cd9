//! The variables with which Claude Code is given an endpoint and a login for it.

pub struct Provider {
    /// It selects this provider. Anthropic's own API has none.
    pub switch: Option<&'static str>,
    /// With it, a gateway signs the requests, and takes one of Anthropic's kinds of key or none.
    pub skip_auth: Option<&'static str>,
    pub urls: &'static [&'static str],
    /// Each is a whole login, and outranks `signing_keys` and `references`.
    pub keys: &'static [&'static str],
    pub signing_keys: &'static [&'static str],
    /// They point at a login in files, descriptors or services, which cannot be copied.
    pub references: &'static [&'static str],
    /// The settings that name a command which prints the login.
    pub helpers: &'static [&'static str],
    /// The starts of the names of its regions, projects and the like.
    pub details: &'static [&'static str],
}

pub const BASE_URL: &str = "ANTHROPIC_BASE_URL";
pub const HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";
pub const HEADERS_HELPER: &str = "customHeadersHelper";

/// They go to whichever endpoint is chosen, and may be secret.
pub const COMPANIONS: [&str; 4] =
    [HEADERS, "CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY", "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE"];

pub const ANTHROPIC: Provider = Provider {
    switch: None,
    skip_auth: None,
    urls: &[BASE_URL, "ANTHROPIC_UNIX_SOCKET"],
    keys: &["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"],
    signing_keys: &[],
    references: &[
        "ANTHROPIC_FEDERATION_RULE_ID",
        "ANTHROPIC_PROFILE",
        "CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR",
        "CLAUDE_CODE_GATEWAY_TOKEN_FILE_DESCRIPTOR",
        "CLAUDE_CODE_HOST_CREDS_FILE",
        "CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR",
    ],
    helpers: &["apiKeyHelper"],
    details: &["CLAUDE_CODE_USE_GATEWAY", "CLAUDE_CODE_CUSTOM_OAUTH_URL"],
};

const BEDROCK: Provider = Provider {
    switch: Some("CLAUDE_CODE_USE_BEDROCK"),
    skip_auth: Some("CLAUDE_CODE_SKIP_BEDROCK_AUTH"),
    urls: &[
        "ANTHROPIC_BEDROCK_BASE_URL",
        "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        "AWS_ENDPOINT_URL_BEDROCK",
        "AWS_ENDPOINT_URL",
    ],
    keys: &["AWS_BEARER_TOKEN_BEDROCK"],
    signing_keys: &["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"],
    references: &["AWS_PROFILE"],
    helpers: &["awsCredentialExport"],
    details: &[
        "ANTHROPIC_AWS_WORKSPACE_ID",
        "ANTHROPIC_BEDROCK_REGION_PREFIX",
        "ANTHROPIC_BEDROCK_SERVICE_TIER",
        "ANTHROPIC_DEFAULT_",
        "ANTHROPIC_SMALL_FAST_MODEL",
        "AWS_ACCESS_KEY_ID",
        "AWS_CA_BUNDLE",
        "AWS_DEFAULT_REGION",
        "AWS_EC2_METADATA_DISABLED",
        "AWS_REGION",
        "AWS_USE_",
        "CLAUDE_CODE_SKIP_MANTLE_AUTH",
        "CLAUDE_CODE_USE_MANTLE",
    ],
};

const VERTEX: Provider = Provider {
    switch: Some("CLAUDE_CODE_USE_VERTEX"),
    skip_auth: Some("CLAUDE_CODE_SKIP_VERTEX_AUTH"),
    urls: &["ANTHROPIC_VERTEX_BASE_URL"],
    keys: &[],
    signing_keys: &[],
    references: &["GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG"],
    helpers: &[],
    details: &[
        "ANTHROPIC_DEFAULT_",
        "ANTHROPIC_GOOGLE_CLOUD_LOCATION",
        "ANTHROPIC_GOOGLE_CLOUD_PROJECT",
        "ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID",
        "ANTHROPIC_VERTEX_PROJECT_ID",
        "CLOUD_ML_REGION",
        "GCLOUD_PROJECT",
        "GOOGLE_CLOUD_PROJECT",
        "VERTEX_REGION_",
    ],
};

/// In the order in which their switches count.
pub const CLOUDS: [Provider; 6] = [
    BEDROCK,
    Provider {
        switch: Some("CLAUDE_CODE_USE_FOUNDRY"),
        skip_auth: Some("CLAUDE_CODE_SKIP_FOUNDRY_AUTH"),
        urls: &["ANTHROPIC_FOUNDRY_BASE_URL", "ANTHROPIC_FOUNDRY_RESOURCE"],
        keys: &["ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN"],
        signing_keys: &["AZURE_CLIENT_SECRET"],
        references: &["AZURE_FEDERATED_TOKEN_FILE", "AZURE_CLIENT_CERTIFICATE_PATH"],
        helpers: &[],
        details: &["ANTHROPIC_DEFAULT_", "AZURE_AUTHORITY_HOST", "AZURE_CLIENT_ID", "AZURE_TENANT_ID"],
    },
    Provider {
        switch: Some("CLAUDE_CODE_USE_ANTHROPIC_AWS"),
        skip_auth: Some("CLAUDE_CODE_SKIP_ANTHROPIC_AWS_AUTH"),
        urls: &["ANTHROPIC_AWS_BASE_URL"],
        keys: &["ANTHROPIC_AWS_API_KEY"],
        ..BEDROCK
    },
    Provider {
        switch: Some("CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD"),
        skip_auth: Some("CLAUDE_CODE_SKIP_ANTHROPIC_GOOGLE_CLOUD_AUTH"),
        urls: &["ANTHROPIC_GOOGLE_CLOUD_BASE_URL"],
        ..VERTEX
    },
    Provider { switch: Some("CLAUDE_CODE_USE_MANTLE"), skip_auth: Some("CLAUDE_CODE_SKIP_MANTLE_AUTH"), ..BEDROCK },
    VERTEX,
];

/// As the CLI reads a switch.
pub fn is_on(value: &str) -> bool {
    ["1", "true", "yes", "on"].iter().any(|word| value.trim().eq_ignore_ascii_case(word))
}

/// Each line of `ANTHROPIC_CUSTOM_HEADERS`, as a name and a value.
pub fn headers(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(|line| line.split_once(':')).map(|(name, value)| (name.trim(), value.trim()))
}

/// Such a header takes the place of the CLI's own login.
pub fn has_login_header(text: &str) -> bool {
    headers(text).any(|(name, _)| ["authorization", "x-api-key"].iter().any(|key| name.eq_ignore_ascii_case(key)))
}
