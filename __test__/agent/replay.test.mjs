// A live run and its saved transcript agree, for each recording and for seeded prefixes of it.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { runAgent, summarizeFile } from 'hostrun';

import { AGENTS } from '../support/agents.mjs';
import { childrenOf } from '../support/processes.mjs';
import { fixturePath } from './frames.mjs';
import { stageFake } from './staging.mjs';

const SEED = 20_240_607;
const CUTS = 6;

const READY = JSON.stringify({ type: 'control_response', response: { subtype: 'success', request_id: 'initialize' } });
/** Each plays its part up to the prompt. */
const OPENINGS = { claude: `read -r _; echo '${READY}'; read -r _`, codex: 'cat > /dev/null' };

/** Gives whole numbers below a limit, by Lehmer's method. */
function randomFrom(seed) {
  return (limit) => (seed = (seed * 48_271) % 2_147_483_647) % limit;
}

/** The whole length, and then lengths that end a line and lengths that may not, in turn. */
function lengthsOf(bytes, random) {
  const cut = (_, index) => {
    const length = 1 + random(bytes.length - 1);
    return index % 2 ? length : bytes.indexOf('\n', length) + 1;
  };
  return [bytes.length, ...Array.from({ length: CUTS }, cut)];
}

for (const agent of AGENTS) {
  const names = readdirSync(new URL(`../fixtures/transcripts/${agent}`, import.meta.url));
  for (const name of names.map((file) => `${agent}/${file.replace('.jsonl', '')}`)) {
    test(`a live run of ${name} and its saved transcript agree`, async (t) => {
      const recording = readFileSync(fixturePath(name));
      const random = randomFrom(SEED + recording.length);
      const options = stageFake(t, agent, `${OPENINGS[agent]}; cat output; exit $CODE`);
      const transcriptPath = join(options.cwd, 'transcript');
      for (const [index, length] of lengthsOf(recording, random).entries()) {
        const [output, exitCode] = [recording.subarray(0, length), index && random(2)];
        writeFileSync(join(options.cwd, 'output'), output);
        const env = { ...options.env, HOME: options.cwd, CODE: String(exitCode) };
        const { exit, stderr, ...live } = await runAgent({ ...options, env, transcriptPath, prompt: 'Go.' });
        assert.deepEqual([exit.exitCode, stderr, readFileSync(transcriptPath)], [exitCode, '', output]);
        const saved = await summarizeFile(transcriptPath, { agent, exitCode });
        assert.deepEqual(saved, live, `the first ${length} bytes, with exit code ${exitCode}`);
      }
      assert.deepEqual(childrenOf(), []);
    });
  }
}
