import { world } from '../world.ts';

export const hostname = (): string => world.kernel.actor.host;
export const homedir = (): string => '/home';
export const userInfo = () => ({ username: 'ada', uid: 1000 });
