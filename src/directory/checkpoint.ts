import type { StudyState } from '../study/state.ts';
import type { Trial } from '../study/trial.ts';
import { readText, replaceFile } from '../system/files.ts';
import type { Census } from './census.ts';
import { isNewerRelease } from './format.ts';
import type { Position } from './journal.ts';

/** The version of `StudyState`'s shape. Any other checkpoint is ignored, and the journal read from its start. */
const CHECKPOINT_FORMAT = 8;

/** The state at one position of the journal, so that readers need not start at the beginning. */
export interface Checkpoint {
  position: Position;
  state: StudyState;
  census: Census;
}

interface Stored {
  format: number;
  studyq: string;
  position: Position;
  state: Omit<StudyState, 'live'> & { live: Trial[] };
  census: Omit<Census, 'metrics'> & { metrics: string[] };
}

export async function readCheckpoint(path: string): Promise<Checkpoint | undefined> {
  try {
    const { format, studyq, position, state, census } = JSON.parse((await readText(path)) ?? '') as Stored;
    // A newer version's checkpoint would hide the events that this one does not know.
    if (format !== CHECKPOINT_FORMAT || isNewerRelease(studyq, STUDYQ_VERSION)) return undefined;
    const live = new Map(state.live.map((trial) => [trial.trial, trial]));
    return { position, state: { ...state, live }, census: { ...census, metrics: new Set(census.metrics) } };
  } catch {
    return undefined;
  }
}

export function writeCheckpoint(path: string, { position, state, census }: Checkpoint): Promise<void> {
  const stored: Stored = {
    format: CHECKPOINT_FORMAT,
    studyq: STUDYQ_VERSION,
    position,
    state: { ...state, live: [...state.live.values()] },
    census: { ...census, metrics: [...census.metrics] },
  };
  return replaceFile(path, JSON.stringify(stored));
}
