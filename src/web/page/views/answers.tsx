import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { formatNumber, formatValue } from '../../../results/analysis/format.ts';
import { trendOf } from '../../../results/analysis/progress.ts';
import { paramOf } from '../../../results/analysis/scales.ts';
import { type Concern, concernsOf } from '../data/attention.ts';
import { address, trialAddress } from '../data/route.ts';
import type { Study, ViewProps } from '../data/study.ts';
import { Card, Facts } from '../parts/card.tsx';
import { count, Time } from '../parts/marks.tsx';

const MOST_PARAMS = 8;
const MOST_CONCERNS = 4;

function Best({ study: { id, status, data } }: { study: Study }): JSX.Element {
  const { best, objective } = status;
  const [goal, ...others] = objective;
  if (!goal || !best) {
    return (
      <>
        <p class="answer muted">{goal ? 'No result yet' : 'No objective'}</p>
        <p class="muted">
          {!goal && 'The spec has no objective, so no trial is best.'}
          {goal &&
            (data.study.repeats > 1
              ? `A point counts once all ${data.study.repeats} of its repeats have succeeded.`
              : `The first trial to succeed will set ${goal.metric}.`)}
        </p>
      </>
    );
  }
  const row = data.trials.find(({ trial }) => trial === best.trial);
  const spread = best.repeats?.deviations[goal.metric];
  const values = [
    ...others.map(({ metric }) => [metric, formatValue(best.metrics[metric])] as const),
    ...data.study.axes.map(({ name }) => [name, formatValue(row && paramOf(row, name))] as const),
  ].filter(([, text]) => text !== '');
  return (
    <>
      <p class="answer">
        <span class="score">{formatValue(best.metrics[goal.metric], 5)}</span>
        {typeof spread === 'number' && <span class="muted"> ± {formatNumber(spread, 2)}</span>}{' '}
        <small>
          {goal.metric}, <a href={trialAddress(id, best.trial)}>trial {best.trial}</a>
          {best.repeats && ' and its repeats'}
        </small>
      </p>
      <Facts entries={values.slice(0, MOST_PARAMS)} />
      {values.length > MOST_PARAMS && <a href={trialAddress(id, best.trial)}>and {values.length - MOST_PARAMS} more</a>}
    </>
  );
}

function Trend({ study: { data, status } }: { study: Study }): JSX.Element {
  const [goal] = data.study.goals;
  const trend = useMemo(() => goal && trendOf(data, goal), [data]);
  const found = goal && status.best?.attempts.at(-1)?.ended_at;
  const isImproving = trend?.verdict === 'improving';
  return (
    <>
      <p class={`answer ${isImproving ? 'good' : trend?.verdict === 'levelled_off' ? '' : 'muted'}`}>
        {isImproving && status.ended_at !== null ? 'It was, at the end' : (trend?.headline ?? 'Nothing to improve')}
      </p>
      <p class="muted">{trend?.detail ?? 'Trials succeed by their exit code alone.'}</p>
      {found && (
        <p class="muted">
          The best came on <Time at={found} />.
        </p>
      )}
    </>
  );
}

function whereToSee(id: string, see: NonNullable<Concern['see']>): string {
  if (typeof see === 'number') return trialAddress(id, see);
  return see === 'cluster' ? address(['studies', id, 'cluster']) : address(['studies', id, 'trials'], { state: see });
}

function Trouble({ study: { id, status, data, now }, engine }: ViewProps): JSX.Element {
  const concerns = concernsOf(status, data, now, engine);
  const level = concerns[0]?.level;
  const { running, queued, waiting } = status.counts;
  const [headline, tone] =
    level === 'stuck'
      ? ['Yes, it needs you', 'bad']
      : level === 'doubt'
        ? ['Worth a look', 'warning']
        : status.state === 'paused'
          ? ['Paused', '']
          : ['Nothing is stuck', 'good'];
  return (
    <>
      <p class={`answer ${tone}`}>{headline}</p>
      <p class="muted">
        {status.ended_at === null
          ? `${count(running)} running, ${count(queued)} queued, ${count(waiting)} to come.`
          : 'The study has ended.'}
      </p>
      <ul class="concerns">
        {concerns.slice(0, MOST_CONCERNS).map((concern) => (
          <li key={concern.text} class={concern.level}>
            {concern.see === undefined ? concern.text : <a href={whereToSee(id, concern.see)}>{concern.text}</a>}
          </li>
        ))}
      </ul>
      {concerns.length > MOST_CONCERNS && (
        <a href={whereToSee(id, 'cluster')}>and {concerns.length - MOST_CONCERNS} more</a>
      )}
    </>
  );
}

export function Answers(props: ViewProps): JSX.Element {
  return (
    <div class="answers">
      <Card title="Best so far">
        <Best study={props.study} />
      </Card>
      <Card title="Is it still improving?">
        <Trend study={props.study} />
      </Card>
      <Card title="Is anything stuck?">
        <Trouble {...props} />
      </Card>
    </div>
  );
}
