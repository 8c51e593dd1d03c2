import { parse as parseToml, stringify as stringifyToml } from 'smol-toml';
import { type Document, isAlias, isMap, type Node, parseDocument, Scalar, visit, YAMLMap } from 'yaml';
import type { DocumentFormat } from '../study/plan.ts';
import { toJson, toPlain } from '../values/json.ts';
import { INFINITY_TEXT, Numeral } from '../values/numeral.ts';
import type { Literal, Params } from '../values/params.ts';
import { parseJson } from './document/json.ts';

type Branch = Record<string, unknown>;

const isBranch = (value: unknown): value is Branch =>
  typeof value === 'object' && value !== null && !(value instanceof Numeral) && !(value instanceof Date);

/** Sets a dotted name. A key that itself holds the dots is used where the file has one, and a number indexes a list. */
function setDotted(root: Branch, name: string, value: unknown): void {
  const [head = '', ...rest] = name.split('.');
  if (rest.length === 0 || Object.hasOwn(root, name)) {
    root[name] = value;
    return;
  }
  if (!Object.hasOwn(root, head) || !isBranch(root[head])) root[head] = {};
  setDotted(root[head] as Branch, rest.join('.'), value);
}

function mergeJson(text: string, params: Params): string {
  const root = (parseJson(text).data ?? {}) as Branch;
  for (const [name, literal] of Object.entries(params)) setDotted(root, name, parseJson(literal).data);
  return `${toJson(root)}\n`;
}

function mergeToml(text: string, params: Params): string {
  const root = parseToml(text, { integersAsBigInt: true });
  const exact = (numeral: Numeral): bigint | number => (numeral.isInteger ? BigInt(numeral.text) : numeral.value);
  // TOML has no null, and its writer leaves such a key out.
  for (const [name, literal] of Object.entries(params)) setDotted(root, name, toPlain(parseJson(literal).data, exact));
  return `${stringifyToml(root, { numbersAsFloat: true })}\n`;
}

/** Has a scalar written exactly as spelled here. */
const verbatimTag = {
  tag: 'studyq:verbatim',
  default: true,
  identify: (value: unknown): boolean => value instanceof String,
  resolve: (text: string): string => text,
  stringify: ({ value }: Scalar): string => String(value),
};

const verbatim = (text: string): Scalar => new Scalar(Object(text));

/** JSON is YAML, once its colons are followed by spaces for the sake of YAML 1.1 readers. */
function yamlLiteral(literal: Literal): Scalar {
  const spaced = literal.replaceAll(/"(?:[^"\\]|\\.)*"|[:,]/g, (part) => (part.length === 1 ? `${part} ` : part));
  return verbatim(literal.replace('-', '') === INFINITY_TEXT ? literal.replace(INFINITY_TEXT, '.inf') : spaced);
}

/** A mapping's child that may be changed without changing anything else: what an alias or a merge lent is copied. */
function ownChild(document: Document, parent: YAMLMap, key: string): unknown {
  const resolve = (node: unknown): unknown => (isAlias(node) ? node.resolve(document) : node);
  const lookUp = (map: unknown): unknown => {
    if (!isMap(map)) return undefined;
    const merged = resolve(map.get('<<', true)) as { items?: unknown[] } | undefined;
    const lenders = isMap(merged) ? [merged] : (merged?.items ?? []).map(resolve);
    return map.get(key, true) ?? lenders.map(lookUp).find(Boolean);
  };
  const own: unknown = parent.get(key, true);
  if (own !== undefined && !isAlias(own)) return own;
  const copy = (resolve(lookUp(parent)) as Node | undefined)?.clone() as Node | undefined;
  if (copy) visit(copy, { Node: (_, node) => (node.anchor = undefined) });
  parent.set(key, copy);
  return copy;
}

function setYaml(document: Document, parent: YAMLMap, name: string, value: Scalar): void {
  const [head = '', ...rest] = name.split('.');
  if (rest.length === 0 || parent.has(name)) {
    // Aliases of the old value follow the new one, as its author meant.
    value.anchor = (parent.get(name, true) as Node | undefined)?.anchor;
    parent.set(name, value);
    return;
  }
  const child = isMap(parent) ? ownChild(document, parent, head) : (parent as YAMLMap).get(head, true);
  const holdsValues = typeof child === 'object' && child !== null && 'items' in child;
  if (!holdsValues) parent.set(head, new YAMLMap());
  setYaml(document, parent.get(head, true) as unknown as YAMLMap, rest.join('.'), value);
}

/** Edits the document rather than its data, which keeps comments, tags, and spellings such as `no` and `1e-3`. */
function mergeYaml(text: string, params: Params): string {
  // With the failsafe schema every scalar stays the text that it was.
  const document: Document = parseDocument(text, { schema: 'failsafe', customTags: [verbatimTag], logLevel: 'silent' });
  if (!isMap(document.contents)) document.contents = new YAMLMap();
  const root = document.contents as YAMLMap;
  for (const [name, literal] of Object.entries(params)) setYaml(document, root, name, yamlLiteral(literal));
  return document.toString({ lineWidth: 0 });
}

/** The base configuration with a trial's parameters merged in, in the same format. */
export function mergeConfig({ format, text }: { format: DocumentFormat; text: string }, params: Params): string {
  return { json: mergeJson, yaml: mergeYaml, toml: mergeToml }[format](text, params);
}
