import type { Problem } from '../../messages.ts';
import { Shared } from './shared.ts';

export const TOKEN_KEY = 'studyq.token';

/** `locked`: a server answers, and it is not the one whose token we have. */
export const connection = new Shared<'live' | 'lost' | 'locked'>('live');

/** What the server said was wrong, as opposed to not answering. */
export class Refusal extends Error {
  constructor(readonly problem: Problem) {
    super(problem.message);
  }
}

interface Options {
  body?: object;
  /** A tunnel that has died may never say so. */
  patienceMs?: number;
}

export async function request<T>(path: string, { body, patienceMs = 120_000 }: Options = {}): Promise<T> {
  let response: Response;
  let value: unknown;
  try {
    response = await fetch(`api/${path}`, {
      headers: { Authorization: `Bearer ${localStorage.getItem(TOKEN_KEY)}` },
      signal: AbortSignal.timeout(patienceMs),
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
    });
    value = await response.json();
  } catch (error) {
    connection.set('lost');
    throw error;
  }
  connection.set(response.status === 401 ? 'locked' : 'live');
  if (response.status === 401) throw new Error('The token is no longer valid.');
  if (!response.ok) throw new Refusal((value as { error: Problem }).error);
  return value as T;
}
