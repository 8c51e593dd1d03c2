import { once } from 'node:events';
import { createServer } from 'node:net';
import { Redis } from 'ioredis';
import { eventually } from './eventually.ts';

export async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as { port: number };
  await once(probe.close(), 'close');
  return port;
}

/** A Redis of the test's own, which the lab then uses. `settings` are more command-line options for it. */
export async function outsideRedis(lab, { onTestFinished }, ...settings) {
  const port = await freePort();
  const durable = ['--appendonly', 'yes', '--appendfsync', 'always', '--save', ''];
  const server = lab.exec([
    'redis-server',
    '--bind',
    '127.0.0.1',
    '--port',
    String(port),
    '--requirepass',
    'hush',
    ...durable,
    ...settings,
  ]);
  const url = `redis://:hush@127.0.0.1:${port}`;
  const redis = new Redis(url, { maxRetriesPerRequest: null, retryStrategy: () => 50 }).on('error', () => {});
  await eventually(() => redis.ping()).toBe('PONG');
  lab.variables.STUDYQ_REDIS_URL = url;
  onTestFinished(() => {
    redis.disconnect();
    server.kill('SIGKILL');
  });
  return redis;
}
