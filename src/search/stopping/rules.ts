import { asha } from './asha.ts';
import { median } from './median.ts';
import { rank } from './rank.ts';

export const RULES = { asha, median, rank };
