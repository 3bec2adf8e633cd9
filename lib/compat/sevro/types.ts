/** The options that both hosts take. */
export interface HostOptions {
  /** The CLI. This and every other path is absolute. */
  binary: string;
  model: string;
  effort: string;
  /** Hidden from the agent, as are `resultsRoot`, `additionalProtectedRoots` and the user's home. */
  projectRoot: string;
  resultsRoot: string;
  additionalProtectedRoots: string[];
  /** sevro's own package, which is hidden too. Default: the `@bjoernrochel/sevro` that `projectRoot` has installed. */
  packageRoot?: string;
  /** For each turn. Default: 10 minutes; at most 30. */
  timeoutMs?: number;
}

/** The options of `createClaudeHost`. */
export interface ClaudeHostOptions extends HostOptions {
  /** Copied into the private home. Default: the login in the macOS keychain. */
  credentialFile?: string;
  /** Copied into the workspace's `.git`, so that `uv` works offline. */
  uvCacheDir?: string;
  /** Put on `PATH`, after the fixture's binaries. */
  toolchainBinDir?: string;
  /** Loads the workspace's `.claude` folder, which repository skills need. Its hooks stay off. */
  projectSettings?: boolean;
}

/** The options of `createCodexHost`. */
export interface CodexHostOptions extends HostOptions {
  /** Copied into the private home. */
  authFile: string;
  /** How many subagents may run at once. */
  agentConcurrencyLimit?: number | null;
  /** Runs the preflights. Name the real CLI here if `binary` is a wrapper: the sandbox can read only these two. */
  sandboxBinary?: string;
}

/** Files of the workspace, as `/`-separated relative paths. */
export interface PluginDirectories {
  artifactRoots: string[];
  artifactPaths: string[];
}

/** A Codex marketplace in the workspace, and the plugins to install from it. */
export interface Marketplace {
  artifactRoot: string;
  marketplaceName: string;
  pluginNames: string[];
  artifactPaths: string[];
}

/** A skill, of a plugin or of the repository, that the prompt invokes by `token`. */
export type SkillInvocation =
  | { scope?: 'plugin'; pluginName: string; skillName: string; token: string }
  | { scope: 'repository'; skillName: string; token: string };

/** One case for a host to run. */
export interface HostRequest {
  prompt: string;
  followUpPrompt?: string;
  workspace: string;
  /** Only `passive` is accepted. */
  condition: 'passive' | 'enforced';
  /** Only an empty list is accepted. */
  instrumentation?: readonly unknown[];
  /** Only `<workspace>/.git/fixture-bin` is accepted. */
  fixtureBinDir?: string;
  claudePluginDirs?: PluginDirectories;
  codexMarketplace?: Marketplace;
  explicitSkillInvocation?: SkillInvocation;
  signal?: AbortSignal;
}

/** Something that the host saw the agent do, and how much of it could be seen. */
export interface Observation {
  id: string;
  completeness: 'complete' | 'partial' | 'unavailable';
  data: Record<string, unknown>;
}

/** Bytes that a run leaves as evidence, such as its event stream. */
export interface Artifact {
  id: string;
  bytes: Uint8Array;
}

/** What a case came to. A figure that is unknown is `null`. */
export interface HostResult {
  finalMessage: string | null;
  complete: boolean;
  executionFailed?: boolean;
  observations: Observation[];
  artifacts: Artifact[];
  actualCondition: 'passive';
  inputTokens: number | null;
  outputTokens: number | null;
  costUsd: number | null;
  usageComplete: boolean;
}

/** What sevro's engine runs a case with. */
export interface HostAdapter {
  id: string;
  model: string;
  effort: string;
  hostCapabilities: string[];
  configuration?: Record<string, number | null>;
  run(request: HostRequest): Promise<HostResult>;
}
