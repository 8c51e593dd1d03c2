import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

/** These files mostly wait for schedulers and timers, so they start first and the others fill the gaps. */
const SLOWEST = [
  /install\/job|package\/install/,
  /contract\/sge|outages|private-cell|chaos|clients\/cluster-utils\.test|install\/timers/,
  /contract\/|engine\/|install\/|sites\/|steering|simulation|pool|cell|manners/,
];

class SlowestFirst extends BaseSequencer {
  override async sort(files) {
    const rank = ({ moduleId }) => [...SLOWEST, /./].findIndex((pattern) => pattern.test(moduleId));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  define: { STUDYQ_VERSION: '"test"' },
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    sequence: { sequencer: SlowestFirst },
    // Most tests wait for other processes, so more files than cores run at once. No limit below is a measure of speed.
    maxWorkers: 5,
    maxConcurrency: 4,
    testTimeout: 300_000,
    hookTimeout: 240_000,
  },
});
