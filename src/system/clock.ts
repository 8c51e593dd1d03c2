/** ISO 8601 in this machine's zone, without naming the zone. */
export function localTime(milliseconds: number): string {
  return new Date(milliseconds - new Date(milliseconds).getTimezoneOffset() * 60_000).toISOString().slice(0, -1);
}

/** For reading: 2030-01-31 18:00. */
export function localMinute(milliseconds: number): string {
  return localTime(milliseconds).slice(0, 16).replace('T', ' ');
}

/** For a file's name: 20300131-180000. */
export function timeStamp(milliseconds: number): string {
  return localTime(milliseconds).slice(0, 19).replaceAll(/[-:]/g, '').replace('T', '-');
}
