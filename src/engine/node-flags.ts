/** Optimizing only the hottest code saves the workers a quarter of their time. Later versions refuse this flag. */
const OPTIMIZE_LESS = process.versions.node.startsWith('20.') ? ['--interrupt-budget=2000000'] : [];

/** The engine runs beside other people's work, so its processes keep small heaps and few threads. */
export const NODE_FLAGS = {
  supervisor: ['--max-semi-space-size=1'],
  workers: ['--max-semi-space-size=4', '--single-threaded-gc', ...OPTIMIZE_LESS],
};
