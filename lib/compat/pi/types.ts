// The shapes that a supervisor and its worker adapter exchange. Every time is an ISO 8601 string.

/** Names one worker. An adapter goes by `id` alone, so a copy serves as well as the original. */
export interface WorkerHandle {
  id: string;
  cwd: string;
  startedAt: string;
  /** Absent if the command could not start. */
  pid?: number;
  /** In `claude-jsonl` mode, the conversation's id, from the moment the CLI first reports it. */
  sessionId?: string;
}

/** What to start, and the first thing to tell it. */
export interface WorkerStartInput {
  command: string;
  args?: string[];
  cwd: string;
  /** Added to the few variables that a worker inherits. See `workerEnvironment`. */
  env?: NodeJS.ProcessEnv;
  /** The first message. An empty one is not sent. */
  task: string;
  /** Lets a command through that the policy marks for review. */
  approval?: { actor: 'human'; reason: string };
  /** Subscribed before the worker starts, so it misses nothing. */
  eventListener?: WorkerEventListener;
}

/** One read from a worker's pipe. It never ends inside a character. */
export interface WorkerOutputChunk {
  at: string;
  stream: 'stdout' | 'stderr';
  text: string;
}

/** Claude Code asks whether it may make a tool call. */
export interface WorkerPermissionRequest {
  toolName: string;
  input: unknown;
  requestId: string;
  toolUseId: string;
  /** The whole frame. */
  raw: Record<string, unknown>;
}

/** The answer to a {@link WorkerPermissionRequest}. */
export interface PermissionDecision {
  behavior: 'allow' | 'deny';
  /** What the model is told about a denial. */
  message?: string;
}

/** What a listener hears. `output` comes before the frames that it completes, and `exited` comes last. */
export type WorkerEvent =
  | { type: 'output'; chunk: WorkerOutputChunk; handle: WorkerHandle }
  | { type: 'jsonl'; record: Record<string, unknown>; handle: WorkerHandle }
  | { type: 'permission_request'; request: WorkerPermissionRequest; handle: WorkerHandle }
  | { type: 'turn_completed'; result: Record<string, unknown>; sequence: number; handle: WorkerHandle }
  | { type: 'exited'; exitCode?: number | null; signal?: NodeJS.Signals; handle: WorkerHandle };

/** It is not awaited, and its failures are ignored. */
export type WorkerEventListener = (event: WorkerEvent) => void | Promise<void>;

/** `stopped` if the adapter ended the worker. Otherwise `completed` for exit code 0, `crashed` for a signal, or `failed`. */
export type WorkerExitReason = 'completed' | 'stopped' | 'failed' | 'crashed' | 'unknown';

/** A worker at one moment. */
export interface WorkerStatus {
  handle: WorkerHandle;
  /** Also true while it is paused. Once false, all of its output has been read from the pipes. */
  running: boolean;
  /** In `claude-jsonl` mode, the turns that are under way or waiting. */
  activeRequests?: number;
  lastInputAt?: string;
  lastOutputAt?: string;
  /** Some output was dropped to keep within the caps. It stays true. */
  outputTruncated?: boolean;
  /** Something went wrong in following the worker, such as a line too long to read. */
  runtimeError?: string;

  exitReason?: WorkerExitReason;
  /** `null` after a signal, and -1 if the command could not start. */
  exitCode?: number | null;
  signal?: NodeJS.Signals;

  /** The worker's processes are gone. */
  processGroupCleaned?: boolean;
  /** Why they cannot be shown to be gone. Some may still be running. */
  cleanupError?: string;
  /** The worker's cgroup is empty and removed. Absent if it had none. */
  cgroupCleaned?: boolean;
  /** Why the worker has no cgroup although one was asked for. */
  cgroupError?: string;
}

/** What an adapter can do. */
export interface WorkerCapabilities {
  transport: 'jsonl' | 'process-pipe' | 'pty';
  interactiveInput: boolean;
  pause: boolean;
  processGroupControl: boolean;
  resumeSession: boolean;
}

/** What a supervisor needs of an adapter. `ProcessWorkerAdapter` has every method, and documents each. */
export interface WorkerAdapter {
  capabilities(): WorkerCapabilities;

  start(input: WorkerStartInput): Promise<WorkerHandle>;
  resumeSession(sessionId: string): Promise<WorkerHandle>;

  send(handle: WorkerHandle, message: string, idempotencyKey: string): Promise<void>;
  respondPermission?(
    handle: WorkerHandle,
    requestId: string,
    toolUseId: string,
    decision: PermissionDecision,
    updatedInput?: unknown,
  ): Promise<void>;

  subscribe?(handle: WorkerHandle, listener: WorkerEventListener): () => void;
  readOutput(handle: WorkerHandle): Promise<WorkerOutputChunk[]>;
  restoreOutput?(handle: WorkerHandle, chunks: WorkerOutputChunk[]): Promise<void>;
  getStatus(handle: WorkerHandle): Promise<WorkerStatus>;

  pause(handle: WorkerHandle): Promise<void>;
  resume(handle: WorkerHandle): Promise<void>;
  stop(handle: WorkerHandle, reason: string): Promise<void>;
  killProcessGroup(handle: WorkerHandle, reason: string): Promise<void>;
}

/** The task that a supervisor is working on. */
export interface TaskContext {
  taskId: string;
  task: string;
  cwd: string;
  startedAt: string;
  maxTurns: number;
}
