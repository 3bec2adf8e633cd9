// Unpacks packages of Debian and npm into a folder, for programs that cannot be installed on this system.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { step } from '../support/steps.mjs';

/**
 * Takes no dependencies along. With lists of its own, apt needs no root and changes nothing.
 * @param {string} cwd
 * @param {string[]} packages
 */
export function unpackFromDebian(cwd, packages, suite = ownSuite()) {
  const state = join(cwd, 'apt');
  mkdirSync(join(state, 'lists/partial'), { recursive: true });
  writeFileSync(join(state, 'status'), '');
  writeFileSync(join(state, 'sources.list'), `deb ${debianMirror()} ${suite} main\n`);
  const settings = {
    'Dir::Etc::SourceList': join(state, 'sources.list'),
    'Dir::Etc::SourceParts': '/dev/null',
    'Dir::State::Lists': join(state, 'lists'),
    'Dir::State::Status': join(state, 'status'),
    'Dir::Cache': state,
    'APT::Sandbox::User': 'root',
  };
  const apt = ['apt-get', '-qq', ...Object.entries(settings).map(([name, value]) => `-o${name}=${value}`)];
  step(`Reading the lists of Debian ${suite}`, [...apt, 'update']);
  step(`Downloading ${packages.join(', ')}`, [...apt, 'download', ...packages], { cwd: state });
  for (const file of readdirSync(state).filter((name) => name.endsWith('.deb'))) {
    execFileSync('dpkg-deb', ['--extract', join(state, file), cwd]);
  }
  rmSync(state, { recursive: true });
}

function ownSuite() {
  return /^VERSION_CODENAME=(\w+)/m.exec(readFileSync('/etc/os-release', 'utf8'))?.[1];
}

/** The one from which this system has its own packages. */
function debianMirror() {
  const codename = ownSuite();
  const lists = execFileSync('apt-get', ['update', '--print-uris'], { encoding: 'utf8' });
  const [, mirror] = new RegExp(`^'(\\S+)/dists/${codename}/InRelease'`, 'm').exec(lists) ?? [];
  if (mirror === undefined) throw new Error(`apt has no source for Debian ${codename}`);
  return mirror;
}

/**
 * Its files end up in `package`.
 * @param {string} cwd
 * @param {string} spec
 */
export function unpackFromNpm(cwd, spec) {
  mkdirSync(cwd, { recursive: true });
  step(`Downloading ${spec}`, ['npm', 'pack', '--silent', spec], { cwd });
  for (const file of readdirSync(cwd).filter((name) => name.endsWith('.tgz'))) {
    execFileSync('tar', ['-xzf', file], { cwd });
    rmSync(join(cwd, file));
  }
}
