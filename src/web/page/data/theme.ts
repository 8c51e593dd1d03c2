import { Shared } from './shared.ts';

const KEY = 'studyq.theme';
const system = matchMedia('(prefers-color-scheme: dark)');

function apply(): boolean {
  const chosen = localStorage.getItem(KEY);
  const dark = chosen === null ? system.matches : chosen === 'dark';
  document.documentElement.style.colorScheme = dark ? 'dark' : 'light';
  document.documentElement.dataset['theme'] = dark ? 'dark' : 'light';
  return dark;
}

export const isDark = new Shared(apply());
system.addEventListener('change', () => isDark.set(apply()));

/** Switching back to what the system has means following it again. */
export function switchTheme(): void {
  if (isDark.value === system.matches) localStorage.setItem(KEY, isDark.value ? 'light' : 'dark');
  else localStorage.removeItem(KEY);
  isDark.set(apply());
}
