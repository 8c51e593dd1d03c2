import type { JSX } from 'preact';
import type { Study } from '../data/study.ts';
import { Card, Table } from '../parts/card.tsx';
import { Badge, Time, TrialLinks } from '../parts/marks.tsx';

const HEADINGS = ['Allocation', 'State', '#Slots in use', 'Trials', 'Since', 'Host', 'Job', 'Note'];

/** Nothing for a study whose trials are jobs of their own. */
export function Allocations({ study: { id, status } }: { study: Study }): JSX.Element | null {
  if (status.allocations.length === 0) return null;
  return (
    <Card title="Allocations">
      <Table label="Table of allocations" headings={HEADINGS}>
        {status.allocations.map((each) => (
          <tr key={each.allocation}>
            <td title={each.directory}>{each.allocation}</td>
            <td>
              <Badge state={each.state} />
            </td>
            <td class="number">
              {each.trials.length} of {each.slots}
            </td>
            <td class="wraps links">
              <TrialLinks study={id} trials={each.trials} />
            </td>
            <td>
              <Time at={each.started_at ?? each.submitted_at} />
            </td>
            <td>{each.host}</td>
            <td>{each.job}</td>
            <td class="wraps">{each.scheduler}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}
