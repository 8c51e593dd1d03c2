// The build runs this, with the folder to write to.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sitesJsonSchema, specJsonSchema } from './json-schema.ts';

const folder = process.argv[2] ?? '.';
writeFileSync(join(folder, 'spec.schema.json'), `${JSON.stringify(specJsonSchema())}\n`);
writeFileSync(join(folder, 'sites.schema.json'), `${JSON.stringify(sitesJsonSchema())}\n`);
