// Sets everything up, and runs the demo where it can reach nothing but its own scripted models.
import { loopbackOnly, withScratchEnvironment } from './support/offline.mjs';
import { attempt, build, installAgents } from './support/steps.mjs';

build();
installAgents();
const demo = [...loopbackOnly(), process.execPath, 'scripts/demo.mjs'];
const passed = withScratchEnvironment(process.execPath, (env) => attempt('Running the demo', demo, { env }));
process.exitCode = passed ? 0 : 1;
