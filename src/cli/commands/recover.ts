import { recoverStudy } from '../../operations/recover.ts';
import { statusView } from '../../results/status.ts';
import { trialsInFlight } from '../../study/state.ts';
import { plural } from '../../values/counts.ts';
import { statusLines } from '../describe.ts';
import { answer, type JsonOption, say } from '../output.ts';

export async function recoverCommand(directory: string, options: JsonOption): Promise<void> {
  const ledger = await recoverStudy(directory, say);
  const view = await statusView(ledger);
  const inFlight = trialsInFlight(ledger.state).length;
  const following = inFlight > 0 ? `; the engine follows its ${plural(inFlight, 'trial')} in flight` : '';
  answer(options, view, () => [`Recovered ${view.study}${following}.`, '', ...statusLines(view)]);
}
