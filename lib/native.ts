// The addon. Nothing else in lib/ loads it. When lib/ is compiled, these names get their values from `load.ts`.
export * from '../index.js';
