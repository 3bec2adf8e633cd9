// The addon. Nothing else in lib/ loads it.
import './load.js';

export * from '../index.js';
