import type { Setup } from '../setup.js';
import { claude } from './claude.js';
import { codex } from './codex.js';
import { copilot } from './copilot.js';
import { gemini } from './gemini.js';
import { opencode } from './opencode.js';
import { qwen } from './qwen.js';

export type ScriptedAgent = 'claude' | 'codex' | 'gemini' | 'opencode' | 'qwen' | 'copilot';

export const SETUPS: Record<ScriptedAgent, Setup> = { claude, codex, gemini, opencode, qwen, copilot };
