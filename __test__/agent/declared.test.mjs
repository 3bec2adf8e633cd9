// Every way to end a turn that the pinned CLIs declare has been classed. An upgrade that adds one fails here.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { run, summarize } from 'hostrun';

import { childrenOf } from '../support/processes.mjs';
import { claude, lines } from './frames.mjs';
import { appServerTurn, open, stageAppServer, stageReal } from './staging.mjs';

/** From `{ kind: 'name name' }` to `{ name: kind }`. */
const classes = (table) =>
  Object.fromEntries(Object.entries(table).flatMap(([kind, names]) => names.split(/\s+/).map((name) => [name, kind])));
const classed = (names, classOf) => Object.fromEntries(names.map((name, index) => [name, classOf(name, index)]));
const kindOf = ({ failure }) => failure?.kind ?? 'completed';

const sdk = readFileSync(
  new URL('../agents/node_modules/@anthropic-ai/claude-agent-sdk/sdk.d.ts', import.meta.url),
  'utf8',
);
const wordsOf = (pattern) => [...sdk.matchAll(pattern)].flatMap(([, union]) => union.match(/\w+/g));
const ending = (...frames) => kindOf(summarize(lines(claude.init, ...frames)));

test("each of Claude's result subtypes is classed", () => {
  const subtypes = wordsOf(/type: 'result';\s+subtype: ([^;]+);/g);
  assert.deepEqual(
    classed([...subtypes, 'novel'], (subtype) => ending(claude.result('x', { subtype }))),
    classes({
      completed: 'success',
      other: 'error_during_execution novel',
      max_turns: 'error_max_turns',
      budget: 'error_max_budget_usd',
      output_schema: 'error_max_structured_output_retries',
    }),
  );
});

test("each of Claude's terminal reasons is classed, and only one is a success", () => {
  const reasons = wordsOf(/declare type TerminalReason = ([^;]+);/g);
  assert.deepEqual(
    classed([...reasons, 'novel'], (reason) => ending(claude.result('x', { terminal_reason: reason }))),
    classes({
      completed: 'completed',
      api: `api_error blocking_limit image_error malformed_tool_use_exhausted model_error prompt_too_long
        rapid_refill_breaker`,
      interrupted: 'aborted_streaming aborted_tools',
      hook: 'hook_stopped stop_hook_prevented tool_deferred tool_deferred_unavailable',
      max_turns: 'max_turns',
      budget: 'budget_exhausted',
      rate_limit: 'five_hour_line_reached',
      output_schema: 'structured_output_retry_exhausted',
      other: 'background_requested conversation_ended turn_setup_failed novel',
    }),
  );
});

test("each of Claude's API errors is classed", () => {
  const errors = wordsOf(/declare type SDKAssistantMessageError = ([^;]+);/g);
  const failed = claude.result('x', { is_error: true, api_error_status: 400 });
  assert.deepEqual(
    classed(errors, (error) => ending(claude.text('x', { error }), failed)),
    classes({
      auth: 'authentication_failed oauth_org_not_allowed account_on_hold verification_required cloud_credential_error',
      rate_limit: 'billing_error rate_limit',
      api: 'overloaded invalid_request model_not_found server_error unknown max_output_tokens',
    }),
  );
});

test("each of Codex's errors, statuses, items, phases and hook events is classed", async (t) => {
  const { options, root } = await stageReal(t, 'codex', () => []);
  const args = ['app-server', 'generate-json-schema', '--experimental', '--out', join(root, 'schema')];
  assert.equal((await run(options.binary, args, { env: options.env })).ok, true);
  const { definitions } = JSON.parse(readFileSync(join(root, 'schema/ServerNotification.json'), 'utf8'));
  const namesOf = (schema) =>
    schema.enum ??
    schema.properties?.type?.enum ??
    schema.required ??
    (schema.oneOf ?? schema.anyOf ?? []).flatMap(namesOf);

  async function check(type, turnFor, classOf, table) {
    const names = namesOf(definitions[type]);
    const session = await open(t, stageAppServer(t, names.map(turnFor)));
    const results = await Promise.all(names.map(() => session.run('Go.')));
    await session.close();
    assert.deepEqual(
      classed(names, (_, index) => classOf(results[index])),
      classes(table),
      type,
    );
  }
  const item = (fields) => ({ method: 'item/completed', params: { item: { id: 'i', ...fields } } });

  await check('TurnStatus', (status) => appServerTurn([], { status }), kindOf, {
    completed: 'completed',
    interrupted: 'interrupted',
    other: 'failed inProgress',
  });
  const failing = (codexErrorInfo) => appServerTurn([], { status: 'failed', error: { message: 'x', codexErrorInfo } });
  await check('CodexErrorInfo', failing, kindOf, {
    auth: 'unauthorized',
    budget: 'sessionBudgetExceeded',
    hook: 'inferenceHookDenied',
    rate_limit: `usageLimitExceeded apiKeySpendLimitExceeded projectSpendLimitExceeded organizationSpendLimitExceeded
      rateLimitExceeded`,
    other: 'tooManyDenials threadRollbackFailed sandboxError',
    api: `contextWindowExceeded flexUnavailable serverOverloaded modelNotFound policyCapacityUnavailable cyberPolicy
      bioPolicy misalignmentPolicyViolation internalServerError badRequest other httpConnectionFailed
      responseStreamConnectionFailed responseStreamDisconnected responseTooManyFailedAttempts activeTurnNotSteerable`,
  });
  const use = ({ stream, toolCalls }) => (stream.unknownEvents > 0 ? 'unknown' : `${toolCalls.length} calls`);
  await check('ThreadItem', (type) => appServerTurn([item({ type })]), use, {
    '1 calls': `commandExecution fileChange mcpToolCall dynamicToolCall collabAgentToolCall webSearch imageView sleep
      imageGeneration`,
    '0 calls': `userMessage hookPrompt agentMessage functionCallOutput plan reasoning subAgentActivity
      enteredReviewMode exitedReviewMode contextCompaction`,
  });
  const twice = (phase) => appServerTurn(['a', 'b'].map((text) => item({ type: 'agentMessage', text, phase })));
  await check('MessagePhase', twice, ({ finalMessage }) => String(finalMessage), {
    null: 'commentary',
    'a\n\nb': 'partial_answer',
    b: 'final_answer',
  });
  const hook = (eventName, status) =>
    appServerTurn([{ method: 'hook/completed', params: { run: { eventName, status } } }]);
  await check('HookEventName', (event) => hook(event, 'stopped'), kindOf, {
    completed: 'preToolUse permissionRequest postToolUse',
    hook: `preModelRequest postModelRequest preCompact postCompact sessionStart sessionEnd userPromptSubmit
      subagentStart subagentStop stop interrupt`,
  });
  await check('HookRunStatus', (status) => hook('userPromptSubmit', status), kindOf, {
    completed: 'running completed failed',
    hook: 'blocked stopped',
  });
  assert.deepEqual(childrenOf(), []);
});
