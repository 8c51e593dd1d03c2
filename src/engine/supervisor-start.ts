import { loadPart } from '../system/parts.ts';

void (loadPart('./supervisor-main.js') as typeof import('./supervisor-main.ts')).supervise(process.argv.slice(2));
