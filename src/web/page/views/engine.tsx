import type { JSX } from 'preact';
import type { EngineHealth } from '../../messages.ts';
import { isSilent } from '../data/attention.ts';
import { Card, Empty, Table } from '../parts/card.tsx';
import { Badge, Time } from '../parts/marks.tsx';

const MOST_RESTARTS = 8;

function Processes({ engine: { processes, isNeeded, log } }: { engine: EngineHealth }): JSX.Element {
  if (processes.length === 0) {
    return (
      <Empty>
        The engine is not running.{' '}
        {isNeeded ? (
          <>
            Jobs run on, but none is collected or submitted until you run <code>studyq engine start</code>.
          </>
        ) : (
          'No study needs it.'
        )}
      </Empty>
    );
  }
  return (
    <>
      <Table label="The engine’s processes" headings={['Role', 'Health', 'Host', '#Pid', '#Last heard']}>
        {processes.map((each) => (
          <tr key={`${each.host} ${each.pid}`}>
            <td>{each.role}</td>
            <td>
              <Badge state={isSilent(each) ? 'silent' : 'alive'} />
            </td>
            <td>{each.host}</td>
            <td class="number">{each.pid}</td>
            <td class="number">{each.silent_seconds}s ago</td>
          </tr>
        ))}
      </Table>
      <p class="caption">Its log is {log}</p>
    </>
  );
}

export function Engine({ engine }: { engine: EngineHealth | undefined }): JSX.Element {
  const restarts = engine?.restarts ?? [];
  return (
    <div class="grid">
      <Card title="Workers">{engine ? <Processes engine={engine} /> : <Empty>Asking the engine…</Empty>}</Card>
      <Card title="The engine’s restarts">
        {restarts.length === 0 ? (
          <Empty>{engine ? 'None of its processes has had to be restarted.' : 'Asking the engine…'}</Empty>
        ) : (
          <Table label="Restarts" headings={['When', 'Role', 'Host', 'Why']}>
            {restarts.slice(0, MOST_RESTARTS).map(({ at, role, host, why }) => (
              <tr key={`${at} ${role}`}>
                <td>
                  <Time at={at} />
                </td>
                <td>{role}</td>
                <td>{host}</td>
                <td class="wraps">{why}</td>
              </tr>
            ))}
          </Table>
        )}
        {restarts.length > MOST_RESTARTS && <p class="caption">These are the latest. Its log has the others.</p>}
      </Card>
    </div>
  );
}
