const PROXIES = ['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY', 'NO_PROXY'].flatMap((name) => [name, name.toLowerCase()]);

const ALLOWED = [
  ...'PATH HOME TMPDIR TMP TEMP LANG LC_ALL LC_CTYPE TZ USER LOGNAME'.split(' '),
  ...PROXIES,
  ...'SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS'.split(' '),
  ...(process.platform === 'linux' ? ['DISPLAY', 'WAYLAND_DISPLAY', 'XDG_RUNTIME_DIR'] : []),
];

/** An app that was started from the Dock has neither on its PATH. */
const MACOS_FOLDERS = ['/opt/homebrew/bin', '/usr/local/bin'];

/** The host's variables that commands and hooks may see. A sandbox cannot reach its proxy, whose URL may hold a password. */
export function allowedEnvironment(sandbox?: object): Record<string, string> {
  const env: Record<string, string> = {};
  for (const name of ALLOWED) {
    const value = process.env[name];
    if (value !== undefined && !(sandbox && PROXIES.includes(name))) env[name] = value;
  }
  if (process.platform === 'darwin')
    env.PATH = [...new Set([...(env.PATH?.split(':') ?? []), ...MACOS_FOLDERS])].join(':');
  return env;
}
