import { realpath } from 'node:fs/promises';

import * as native from '../../../native.js';
import { checkOptions, isCount, isOptionalPath, isPath } from '../checks.js';
import { artifacts, type Case, withCase } from '../state.js';
import type { CodexHostOptions, HostAdapter, HostRequest, HostResult, Observation } from '../types.js';
import { prepareHome } from './home.js';
import { installPlugins } from './install.js';
import { preflight } from './preflight.js';
import { checkRequest } from './request.js';
import { converse } from './turns.js';

const CAPABILITIES = [
  'sevro.host.continuation',
  'sevro.codex.plugin-marketplace',
  'sevro.codex.explicit-invocation',
  'sevro.codex.repository-invocation',
  'sevro.codex.native-calls',
  'sevro.host.native-controls',
  'sevro.codex.initial-skill-reads',
  'sevro.codex.follow-up-skill-reads',
];

/** A host that runs each request through Codex, in a private home and under a permission profile of its own. */
export function createCodexHost(options: CodexHostOptions): HostAdapter {
  const limit = options.agentConcurrencyLimit ?? null;
  checkOptions('Codex', options, {
    authFile: isPath(options.authFile),
    sandboxBinary: isOptionalPath(options.sandboxBinary),
    agentConcurrencyLimit: limit === null || isCount(limit),
  });
  return {
    id: 'sevro.host.codex',
    model: options.model,
    effort: options.effort,
    hostCapabilities: [...CAPABILITIES],
    configuration: { 'sevro.codex.agent-concurrency-limit': limit },
    run: (request) => admit(options, request),
  };
}

async function admit(options: CodexHostOptions, request: HostRequest): Promise<HostResult> {
  const repositorySkillFile = await checkRequest(request);
  const workspace = await realpath(request.workspace);
  return withCase('Codex', { options, request, workspace }, (evaluation) => evaluate(evaluation, repositorySkillFile));
}

async function evaluate(
  evaluation: Case<CodexHostOptions>,
  repositorySkillFile: string | undefined,
): Promise<HostResult> {
  const { explicitSkillInvocation: invoked, followUpPrompt } = evaluation.request;
  const home = await prepareHome(evaluation);
  const plugins = await installPlugins(evaluation, home);
  await preflight(evaluation, home);
  const { first, second, continuation } = await converse(evaluation, home);

  const file = repositorySkillFile ?? plugins.invokedSkillFile;
  const { observations, invocation }: { observations: Observation[]; invocation: Observation | null } = JSON.parse(
    await native.sevroObserveCodex({
      firstTurn: first.out,
      secondTurn: second?.out,
      followUpPrompt,
      threadId: first.threadId,
      home: home.codexHome,
      workspace: evaluation.workspace,
      pluginRoots: plugins.roots,
      invokedSkill: invoked && file ? { name: invoked.skillName, mention: invoked.token.slice(1), file } : undefined,
    }),
  );
  // Codex reports the thread's usage so far, so the last turn's figures hold the first's.
  const { finalMessage, inputTokens, outputTokens, usageComplete } = second ?? first;
  return {
    finalMessage,
    complete: finalMessage !== null,
    observations: [observations, continuation ?? [], invocation ?? []].flat(),
    artifacts: artifacts({ 'sevro.codex.events': first.out, 'sevro.codex.follow-up-events': second?.out }),
    actualCondition: 'passive',
    inputTokens,
    outputTokens,
    usageComplete,
    costUsd: null,
  };
}
