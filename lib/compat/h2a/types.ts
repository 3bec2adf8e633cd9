/** An OAuth access token. It reaches the CLI in a private file, never in argv or the environment. */
export interface ClaudeAccess {
  readonly accessToken: string;
  /** Milliseconds since the epoch. */
  readonly expiresAt: number;
  readonly scopes: readonly string[];
}

/** One block of a message. */
export type ClaudeContent =
  | { readonly type: 'text'; readonly text: string }
  | { readonly type: 'tool_use'; readonly id: string; readonly name: string; readonly input: unknown }
  | {
      readonly type: 'tool_result';
      readonly tool_use_id: string;
      readonly content: string;
      readonly is_error?: boolean;
    };

/** One message of a conversation. */
export interface ClaudeMessage {
  readonly role: 'user' | 'assistant';
  readonly content: readonly ClaudeContent[];
}

/** A conversation whose last message is the user's. */
export interface ClaudeRequest {
  readonly modelId: string;
  readonly messages: readonly ClaudeMessage[];
  /** A request with any tool is refused. */
  readonly tools?: readonly { readonly name: string; readonly description?: string; readonly inputSchema: unknown }[];
}

/** What `run` takes. */
export interface ClaudeRunInput {
  readonly access: ClaudeAccess;
  readonly request: ClaudeRequest;
  readonly signal: AbortSignal;
}

/** What a run yields. It ends with one `result` or one `error`. */
export type ClaudeRunEvent =
  | { type: 'text_delta'; text: string }
  | { type: 'tool_use'; id: string; name: string; input: unknown }
  | {
      type: 'result';
      finishReason: 'stop' | 'length' | 'tool_calls';
      usage?: { inputTokens?: number; outputTokens?: number };
    }
  | { type: 'error' };

/** What the caller expects of the CLI. Only `protocol` is checked. */
export interface ClaudeCapabilities {
  readonly protocol: 'claude-code-stream-json-v1';
  readonly cliVersion: string;
  readonly source: string;
  readonly qualificationRef: string;
  readonly history?: boolean;
  readonly tools?: boolean;
}

/** What the runner uses of the child that a `spawnFn` returns. Node's `ChildProcess` is one. */
export interface ClaudeChild {
  readonly pid?: number | undefined;
  readonly stdin?: Pick<NodeJS.WritableStream, 'write' | 'end' | 'on'> | null;
  readonly stdout?: Pick<NodeJS.ReadableStream, 'on'> | null;
  readonly stderr?: Pick<NodeJS.ReadableStream, 'on'> | null;
  kill(signal: NodeJS.Signals): unknown;
  on(event: 'error', listener: (error: Error) => void): unknown;
  on(event: 'close', listener: (exitCode: number | null) => void): unknown;
}

/** Ends a process tree, as `reapProcessTree` does. */
export type ReapProcessTreeFn = (pid: number, signal: NodeJS.Signals, graceMs: number) => Promise<void> | void;

/** The options of `OfficialClaudeCodeCliRunner`. */
export interface OfficialClaudeCodeCliRunnerOptions {
  /** An absolute path. Default: `claude` on `PATH`, looked up for each run. */
  binaryPath?: string | undefined;
  /** Without it, every run is refused. */
  capabilities?: ClaudeCapabilities | undefined;
  /** The longest line of the CLI's output. Default: 64 KiB. */
  maxFrameBytes?: number | undefined;
  /** The most that the CLI may write to each of stdout and stderr. Default: 10 MiB. */
  maxTotalBytes?: number | undefined;
  /** Default: two minutes. Zero and `Infinity` mean no deadline. */
  timeoutMs?: number | undefined;
  /** Starts the CLI. A child that hostrun's `spawn` did not start has no keeper. */
  spawnFn?:
    | ((
        command: string,
        args: string[],
        options: { cwd: string; env: Record<string, string>; stdio: ['pipe', 'pipe', 'pipe']; detached: true },
      ) => ClaudeChild)
    | undefined;
  /** The clock that a token's expiry is held against. */
  now?: (() => number) | undefined;
  /** Where the sandboxes go. Default: `h2a-claude-runtime` in the user's runtime directory. */
  sandboxRootDir?: string | undefined;
  /** Tools for the CLI's `--tools`. Only those in `ALLOWED_TYPED_TOOL_IDENTIFIERS` are passed on. */
  allowedCliTools?: readonly string[] | undefined;
  /** Called with `SIGKILL` when a run is cut short, and when it is over. */
  killProcessTreeFn?: ((pid: number, signal: NodeJS.Signals) => void) | undefined;
  /** Called with `SIGTERM` when the CLI has closed, and with `SIGKILL` when the run is over. */
  reapProcessTreeFn?: ReapProcessTreeFn | undefined;
}
