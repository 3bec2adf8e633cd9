// The addon, through its generated loader. Nothing else in lib/ loads it.
export * from '../index.js';
