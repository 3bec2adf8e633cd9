import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';

import { readSurface } from '../../scripts/docs/surface.mjs';

const require = createRequire(import.meta.url);

/** A name that has been published stays for good: add to these with care, and never remove one. */
const PINNED = {
  hostrun: {
    values: `
      HostrunError openAgent openShell openTerminal readTrajectory readTranscript run runAgent runHooks spawn
      streamAgent summarize summarizeFile`,
    types: `
      Access Agent AgentEvent AgentFailure AgentOptions AgentProgressEvent AgentResult AgentSession AgentSummary
      AgentTool AgentUsage CallDetails Child ChildEvents ClaudeHook ClaudeHooks Cleanup Containment ExecOptions Exit
      ExitReason FailureKind HookDecision HookInput HookOptions HookOutcome HookReport IsolationOptions Job JobOutput
      JobReadOptions McpServer OutputOptions Overflow PermissionDecision PermissionHandler PermissionRequest ProcessOptions Prompt
      ReadTranscriptOptions Resources RunAgentOptions RunOptions RunResult SandboxBackend SandboxOptions SandboxReport
      SessionOptions Shell ShellOptions ShellResult SpawnOptions
      StdioEntry StreamAgentOptions StreamCounts StreamTurnOptions SummarizeOptions ToolCall ToolContext TurnOptions
      TurnResult
      JobOptions Terminal TerminalSize WaitForOptions`,
  },
  'hostrun/sevro': {
    values: `
      ClaudeEventError CodexEventError codexAgentConcurrency configurationRoot createClaudeHost createCodexHost
      runClaudeProcess runCodexProcess summarizeClaudeEvents summarizeCodexEvents`,
    types: `
      Artifact ClaudeEventSummary ClaudeHostOptions CodexEventSummary CodexHostOptions HostAdapter HostOptions
      HostRequest HostResult Marketplace Observation PluginDirectories ProcessCommand ProcessOutput SkillInvocation`,
  },
  'hostrun/h2a': {
    values: `
      ALLOWED_TYPED_TOOL_IDENTIFIERS BUILTIN_CLI_TOOLS DEFAULT_MAX_FRAME_BYTES DEFAULT_MAX_TOTAL_BYTES
      DEFAULT_RUN_DEADLINE_MS KNOWN_IGNORED_TOP_LEVEL_TYPES OfficialClaudeCodeCliRunner buildIsolatedEnvironment
      checkTokenTtlAdmission cleanClaudeRunSandbox createClaudeRunSandbox reapProcessTree recordChildPidInSandbox
      resolveClaudeBinaryFromPath sweepOrphanSandboxes verifyCredentialNotRewritten`,
    types: `
      ClaudeAccess ClaudeCapabilities ClaudeChild ClaudeContent ClaudeMessage ClaudeRequest ClaudeRunEvent
      ClaudeRunInput ClaudeRunSandbox OfficialClaudeCodeCliRunnerOptions ReapProcessTreeFn SweepOptions SweepResult
      TokenAdmission`,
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
      CommandReadable CommandWritable HarnessHook HookAnswer HookContext SandboxExecOptions SandboxExecResult
      SandboxJob SandboxService SandboxWorkspace SignalLike SkippedClaudeHookEvent SpawnCommand SpawnOptions SpillSink
      SandboxBackend SandboxOptions ToolArguments ToolDefinition ToolExecuteContext`,
  },
  'hostrun/testing': { values: 'scriptedModel', types: 'ScriptedModel Step' },
};

/**
 * What a signature names although no program should, so that it can change. The reference writes the fields of a base
 * into the interface that extends it, and shows a helper below the signature that uses it.
 */
const UNEXPORTED = {
  hostrun: {
    bases: ['NativeHookOutcome', 'RunOutput'],
    helpers: ['AllPiped', 'ChildWith', 'EntryAt', 'Stdio', 'StreamFor'],
  },
  'hostrun/qvac': { helpers: ['EVENTS', 'SKIPPED'] },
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
    const declared = (asType) => surface[entry].flatMap(({ name, isType }) => (isType === asType ? name : [])).sort();
    assert.deepEqual([declared(false), declared(true)], [names(values), names(types)]);
  });

  test(`${entry} exports every type that its signatures name`, () => {
    const found = (kind) => [...new Set(surface[entry].flatMap((item) => item[kind].map(({ name }) => name)))].sort();
    assert.deepEqual(
      { bases: found('bases'), helpers: found('helpers') },
      { bases: [], helpers: [], ...UNEXPORTED[entry] },
    );
  });

  test(`${entry} shows no type of the addon's own`, () => {
    const declared = surface[entry].flatMap((item) => [item, ...item.helpers]);
    assert.deepEqual(
      declared.filter(({ code }) => /\bNative[A-Z]/.test(code)),
      [],
    );
  });

  test(`every export of ${entry} has a doc comment`, () => {
    assert.deepEqual(
      surface[entry].filter(({ comment }) => comment.trim() === ''),
      [],
    );
  });
}
