/** Without `env`, a sandboxed command gets only these of the host's variables. */
const HARMLESS = new RegExp(
  `^(${[
    'PATH HOME USER LOGNAME SHELL PWD TERM COLORTERM NO_COLOR FORCE_COLOR CI TZ LANG LANGUAGE LC_[A-Z]+',
    'SSL_CERT_(FILE|DIR) NODE_EXTRA_CA_CERTS (REQUESTS|CURL)_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO',
    'npm_config_registry NPM_CONFIG_REGISTRY PIP_(EXTRA_)?INDEX_URL GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)',
    'VIRTUAL_ENV PYENV_(ROOT|VERSION) NVM_DIR VOLTA_HOME JAVA_HOME GOROOT RUSTUP_(HOME|TOOLCHAIN) CARGO_HOME',
  ]
    .join(' ')
    .replaceAll(' ', '|')})$`,
);

/** An address with a password in it is left out. */
export function harmlessVariables(
  env: Record<string, string | undefined> = process.env,
): Record<string, string | undefined> {
  return Object.fromEntries(
    Object.entries(env).filter(([name, value]) => HARMLESS.test(name) && !/:\/\/[^/]*@/.test(value ?? '')),
  );
}
