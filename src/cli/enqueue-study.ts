#!/usr/bin/env node
import { start } from './start.ts';

void start(['enqueue', ...process.argv.slice(2)]);
