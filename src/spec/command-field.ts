import * as z from 'zod';
import type { Command } from '../template/command.ts';
import { anyText, byShape, text } from './fields.ts';

const argumentList = z.array(anyText).refine((list) => list[0], 'it must start with a program');

export const command = byShape<Command>((value) => (Array.isArray(value) ? argumentList : text));
