// The addon, through its generated loader. Nothing else in lib/ loads it.
import './load.js';

export * from '../index.js';
