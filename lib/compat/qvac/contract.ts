// The parts of @qvac/harness's own types that this entry takes and gives.

/** Anything shaped like an `AbortSignal`, such as that of `bare-abort-controller`. */
export interface SignalLike {
  readonly aborted: boolean;
  readonly reason?: unknown;
  addEventListener(type: 'abort', listener: () => void): unknown;
  removeEventListener?(type: 'abort', listener: () => void): unknown;
}

/** Runs command lines in a project folder. */
export interface SandboxService {
  readonly name: string;
  readonly isolated: boolean;
  open(workspaceDir: string): Promise<SandboxWorkspace>;
}

/** One project folder, with a private `TMPDIR` that lasts until `close`. */
export interface SandboxWorkspace {
  exec(command: string, options?: SandboxExecOptions): Promise<SandboxExecResult>;
  start(command: string, options?: { cwd?: string | undefined }): Promise<SandboxJob>;
  close(): Promise<void>;
}

/** The options of `SandboxWorkspace.exec`. */
export interface SandboxExecOptions {
  cwd?: string | undefined;
  /** Added to the allow-listed environment. */
  env?: Record<string, string> | undefined;
  /** Default: 120,000. */
  timeoutMs?: number | undefined;
  signal?: SignalLike | undefined;
}

/** How a command ended. Death by a signal gives exit code 1. */
export interface SandboxExecResult {
  stdout: string;
  stderr: string;
  exitCode: number;
}

/** A background command, whose output is discarded. */
export interface SandboxJob {
  readonly exited: Promise<number>;
  stop(): Promise<void>;
}

/** The harness's file for output that is over the cap. `close` gives its path. */
export interface SpillSink {
  write(text: string): unknown;
  close(): Promise<string | null>;
}

/** What the harness tells a tool about the run that calls it. */
export interface ToolExecuteContext {
  runId?: string | undefined;
  signal?: SignalLike | undefined;
  fsWriteRoots?: readonly { readonly kind: string; readonly root?: string }[] | undefined;
  spill?: { sink(stream: 'stdout' | 'stderr'): SpillSink } | undefined;
  planMode?: boolean | undefined;
  sandboxMode?: boolean | undefined;
  runBudget?: { readonly deadlineMs: number } | undefined;
}

/** What the model passed to a tool. */
export type ToolArguments = Record<string, unknown>;

/** A tool, as the harness registers it. */
export interface ToolDefinition {
  name: string;
  toolset: string;
  policyVersion: string;
  description: string;
  parameters: {
    type: 'object';
    properties: Record<
      string,
      { type: 'string' | 'number' | 'integer' | 'boolean'; description?: string; enum?: string[] }
    >;
    required: string[];
  };
  effect(args: ToolArguments, ctx?: ToolExecuteContext): 'read' | 'write';
  quote(args: ToolArguments, ctx?: ToolExecuteContext): string | null;
  validate(args: ToolArguments, ctx?: ToolExecuteContext): string | null;
  execute(args: ToolArguments, ctx?: ToolExecuteContext): Promise<unknown>;
}
