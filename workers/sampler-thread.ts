import { parentPort } from 'node:worker_threads';
import { type PointRecord, Searcher, type SearchSetup } from '../src/search/searcher.ts';

export interface SuggestRequest extends SearchSetup {
  records: PointRecord[];
  firstTrial: number;
  count: number;
  budget: number;
}

parentPort?.on('message', (request: SuggestRequest) => {
  const searcher = new Searcher(request);
  for (const record of request.records) searcher.note(record);
  parentPort?.postMessage(searcher.suggest(request).suggestions.map(({ params }) => params));
});
