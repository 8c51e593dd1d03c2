import { parseDocument, type YAMLError } from 'yaml';

/** Each repair reads the text again. */
const MOST_CHARACTERS_READ = 4_000_000;

/** Where blanks would mend what YAML 1.2 forbids and PyYAML reads. */
function repairOf(text: string, { code, message, pos: [at] }: YAMLError): { at: number; blanks: number } | undefined {
  if (message.startsWith('Comments must be separated')) return { at, blanks: 1 };
  const isQuote = code === 'MISSING_CHAR' && /closing .quote/.test(message);
  if (!isQuote && !(code === 'BAD_INDENT' && message.startsWith('Flow'))) return undefined;
  // Within brackets and quotes, PyYAML lets a line start anywhere.
  const next = at + text.slice(at).search(/\S/);
  const start = text.lastIndexOf('\n', next) + 1;
  if (next < at || text.slice(start, next).trim() !== '') return undefined;
  const above = /^[ -]*/.exec(text.slice(0, start).trimEnd().split('\n').at(-1) ?? '')?.[0].length ?? 0;
  return { at: start, blanks: Math.max(1, above + 1 - (next - start)) };
}

/** The text with the blanks that YAML 1.2 wants and PyYAML does not, or as it is if those do not mend it. Lines stay. */
export function withStrictBlanks(given: string): string {
  let text = given;
  for (let read = 0; read < MOST_CHARACTERS_READ; read += text.length + 2000) {
    const { errors } = parseDocument(text, { schema: 'failsafe', prettyErrors: false, uniqueKeys: false });
    const [error] = errors.toSorted((a, b) => a.pos[0] - b.pos[0]);
    if (!error) return text;
    const repair = errors
      .filter(({ pos }) => pos[0] <= error.pos[1])
      .map((each) => repairOf(text, each))
      .find(Boolean);
    if (!repair) break;
    text = text.slice(0, repair.at) + ' '.repeat(repair.blanks) + text.slice(repair.at);
  }
  return given;
}
