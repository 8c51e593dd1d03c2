import { type Document, isAlias, isMap, isNode, isScalar, isSeq, parseDocument, type Scalar, type YAMLMap } from 'yaml';
import { isTable, type Table, type Value } from '../../values/json.ts';
import { Numeral } from '../../values/numeral.ts';
import { Offsets, type Path, repeatedKey, SyntaxProblem, type Tree } from './tree.ts';

/** Aliases can make a small file stand for a huge one. */
const MOST_VALUES = 300_000;

function parseYamlDocument(text: string): Document {
  // Repeated keys are found while converting, in linear time.
  const document = parseDocument(text, { intAsBigInt: true, prettyErrors: false, uniqueKeys: false });
  const [error] = document.errors;
  if (!error) return document;
  if (error.code === 'TAB_AS_INDENT') {
    throw new SyntaxProblem(error.pos[0], 'YAML cannot be indented with tabs; use spaces');
  }
  if (error.code === 'MULTIPLE_DOCS') throw new SyntaxProblem(error.pos[0], 'a second document starts here; keep one');
  if (error.code === 'BAD_DQ_ESCAPE') {
    throw new SyntaxProblem(error.pos[0], `${error.message}; use single quotes around it`);
  }
  const advice = /^(BLOCK_AS_IMPLICIT_KEY|UNEXPECTED_TOKEN|MISSING_CHAR)$/.test(error.code)
    ? '; check the indentation, and put quotes around a value that holds ": " or braces'
    : '';
  throw new SyntaxProblem(error.pos[0], `not valid YAML: ${error.message}${advice}`);
}

function scalarValue({ value, source = '' }: Scalar): Value {
  if (typeof value === 'bigint') return Numeral.parse(source) ?? Numeral.integer(value);
  if (typeof value === 'number') return Numeral.parse(source) ?? Numeral.float(value);
  return typeof value === 'string' || typeof value === 'boolean' || value === null ? value : source;
}

/** Where readers of YAML differ. */
export interface YamlDialect {
  scalar(node: Scalar): Value;
  /** Whether the last of a repeated key wins, rather than its being an error. */
  repeatedKeys: boolean;
  /** Whether an unquoted {name} is text. */
  placeholders: boolean;
}

const OURS: YamlDialect = { scalar: scalarValue, repeatedKeys: false, placeholders: true };

const startOf = (node: unknown): number => (isNode(node) ? (node.range?.[0] ?? 0) : 0);

class Converter {
  readonly offsets = new Offsets();
  private values = 0;

  constructor(
    private readonly document: Document,
    private readonly text: string,
    private readonly dialect: YamlDialect,
  ) {}

  convert(node: unknown, path: Path): Value {
    this.offsets.note(path, startOf(node));
    if (++this.values > MOST_VALUES) throw new SyntaxProblem(startOf(node), `it holds more than ${MOST_VALUES} values`);
    if (isAlias(node)) {
      const target = node.resolve(this.document);
      if (!target) {
        throw new SyntaxProblem(startOf(node), `no anchor is called ${node.source}; quote a value that starts with *`);
      }
      return this.convert(target, path);
    }
    if (isSeq(node)) return node.items.map((item, index) => this.convert(item, [...path, index]));
    if (isScalar(node)) return this.dialect.scalar(node);
    return isMap(node) ? this.convertMap(node, path) : null;
  }

  private convertMap(node: YAMLMap, path: Path): Value {
    // To YAML an unquoted {lr} is a mapping with an empty value; to its author it is a placeholder.
    const source = node.flow && this.dialect.placeholders ? this.text.slice(node.range?.[0], node.range?.[1]) : '';
    if (/^\{[^\s{},"']+\}$/.test(source) && node.items[0]?.value === null) return source;
    const table: Table = {};
    const inherited: Value[] = [];
    for (const { key: keyNode, value } of node.items) {
      if (!isScalar(keyNode)) {
        throw new SyntaxProblem(startOf(keyNode), 'a key must be plain text; put quotes around it');
      }
      const key = keyNode.source ?? '';
      if (Object.hasOwn(table, key) && !this.dialect.repeatedKeys) throw repeatedKey(key, startOf(keyNode));
      this.offsets.note([...path, key], startOf(keyNode));
      const converted = this.convert(value, [...path, key]);
      if (key === '<<' && keyNode.type === 'PLAIN') inherited.push(...[converted].flat());
      else table[key] = converted;
    }
    return Object.assign({}, ...inherited.filter(isTable).reverse(), table) as Table;
  }
}

/** YAML 1.2, in which `no` is text and `1e-3` is a number, plus `<<` merges. */
export function parseYaml(text: string, dialect = OURS): Tree {
  const document = parseYamlDocument(text);
  const converter = new Converter(document, text, dialect);
  return { data: converter.convert(document.contents, []), offsets: converter.offsets };
}
