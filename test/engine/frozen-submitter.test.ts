import { afterEach, expect, test, vi } from 'vitest';
import { createStudy } from '../../src/directory/create.ts';
import { Ledger } from '../../src/directory/ledger.ts';
import { trialsInFlight } from '../../src/study/state.ts';
import { Submitter } from '../../workers/submitter.ts';
import { planOf } from '../support/plans.ts';

afterEach(() => void vi.useRealTimers());

async function waitingStudy(site) {
  const plan = await planOf({ site: 'slurm' }, { sites: { slurm: site } });
  await createStudy(plan, {}, async () => plan);
  const ledger = await Ledger.open(plan.directory);
  await ledger.commit('test', () => [{ type: 'suggested', points: [{}] }]);
  return ledger;
}

test.for([
  [{ max_jobs: 1 }, [0, 1]],
  [{ tokens: ['licence'] }, [0, 1]],
  [{ tokens: ['licence', 'licence'] }, [1, 1]],
])('a submitter that wakes after its lease keeps to %j', async ([site, inFlight]) => {
  const [sleepers, others] = [await waitingStudy(site), await waitingStudy(site)];
  const call = vi.fn(async () => ({ started: true, exitCode: 0, stdout: '7\n', stderr: '' }));
  const submit = (ledger, all) => {
    const store = { exclusively: (_name, _ms, work) => work() };
    const context = { catalog: { all }, store, queues: { wake: async () => {} }, log: { info() {}, warn() {} } };
    return new Submitter(context).submitOnce(ledger, { site: ledger.state.plan.site, call });
  };
  await submit(sleepers, async () => {
    const seenBeforeSleep = await Ledger.open(others.layout.root);
    vi.useFakeTimers({ now: Date.now() + 60_000, toFake: ['Date'] });
    await submit(others, async () => [sleepers]);
    return [seenBeforeSleep];
  });
  expect([sleepers, others].map(({ state }) => trialsInFlight(state).length)).toEqual(inFlight);
  expect(call).toHaveBeenCalledTimes(inFlight[0] + inFlight[1]);
});
