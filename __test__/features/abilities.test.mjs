// What an agent lacks is refused by name, and the manual says which agent lacks what.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

import { openAgent } from 'hostrun';

import { open } from '../agent/staging.mjs';
import { childrenOf } from '../support/processes.mjs';
import { ALL, can, OPTIONS, REPORTS } from './abilities.mjs';
import { feature } from './table.mjs';

const GIVEN = {
  instructions: { instructions: 'Be brief.' },
  effort: { effort: 'low' },
  outputSchema: { outputSchema: { type: 'object' } },
  fork: { resume: 'an-id', fork: true },
  maxTokens: { maxTokens: 1000 },
  maxCostUsd: { maxCostUsd: 1 },
};

test('an option is refused by name for the agents that lack it, and for no other', async () => {
  for (const [name, option] of Object.entries(GIVEN)) {
    for (const agent of ALL) {
      const expected = can(agent, name) ? { code: 'ENOENT' } : { code: 'UNSUPPORTED', message: RegExp(`\`${name}\``) };
      await assert.rejects(openAgent({ agent, binary: '/absent', ...option }), expected, `${agent}: ${name}`);
    }
  }
  assert.deepEqual(childrenOf(), []);
});

feature(
  'steer is refused, and so is an effort for one turn',
  async ({ t, stage }) => {
    const { options } = await stage(({ stall }) => [stall()]);
    const session = await open(t, options);
    await assert.rejects(session.run('Go.', { effort: 'low' }), { code: 'UNSUPPORTED', message: /`effort`/ });
    const running = session.run('Go.');
    await assert.rejects(session.steer('Left.'), { code: 'UNSUPPORTED', message: /`steer`/ });
    await session.close();
    assert.equal((await running).outcome, 'incomplete');
  },
  { calls: ['openAgent'], agents: ALL.filter((agent) => !can(agent, 'steer')) },
);

test("the manual's table says the same", () => {
  const page = readFileSync(new URL('../../docs/acp.md', import.meta.url), 'utf8');
  const rows = page.split('\n').map((line) => line.split('|').map((cell) => cell.trim()));
  assert.ok(rows.some((row) => row.slice(2, -1).join() === ALL.map((agent) => `\`${agent}\``).join()));
  for (const ability of Object.keys({ ...OPTIONS, ...REPORTS })) {
    const row = rows.find((cells) => cells[1]?.startsWith(`\`${ability}\``));
    const told = row?.slice(2, -1).map((cell) => cell.startsWith('Yes'));
    assert.deepEqual(
      told,
      ALL.map((agent) => can(agent, ability)),
      ability,
    );
  }
});
