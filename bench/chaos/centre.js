// A computing centre to break: a Slurm of its own, three login nodes, and one small disk for the home and the studies.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, openSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { loginNodes } from '../../test/support/login-nodes.mjs';

const TESTBED = fileURLToPath(new URL('../../test/testbed/slurm', import.meta.url));
export const SILENCE_MS = 6000;
export const DISK_SIZE = '2g';

export class Centre {
  root = realpathSync(mkdtempSync(join(tmpdir(), 'studyq-chaos-')));
  disk = join(this.root, 'disk');
  nodes = [];
  #undo = [];

  constructor({ command, accounting, port }) {
    /** The controller's, and the accounting daemon's. */
    this.relayedPorts = [port, port + 1];
    this.command = command;
    const inherited = Object.entries(process.env).filter(([name]) => !/^(STUDYQ_|XDG_|SLURM_|SWEEP_)/.test(name));
    this.variables = {
      ...Object.fromEntries(inherited),
      STUDYQ_HOME: join(this.disk, 'home'),
      STUDYQ_SITES: join(this.root, 'sites.json'),
      STUDYQ_TAKEOVER_AFTER: `${SILENCE_MS / 1000}s`,
      SWEEP_TESTBED_DIR: `/var/tmp/studyq-slurm-${port}`,
      SWEEP_SLURM_PORT: String(port),
      SWEEP_SLURM_ACCOUNTING: accounting ? '1' : '0',
      SWEEP_SLURM_EXTRA_CONF: 'MessageTimeout=3',
      SLURM_CONF: `/var/tmp/studyq-slurm-${port}/slurm/etc/slurm.conf`,
    };
  }

  async open() {
    mkdirSync(this.disk);
    execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${DISK_SIZE}`, 'tmpfs', this.disk]);
    await this.slurm('wipe');
    this.#undo.push(() => this.slurm('wipe'));
    await this.slurm('up');
    const script = `${(await this.slurm('env')).stdout}\nprintf %s "$PATH"`;
    this.variables.PATH = execFileSync('bash', ['-c', script], { env: this.variables, encoding: 'utf8' });
    // Slurm listens on this machine's loopback only, so each node reaches it through Unix sockets.
    for (const port of this.relayedPorts) {
      const relay = spawn('socat', [`UNIX-LISTEN:${this.#socket(port)},fork`, `TCP:127.0.0.1:${port}`], {
        stdio: 'ignore',
      });
      this.#undo.push(() => relay.kill());
    }
    const { nodes, close } = await loginNodes(3);
    this.nodes = nodes;
    this.#undo.push(close);
    for (const node of nodes) this.startServices(node);
  }

  /** With `keep`, the disk stays mounted to be looked at. */
  async close(keep) {
    for (const undo of this.#undo.splice(0).reverse()) await undo();
    if (keep) return;
    execFileSync('umount', ['--lazy', this.disk]);
    rmSync(this.root, { recursive: true });
  }

  slurm(...words) {
    return promisify(execFile)(TESTBED, words, { env: this.variables });
  }

  /** Resolves however the command ends. */
  studyq(node, ...args) {
    const [file, ...rest] = [...node.prefix, process.execPath, this.command, ...args];
    const options = { env: this.variables, cwd: this.disk, maxBuffer: 2 ** 30 };
    return new Promise((resolve) =>
      execFile(file, rest, options, (error, stdout, stderr) => resolve({ ok: !error, stdout, stderr })),
    );
  }

  /** Starts on a node whichever of these is not running there, as an init system would. */
  startServices(node, { submitter = false } = {}) {
    const start = (argv, log) => {
      if (node.processes().some(({ command }) => command.trimEnd().endsWith(argv.join(' ')))) return;
      const output = log ? openSync(join(this.root, log), 'a') : 'ignore';
      const [file, ...rest] = [...node.prefix, ...argv];
      spawn(file, rest, { env: this.variables, stdio: ['ignore', output, output] }).unref();
    };
    for (const port of this.relayedPorts) {
      start(['socat', `TCP-LISTEN:${port},bind=127.0.0.1,reuseaddr,fork`, `UNIX-CONNECT:${this.#socket(port)}`]);
    }
    if (submitter) start([process.execPath, this.command, 'worker', 'submitter'], `${node.name}-submitter.log`);
  }

  /** Slurm drains nodes after it has lost jobs, and leaves it to an administrator to resume them. */
  async restoreNodes() {
    const asking = promisify(execFile)('sinfo', ['-hN', '-p', 'main', '-o', '%N %t %E'], { env: this.variables });
    const lines = (await asking.catch(() => ({ stdout: '' }))).stdout.match(/^\S+ (down|drain|drng|\w+\*).*/gm) ?? [];
    for (const line of lines) {
      console.error(`restoring ${line}`);
      await this.slurm('restore-node', line.split(' ')[0]).catch(() => {});
    }
  }

  /** A controller that was killed also misses the ends of jobs, which then hold their nodes with no process behind them. */
  async clearGhosts() {
    const output = async (file, ...args) =>
      (await promisify(execFile)(file, args, { env: this.variables }).catch(() => ({ stdout: '' }))).stdout;
    const running = await output('squeue', '-h', '-r', '-t', 'R', '-o', '%A %i %M');
    const processes = await output('ps', '-eo', 'args');
    const isGhost = ([rawId, , time]) => !/^0:[01]/.test(time) && !processes.includes(`slurmstepd: [${rawId}.batch`);
    const ghosts = (running.match(/.+/g) ?? []).map((line) => line.split(' ')).filter(isGhost);
    if (ghosts.length > 0) await output('scancel', ...ghosts.map(([, id]) => id));
  }

  #socket(port) {
    return join(this.root, `${port}.sock`);
  }
}
