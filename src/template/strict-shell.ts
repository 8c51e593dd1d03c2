import { shellOutline } from './shell-context.ts';
import { type List, type Pipeline, shellSyntax } from './shell-syntax.ts';

/** Commands that ask a question, as in `[ -e last.pt ] && resume=yes`. No is an answer, and not a failure. */
const QUESTIONS = [
  /^(\[|\(\(|!\s)/,
  /^(test|true|false|[ef]?grep|pgrep|cmp|diff|ls|stat|which|type|hash|command -[vV]|kill -0)(\s|$)/,
  /^(echo|printf|cat)\s[^|]*\|\s*[ef]?grep\s/,
  /^"?\$\{?\w+\}?"?$/,
];

/** Bash before 4.4 lacks this option. */
const INTO_SUBSTITUTIONS = 'shopt -s inherit_errexit 2>/dev/null || :; ';

/** Bash's own `wait` forgets how all but one job ended. A job that the script ended with `kill` has not failed. */
const WAIT = [
  'wait() { local job code failed=0 jobs=${studyq_jobs[BASHPID]-};',
  'if [[ $# == 1 || ${1-} == -* ]]; then studyq_jobs[BASHPID]=${jobs/ $1 / }; builtin wait "$@"; return; fi;',
  'for job in ${*:-$jobs}; do code=0; builtin wait "$job" || code=$?;',
  'if kill -0 "$job" 2>/dev/null; then return $code; fi;',
  'studyq_jobs[BASHPID]=${studyq_jobs[BASHPID]/ $job / }; ((code == 0 || code == 143)) || failed=$code; done;',
  '(($#)) || builtin wait; return $failed; }; ',
].join(' ');

type Insertion = [at: number, text: string];

/** `set -e` passes over a failure ahead of `&&`. Repeating the list's status as a command changes nothing else. */
function checksOf(script: string, { pipelines, isCondition, ampersandEnd }: List, scriptEnd: number): Insertion[] {
  const lastOr = pipelines.findLastIndex(({ after }) => after === '||');
  const chain = pipelines.slice(Math.max(0, lastOr));
  const isWork = ({ start, end }: Pipeline): boolean =>
    !QUESTIONS.some((question) => question.test(script.slice(start, end)));
  const [first, last] = [chain.find(isWork), chain.at(-1)];
  if (!first || !last || first === last || isCondition || ampersandEnd || last.end === scriptEnd) return [];
  if (first === chain[0]) return [[last.end, '; (exit $?)']];
  return [
    [first.start, '{ '],
    [last.end, '; (exit $?); }'],
  ];
}

/** The script with what `bash -e` needs to end at any line that fails. Most scripts need nothing. */
export function strictScript(script: string): string {
  const prefix = /\$\((?!\()|`/.test(script) ? INTO_SUBSTITUTIONS : '';
  const syntax = script.includes('&') ? shellSyntax(script) : undefined;
  if (!syntax) return prefix + script;
  const scriptEnd = shellOutline(script).trimEnd().length;
  const waits = syntax.commands.some(([name, ...rest]) => name === 'wait' && !/^"?\$!"?$/.test(rest.join(' ')));
  const insertions = syntax.lists.flatMap((list): Insertion[] =>
    waits && list.ampersandEnd
      ? [[list.ampersandEnd, ' studyq_jobs[BASHPID]+=" $! ";']]
      : checksOf(script, list, scriptEnd),
  );
  const checked = insertions
    .sort(([a], [b]) => b - a)
    .reduce((text, [at, added]) => text.slice(0, at) + added + text.slice(at), script);
  return prefix + (waits ? WAIT : '') + checked;
}

/** What a person can paste to the same effect. Its options stay in a subshell, or a failure would close the terminal. */
export function pastableScript(script: string): string {
  const outline = shellOutline(script).trim();
  if (!/[;\n(]|(?<!\|)\|(?!\|)|(?<![&<>])&(?![&>])/.test(outline)) return script;
  const strict = strictScript(script).trim();
  return /[\n#]/.test(strict) ? `(set -eo pipefail\n${strict}\n)` : `(set -eo pipefail; ${strict})`;
}
