import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';

/** A running `studyq dashboard`. `call` sends the token unless `headers` says otherwise. */
export async function startDashboard(lab, args = ['--port', '0']) {
  const server = lab.studyq(['dashboard', '--json', ...args]);
  const died = server.then(({ stderr }) => Promise.reject(new Error(stderr)));
  const printed = JSON.parse((await Promise.race([once(server.stdout, 'data'), died]))[0]);
  async function call(path, { method = 'GET', headers = {}, body = '' } = {}) {
    const all = Object.entries({ Authorization: `Bearer ${printed.token}`, ...headers }).filter(([, value]) => value);
    const options = { host: '127.0.0.1', port: printed.port, path, method, headers: Object.fromEntries(all) };
    const [response] = await once(request(options).end(body), 'response');
    const content = await text(response);
    const json = response.headers['content-type']?.includes('json') ? JSON.parse(content) : undefined;
    return { status: response.statusCode, headers: response.headers, text: content, json };
  }
  const stop = () => {
    server.kill('SIGINT');
    return server;
  };
  return { ...printed, pid: server.pid, call, stop };
}
