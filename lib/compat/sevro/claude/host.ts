import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';

import * as native from '../../../native.js';
import { checkFixtureBinaries, checkOptions, checkPrompts, isOptionalPath } from '../checks.js';
import { summarizeClaudeEvents } from '../events.js';
import { artifacts, type Case, withCase } from '../state.js';
import type { ClaudeHostOptions, HostAdapter, HostRequest, HostResult, Observation } from '../types.js';
import { prepareHome } from './home.js';
import { checkInvocation } from './invocation.js';
import { declaredPlugins } from './plugins.js';
import { converse } from './turns.js';

const UNKNOWN_USAGE = { inputTokens: null, outputTokens: null, costUsd: null, usageComplete: false };

/** A host that runs each request through Claude Code, in a private home and in the CLI's own sandbox. */
export function createClaudeHost(options: ClaudeHostOptions): HostAdapter {
  checkOptions('Claude', options, {
    credentialFile: isOptionalPath(options.credentialFile),
    uvCacheDir: isOptionalPath(options.uvCacheDir),
    toolchainBinDir: isOptionalPath(options.toolchainBinDir),
    '/usr/bin/sandbox-exec': process.platform !== 'darwin' || existsSync('/usr/bin/sandbox-exec'),
  });
  const capabilities = {
    'sevro.claude.plugin-dirs': true,
    'sevro.claude.explicit-invocation': true,
    'sevro.claude.repository-invocation': options.projectSettings,
    'sevro.claude.tool-calls': true,
    'sevro.host.native-controls': true,
    'sevro.claude.nested-skills': true,
    'sevro.host.continuation': true,
    'sevro.claude.continuation': true,
  };
  return {
    id: 'sevro.host.claude',
    model: options.model,
    effort: options.effort,
    hostCapabilities: Object.entries(capabilities).flatMap(([name, offered]) => (offered ? name : [])),
    run: (request) => admit(options, request),
  };
}

async function admit(options: ClaudeHostOptions, request: HostRequest): Promise<HostResult> {
  checkPrompts('Claude', request);
  if (request.condition !== 'passive' || request.instrumentation?.length) {
    throw new Error('Claude enforcement instrumentation is unavailable');
  }
  checkFixtureBinaries(request);
  const workspace = await realpath(request.workspace);
  const plugins = request.claudePluginDirs ? await declaredPlugins(workspace, request.claudePluginDirs) : [];
  const repositorySkill = await checkInvocation(options, request, plugins);
  const pluginFolders = plugins.map(({ folder }) => folder);
  return withCase('Claude', { options, request, workspace }, (evaluation) =>
    evaluate(evaluation, pluginFolders, repositorySkill),
  );
}

async function evaluate(
  evaluation: Case<ClaudeHostOptions>,
  pluginFolders: string[],
  repositorySkill: native.SevroRepositorySkill | undefined,
): Promise<HostResult> {
  const home = await prepareHome(evaluation, pluginFolders);
  const { out, err, code, inOneSession, followUp } = await converse(evaluation, home);
  const { complete, finalMessage, ...usage } = summarizeClaudeEvents(out, code);
  const observations: Observation[] = JSON.parse(
    await native.sevroObserveClaude({
      stream: out,
      exitedCleanly: code === 0,
      firstTurn: followUp?.firstOut,
      configDir: home.configDir,
      workspace: evaluation.workspace,
      repositorySkill,
    }),
  );
  return {
    finalMessage,
    complete,
    executionFailed: !complete,
    observations: followUp ? [...observations, followUp.continuation] : observations,
    artifacts: artifacts({
      'sevro.claude.events': out,
      'sevro.claude.initial-events': followUp?.firstOut,
      'sevro.claude.follow-up-events': followUp?.secondOut,
      'sevro.claude.stderr': err || undefined,
    }),
    actualCondition: 'passive',
    ...(inOneSession ? usage : UNKNOWN_USAGE),
  };
}
