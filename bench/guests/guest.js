// Virtual machines, on a switch of their own that leads nowhere else.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

const decode = (text = '') => Buffer.from(text, 'base64').toString();

/** Passes each frame to all the other guests that are plugged in. QEMU sends a frame's length before it. */
class Switch {
  #cables = new Map();

  listen(guest, path) {
    const server = createServer((cable) => {
      let held = Buffer.alloc(0);
      this.#cables.set(guest, cable);
      cable.on('error', () => {});
      cable.on('data', (data) => {
        held = Buffer.concat([held, data]);
        for (let end; held.length >= 4 && held.length >= (end = 4 + held.readUInt32BE()); held = held.subarray(end)) {
          this.#pass(guest, held.subarray(0, end));
        }
      });
    });
    server.listen(path).unref();
  }

  #pass(sender, frame) {
    const isForAll = frame[4] & 1;
    for (const [guest, cable] of this.#cables) {
      const isAddressed = isForAll ? guest !== sender : frame[9] === guest.number;
      if (isAddressed && sender.isPlugged && guest.isPlugged && cable.writable) cable.write(frame);
    }
  }
}

class Guest {
  isPlugged = true;
  #qemu;
  #ended;
  #calls = new Map();
  #count = 0;

  constructor(folder, name, number, accelerator) {
    Object.assign(this, { folder, name, number, accelerator });
  }

  file(kind) {
    return join(this.folder, `${this.name}.${kind}`);
  }

  /** Resolves once it takes commands. */
  async boot() {
    const options = [
      ['-nodefaults', '-no-reboot', '-display', 'none', '-accel', this.accelerator, '-m', '2G'],
      ['-kernel', join(this.folder, 'kernel'), '-initrd', join(this.folder, 'initrd')],
      ['-append', 'console=ttyS0 quiet panic=-1 no_timer_check mitigations=off'],
      ['-chardev', `file,id=console,path=${this.file('console')},append=on`, '-serial', 'chardev:console'],
      // This machine stays up, so its cache is as good as the guest's disk.
      ['-drive', `file=${this.file('disk')},format=raw,if=virtio,cache=unsafe`],
      ['-virtfs', 'local,path=/usr,mount_tag=usr,security_model=none,readonly=on'],
      ['-netdev', `stream,id=cable,server=off,addr.type=unix,addr.path=${this.file('cable')}`],
      ['-device', `virtio-net-pci,netdev=cable,mac=52:54:00:00:00:0${this.number},romfile=`],
      ['-chardev', 'stdio,id=agent', '-device', 'virtio-serial', '-device', 'virtserialport,chardev=agent'],
    ];
    // In a session of its own, it is spared the terminal's signals; it still ends when we do.
    const argv = ['--pdeathsig', 'KILL', 'qemu-system-x86_64', ...options.flat()];
    this.#qemu = spawn('setpriv', argv, { stdio: ['pipe', 'pipe', 'inherit'], detached: true });
    this.#qemu.stdin.on('error', () => {});
    this.#ended = once(this.#qemu, 'close');
    createInterface(this.#qemu.stdout).on('line', (line) => {
      const [id, status, stdout, stderr] = line.split(' ');
      this.#calls.get(id)?.({ ok: status === '0', stdout: decode(stdout), stderr: decode(stderr) });
    });
    if (!(await this.#answer('0')).ok) throw new Error(`${this.name} did not boot; see ${this.file('console')}`);
  }

  /** As root. Resolves however the script ends. */
  try(script) {
    const id = String(++this.#count);
    this.#qemu.stdin.write(`${id} ${Buffer.from(script).toString('base64')}\n`);
    return this.#answer(id);
  }

  async run(script) {
    const { ok, stdout, stderr } = await this.try(script);
    if (!ok) throw new Error(`${this.name}: ${script}\n${stdout}${stderr}`);
    return stdout;
  }

  async shutDown() {
    await this.try('systemctl reboot');
    await this.#ended;
  }

  /** What the guest had not yet written to its disk, or sent, is lost. */
  async cutPower() {
    this.#qemu?.kill('SIGKILL');
    await this.#ended;
  }

  #answer(id) {
    const down = this.#ended.then(() => ({ ok: false, stdout: '', stderr: `${this.name} is down` }));
    return Promise.race([new Promise((resolve) => this.#calls.set(id, resolve)), down]);
  }
}

/** The guests whose disks `image` has put in this folder, not yet booted. */
export function guestsIn(folder, accelerator) {
  const network = new Switch();
  const guests = ['server', 'login', 'compute'].map((name, index) => new Guest(folder, name, index + 1, accelerator));
  for (const guest of guests) network.listen(guest, guest.file('cable'));
  return guests;
}
