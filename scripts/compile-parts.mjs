// Run by the build under each process's own flags. Usage: node compile-parts.js PART...
import { compileParts } from '../src/system/parts.ts';

compileParts(process.argv.slice(2));
