import type { Say } from '../errors.ts';
import type { Site } from '../study/site.ts';
import type { Variables } from '../system/programs.ts';
import { run } from '../system/run.ts';
import { quoteAll } from '../template/quote.ts';
import type { Call, Connection } from './port.ts';

const factsBySite = new Map<string, Map<string, string>>();

/** The program that carries out a call: the call itself, or ssh with the call quoted for the far side. */
export function callArguments({ ssh }: Pick<Site, 'ssh'>, { argv, variables = {} }: Call): string[] {
  if (!ssh) return argv;
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
  // A login shell, since that is where centres put the scheduler on PATH.
  const remote = quoteAll(['bash', '-lc', 'exec env "$@"', 'studyq', ...assignments, ...argv]);
  return ['ssh', '-T', '-o', 'BatchMode=yes', ...ssh, remote];
}

export function connect(site: Site, variables: Variables, say: Say = () => {}): Connection {
  const facts = factsBySite.get(site.key) ?? new Map<string, string>();
  factsBySite.set(site.key, facts);
  return {
    site,
    variables,
    facts,
    call: (call) =>
      run(callArguments(site, call), {
        variables: { ...variables, ...call.variables },
        input: call.input,
        timeoutMs: site.commandTimeoutMs,
        cwd: '/',
      }),
    sayOnce(message) {
      if (!facts.has(message)) say(message);
      facts.set(message, 'said');
    },
  };
}
