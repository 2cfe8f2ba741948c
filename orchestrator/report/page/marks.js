// Drawing that both pictures share. Users' text enters the page only as text nodes.

const byId = id => document.getElementById(id);
const plural = (n, noun) => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;

function filled(node, attributes = {}, ...children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, ...rest) => filled(document.createElement(tag), ...rest);
const svg = (tag, ...rest) => filled(document.createElementNS('http://www.w3.org/2000/svg', tag), ...rest);
const label = ([x, y], text, kind = '') => svg('text', {x, y, class: kind}, text);

// Each shape gives the path of a mark of radius r around the current point.
const disc = r => `m${-r},0a${r},${r} 0 1 0 ${2 * r},0a${r},${r} 0 1 0 ${-2 * r},0`;
const square = r => `m${-0.9 * r},${-0.9 * r}h${1.8 * r}v${1.8 * r}h${-1.8 * r}z`;
const diamond = r => `m0,${-1.25 * r}l${1.25 * r},${1.25 * r} ${-1.25 * r},${1.25 * r} ${-1.25 * r},${-1.25 * r}z`;
const triangle = r => `m0,${-1.3 * r}l${1.25 * r},${2.2 * r}h${-2.5 * r}z`;
const wedge = r => triangle(-r);
const tall = r => `m${-0.55 * r},${-1.3 * r}h${1.1 * r}v${2.6 * r}h${-1.1 * r}z`;
const cross = r => `m${-r},${-r}l${2 * r},${2 * r}m0,${-2 * r}l${-2 * r},${2 * r}`;
const bars = r => `m${-0.5 * r},${-r}v${2 * r}m${r},0v${-2 * r}`;
const barred = r => disc(r) + `h${2 * r}`;

// marks are in the order of drawing, and their keys are those of moment.go.
const marks = {
  j: {shape: disc, line: '#8a94a1', words: 'joining'},
  o: {shape: disc, fill: '#0072b2', words: 'running'},
  A: {shape: disc, fill: '#0072b2'},
  B: {shape: square, fill: '#e69f00'},
  C: {shape: diamond, fill: '#009e73'},
  D: {shape: wedge, fill: '#cc79a7'},
  E: {shape: tall, fill: '#56b4e9'},
  f: {shape: diamond, line: '#7a4fb5', words: 'in smaller rings'},
  s: {shape: barred, line: '#1c2430', words: 'silenced'},
  z: {shape: bars, line: '#1c2430', words: 'frozen'},
  k: {shape: cross, line: '#1c2430', words: 'dead'},
  l: {shape: triangle, fill: '#c0281c', words: 'lying'},
};
const ringMarks = 'ABCDE';

const markWords = (scene, mark) => marks[mark].words ?? `${scene.space === 'ring' ? 'ring' : 'side'} ${mark}`;

// drawMark draws one mark at many points, as a single path.
function drawMark(mark, points, r) {
  const {shape, fill, line} = marks[mark], outline = shape(r);
  return svg('path', {
    'data-mark': mark, d: points.map(([x, y]) => `M${x.toFixed(1)},${y.toFixed(1)}${outline}`).join(''),
    fill: fill ?? 'none', stroke: line ?? '#fff', 'stroke-width': line ? Math.max(1, r / 2.6) : r > 2.5 ? 0.7 : 0,
  });
}

// drawNodes draws each node that has a point, and names the one under the pointer.
function drawNodes(scene, moment, points, r) {
  const byMark = {}, tip = svg('title'), group = svg('g', {}, tip);
  points.forEach((point, i) => point && (byMark[moment.marks[i]] ??= []).push(point));
  for (const mark in marks) if (byMark[mark]) group.append(drawMark(mark, byMark[mark], r));
  group.onpointermove = event => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(group.getScreenCTM().inverse());
    const far = points.map((p, i) => p && marks[moment.marks[i]] ? Math.hypot(p[0] - at.x, p[1] - at.y) : Infinity);
    const i = far.indexOf(Math.min(...far)), node = scene.nodes[i];
    tip.textContent = [node.name, node.site, node.id && `id ${node.id}…`, markWords(scene, moment.marks[i])].filter(Boolean).join('\n');
  };
  return group;
}

// curve is the path from a to b that is pulled toward a third point, with the point halfway along it.
function curve(a, via, b) {
  return {d: `M${a}Q${via} ${b}`, middle: [0, 1].map(i => (a[i] + 2 * via[i] + b[i]) / 4), heading: Math.atan2(b[1] - a[1], b[0] - a[0])};
}

function arrowhead({middle, heading}, fill) {
  return svg('path', {d: 'M6,0L-5,4.5V-4.5z', fill, transform: `translate(${middle}) rotate(${heading * 180 / Math.PI})`});
}

// drawRoute draws a route's hops, each bent toward the point that via gives.
function drawRoute(route, points, via) {
  const group = svg('g', {class: 'path'}), stops = route.path.map(node => points[node]).filter(Boolean);
  stops.slice(1).forEach((to, i) => {
    const hop = curve(stops[i], via(stops[i], to), to);
    group.append(svg('path', {class: 'route', d: hop.d}));
    if (Math.hypot(to[0] - stops[i][0], to[1] - stops[i][1]) > 24) group.append(arrowhead(hop, '#1c2430'));
  });
  return group;
}

const halo = ([cx, cy], r) => svg('circle', {class: 'halo', cx, cy, r: r + 6});

function drawLegend(scene, {moment, faults, routes}) {
  const entry = (text, ...sample) => html('li', {}, svg('svg', {viewBox: '-11 -8 22 16'}, ...sample), text);
  const entries = Object.keys(marks).filter(mark => moment.tally[mark]).map(mark =>
    entry(`${markWords(scene, mark)}: ${plural(moment.tally[mark], 'node')}`, drawMark(mark, [[0, 0]], 5)));
  for (const fault of faults.filter(f => f.links).slice(0, 3)) {
    entries.push(entry(fault.text + (fault.sample ? ' (some links drawn)' : ''), drawLink(fault, [-11, 0], [0, 0], [11, 0])));
  }
  if (routes.some(r => r.answer >= 0)) entries.push(entry(routes[0].owns ? 'owner' : 'answered', halo([0, 0], 0)));
  if (scene.nodes.length < scene.total) entries.push(html('li', {}, `${plural(scene.nodes.length, 'node')} drawn`));
  byId('legend').replaceChildren(...entries);
}
