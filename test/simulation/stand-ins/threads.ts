import { EventEmitter } from 'node:events';
// The build wraps that module's body in this function, so that each thread has its own state.
import { runThread } from '../../../workers/sampler-thread.ts';
import { world } from '../world.ts';

const deliver = (to: EventEmitter, message: unknown): void => {
  const copy: unknown = JSON.parse(JSON.stringify(message));
  world.kernel.after(world.kernel.pick([1, 5, 200]), () => to.emit('message', copy));
};

export const parentPort = null;

export class Worker extends EventEmitter {
  private readonly port = Object.assign(new EventEmitter(), { postMessage: (reply: unknown) => deliver(this, reply) });

  constructor() {
    super();
    runThread(this.port);
  }

  postMessage(message: unknown): void {
    deliver(this.port, message);
  }

  terminate(): void {}
}
