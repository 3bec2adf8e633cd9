import type { SpillSink, ToolExecuteContext } from './contract.js';

const MAX_OUTPUT_CHARS = 8192;

/** Fits text into a tool result. Text over the cap goes whole to the run's spill, if it has one. */
export async function capOutput(text: string, stream: 'stdout' | 'stderr', ctx?: ToolExecuteContext): Promise<string> {
  if (text.length <= MAX_OUTPUT_CHARS) return text;
  return keepBothEnds(text, await spill(text, ctx?.spill?.sink(stream)));
}

async function spill(text: string, sink: SpillSink | undefined): Promise<string | null> {
  sink?.write(text);
  return (await sink?.close()) ?? null;
}

function keepBothEnds(text: string, path: string | null): string {
  // The total stands in for both figures, since neither can have more digits.
  const room = MAX_OUTPUT_CHARS - marker(text.length, path, text.length).length;
  if (room < 2) return keepBothEnds(text, null);
  const head = text.slice(0, Math.ceil(room / 2)).replace(/[\ud800-\udbff]$/, '');
  const tail = text.slice(-Math.floor(room / 2)).replace(/^[\udc00-\udfff]/, '');
  return head + marker(text.length - head.length - tail.length, path, head.split('\n').length) + tail;
}

function marker(omitted: number, path: string | null, line: number): string {
  return `\n…[${omitted} chars omitted${path ? `; read_file path=${path} startLine=${line}` : ''}]…\n`;
}
