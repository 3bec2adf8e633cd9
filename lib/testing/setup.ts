// What the kit must know of an agent: its API, its tools, and how its CLI is pointed at a server.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { placeVariables, programVariables } from '../windows.js';
import type { Request } from './script.js';
import type { Api, Server } from './server.js';

export type Variables = Record<string, string>;

/** Each gives one response of the model. */
export interface Responses<Response> {
  say(text: string): Response;
  shell(command: string, extra?: object): Response;
  write(path: string, content: string): Response;
  call(name: string, input: unknown): Response;
  httpError(status: number): Response;
  stall(): Response;
}

export interface Setup<Response extends object = object> {
  api: Api<Response>;
  responses: Responses<Response>;
  model: string;
  /** Made up. */
  key: string;
  /** Its tool for writing refuses a relative path. */
  needsAbsolutePaths?: true;
  /** The response to a request that the CLI makes for itself, such as for a title. */
  aside?(request: Request): Response | undefined;
  /** With `files`, these give the endpoint and the key, and turn off telemetry, updates and retries. */
  variables(server: Server): Variables;
  /** By their paths in the home. An object is written as JSON. */
  files(server: Server): Record<string, string | object>;
  /** For a CLI that does not always take its home from the usual variables. */
  ownHome?(home: string): Variables;
  /** What keeps the CLI from a login that is not in its home: the keychain's, or a project's. */
  ownLoginOnly?: Variables;
}

/** Writes the CLI's files into `home`, and gives its whole environment. */
export function furnish(
  setup: Setup,
  server: Server,
  places: { PATH: string; HOME: string; TMPDIR: string },
): Variables {
  mkdirSync(places.HOME, { recursive: true });
  mkdirSync(places.TMPDIR, { recursive: true });
  for (const [name, content] of Object.entries(setup.files(server))) {
    const path = join(places.HOME, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content), { mode: 0o600 });
  }
  const system = { PATH: places.PATH, ...programVariables(), ...placeVariables(places.HOME, places.TMPDIR) };
  return { ...system, LANG: 'C.UTF-8', ...setup.variables(server), ...setup.ownHome?.(places.HOME) };
}
