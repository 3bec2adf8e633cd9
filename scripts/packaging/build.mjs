// Builds the packages of a release, from Linux, into target/packages. It publishes nothing.
//
//   node scripts/packaging/build.mjs [PLATFORM…]
import { PLATFORMS } from './cross.mjs';
import { buildPackages } from './packages.mjs';
import { chosenAmong } from './tools.mjs';

buildPackages(chosenAmong(Object.keys(PLATFORMS)));
