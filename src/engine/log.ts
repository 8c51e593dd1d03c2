import { hostname } from 'node:os';
import { type Logger, pino } from 'pino';

export type { Logger };

/** JSON lines on standard output, which the supervisor points at `engine.log`. */
export function createLogger(name: string): Logger {
  const destination = pino.destination({ dest: 1, sync: true, maxLength: 1 << 20 });
  // A full disk must not take the engine down with the log.
  destination.on('error', () => {});
  const base = { name, pid: process.pid, host: hostname() };
  return pino(
    { base, level: process.env['STUDYQ_LOG_LEVEL'] || 'info', timestamp: pino.stdTimeFunctions.isoTime },
    destination,
  );
}
