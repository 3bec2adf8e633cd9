// What is said to a model: text, with or without images.
import type { NativePart } from '../native.js';
import { aString, type Check, checkOptions, expecting, invalidOption, isBytes, oneOf } from '../options.js';

/** Text, or a list of texts and images. An image is a PNG, JPEG, GIF or WebP file's bytes. */
export type Prompt = string | readonly (string | { image: Uint8Array; mediaType: string })[];

const MAX_PARTS = 1000;
/** In base64 they have to fit in one line of Codex's, which repeats them. */
const MAX_IMAGE_BYTES = 40 * 1024 * 1024;

/** A CLI would drop an image that is not what it is said to be, and tell only the model. */
const SIGNATURES: Record<string, RegExp> = {
  'image/png': /^\x89PNG/,
  'image/jpeg': /^\xff\xd8\xff/,
  'image/gif': /^GIF8/,
  'image/webp': /^RIFF.{4}WEBP/s,
};

const IMAGE_CHECKS = { image: expecting('a Uint8Array', isBytes), mediaType: oneOf(...Object.keys(SIGNATURES)) };

const aTextOrList = expecting('a string, or an array of strings and images', (value) => Array.isArray(value));

export const aPrompt: Check = (value, name) => {
  if (toParts(value, name).length === 0) throw invalidOption(`${name} must not be blank`);
};

/** Checks a prompt. Blank texts are left out, since an API may refuse them. */
export function toParts(prompt: unknown, name: string): NativePart[] {
  if (typeof prompt === 'string') return /\S/.test(prompt) ? [{ text: prompt }] : [];
  aTextOrList(prompt, name);
  const parts = prompt as unknown[];
  if (parts.length > MAX_PARTS) throw invalidOption(`${name} must have at most ${MAX_PARTS} parts`);
  const checked = [...parts].flatMap((part, index) =>
    typeof part === 'string' ? toParts(part, name) : [toImage(part, `${name}[${index}]`)],
  );
  if (checked.reduce((bytes, { image }) => bytes + (image?.byteLength ?? 0), 0) > MAX_IMAGE_BYTES) {
    throw invalidOption(`the images of ${name} must be at most ${MAX_IMAGE_BYTES} bytes together`);
  }
  return checked;
}

function toImage(part: unknown, name: string): NativePart {
  if (typeof part !== 'object') aString(part, name);
  checkOptions(part, IMAGE_CHECKS, name);
  const { image, mediaType } = part as { image: Uint8Array; mediaType: string };
  IMAGE_CHECKS.image(image, `${name}.image`);
  IMAGE_CHECKS.mediaType(mediaType, `${name}.mediaType`);
  if (!SIGNATURES[mediaType]?.test(String.fromCharCode(...image.subarray(0, 12)))) {
    throw invalidOption(`${name}.image is not a file of the type ${mediaType}`);
  }
  return { image, mediaType };
}
