import { readText } from '../../system/files.ts';
import { userName } from '../../system/processes.ts';
import { run } from '../../system/run.ts';

/** Whether logind's KillUserProcesses, KillOnlyUsers and KillExcludeUsers, as busctl prints them, apply to a user. */
export function killsAtLogout(properties: string, user: string): boolean {
  const [kills, ...lists] = properties.split('\n');
  const [only = [], spared = []] = lists.map((line) => [...line.matchAll(/"([^"]*)"/g)].map(([, name]) => name));
  if (spared.includes(user) || (spared.length === 0 && user === 'root')) return false;
  return only.length > 0 ? only.includes(user) : kills === 'b true';
}

/** Whether a process that this one leaves behind is ended when the user logs out. */
export async function endsAtLogout(): Promise<boolean> {
  const groups = (await readText('/proc/self/cgroup')) ?? '';
  const ask = async (...argv: string[]): Promise<string> =>
    (await run(argv, { variables: process.env, timeoutMs: 1000 })).stdout;
  if (/\/user@\d+\.service\//.test(groups)) {
    return (await ask('loginctl', 'show-user', String(process.getuid?.()), '--property=Linger')) === 'Linger=no';
  }
  if (!/\/session-\w+\.scope/.test(groups)) return false;
  // The files would not do: each distribution builds in its own default.
  const logind = ['org.freedesktop.login1', '/org/freedesktop/login1', 'org.freedesktop.login1.Manager'];
  const properties = ['KillUserProcesses', 'KillOnlyUsers', 'KillExcludeUsers'];
  return killsAtLogout(await ask('busctl', 'get-property', ...logind, ...properties), userName());
}
