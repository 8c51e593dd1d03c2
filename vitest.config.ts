import { defineConfig } from 'vitest/config';

export default defineConfig({
  define: { STUDYQ_VERSION: '"test"' },
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    // Most tests wait for other processes, so more files than cores run at once. No limit below is a measure of speed.
    maxWorkers: 3,
    maxConcurrency: 4,
    testTimeout: 240_000,
    hookTimeout: 240_000,
  },
});
