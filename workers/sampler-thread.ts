import { parentPort } from 'node:worker_threads';
import { suggest, type SuggestRequest } from '../src/search/suggest.ts';

parentPort?.on('message', (request: SuggestRequest) => parentPort?.postMessage(suggest(request)));
