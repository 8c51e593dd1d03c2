import { activeKeys } from './home.ts';
import { createLogger } from './log.ts';
import { claimGeneration } from './record.ts';
import { Supervisor } from './supervisor.ts';

const [path, libraryPath] = process.argv.slice(2);
const record = await claimGeneration();
if (record) {
  const log = createLogger('supervisor');
  log.info({ generation: record.generation, version: STUDYQ_VERSION }, 'the engine starts');
  let supervisor: Supervisor | undefined;
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => supervisor?.stop());
  let why: string;
  // A study may arrive just as the engine leaves for want of one.
  do {
    supervisor = new Supervisor(record, path ? { path, libraryPath } : undefined, log);
    why = await supervisor.run();
  } while (why === 'idle' && (await activeKeys()).length > 0);
  log.info({ why }, 'the engine stops');
}
