// Checks the trajectory of every recorded transcript and log with Harbor's own validator. It needs a build, and micromamba.
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { readTrajectory } from 'hostrun';

import { cached, fromCondaForge } from './packaging/tools.mjs';
import { attempt, ROOT, step } from './support/steps.mjs';

const [HARBOR, PYDANTIC] = ['harbor==0.26.0', 'pydantic==2.14.4'];

const VALIDATE = `
import sys
from harbor.utils.trajectory_validator import TrajectoryValidator

control, *paths = sys.argv[1:]
assert paths and not TrajectoryValidator().validate(control), "the validator takes a trajectory with a missing step"
failed = False
for path in paths:
    validator = TrajectoryValidator()
    if not validator.validate(path):
        failed = True
        print(path, *validator.get_errors(), sep="\\n  ")
sys.exit(failed)
`;

const python = join(fromCondaForge('python', ['python=3.12']), 'python');
const environment = cached('harbor', [python, HARBOR, PYDANTIC], (folder) => {
  const install = [join(folder, 'bin/pip'), 'install', '--quiet', '--disable-pip-version-check'];
  step('Making an environment for Harbor', [python, '-m', 'venv', folder]);
  step(`Installing ${PYDANTIC}`, [...install, PYDANTIC]);
  // The validator needs none of the rest, which is large.
  step(`Installing ${HARBOR}`, [...install, '--no-deps', HARBOR]);
});

const fixtures = join(ROOT, '__test__/fixtures');
const recordings = readdirSync(fixtures, { recursive: true, encoding: 'utf8' }).filter((name) =>
  /^(logs|transcripts)\/.*\.jsonl$/.test(name),
);
const folder = mkdtempSync(join(tmpdir(), 'hostrun-atif-'));
try {
  /** @type {(name: string, trajectory: object) => string} */
  const save = (name, trajectory) => {
    const path = join(folder, `${name.replaceAll('/', '_')}.json`);
    writeFileSync(path, JSON.stringify(trajectory));
    return path;
  };
  const paths = [
    save('control', { agent: { name: 'a', version: '1' }, steps: [{ step_id: 2, source: 'user', message: '' }] }),
  ];
  for (const name of recordings) paths.push(save(name, await readTrajectory(join(fixtures, name))));
  const command = [join(environment, 'bin/python'), '-c', VALIDATE, ...paths];
  process.exitCode = attempt(`Validating ${recordings.length} trajectories`, command) ? 0 : 1;
} finally {
  rmSync(folder, { recursive: true });
}
