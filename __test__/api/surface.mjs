// Asks the compiler what each entry exports, as an editor would.
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

import { API, SymbolFlags } from 'typescript/async';

const ROOT = new URL('../../', import.meta.url);
const { exports } = createRequire(ROOT)('./package.json');

/** By the name that a user imports: `{ name, comment }` for each export in its declarations. */
export async function readSurface() {
  const entries = Object.entries(exports)
    .filter(([, { types }]) => types !== undefined)
    .map(([path, { types }]) => [`hostrun${path.slice(1)}`, fileURLToPath(new URL(types, ROOT))]);
  const api = new API({ cwd: fileURLToPath(ROOT) });
  try {
    const program = await api.createProgram(
      entries.map(([, file]) => file),
      {},
    );
    const { checker } = await program.getProject();
    const surface = {};
    for (const [entry, file] of entries) {
      const module = await checker.getSymbolAtLocation(await program.getSourceFile(file));
      const symbols = await checker.getExportsOfModule(module);
      surface[entry] = await Promise.all(symbols.map((symbol) => describe(symbol, checker)));
    }
    return surface;
  } finally {
    await api.close();
  }
}

async function describe(symbol, checker) {
  const target = symbol.flags & SymbolFlags.Alias ? await checker.getAliasedSymbol(symbol) : symbol;
  return { name: symbol.name, comment: await target.getDocumentationComment(checker) };
}
