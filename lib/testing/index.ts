export { type ScriptedModel, scriptedModel } from './model.js';
export type { Step } from './steps.js';
