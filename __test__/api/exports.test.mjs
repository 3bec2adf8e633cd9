import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';

import { readSurface } from './surface.mjs';

const require = createRequire(import.meta.url);

/** A name that has been published stays for good: add to these with care, and never remove one. */
const PINNED = {
  hostrun: {
    values: `
      HostrunError openAgent openShell run runAgent runHooks spawn streamAgent summarize summarizeFile`,
    types: `
      Agent AgentEvent AgentOptions AgentResult AgentSession AgentSummary Child ClaudeHooks Exit FailureKind
      HookOutcome Job PermissionDecision PermissionRequest ProcessOptions RunOptions RunResult Shell ShellResult
      SpawnOptions TurnResult`,
  },
  'hostrun/sevro': {
    values: `
      ClaudeEventError CodexEventError codexAgentConcurrency configurationRoot createClaudeHost createCodexHost
      runClaudeProcess runCodexProcess summarizeClaudeEvents summarizeCodexEvents`,
    types: `
      ClaudeEventSummary ClaudeHostOptions CodexEventSummary CodexHostOptions HostAdapter`,
  },
  'hostrun/h2a': {
    values: `
      ALLOWED_TYPED_TOOL_IDENTIFIERS BUILTIN_CLI_TOOLS DEFAULT_MAX_FRAME_BYTES DEFAULT_MAX_TOTAL_BYTES
      DEFAULT_RUN_DEADLINE_MS KNOWN_IGNORED_TOP_LEVEL_TYPES OfficialClaudeCodeCliRunner buildIsolatedEnvironment
      checkTokenTtlAdmission cleanClaudeRunSandbox createClaudeRunSandbox reapProcessTree recordChildPidInSandbox
      resolveClaudeBinaryFromPath sweepOrphanSandboxes verifyCredentialNotRewritten`,
    types: `
      ClaudeAccess ClaudeCapabilities ClaudeChild ClaudeContent ClaudeMessage ClaudeRequest ClaudeRunEvent
      ClaudeRunInput ClaudeRunSandbox OfficialClaudeCodeCliRunnerOptions SweepOptions SweepResult TokenAdmission`,
  },
  'hostrun/pi': {
    values: `
      InvalidTransitionError ProcessWorkerAdapter SupervisorStateMachine allowedTransitions assertSafeWorkerCommand
      evaluateCommand evaluatePermission verify workerEnvironment`,
    types: `
      PermissionDecision PolicyDecision PolicyResult ProcessWorkerAdapterOptions SupervisorState TaskContext
      VerificationCommand VerificationResult WorkerAdapter WorkerCapabilities WorkerEvent WorkerEventListener
      WorkerExitReason WorkerHandle WorkerOutputChunk WorkerPermissionRequest WorkerStartInput WorkerStatus`,
  },
  'hostrun/qvac': {
    values: `
      CommandHooks codingTools createSandbox`,
    types: `
      ClaudeHookCommand ClaudeHookEvent ClaudeHookMatcher ClaudeHooks CodingTools CommandHooksOptions CommandProcess
      SandboxExecOptions SandboxExecResult SandboxJob SandboxService SandboxWorkspace SkippedClaudeHookEvent
      SpawnCommand SpawnOptions ToolDefinition ToolExecuteContext`,
  },
};

const names = (list) => list.trim().split(/\s+/).sort();

/** What the runtime adds when it imports CommonJS. */
const INTEROP = new Set(['default', '__esModule', 'module.exports']);

const surface = await readSurface();

test('the package has these entries and no others', () => {
  assert.deepEqual(
    Object.keys(require('hostrun/package.json').exports).sort(),
    [...Object.keys(PINNED).map((entry) => entry.replace('hostrun', '.')), './package.json'].sort(),
  );
});

for (const [entry, { values, types }] of Object.entries(PINNED)) {
  test(`${entry} exports the pinned values, and the same objects to require and import`, async () => {
    const [required, imported] = [require(entry), await import(entry)];
    assert.deepEqual(Object.keys(required).sort(), names(values));
    assert.deepEqual(
      Object.keys(imported)
        .filter((name) => !INTEROP.has(name))
        .sort(),
      names(values),
    );
    for (const name of names(values)) assert.equal(imported[name], required[name], name);
  });

  test(`${entry} declares the pinned values and types`, () => {
    assert.deepEqual(surface[entry].map(({ name }) => name).sort(), names(`${values} ${types}`));
  });

  test(`every export of ${entry} has a doc comment`, () => {
    assert.deepEqual(
      surface[entry].filter(({ comment }) => comment.trim() === ''),
      [],
    );
  });
}
