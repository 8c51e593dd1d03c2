/** Our lines end with the tag, so that whatever else a person does to the table, no line of theirs is taken for ours. */
export function withEntry(table: string, tag: string, entry: string[]): string {
  const lines = table.split(/(?<=\n)/);
  const isOurs = (line: string): boolean => new RegExp(`(# |--job-name=)${tag}\\s*$`).test(line);
  // At the top, no SHELL or #SCRON of the user's applies to it, and their last line needs no newline.
  const place = Math.max(0, lines.findIndex(isOurs));
  const theirs = lines.filter((line) => !isOurs(line));
  return theirs.toSpliced(place, 0, ...entry.map((line) => `${line}\n`)).join('');
}

/**
 * One word for sh, as a line of a table. cron reads a bare % as a newline, versions differ on two backslashes in a
 * row, and scrontab fills in $NAME even inside quotes; so each of those is kept apart from what follows it.
 */
export function tableWord(text: string): string {
  const spellings: Record<string, string> = { "'": `'"'"'`, '%': `'\\%'`, '\\': `\\''`, $: `$''` };
  return `'${text.replaceAll(/['%\\$]/g, (char) => spellings[char] ?? char)}'`;
}

/** It is silent when the launcher is not there, as when the home directory is not mounted yet. */
function command(launcher: string, tag: string, ...words: string[]): string {
  const path = tableWord(launcher);
  return ['test ! -r', path, '|| /bin/sh', path, ...words, '#', tag].join(' ');
}

export function cronEntry(launcher: string, tag: string): string[] {
  return ['@reboot', '* * * * *'].map((when) => `${when} ${command(launcher, tag, 'stay')}`);
}

/** Each run is a job in the cluster's accounts, so it is rarer than cron's, and only sends for the engine's job. */
export function scrontabEntry(launcher: string, tag: string, options: string[]): string[] {
  return [['#SCRON', ...options, `--job-name=${tag}`].join(' '), `*/5 * * * * ${command(launcher, tag)}`];
}

interface Units {
  service: string;
  timer: string;
}

/** systemd fills in %x and, in a command, $NAME. */
function unitWord(text: string): string {
  return `"${text.replaceAll(/[\\"]/g, '\\$&').replaceAll(/[%$]/g, '$&$&')}"`;
}

/** Every login node reads the units in a shared home, so these say which one they are for. */
export function systemdUnits(launcher: string, host: string): Units {
  const head = ['# Written by `studyq engine install`.', '[Unit]'];
  const about = ['Description=Start the studyq engine if studies are unfinished', `ConditionHost=${host}`, ''];
  const service = [
    '[Service]',
    `ExecStart=/bin/sh ${unitWord(launcher)} stay`,
    '# Trials that run on this machine must outlive the engine that started them.',
    'KillMode=process',
    'LogLevelMax=notice',
  ];
  const timer = [
    '[Timer]',
    'OnActiveSec=1s',
    'OnUnitInactiveSec=1min',
    'AccuracySec=5s',
    '',
    '[Install]',
    'WantedBy=timers.target',
  ];
  const unit = (lines: string[]): string => `${[...head, ...about, ...lines].join('\n')}\n`;
  return { service: unit(service), timer: unit(timer) };
}
