import { Hono } from 'hono';
import { compress } from 'hono/compress';
import { secureHeaders } from 'hono/secure-headers';
import { pageRoutes, stableRoutes } from './api.ts';
import { checkHostAndOrigin, hasToken, requireToken } from './guard.ts';
import { explain, problem } from './problems.ts';
import type { Shelf } from './shelf.ts';
import { CONTENT_POLICY, shell } from './shell.ts';

export interface PageFiles {
  script: string;
  style: string;
}

export function createApp(shelf: Shelf, token: string, { script, style }: PageFiles): Hono {
  return new Hono()
    .use(secureHeaders({ strictTransportSecurity: false, referrerPolicy: 'no-referrer', xFrameOptions: 'DENY' }))
    .use((context, next) => {
      context.header('Content-Security-Policy', CONTENT_POLICY);
      context.header('Cache-Control', 'no-store');
      return next();
    })
    .use(checkHostAndOrigin, compress())
    .get('/', (context) =>
      hasToken(context, token)
        ? context.html(shell(true))
        : context.html(shell(false), 401, { 'WWW-Authenticate': 'Bearer' }),
    )
    .use(requireToken(token))
    .get('/page.js', (context) => context.body(script, 200, { 'Content-Type': 'text/javascript' }))
    .get('/page.css', (context) => context.body(style, 200, { 'Content-Type': 'text/css' }))
    .route('/api/v1', stableRoutes(shelf))
    .route('/api/page', pageRoutes(shelf))
    .notFound((context) => problem(context, 404, { code: 'not_found', message: 'There is no such route.' }))
    .onError(explain);
}
