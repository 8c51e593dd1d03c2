// A computing centre of three guests: an NFS server, a login node, and a node that is both Slurm and a second login node.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { guestsIn } from './guest.js';

const IMAGE = fileURLToPath(new URL('image', import.meta.url));
export const HOME = '/home/sweeper';

/** Slurm's own cgroups in place of the test bed's polling, and its usual timing in place of the test bed's haste. */
const SLURM = {
  SWEEP_SLURM_NODES: 'node1',
  SWEEP_TESTBED_PATIENCE: '30',
  SWEEP_SLURM_CGROUP_CONF: 'CgroupPlugin=cgroup/v2\nConstrainRAMSpace=yes\nConstrainSwapSpace=yes',
  SWEEP_SLURM_EXTRA_CONF: [
    'ProctrackType=proctrack/cgroup',
    'TaskPlugin=task/cgroup',
    'JobAcctGatherType=jobacct_gather/cgroup',
    'JobAcctGatherFrequency=task=30',
    'JobAcctGatherParams=NoShared',
    'AuthInfo=socket=/var/tmp/sweep-testbed/slurm/run/munge.sock',
    'SchedulerParameters=sched_interval=10',
    'MessageTimeout=60',
    'SlurmdTimeout=300',
    'MinJobAge=300',
  ].join('\n'),
};

const quote = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/** A script that runs another in a login session of the user's, which then ends. */
export const asUser = (script) => `runuser -l sweeper -c ${quote(script)}`;

export const writing = (path, text) => `printf %s ${quote(text)} >${path}; sync ${path}`;

export class Centre {
  constructor(folder, accelerator) {
    this.folder = folder;
    this.guests = guestsIn(folder, accelerator);
    [this.server, this.login, this.compute] = this.guests;
  }

  async open(dist) {
    const { server, login, compute } = this;
    execFileSync(IMAGE, [this.folder, process.execPath, dist], { stdio: 'inherit' });
    await server.boot();
    await server.run('systemctl start nfs-server');
    await Promise.all([
      login.boot().then(() => this.studyq(login, 'engine install --with systemd')),
      compute.boot().then(() => this.slurm('up')),
    ]);
    await login.run(writing('$SLURM_CONF', await compute.run('cat $SLURM_CONF')));
  }

  async close() {
    await Promise.all(this.guests.map((guest) => guest.cutPower()));
  }

  slurm(verb) {
    const variables = Object.entries(SLURM).map(([name, value]) => `${name}=${quote(value)}`);
    return this.compute.run(`${variables.join(' ')} /opt/testbed/slurm ${verb}`);
  }

  async studyq(guest, words) {
    return JSON.parse(await guest.run(asUser(`studyq ${words} --json`)));
  }

  /** Read on the server's own disk, since a command would start the engine that is to come back by itself. */
  async endedTrials() {
    const pattern = quote('"ended","trial":[0-9]+,"verdict":\\{"outcome":"succeeded"');
    const lines = await this.server.run(`cd ${HOME}/studies; grep -rsoE ${pattern} */journal || true`);
    return new Set(lines.match(/.+/g)?.map((line) => line.replace(/\/.*"trial":(\d+).*/, ' $1')));
  }
}
