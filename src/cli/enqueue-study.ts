#!/usr/bin/env node
import { start } from './start.ts';

await start(['enqueue', ...process.argv.slice(2)]);
