import { mkdtempSync, realpathSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { ISOLATED_VARIABLES } from '../agent/isolation.js';
import type { AgentOptions } from '../agent/options.js';
import type { Agent } from '../native.js';
import { oneOf } from '../options.js';
import { variable } from '../windows.js';
import { type ScriptedAgent, SETUPS } from './agents/index.js';
import { type Server, serve } from './server.js';
import { furnish, type Setup } from './setup.js';
import { checkSteps, responseTo, type Step } from './steps.js';

/** A model's API on loopback, and a private home whose settings point the real CLI at it. */
export interface ScriptedModel extends AsyncDisposable {
  /** Spread these into `runAgent`, `streamAgent` or `openAgent`. Add variables with `extraEnv`, and leave `env` as it is. */
  options: AgentOptions;
  /** The body of each request for a step, in the form of the agent's API. It grows as they arrive. */
  requests: unknown[];
  /** Stops the server and deletes the private home. End the runs that use it first. */
  close(): Promise<void>;
}

/** Starts a model that answers each request with the next step, so that a test can run a real agent with no account. */
export async function scriptedModel(agent: Agent, steps: readonly Step[]): Promise<ScriptedModel> {
  oneOf(...Object.keys(SETUPS))(agent, 'agent');
  const setup = SETUPS[agent as ScriptedAgent];
  const remaining = checkSteps(steps, setup);
  const requests: unknown[] = [];
  const server = await serve(
    setup.api,
    (request) => {
      requests.push(request.body);
      const [step] = remaining;
      if (!step) return undefined;
      // A last error stays, so that a CLI which tries again reports it, and not that the script ran out.
      if (remaining.length > 1 || !('httpError' in step)) remaining.shift();
      return responseTo(request, step, setup);
    },
    setup.aside,
  );

  let root: string | undefined;
  async function close(): Promise<void> {
    await server.close();
    if (root !== undefined) await rm(root, { recursive: true, force: true, maxRetries: 3 });
  }
  try {
    root = mkdtempSync(join(realpathSync(tmpdir()), 'hostrun-test-'));
    const options = { agent, model: setup.model, ...environment(setup, server, root) };
    return { options, requests, close, [Symbol.asyncDispose]: close };
  } catch (error) {
    await close();
    throw error;
  }
}

function environment(setup: Setup, server: Server, root: string): Pick<AgentOptions, 'env'> {
  const places = {
    PATH: variable(process.env, 'PATH') ?? '/usr/bin:/bin',
    HOME: join(root, 'home'),
    TMPDIR: join(root, 'tmp'),
  };
  // The server opens no tunnel, so whatever a setting fails to turn off gets no further.
  const [proxy, direct] = [server.url, '127.0.0.1,localhost'];
  const deadEnd = { HTTPS_PROXY: proxy, https_proxy: proxy, NO_PROXY: direct, no_proxy: direct };
  const options = {
    env: { ...furnish(setup, server, places), ...setup.ownLoginOnly, ...deadEnd },
    [ISOLATED_VARIABLES]: { ...setup.variables(server), ...deadEnd },
  };
  return options;
}
