import type { NativeText } from './native.js';

/** Fetches a long text piece by piece, so that the event loop runs in between. Anything else is handed back. */
export function wholeText(text: string | NativeText): Promise<string>;
export function wholeText(text: string | null): Promise<string | null>;
export async function wholeText(text: string | NativeText | null): Promise<string | null> {
  if (text === null || typeof text === 'string') return text;
  let whole = '';
  for (let piece; (piece = await text.takeEnd()) !== '';) whole = piece + whole;
  return whole;
}
