// What lib/ has to know of Windows. Its rules for programs and their arguments are in the addon.
import { HostrunError } from './error.js';

type Variables = Record<string, string | undefined>;

export const onWindows = process.platform === 'win32';

/** `feature` is the subject of the message. */
export function refuseOnWindows(feature: string): void {
  if (!onWindows) return;
  throw new HostrunError('UNSUPPORTED', `${feature} is not supported on Windows. Run hostrun under WSL 2 to use it.`);
}

/** A copy of `process.env`, such as a worker has, tells `Path` from `PATH`. Windows does not. */
export function variable(env: Variables, name: string): string | undefined {
  if (!onWindows) return env[name];
  return Object.entries(env).findLast(([given]) => given.toUpperCase() === name.toUpperCase())?.[1];
}

/** What a program needs to find other programs there, for an environment that is otherwise built from scratch. */
export function programVariables(env: Variables = process.env): Record<string, string> {
  const names = onWindows ? ['ComSpec', 'PATHEXT', 'SystemRoot'] : [];
  return Object.fromEntries(names.map((name) => [name, variable(env, name)]).filter(([, value]) => value));
}

/** The variables that give a program another home and another temporary folder. */
export function placeVariables(home: string, temporary: string): Record<string, string> {
  const places = { HOME: home, TMPDIR: temporary };
  if (!onWindows) return places;
  const data = { APPDATA: `${home}\\AppData\\Roaming`, LOCALAPPDATA: `${home}\\AppData\\Local` };
  return { ...places, ...data, USERPROFILE: home, TEMP: temporary, TMP: temporary };
}
