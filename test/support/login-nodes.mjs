// Login nodes on one machine: network namespaces with their own host names, on a switch of their own. Needs root.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';

/** A process that keeps new namespaces in being until its input ends, as it does if we die. */
async function holdNamespaces(kinds, setUp) {
  const holder = spawn('unshare', [...kinds, 'sh', '-ec', `${setUp}; echo; exec cat`], { stdio: ['pipe', 'pipe', 2] });
  const [ready] = await Promise.race([once(holder.stdout, 'data'), once(holder, 'exit')]);
  if (!Buffer.isBuffer(ready)) throw new Error('Cannot make namespaces; this needs root, unshare and ip.');
  return holder;
}

const ip = ({ pid }, ...commands) =>
  execFileSync('nsenter', ['-t', String(pid), '-n', 'ip', '-batch', '-'], { input: commands.join('\n') });

function orNothing(read) {
  try {
    return read();
  } catch {
    // The process has ended meanwhile.
    return undefined;
  }
}

export function signalAll(processes, signal) {
  for (const { pid } of processes) orNothing(() => process.kill(pid, signal));
}

class LoginNode {
  constructor(name, holder, hub) {
    Object.assign(this, { name, holder, hub, namespace: readlinkSync(`/proc/${holder.pid}/ns/uts`) });
    /** Put this before a command to run it on the node. */
    this.prefix = ['nsenter', '-t', String(holder.pid), '--net', '--uts'];
  }

  /** What has been started on the node, as `{pid, command}`. */
  processes() {
    const isHere = (pid) =>
      pid !== this.holder.pid && orNothing(() => readlinkSync(`/proc/${pid}/ns/uts`)) === this.namespace;
    const commandOf = (pid) => orNothing(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' '));
    const pids = readdirSync('/proc').map(Number).filter(Number.isInteger).filter(isHere);
    return pids.map((pid) => ({ pid, command: commandOf(pid) })).filter(({ command }) => command);
  }

  /** Everything on it dies at once. */
  crash() {
    for (let left = this.processes(); left.length > 0; left = this.processes()) signalAll(left, 'SIGKILL');
  }

  /** Its packets vanish without a word, as behind a firewall. It still sees the filesystem. */
  unplug() {
    ip(this.hub, `link set ${this.name} nomaster`);
  }

  plugIn() {
    ip(this.hub, `link set ${this.name} master switch`);
  }
}

/** Nothing connects these nodes to the machine's own network. With `sharedNetwork` they differ only in their names. */
export async function loginNodes(count, { sharedNetwork = false } = {}) {
  const hub = await holdNamespaces(['--net'], 'ip link set lo up; ip link add switch up type bridge');
  const nodes = [];
  for (let number = 1; number <= count; number++) {
    const name = `login${number}`;
    const holder = await holdNamespaces(sharedNetwork ? ['--uts'] : ['--uts', '--net'], `hostname ${name}`);
    nodes.push(new LoginNode(name, holder, hub));
    if (sharedNetwork) continue;
    ip(hub, `link add ${name} master switch up type veth peer name eth0 netns ${holder.pid}`);
    ip(holder, 'link set lo up', `address add 10.99.0.${number}/24 dev eth0`, 'link set eth0 up');
  }
  const close = () => {
    for (const node of nodes) node.crash();
    for (const holder of [hub, ...nodes.map((node) => node.holder)]) holder.kill('SIGKILL');
  };
  return { nodes, close };
}
