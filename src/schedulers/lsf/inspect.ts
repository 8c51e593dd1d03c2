import { namesIn, outputOf, tightest } from '../inspection.ts';
import type { Connection, Inspection } from '../port.ts';
import { ONE_TRY } from './variables.ts';

/** How a job ended comes from `bjobs`, which needs no accounting. */
export async function inspect(connection: Connection): Promise<Inspection> {
  const impatient: Connection = { ...connection, call: (call) => connection.call({ ...call, variables: ONE_TRY }) };
  const [, rows = ''] = (await outputOf(impatient, 'bqueues', '-w')).split(/^QUEUE_NAME.*/m);
  const parameters = await outputOf(impatient, 'bparams', '-a');
  return {
    queues: namesIn(rows.replaceAll(/ .*/g, '')),
    maxArray: tightest(/\bMAX_JOB_ARRAY_SIZE *= *(\d+)/.exec(parameters)?.[1]),
  };
}
