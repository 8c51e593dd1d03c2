import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import type { TrialDetail } from '../../messages.ts';
import { request } from '../data/api.ts';
import { appended, type Log, plainText } from '../data/log-text.ts';
import { usePolled } from '../data/poll.ts';
import { adjust } from '../data/route.ts';
import { Card, Empty } from '../parts/card.tsx';
import { Choice } from '../parts/controls.tsx';

const EVERY_MS = 1000;
/** Another host's last lines may show after the attempt has ended. */
const ENDED_EVERY_MS = 10_000;

/** It keeps to the end unless the reader has scrolled up. */
function LogText({ text }: { text: string }): JSX.Element {
  const element = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  const plain = useMemo(() => plainText(text), [text]);
  useLayoutEffect(() => {
    if (isAtEnd.current) element.current!.scrollTop = element.current!.scrollHeight;
  }, [plain]);
  const onScroll = (): void => {
    const { scrollHeight, scrollTop, clientHeight } = element.current!;
    isAtEnd.current = scrollHeight - scrollTop - clientHeight < 20;
  };
  return (
    <pre ref={element} class="log" tabIndex={0} role="group" aria-label="The log’s text" onScroll={onScroll}>
      {plain}
    </pre>
  );
}

export function LogCard({
  path,
  trial,
  query,
}: {
  path: string;
  trial: TrialDetail;
  query: URLSearchParams;
}): JSX.Element {
  const { attempts, hasRanks } = trial;
  const latest = attempts.findLast(({ started_at }) => started_at !== null) ?? attempts.at(-1);
  const shown = attempts.find(({ attempt }) => String(attempt) === query.get('attempt')) ?? latest;
  const rank = (hasRanks && query.get('rank')) || '0';
  const source = `${path}/log?attempt=${shown?.attempt ?? 1}&rank=${encodeURIComponent(rank)}`;
  const { value: log, problem } = usePolled<Log>(source, shown?.outcome ? ENDED_EVERY_MS : EVERY_MS, async (last) =>
    appended(last, await request(`${source}&from=${last?.end ?? 0}`)),
  );
  const controls = (
    <>
      {trial.state === 'running' && shown?.outcome === null && <span class="badge is-running">live</span>}
      <Choice
        label="Attempt"
        setting="attempt"
        value={String(shown?.attempt)}
        options={attempts.map(({ attempt }) => String(attempt))}
      />
      {hasRanks && (
        <label class="choice">
          <span>Rank</span>
          <input type="number" min={0} value={rank} onChange={(event) => adjust({ rank: event.currentTarget.value })} />
        </label>
      )}
    </>
  );
  const silence = !shown?.started_at
    ? 'It has not started.'
    : shown.outcome
      ? 'It printed nothing.'
      : 'It has printed nothing yet.';
  return (
    <Card title="Log" controls={controls}>
      {problem || !log?.text ? (
        <Empty>{problem?.message ?? (log ? silence : 'Loading…')}</Empty>
      ) : (
        <LogText key={source} text={log.text} />
      )}
      {log?.text && !problem && rank === '0' && (
        <p class="caption">
          {log.isCut && 'This is only the end of '}
          {shown?.log}
        </p>
      )}
    </Card>
  );
}
