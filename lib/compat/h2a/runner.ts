import { anArgument, aSignal, expecting } from '../../options.js';
import { refuseGuards } from '../unconfined.js';
import { checkTokenTtlAdmission, refuseTools } from './admission.js';
import { attempt } from './attempt.js';
import { requireBinary, unqualified } from './binary.js';
import { inputBatches } from './history.js';
import { createClaudeRunSandbox, type ClaudeRunSandbox } from './sandbox.js';
import { sweepOrphanSandboxes } from './sweep.js';
import type {
  ClaudeCapabilities,
  ClaudeRunEvent,
  ClaudeRunInput,
  OfficialClaudeCodeCliRunnerOptions,
} from './types.js';

/** The default of `maxFrameBytes`. */
export const DEFAULT_MAX_FRAME_BYTES = 65_536;

/** The default of `maxTotalBytes`. */
export const DEFAULT_MAX_TOTAL_BYTES: number = 10 * 1024 * 1024;

/** The default of `timeoutMs`. */
export const DEFAULT_RUN_DEADLINE_MS = 120_000;

/** The tools that `allowedCliTools` may turn on: none. */
export const ALLOWED_TYPED_TOOL_IDENTIFIERS: string[] = [];

/** Under any other limit, every run would end in an error that gives no cause. */
const aByteLimit = expecting('a number above 0', (value) => typeof value === 'number' && value > 0);

/** Asks the Claude Code CLI for one answer, with no tools, in a private folder that holds the caller's token. */
export class OfficialClaudeCodeCliRunner {
  /** Empty if the CLI is looked up on `PATH`. */
  readonly binaryPath: string;
  readonly capabilities: ClaudeCapabilities | undefined;
  readonly maxFrameBytes: number;
  readonly maxTotalBytes: number;
  readonly timeoutMs: number;
  readonly #options: OfficialClaudeCodeCliRunnerOptions;

  constructor(options: OfficialClaudeCodeCliRunnerOptions = {}) {
    refuseGuards(options, 'OfficialClaudeCodeCliRunner');
    this.binaryPath = options.binaryPath ?? '';
    this.capabilities = options.capabilities;
    this.maxFrameBytes = options.maxFrameBytes ?? DEFAULT_MAX_FRAME_BYTES;
    this.maxTotalBytes = options.maxTotalBytes ?? DEFAULT_MAX_TOTAL_BYTES;
    this.timeoutMs = options.timeoutMs ?? DEFAULT_RUN_DEADLINE_MS;
    this.#options = { ...options };
    aByteLimit(this.maxFrameBytes, 'maxFrameBytes');
    aByteLimit(this.maxTotalBytes, 'maxTotalBytes');
  }

  /** The CLI that a run would start now. Throws if there is none. */
  resolveBinary(): string {
    return requireBinary(this.binaryPath);
  }

  /** Throws unless there is a CLI, and `capabilities` names its protocol. */
  qualifyBinary(): void {
    this.resolveBinary();
    if (this.capabilities?.protocol !== 'claude-code-stream-json-v1') throw unqualified('unsupported protocol');
  }

  /** The answer as it arrives, then one `result` or `error`. By then no process of the run is alive, and its folder is gone. */
  run(input: ClaudeRunInput): AsyncIterableIterator<ClaudeRunEvent> {
    refuseGuards(input, 'run');
    const left = new AbortController();
    const events = this.#events(input, left.signal);
    // A generator would take `return` only after a pending `next`, which may be waiting on a silent CLI.
    return {
      [Symbol.asyncIterator]() {
        return this;
      },
      next: () => events.next(),
      return(value) {
        left.abort();
        return events.return(value);
      },
      throw(error) {
        left.abort();
        return events.throw(error);
      },
    };
  }

  async *#events(input: ClaudeRunInput, left: AbortSignal): AsyncGenerator<ClaudeRunEvent> {
    const admitted = await this.#admit(input);
    if (left.aborted) return;
    if (!admitted || input.signal.aborted) return yield { type: 'error' };

    const binary = this.resolveBinary();
    const batches = inputBatches(input.request.messages);
    const sandbox = createClaudeRunSandbox({ access: input.access, rootDir: this.#options.sandboxRootDir });
    const { maxFrameBytes, maxTotalBytes, timeoutMs } = this;
    const plan = { binary, args: this.#arguments(sandbox, input.request.modelId), batches, sandbox };
    yield* attempt({ ...this.#options, ...plan, maxFrameBytes, maxTotalBytes, timeoutMs, input, left });
  }

  async #admit({ access, request, signal }: ClaudeRunInput): Promise<boolean> {
    this.qualifyBinary();
    aSignal(signal, 'signal');
    if (signal.aborted) return false;
    anArgument(request.modelId, 'request.modelId');
    refuseTools(request);
    await sweepAloud(this.#options.sandboxRootDir);
    return checkTokenTtlAdmission(access.expiresAt, (this.#options.now ?? Date.now)()).admitted;
  }

  #arguments(sandbox: ClaudeRunSandbox, model: string): string[] {
    const tools = this.#options.allowedCliTools?.filter((tool) => ALLOWED_TYPED_TOOL_IDENTIFIERS.includes(tool)) ?? [];
    return [
      ['-p', '--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose'],
      ['--no-session-persistence', '--setting-sources', '', '--settings', sandbox.settingsPath],
      ['--strict-mcp-config', '--mcp-config', sandbox.mcpConfigPath],
      ['--tools', tools.join(','), '--disable-slash-commands', '--permission-mode', 'dontAsk'],
      ['--model', model],
    ].flat();
  }
}

async function sweepAloud(rootDir: string | undefined): Promise<void> {
  const report = (line: string): boolean => process.stderr.write(`[claude-orphan-sweep] ${line}\n`);
  try {
    const { skippedUnprovenChild } = await sweepOrphanSandboxes(rootDir, {
      onUnprovenChild: ({ childPid, runDir, reason }) =>
        report(`unproven child ${childPid} in ${runDir} skipped: ${reason}`),
    });
    if (skippedUnprovenChild) report(`skipped ${skippedUnprovenChild} unproven child process(es)`);
  } catch {
    // A root that is unfit is reported when the sandbox is created.
  }
}
