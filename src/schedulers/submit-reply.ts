import { type Reply, wordsOf } from '../system/run.ts';
import type { SubmitAnswer } from './port.ts';

type Refusal = Exclude<SubmitAnswer['kind'], 'accepted'>;

/** Messages and what they mean; the first that matches decides. */
export type RefusalRules = [RegExp, Refusal][];

const SSH_RULES: RefusalRules = [
  [/^ssh: (connect to host|Could not resolve)|^(kex|ssh)_exchange_identification/m, 'passing'],
  [/: Permission denied \(|^Host key verification failed|^env: .*: No such file or directory/m, 'permanent'],
];

/** What a reply without a job's id means. Exit codes prove nothing, and a message that we do not know is no "no". */
export function classifyRefusal(reply: Reply, rules: RefusalRules): SubmitAnswer {
  const message = wordsOf(reply);
  if (reply.timedOut) return { kind: 'unknown', message };
  if (!reply.started) return { kind: /ENOENT|EACCES/.test(message) ? 'permanent' : 'passing', message };
  const text = `${reply.stdout}\n${reply.stderr}`;
  return { kind: [...SSH_RULES, ...rules].find(([pattern]) => pattern.test(text))?.[1] ?? 'unknown', message };
}
