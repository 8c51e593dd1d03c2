import type { Installation } from './record.ts';

/** Something of the system's that runs our launcher again and again, with nobody logged in. */
export interface Timer {
  /** Throws a StudyqError that says why, if it cannot be used here. */
  check(): Promise<void>;
  add(installation: Installation): Promise<void>;
  /** Whether there was an entry of ours. */
  remove(): Promise<boolean>;
}
