import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { requestsChart } from '../../../charts/requests.ts';
import { timelineChart } from '../../../charts/timeline.ts';
import { failureGroups } from '../../../results/analysis/failures.ts';
import { formatShare, formatSpan, shortened } from '../../../results/analysis/format.ts';
import type { Usage } from '../../../results/analysis/usage.ts';
import { isSettled } from '../../../study/trial.ts';
import { sum } from '../../../values/collections.ts';
import { sentence } from '../data/attention.ts';
import { plainText } from '../data/log-text.ts';
import type { Study, ViewProps } from '../data/study.ts';
import { Card, Empty, Table } from '../parts/card.tsx';
import { Choice } from '../parts/controls.tsx';
import { Figure } from '../parts/figure.tsx';
import { Badge, count, hours, TrialLinks } from '../parts/marks.tsx';
import { Allocations } from './allocations.tsx';
import { Engine } from './engine.tsx';

const LATEST_TRIALS = 120;
const MOST_CAUSES = 20;

function Totals({ usage }: { usage: Usage }): JSX.Element {
  const totals = [
    ['GPU-hours', hours(usage.gpuHours)],
    ['CPU-hours', hours(usage.cpuHours)],
    ['Attempts', count(usage.attempts)],
    ['Mean queue wait', usage.attempts > 0 ? formatSpan(usage.waitMs / usage.attempts) : '–'],
    ['Spent on failures', usage.cpuHours > 0 ? formatShare(usage.lostCpuHours / usage.cpuHours) : '–'],
  ];
  return (
    <dl class="totals">
      {totals.map(([name, value]) => (
        <div key={name} class="card">
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function Waits({ study: { status } }: { study: Study }): JSX.Element {
  const { waits, counts, warnings, state } = status;
  const explained = sum(waits.map(({ trials }) => trials));
  const unsent =
    state === 'paused'
      ? 'not submitted, since the study is paused'
      : status.allocations.length > 0
        ? 'no slot is free yet'
        : 'not submitted yet';
  // A scheduler's reason covers its own queue first, and then the trials that wait for an allocation.
  const rows = [
    ...waits,
    { reason: 'queued, with no reason from the scheduler', trials: counts.queued - explained, stuck: false },
    { reason: unsent, trials: counts.waiting - Math.max(0, explained - counts.queued), stuck: false },
  ].filter(({ trials }) => trials > 0);
  return (
    <Card title="Why jobs are waiting">
      {rows.length === 0 ? (
        <Empty>Nothing is waiting.</Empty>
      ) : (
        <Table label="Reasons for waiting" headings={['#Trials', 'Reason']}>
          {rows.map(({ reason, trials, stuck }) => (
            <tr key={reason}>
              <td class="number">{count(trials)}</td>
              <td class="wraps fills">
                {reason} {stuck && <Badge state="stuck" />}
              </td>
            </tr>
          ))}
        </Table>
      )}
      <ul class="concerns">
        {warnings.map((warning) => (
          <li key={warning} class="doubt">
            {sentence(warning)}
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Failures({ study: { id, data, status } }: { study: Study }): JSX.Element {
  const lastWords = (trials: number[]): string | undefined =>
    status.failures.findLast(({ trial }) => trials.includes(trial))?.log_tail.at(-1);
  const groups = useMemo(() => failureGroups(data.trials), [data]);
  return (
    <Card title="Failures by cause">
      {groups.length === 0 ? (
        <Empty>No attempt has gone wrong.</Empty>
      ) : (
        <Table label="Causes of failure" headings={['Cause', '#Attempts', '#Recovered', 'Trials']}>
          {groups.slice(0, MOST_CAUSES).map(({ outcome, cause, attempts, trials, recovered, hosts }) => (
            <tr key={outcome + cause}>
              <td class="wraps cause">
                <Badge state={outcome} />
                <small>
                  {cause}
                  {hosts.length === 1 && attempts > 1 && `, always on ${hosts[0]}`}
                </small>
                {outcome === 'failed' && (
                  <small>
                    <code>{shortened(plainText(lastWords(trials) ?? ''), 160)}</code>
                  </small>
                )}
              </td>
              <td class="number">{count(attempts)}</td>
              <td class="number">
                {count(recovered)} of {count(trials.length)}
              </td>
              <td class="wraps links">
                <TrialLinks study={id} trials={trials} />
              </td>
            </tr>
          ))}
        </Table>
      )}
      {groups.length > MOST_CAUSES && (
        <p class="caption">{count(groups.length - MOST_CAUSES)} rarer causes are left out.</p>
      )}
    </Card>
  );
}

/** Over days, a trial's bar is too short to show its wait, so a long study opens on its latest trials. */
export function Timeline({ study: { id, data }, query }: Omit<ViewProps, 'engine'>): JSX.Element {
  const sent = data.trials.filter(({ attempts }) => attempts.length > 0);
  const options = sent.length > 2 * LATEST_TRIALS ? ['latest', 'all'] : ['all'];
  const span = options.find((each) => each === query.get('span')) ?? options[0];
  const trials = sent.filter(
    ({ state }, index) => span === 'all' || index >= sent.length - LATEST_TRIALS || !isSettled(state),
  );
  return (
    <Figure
      title="Timeline of attempts"
      study={id}
      data={data}
      settings={span}
      controls={<Choice label="Trials" setting="span" value={span} options={options} />}
      draw={(theme) => timelineChart({ ...data, trials }, { theme })}
    />
  );
}

export function Cluster({ study, query, engine }: ViewProps): JSX.Element {
  const { id, data } = study;
  return (
    <>
      <Totals usage={study.usage} />
      <div class="grid">
        <Waits study={study} />
        <Failures study={study} />
      </div>
      <Allocations study={study} />
      <Timeline study={study} query={query} />
      <div class="grid">
        <Figure
          title="Memory, requested and used"
          study={id}
          data={data}
          draw={(theme) => requestsChart(data, { theme }, 'memory')}
        />
        <Figure
          title="Time, requested and used"
          study={id}
          data={data}
          draw={(theme) => requestsChart(data, { theme }, 'time')}
        />
      </div>
      <Engine engine={engine} />
    </>
  );
}
