// Runs inside opencode. It makes every agent ask, and adds to stdout what opencode's own frames leave out.
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';

/** @typedef {Record<string, string | Record<string, string>>} Rules The last one that matches wins. */
/** @typedef {Record<string, any>} Data One of opencode's own objects. */
/** @type {{ mustAsk: boolean, servers: string[], instructions: string[], restore: Record<string, string | null> }} */
const { mustAsk, servers, instructions, restore } = JSON.parse('SETTINGS');

/** The longest wait that a timer takes. */
const NO_TIMEOUT = 2 ** 31 - 1;
/** opencode would repeat a request whose stream ends early for ever, and without a pause. */
const MAX_CUT_STREAMS = 6;
/** Of 5 ms each, for a call's input to be published. */
const MAX_WAITS = 200;

/** These change nothing, so they keep the user's rules, on top of opencode's defaults. */
const HARMLESS = {
  ...Object.fromEntries(['glob', 'grep', 'list', 'lsp', 'skill', 'todowrite'].map((name) => [name, { '*': 'allow' }])),
  read: { '*': 'allow', '*.env': 'ask', '*.env.*': 'ask', '*.env.example': 'allow' },
};

/** @type {Record<string, string>} */
const KINDS = {
  bash: 'execute',
  edit: 'edit',
  write: 'edit',
  apply_patch: 'edit',
  read: 'read',
  glob: 'search',
  grep: 'search',
  webfetch: 'fetch',
};

/** @param {Data} frame */
const send = (frame) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...frame })}\n`);

/** @param {string} name @param {Data} params */
const tell = (name, params) => send({ method: `_hostrun/${name}`, params });

/** @param {string | Record<string, string>} rule */
const patternsOf = (rule) => Object.entries(typeof rule === 'string' ? { '*': rule } : rule);

/** Some tools take no patterns, and opencode drops the user's model for a malformed rule. @param {string[][]} all */
const ruleOf = (all) => (all.length === 1 && all[0]?.[0] === '*' ? all[0][1] : Object.fromEntries(all));

/** @param {string} wildcard @param {string} name */
function matches(wildcard, name) {
  const source = wildcard
    .replace(/[.+^${}()|[\]\\]/g, '\\$&')
    .replaceAll('*', '.*')
    .replaceAll('?', '.');
  return new RegExp(`^${source}$`).test(name);
}

/**
 * The last of `layers`, with a question in place of each permission.
 * @param {Rules[]} layers @returns {Rules}
 */
function asking(...layers) {
  const changed = Object.entries(layers.at(-1) ?? {})
    .filter(([name]) => !Object.hasOwn(HARMLESS, name))
    .map(([name, rule]) => [name, patternsOf(rule).map(([it, action]) => [it, action === 'deny' ? action : 'ask'])]);
  const kept = Object.entries(HARMLESS).map(([name, defaults]) => {
    const own = layers.flatMap((layer) => Object.entries(layer)).filter(([wildcard]) => matches(wildcard, name));
    const all = [defaults, ...own.map(([, rule]) => rule)].flatMap(patternsOf);
    return [name, all.filter(([pattern], index) => all.findLastIndex(([it]) => it === pattern) === index)];
  });
  return Object.fromEntries([...changed, ...kept].map(([name, patterns]) => [name, ruleOf(patterns)]));
}

/** @param {Data} config */
function makeAsk(config) {
  const shared = config.permission ?? {};
  // Our first rule comes after those by which opencode keeps these two from editing.
  for (const name of ['plan', 'explore']) {
    const agent = (config.agent[name] ??= {});
    if (!agent.permission?.edit) agent.permission = { edit: 'deny', ...agent.permission };
  }
  for (const agent of Object.values(config.agent)) agent.permission &&= asking(shared, agent.permission);
  config.permission = { [Object.hasOwn(shared, '**') ? '*?' : '**']: 'ask', ...asking(shared) };
}

/** A tool is known only as `server_tool`, so a server of the user's could pass for one of ours. @param {Data} config */
function keepServersApart(config) {
  config.mcp ??= {};
  for (const [name, server] of Object.entries(config.mcp)) {
    const prefix = `${name.replace(/[^\w-]/g, '_')}_`;
    const ours = servers.find((it) => prefix.startsWith(`${it}_`) || `${it}_`.startsWith(prefix));
    if (!ours || server.enabled === false) continue;
    server.enabled = false;
    tell('warning', { message: `opencode's own MCP server ${name} was left out: it could pass for ${ours}` });
  }
  // The handshake adds them, but cannot give them a timeout.
  for (const name of servers) config.mcp[name] = { type: 'remote', url: '', enabled: false };
  for (const name of servers.filter((it) => it === 'host')) config.mcp[name].timeout = NO_TIMEOUT;
}

/** Whether the user has an account with opencode's own service. @param {Data} config */
function isLoggedIn(config) {
  const { OPENCODE_API_KEY, OPENCODE_AUTH_CONTENT, XDG_DATA_HOME } = process.env;
  if (OPENCODE_API_KEY || config.provider?.opencode?.options?.apiKey) return true;
  try {
    const path = join(XDG_DATA_HOME || join(homedir(), '.local/share'), 'opencode/auth.json');
    return 'opencode' in JSON.parse(OPENCODE_AUTH_CONTENT || readFileSync(path, 'utf8'));
  } catch {
    return false;
  }
}

/** @param {Data} step */
function usageOf({ tokens: { input, output, reasoning, cache }, cost }) {
  return {
    inputTokens: input + cache.read + cache.write,
    cachedReadTokens: cache.read,
    cachedWriteTokens: cache.write,
    outputTokens: output + reasoning,
    cost,
  };
}

/** @param {string} name @param {Data} input */
function describe(name, input) {
  const files = input.files?.flatMap?.((/** @type {Data} */ it) => [it.filePath, it.movePath]);
  const paths = (files ?? [input.filepath ?? input.filePath]).filter(Boolean);
  const locations = paths.map((/** @type {string} */ path) => ({ path }));
  return { title: name, kind: KINDS[name] ?? 'other', rawInput: input, locations };
}

/** @param {{ client: Data }} context */
export const Hostrun = async ({ client }) => {
  /** The conversation's id. Any other session is a subagent's. */
  let root = '';
  let cutStreams = 0;
  let requests = 0;
  /** @type {Map<string, string>} For each subagent's session, the call that started it. */
  const parents = new Map();
  /** @type {Map<string, { id: string, texts: Set<string>, chunks: number, hasCall: boolean, isCounted: boolean }>} */
  const responses = new Map();
  /** @type {Set<string>} The commands that opencode has asked about. */
  const asked = new Set();
  /** @type {Set<string>} The calls whose input opencode has published. */
  const running = new Set();
  /** @type {Map<string, string>} Those that are about to run, by their calls. */
  const commands = new Map();
  /** @type {Map<string, (isAllowed: boolean) => void>} */
  const waiting = new Map();

  /** @param {string} line */
  function onReply(line) {
    const id = [...waiting.keys()].find((it) => line.includes(`"id":"${it}"`));
    if (!id) return;
    waiting.get(id)?.(line.includes('"optionId":"once"'));
    waiting.delete(id);
  }

  /** @param {Data} toolCall @returns {Promise<boolean>} */
  function ask(toolCall) {
    const id = `hostrun-${++requests}`;
    const options = [
      { optionId: 'once', kind: 'allow_once', name: 'Allow once' },
      { optionId: 'reject', kind: 'reject_once', name: 'Reject' },
    ];
    send({ id, method: 'session/request_permission', params: { sessionId: root, toolCall, options } });
    return new Promise((resolve) => waiting.set(id, resolve));
  }

  /** @param {string} session @param {string} sessionUpdate @param {Data} fields */
  function update(session, sessionUpdate, fields) {
    const meta = { parentToolCallId: parents.get(session) };
    send({ method: 'session/update', params: { sessionId: root, update: { sessionUpdate, ...fields, _meta: meta } } });
  }

  /** Of each request so far, or `null` for one whose figures were lost. @param {string} id @returns {Promise<any[]>} */
  async function history(id, seen = new Set()) {
    if (seen.has(id)) return [];
    seen.add(id);
    const { data } = await client.session.messages({ path: { id } });
    if (!data) return [null];
    const steps = [];
    for (const { parts } of data) {
      const of = (/** @type {string} */ type) => parts.filter((/** @type {Data} */ it) => it.type === type);
      const isCounted = (/** @type {Data} */ step) => step.reason !== 'unknown' || usageOf(step).inputTokens > 0;
      steps.push(...of('step-finish').filter(isCounted).map(usageOf));
      if (of('tool').length > 0 && of('step-finish').length === 0) steps.push(null);
      for (const { tool, state } of of('tool')) {
        if (tool === 'task' && state.metadata?.sessionId)
          steps.push(...(await history(state.metadata.sessionId, seen)));
      }
    }
    return steps;
  }

  /** @param {string} session */
  async function open(session) {
    root = session;
    // Any earlier, this would take the first lines from opencode, which does not read yet.
    createInterface({ input: process.stdin, terminal: false }).on('line', onReply);
    tell('history', { requests: await history(session) });
    const { data = {} } = servers.length > 0 ? await client.mcp.status() : {};
    for (const name of servers.filter((it) => data[it]?.status !== 'connected')) {
      tell('warning', { message: `the MCP server ${name} did not start: ${data[name]?.error ?? data[name]?.status}` });
    }
  }

  /** Its chunks may still be on their way, so they are counted. @param {string} session @param {string} message */
  function retry(session, message) {
    const response = responses.get(session);
    if (session === root) tell('retry', { message, messageId: response?.id, chunks: response?.chunks });
  }

  /** @param {Data} part */
  function onPart(part) {
    const { sessionID: session, messageID: id, type, state } = part;
    if (type === 'step-start' && responses.get(session)?.id !== id) {
      responses.set(session, { id, texts: new Set(), chunks: 0, hasCall: false, isCounted: false });
    }
    if (type === 'tool') running[state.status === 'running' ? 'add' : 'delete'](part.callID);
    const response = responses.get(session);
    if (!response || response.id !== id) return;
    if (type === 'text') response.texts.add(part.id);
    if (type === 'tool') response.hasCall = true;
    if (part.tool === 'task' && state.metadata?.sessionId) parents.set(state.metadata.sessionId, part.callID);
    if (type === 'step-finish') {
      const isCut = part.reason === 'unknown' && !response.hasCall;
      const usage = usageOf(part);
      response.isCounted = true;
      cutStreams = isCut ? cutStreams + 1 : 0;
      if (!isCut || usage.inputTokens > 0) tell('usage', usage);
      if (isCut) retry(session, "the model's response ended early");
    }
    if (session !== root) relay(part);
  }

  /** opencode shows nothing of what a subagent does. @param {Data} part */
  function relay({ sessionID: session, id, type, text, time, tool, callID: toolCallId, state }) {
    if (type === 'text' && time?.end) {
      update(session, 'agent_message_chunk', { messageId: id, content: { type, text } });
    } else if (type === 'tool' && state.status !== 'pending') {
      const status = { completed: 'completed', error: 'failed' }[String(state.status)] ?? 'in_progress';
      const content = [{ type: 'content', content: { type: 'text', text: state.output ?? state.error ?? '' } }];
      const rawOutput = { metadata: { exit: state.metadata?.exit } };
      update(session, 'tool_call_update', { toolCallId, ...describe(tool, state.input), status, content, rawOutput });
    }
  }

  /** opencode would wait for ever with a subagent's request. @param {Data} request */
  async function onRequest({ id, sessionID, permission, metadata, tool }) {
    if (permission === 'bash') asked.add(tool?.callID);
    if (sessionID === root) return;
    const isAllowed = await ask({ toolCallId: tool?.callID ?? id, ...describe(permission, metadata) });
    const body = { response: isAllowed ? 'once' : 'reject' };
    await client.postSessionIdPermissionsPermissionId({ path: { id: sessionID, permissionID: id }, body });
  }

  /** @param {Data} event */
  function onEvent({ type, properties }) {
    const { sessionID: session, status, error, info } = properties;
    const response = responses.get(session ?? info?.sessionID);
    if (type === 'message.part.updated') onPart(properties.part);
    else if (type === 'permission.asked') onRequest(properties).catch(() => {});
    else if (type === 'session.status' && status.type === 'retry') retry(session, status.message);
    else if (type === 'session.error' && session === root) tell('error', { status: error?.data?.statusCode });
    else if (type === 'message.part.delta' && properties.delta && response?.texts.has(properties.partID)) {
      response.chunks++;
    } else if (type === 'message.updated' && response && info.id === response.id && info.time.completed) {
      if (response.hasCall && !response.isCounted) tell('usage', {});
      response.isCounted = true;
    }
  }

  return {
    /** @param {Data} config */
    async config(config) {
      // A title costs a request, to a model that opencode chooses.
      config.agent = { ...config.agent, title: { disable: true } };
      config.instructions = [...(config.instructions ?? []), ...instructions];
      config.experimental = { ...config.experimental, continue_loop_on_deny: true };
      keepServersApart(config);
      if (mustAsk) makeAsk(config);
      tell('ready', { model: config.model, isLoggedIn: isLoggedIn(config) });
    },

    /** @param {{ event: Data }} input */
    event: async ({ event }) => onEvent(event),

    /** @param {Data} input */
    async 'chat.message'({ sessionID: id }) {
      const { data: session } = await client.session.get({ path: { id }, throwOnError: true });
      // A session's own rules come after its agent's.
      if (mustAsk && session.permission?.some((/** @type {Data} */ rule) => rule.action === 'allow')) {
        const message = "the conversation has saved rules that allow tools, so it can go on only with 'full' access";
        tell('warning', { message });
        throw new Error(message);
      }
      if (!root) await open(id);
      if (id !== root) return;
      cutStreams = 0;
      // In a transcript, this begins the turn before any figures come.
      update(root, 'agent_message_chunk', { content: { type: 'text', text: '' } });
    },

    async 'chat.params'() {
      if (cutStreams < MAX_CUT_STREAMS) return;
      tell('error', { isCut: true });
      throw new Error(`the model's response ended early ${MAX_CUT_STREAMS} times in a row`);
    },

    /** @param {Data} input @param {Data} output */
    async 'shell.env'({ callID }, output) {
      // What we have set is not for commands, among which may be another opencode.
      for (const [name, value] of Object.entries(restore)) output.env[name] ??= value ?? undefined;
      const command = commands.get(callID);
      commands.delete(callID);
      // opencode does not ask about a line in which it finds no program, such as `> file`.
      if (asked.delete(callID) || !mustAsk || command === undefined) return;
      if (!(await ask({ toolCallId: callID, ...describe('bash', { command }) }))) {
        throw new Error('The user rejected permission to run this command.');
      }
    },

    /** @param {Data} input @param {Data} output */
    async 'tool.execute.before'({ tool, callID }, { args }) {
      // Or the request for permission could overtake the update that has the call's input.
      for (let waits = 0; waits < MAX_WAITS && !running.has(callID); waits++) await delay(5);
      if (tool !== 'bash') return;
      asked.delete(callID);
      commands.set(callID, args.command);
    },
  };
};
