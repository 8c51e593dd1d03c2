import { hostname, uptime } from 'node:os';
import { readIdentity } from '../../directory/identity.ts';
import { Ledger } from '../../directory/ledger.ts';
import { activeKeys, markIdle, MOUNTED_WITHIN_MS, type Pointer, readPointer } from '../home.ts';

/** An unfinished study that can be seen from here, whose trials run on a cluster or else on one `machine`. */
export async function findActiveStudy(where: 'cluster' | 'machine'): Promise<Pointer | undefined> {
  for (const key of await activeKeys()) {
    const pointer = await readPointer(key);
    if (!pointer) continue;
    if ((await readIdentity(pointer.directory).catch(() => 'damaged')) === undefined) {
      // Only the host that has seen a study can say that it is gone, and no engine may ever run there.
      if (pointer.host === hostname() && uptime() * 1000 > MOUNTED_WITHIN_MS) await markIdle(key);
      continue;
    }
    const ledger = await Ledger.open(pointer.directory).catch(() => undefined);
    if (ledger && (ledger.state.plan.site.machine ? 'machine' : 'cluster') === where) return pointer;
  }
  return undefined;
}
