const [WIDTH, HEIGHT] = [760, 400];
const FRAME = { left: 56, right: 650, top: 44, bottom: 350 };
const COLOURS = { auto: '#0b5cad', tpe: '#3f9bd1', 'Optuna TPE': '#c77700', 'Optuna GP': '#b3412e', random: '#6b6b6b' };
const LINE_HEIGHT = 15;

/** An SVG of lines of [trials, value] points, on a logarithmic scale, each labelled at its end. */
export function plot(title, lines) {
  const points = lines.flatMap((line) => line.points).filter(([, value]) => Number.isFinite(value));
  const logs = points.map(([, value]) => Math.log10(value));
  const [low, high] = [Math.floor(Math.min(...logs)), Math.ceil(Math.max(...logs))];
  const most = Math.max(...points.map(([trials]) => trials));
  const x = (trials) => Math.round(FRAME.left + (trials / most) * (FRAME.right - FRAME.left));
  const y = (value) => Math.round(FRAME.top + ((high - Math.log10(value)) / (high - low)) * (FRAME.bottom - FRAME.top));
  const text = (left, top, words, anchor, fill = '#333') =>
    `<text x="${left}" y="${top}" text-anchor="${anchor}" fill="${fill}">${words}</text>`;
  const grid = Array.from({ length: high - low + 1 }, (_, i) => Number(`1e${low + i}`)).flatMap((value) => [
    `<path d="M${FRAME.left} ${y(value)}H${FRAME.right}" stroke="#ddd"/>`,
    text(FRAME.left - 8, y(value) + 4, value, 'end'),
  ]);
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) =>
    text(x(share * most), FRAME.bottom + 18, share * most, 'middle'),
  );
  let labelTop = 0;
  const curves = lines
    .toSorted((a, b) => b.points.at(-1)[1] - a.points.at(-1)[1])
    .flatMap(({ label, points: own }) => {
      const path = own
        .filter(([, value]) => Number.isFinite(value))
        .map(([trials, value]) => `${x(trials)},${y(value)}`);
      const dashes = label === 'auto' || label === 'tpe' ? '' : ' stroke-dasharray="6 3"';
      labelTop = Math.max(labelTop + LINE_HEIGHT, y(own.at(-1)[1]) + 4);
      return [
        `<polyline points="${path.join(' ')}" fill="none" stroke="${COLOURS[label]}" stroke-width="2.5"${dashes}/>`,
        text(FRAME.right + 8, labelTop, dashes ? label : `studyq ${label}`, 'start', COLOURS[label]),
      ];
    });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" font-family="sans-serif" font-size="13">`,
    `<title>${title}</title>`,
    `<rect width="${WIDTH}" height="${HEIGHT}" fill="white"/>`,
    text(FRAME.left, 24, title, 'start'),
    ...grid,
    ...ticks,
    text(x(most / 2), HEIGHT - 12, 'trials', 'middle'),
    ...curves,
    '</svg>\n',
  ].join('\n');
}
