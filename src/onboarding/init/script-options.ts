/** An option of a Python script, as argparse or click declares it. */
export interface ScriptOption {
  name: string;
  /** As YAML, if it is a plain number or text. */
  fallback: string | undefined;
  isRequired: boolean;
}

// Up to the next declaration or the end of the statement; brackets in help texts make counting them useless.
const DECLARATION = /^[^#\n]*?(?:\.add_argument|(@click)\.(?:option|argument))\(([^]{0,2000}?)\)[ \t]*(?:#.*)?$/gm;
const NUMBER = /^-?(?:0|[1-9]\d*|\d+\.\d+)(?:e[+-]?\d+)?$/i;

/** A default is not converted as an argument is: with no `type`, argparse would hand the script "10" for its 10. */
function comesBackWhole(number: string, call: string, isClick: boolean): boolean {
  const type = /\btype\s*=\s*(?:click\.)?(\w+)/.exec(call)?.[1]?.toLowerCase();
  return type === undefined
    ? isClick
    : /^float(range)?$/.test(type) || (/^int(range)?$/.test(type) && /^-?\d+$/.test(number));
}

function plainDefault(call: string, isClick: boolean): string | undefined {
  if (/\b(action|nargs|is_flag|multiple)\s*=/.test(call)) return undefined;
  const [, bare = '', , text] = /\bdefault\s*=\s*(?:([\w.+-]+)|(['"])([\w./-]+)\2)\s*(?:,|$)/.exec(call) ?? [];
  const number = bare.replaceAll('_', '');
  return NUMBER.test(number) && comesBackWhole(number, call, isClick) ? number : text && JSON.stringify(text);
}

/** Gives each of the statements that `;` joins a line of its own, unless they are in a comment. */
function statementLines(source: string): string {
  const lines = source.replaceAll(/\r\n?/g, '\n');
  return lines.replaceAll(/^[^#\n]+/gm, (code) => code.replaceAll(/\);(?=\s*(?:$|\w+(?:\.\w| *=)))/g, ')\n'));
}

/** Reads the source as text: running a stranger's script, even with --help, may start its training. */
export function scriptOptions(source: string): ScriptOption[] {
  const options = [...statementLines(source).matchAll(DECLARATION)].flatMap(([, click, call = '']) => {
    const names = [...(/^(?:\s*(['"])[^'"]*\1\s*,?)+/.exec(call)?.[0].matchAll(/['"]([\w.-]+)['"]/g) ?? [])];
    const name = names.find(([, word]) => word?.startsWith('--'))?.[1] ?? names[0]?.[1];
    if (name === undefined) return [];
    const isRequired =
      /\brequired\s*=\s*True/.test(call) || !(name.startsWith('-') || /nargs\s*=\s*['"][?*]/.test(call));
    return { name, fallback: /^--[a-z]/i.test(name) ? plainDefault(call, click !== undefined) : undefined, isRequired };
  });
  return options.filter(({ name }, i) => options.findIndex((other) => other.name === name) === i);
}
