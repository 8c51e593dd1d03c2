import { render } from 'preact';
import { App } from './app.tsx';
import { TOKEN_KEY } from './data/api.ts';

// A new link has been opened in another tab, perhaps of a newer version.
addEventListener('storage', ({ key }) => key === TOKEN_KEY && location.reload());

addEventListener('keydown', (event) => {
  const filter = document.querySelector<HTMLElement>('input[type=search]');
  if (event.key !== '/' || !filter || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  filter.focus();
});

render(<App />, document.getElementById('page')!);
