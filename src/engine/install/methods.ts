/** The ways in which the engine can come back by itself. */
export const METHODS = ['systemd', 'cron', 'scrontab', 'job'] as const;
export type Method = (typeof METHODS)[number];
