import assert from 'node:assert/strict';
import { test } from 'node:test';

import { childrenOf } from '../support/processes.mjs';
import { CALLS, PIXEL } from './table.mjs';

const tool = { description: 'd', inputSchema: { type: 'object' }, run: () => '' };
const many = (count, value) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`n${index}`, value]));
const huge = { ...PIXEL, image: Buffer.concat([PIXEL.image, Buffer.alloc(40 << 20)]) };

const OPTIONS = [
  [{ fork: true }, /fork needs resume/],
  [{ instructions: 'x'.repeat((4 << 20) + 1) }, /instructions must be at most 4194304/],
  [{ directories: Array(257).fill('/') }, /directories must have at most 256/],
  [{ maxTokens: 0.5 }, /maxTokens must be a whole number/],
  [{ maxCostUsd: 0 }, /maxCostUsd must be a number above 0/],
  [{ tools: many(1001, tool) }, /tools must have at most 1000/],
  [{ tools: { 'a b': tool } }, /tools cannot have "a b"/],
  [{ tools: { a: { ...tool, run: undefined } } }, /tools.a.run must be a function/],
  [{ tools: { a: { ...tool, inputSchema: { type: 'string' } } } }, /tools.a.inputSchema.type must be 'object'/],
  [{ tools: { a: { ...tool, description: 'x'.repeat(16 << 20) } } }, /at most 16777216 characters together/],
  [{ tools: { a: tool }, mcpServers: { host: { command: 'x' } } }, /cannot have the name host/],
  [{ mcpServers: many(101, { command: 'x' }) }, /mcpServers must have at most 100/],
  [{ mcpServers: { a: {} } }, /mcpServers.a.command must be a string/],
  [{ mcpServers: { a: { url: 'ftp://x' } } }, /mcpServers.a.url must be an http/],
  [{ mcpServers: { a: { url: 'http://x', env: {} } } }, /unknown option mcpServers.a.env/],
  [{ instructions: 'x', args: ['--append-system-prompt-file', 'f'] }, /--append-system-prompt-file.*`instructions`/],
];

const PROMPTS = [
  [[' '], /prompt must not be blank/],
  [[7], /prompt\[0\] must be a string/],
  [[{ ...PIXEL, mediaType: 'image/bmp' }], /prompt\[0\].mediaType must be one of/],
  [[{ ...PIXEL, mediaType: 'image/jpeg' }], /prompt\[0\].image is not a file of the type image\/jpeg/],
  [[{ ...PIXEL, image: 'a.png' }], /prompt\[0\].image must be a Uint8Array/],
  [[huge], /images of prompt must be at most 41943040 bytes/],
  [Array(1001).fill('x'), /at most 1000 parts/],
];

for (const [name, call] of Object.entries(CALLS)) {
  test(`${name} refuses what is malformed or beyond a limit, and starts nothing`, async () => {
    const prompts = name === 'openAgent' ? [] : PROMPTS.map(([prompt, message]) => [{ prompt }, message]);
    for (const [options, message] of [...OPTIONS, ...prompts]) {
      const asking = call({ agent: 'claude', binary: '/absent', prompt: 'Go.', ...options });
      await assert.rejects(asking, { code: 'INVALID_OPTION', message });
    }
    assert.deepEqual(childrenOf(), []);
  });
}
