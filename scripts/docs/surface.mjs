// Asks the compiler what each entry exports, as an editor would. It reads the declarations in dist/.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import {
  isExportSpecifier,
  isIdentifier,
  isInterfaceDeclaration,
  isSourceFile,
  isVariableDeclaration,
} from 'typescript/ast/is';
import { API, SymbolFlags } from 'typescript/async';

import { ROOT } from '../support/steps.mjs';

/** @import { Node } from 'typescript/ast' */
/** @import { Checker, Symbol } from 'typescript/async' */
/** @typedef {{ checker: Checker, exported: Map<Symbol, string> }} Entry An export may have been renamed. */
/** @typedef {{ name: string, comment: string, code: string }} Declared */
/**
 * `bases` and `helpers` are what it names and its entry does not export. `code` has the fields of its `bases`.
 * @typedef {Declared & { isType: boolean, bases: { name: string }[], helpers: Declared[] }} Export
 */

/** The exports of each entry, by the name that a user imports. */
export async function readSurface() {
  /** @type {Record<string, { types?: string }>} */
  const entries = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).exports;
  const files = new Map(
    Object.entries(entries).flatMap(([path, { types }]) =>
      types ? [[`hostrun${path.slice(1)}`, join(ROOT, types)]] : [],
    ),
  );
  const api = new API({ cwd: ROOT });
  try {
    const program = await api.createProgram([...files.values()], {});
    const { checker } = await program.getProject();
    /** @type {Record<string, Export[]>} */
    const surface = {};
    /** @type {Entry['exported']} */
    let core = new Map();
    for (const [name, file] of files) {
      const module = await checker.getSymbolOfSourceFile(file);
      if (!module) throw new Error(`${file} is missing: run npm run build`);
      // A drop-in is used by itself, but the test kit only together with the core.
      /** @type {Entry} */
      const entry = { checker, exported: new Map(name === 'hostrun/testing' ? core : []) };
      if (name === 'hostrun') core = entry.exported;
      const symbols = await checker.getExportsOfModule(module);
      for (const symbol of symbols) entry.exported.set(await targetOf(symbol, entry), symbol.name);
      surface[name] = await Promise.all(symbols.map((symbol) => describe(symbol, entry)));
    }
    return surface;
  } finally {
    await api.close();
  }
}

/**
 * @param {Symbol} exported
 * @param {Entry} entry
 * @returns {Promise<Export>}
 */
async function describe(exported, entry) {
  /** @type {Set<Symbol>} */
  const bases = new Set();
  // Printing adds the unexported symbols that it meets, and the loop then comes to them.
  const named = new Set([await targetOf(exported, entry)]);
  const declared = [];
  for (const symbol of named) {
    const [first, ...overloads] = await declarationsOf(symbol);
    if (!first) throw new Error(`${symbol.name} has no declaration`);
    const code = [await printDeclaration(first, entry, named, bases)];
    for (const node of overloads) code.push(commentOf(node) + (await print(node, entry, named)));
    declared.push({
      name: entry.exported.get(symbol) ?? symbol.name,
      comment: commentOf(first)
        .replaceAll(/^\/\*\*|\*\/$|^ *\*(?!\/) ?/gm, '')
        .trim(),
      code: code.join('\n').replaceAll(/^ *#private;\n|^(export )?(declare )?/gm, ''),
    });
  }
  const [own, ...helpers] = /** @type {[Declared, ...Declared[]]} */ (declared);
  return { ...own, isType: await isType(exported, entry), bases: [...bases], helpers };
}

/**
 * A class counts as a type if only its type is exported.
 * @param {Symbol} exported
 * @param {Entry} entry
 */
async function isType(exported, entry) {
  const [node] = await declarationsOf(exported);
  if (node && isExportSpecifier(node) && (node.isTypeOnly || node.parent.parent.getText().startsWith('export type')))
    return true;
  return !((await targetOf(exported, entry)).flags & SymbolFlags.Value);
}

/**
 * As `print`, but an interface gets the fields of a base that is not exported, in place of its name.
 * @param {Node} node
 * @param {Entry} entry
 * @param {Set<Symbol>} named
 * @param {Set<Symbol>} bases
 */
async function printDeclaration(node, entry, named, bases) {
  if (!isInterfaceDeclaration(node)) return print(node, entry, named);
  const [extended, members] = [/** @type {string[]} */ ([]), /** @type {Node[]} */ ([])];
  for (const base of node.heritageClauses?.[0]?.types ?? []) {
    const unexported = new Set();
    const text = await print(base, entry, unexported);
    if (unexported.size === 0) extended.push(text);
    else {
      for (const symbol of unexported) bases.add(symbol);
      const fields = await entry.checker.getPropertiesOfType(await entry.checker.getTypeAtLocation(base));
      for (const field of fields) members.push(...(await declarationsOf(field)));
    }
  }
  const printAll = (/** @type {readonly Node[]} */ nodes) =>
    Promise.all(nodes.map(async (each) => commentOf(each) + (await print(each, entry, named))));
  const parameters = node.typeParameters ? `<${await printAll(node.typeParameters)}>` : '';
  const head = `${await print(node.name, entry, named)}${parameters}${extended.length > 0 ? ` extends ${extended}` : ''}`;
  return `interface ${head} {\n${(await printAll([...members, ...node.members])).join('\n')}\n}`;
}

/**
 * A node's text, with each type under its public name. Those of ours that have none are added to `unexported`.
 * @param {Node} node
 * @param {Entry} entry
 * @param {Set<Symbol>} unexported
 * @returns {Promise<string>}
 */
async function print(node, entry, unexported) {
  const found = isIdentifier(node) || /^(\w+\.\w+|import\([^)]*\)\.\w+)$/.test(node.getText());
  const symbol = found && (await entry.checker.getSymbolAtLocation(lastNameIn(node)));
  const target = symbol && (await targetOf(symbol, entry));
  if (target && (await isOurs(target))) {
    if (!entry.exported.has(target)) unexported.add(target);
    return entry.exported.get(target) ?? target.name;
  }
  const source = node.getSourceFile().text;
  let [text, at] = ['', node.getStart()];
  for (const child of node.childrenIter()) {
    text += source.slice(at, child.getStart()) + (await print(child, entry, unexported));
    at = child.getEnd();
  }
  return text + source.slice(at, node.getEnd());
}

/** @type {(node: Node) => Node} */
function lastNameIn(node) {
  const last = [...node.childrenIter()].at(-1);
  return last ? lastNameIn(last) : node;
}

/**
 * Whether it is declared at the top level of one of this package's files.
 * @param {Symbol} symbol
 */
async function isOurs(symbol) {
  if (symbol.declarations.some(({ path }) => path.includes('/node_modules/'))) return false;
  return (await declarationsOf(symbol)).some(({ parent }) => parent && isSourceFile(parent));
}

/** @param {Symbol} symbol */
async function declarationsOf(symbol) {
  const nodes = await Promise.all(symbol.declarations.map((handle) => handle.resolve()));
  // A constant's keyword and comment belong to its statement.
  return nodes.flatMap((node) => (node && isVariableDeclaration(node) ? node.parent.parent : (node ?? [])));
}

/** @type {(symbol: Symbol, entry: Entry) => Promise<Symbol>} */
const targetOf = async (symbol, { checker }) =>
  symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;

/** @type {(node: Node) => string} */
const commentOf = (node) => node.jsDoc?.at(-1)?.getText().concat('\n') ?? '';
