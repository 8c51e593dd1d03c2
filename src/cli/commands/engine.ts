import { engineStatus, type EngineStatus, startEngine, stopEngine } from '../../engine/control.ts';
import { activeKeys } from '../../engine/home.ts';
import { answer, type JsonOption, say, table } from '../output.ts';

function engineLines({ running, processes, redis, log }: EngineStatus): string[] {
  const rows = processes.map(({ role, host, pid }) => [role, host, String(pid)]);
  return [
    `The engine is ${running ? 'running' : 'not running'}${redis ? `, with Redis at ${redis}` : ''}.`,
    ...(rows.length > 0 ? ['', ...table([['ROLE', 'HOST', 'PID'], ...rows]), '', `Its log: ${log}`] : []),
  ];
}

export async function statusCommand(options: JsonOption): Promise<void> {
  const status = await engineStatus();
  answer(options, status, () => engineLines(status));
}

export async function startCommand(options: JsonOption): Promise<void> {
  await startEngine(say);
  await statusCommand(options);
}

export async function stopCommand(options: JsonOption): Promise<void> {
  if ((await stopEngine()) && (await activeKeys()).length > 0) {
    say('Jobs run on. The next studyq command that finds their studies unfinished starts the engine again.');
  }
  await statusCommand(options);
}
