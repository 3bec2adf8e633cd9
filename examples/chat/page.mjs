// Shows the server's updates. Whatever a model or a tool wrote goes in as text, never as HTML.

const find = (/** @type {string} */ selector) => /** @type {HTMLInputElement} */ (document.querySelector(selector));
const [agent, status, log, plan] = ['#agent', '#status', '#log', '#plan'].map(find);
const [form, controls, message, send, stop] = ['form', 'fieldset', '#message', '#send', '#stop'].map(find);

/** What a later update will change, by the id of its call or request. @type {Map<string, HTMLElement>} */
const pending = new Map();
/** The block that each agent or subagent is writing. @type {Map<string | null, { blockId: string, node: HTMLElement }>} */
const drafts = new Map();
let turns = 0;
let leaving = new AbortController();

agent.value = sessionStorage.getItem('agent') ?? agent.value;
agent.onchange = converse;
stop.onclick = () => post('stop', {}).catch(complain);
message.onkeydown = (event) => {
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  send.click();
};
form.onsubmit = (event) => {
  event.preventDefault();
  const text = message.value;
  message.value = '';
  post('say', { text }).catch((error) => {
    message.value ||= text;
    complain(error);
  });
};
void converse();

/** Starts a new conversation, and follows it to its end. */
async function converse() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  sessionStorage.setItem('agent', agent.value);
  reset('Starting…');
  log.replaceChildren();
  plan.replaceChildren();
  try {
    const { body } = await post('open', { agent: agent.value }, signal);
    const reader = /** @type {ReadableStream} */ (body).pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = '', chunk = await reader.read(); !chunk.done && !signal.aborted; chunk = await reader.read()) {
      const lines = (rest + chunk.value).split('\n');
      rest = lines.pop() ?? '';
      for (const line of lines) show(JSON.parse(line));
    }
  } catch (error) {
    if (!signal.aborted) complain(/** @type {Error} */ (error));
  }
  if (!signal.aborted) reset('This conversation has ended. Reload to start another.');
}

/** @param {import('./conversation.mjs').Update} update */
function show(update) {
  switch (update.type) {
    case 'ready':
      status.textContent = update.cwd;
      controls.disabled = false;
      return message.focus();
    case 'prompt':
      setTurns(turns + 1);
      return add('user', update.text);
    case 'steering':
      return add('user steering', update.text);
    case 'text_delta':
      return draftOf(update).append(update.text);
    case 'text':
      draftOf(update).replaceChildren(update.text);
      return drafts.delete(update.parentId);
    case 'background':
      return add('agent', update.text);
    case 'plan':
      return plan.replaceChildren(...update.steps.map((step) => element('li', step.status, step.text)));
    case 'tool_call': {
      const summary = element('summary', '', element('b', '', update.name), update.command ?? update.paths.join(' '));
      const call = element('details', 'call', summary, element('pre', '', visible(update.input)));
      return pending.set(update.id, log.appendChild(call));
    }
    case 'tool_result':
      pending.get(update.id)?.classList.add(update.status);
      pending.get(update.id)?.append(element('pre', '', update.output));
      return pending.delete(update.id);
    case 'request':
      return pending.set(update.id, ask(update));
    case 'request_over':
      pending.get(update.id)?.remove();
      return pending.delete(update.id);
    case 'retry':
    case 'warning':
      return add('note', update.message);
    case 'result':
      dropDrafts();
      setTurns(turns - 1);
      return update.result.failure && add('note', update.result.failure.message);
    default:
      return undefined;
  }
}

/** A block that is still unfinished when the next begins, or when the turn ends, was abandoned. */
function draftOf(/** @type {{ blockId: string, parentId: string | null }} */ { blockId, parentId }) {
  const draft = drafts.get(parentId);
  if (draft?.blockId === blockId) return draft.node;
  draft?.node.remove();
  const node = add(parentId === null ? 'agent' : 'subagent');
  drafts.set(parentId, { blockId, node });
  return node;
}

function dropDrafts() {
  for (const { node } of drafts.values()) node.remove();
  drafts.clear();
}

/** @param {{ id: string, toolName: string, input: unknown }} request */
function ask({ id, toolName, input }) {
  const [allow, deny] = [element('button', 'primary', 'Allow'), element('button', '', 'Deny')];
  allow.onclick = () => post('answer', { id, allowed: true }).catch(complain);
  deny.onclick = () => post('answer', { id, allowed: false }).catch(complain);
  return add('request', element('b', '', `Allow ${toolName}?`), element('pre', '', visible(input)), allow, deny);
}

/** So that a command cannot hide a part of itself behind a carriage return, or a mark that reverses text. */
function visible(/** @type {unknown} */ input) {
  return JSON.stringify(input, null, 2).replace(/\p{Cf}/gu, (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`);
}

/** @param {string} text */
function reset(text) {
  status.textContent = text;
  controls.disabled = true;
  for (const request of log.querySelectorAll('.request')) request.remove();
  pending.clear();
  dropDrafts();
  setTurns(0);
}

/** @param {number} count */
function setTurns(count) {
  turns = count;
  stop.disabled = turns === 0;
  send.textContent = turns === 0 ? 'Send' : 'Steer';
  message.placeholder =
    turns === 0 ? 'Ask for something' : 'The agent is working. A message now joins its turn, or follows it.';
}

/** @param {string} action @param {object} body @param {AbortSignal} [signal] */
async function post(action, body, signal) {
  const response = await fetch(action, { method: 'POST', body: JSON.stringify(body), signal });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** @param {Error} error */
function complain(error) {
  add('note', error.message);
}

/** @param {string} className @param {(string | Node)[]} children */
function add(className, ...children) {
  return log.appendChild(element('div', className, ...children));
}

/** @param {string} tag @param {string} className @param {(string | Node)[]} children */
function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}
