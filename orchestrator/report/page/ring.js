// The id space as a circle, with a track for each ring. Nodes glide between tracks.

const tracks = {A: 1, B: 0.8, C: 0.66, D: 0.55, E: 0.46, f: 0.38, j: 1, o: 1};
const outerTrack = 1.1; // of nodes that are in no ring
const radii = new Map(); // where each node and track is now

// glide moves a thing part of the way to a radius, and notes whether it has further to go.
function glide(name, target, motion) {
  let radius = radii.get(name) ?? target;
  radius += (target - radius) * motion.share;
  if (Math.abs(target - radius) < 0.002) radius = target;
  else motion.more = true;
  radii.set(name, radius);
  return radius;
}

function drawRing(scene, {moment, routes}, motion) {
  const picture = byId('ring'), size = picture.clientWidth, centre = size / 2, unit = centre * 0.8;
  const at = (id, radius) => {
    const angle = 2 * Math.PI * parseInt(id.padEnd(8, '0'), 16) / 2 ** 32;
    return [centre + unit * radius * Math.sin(angle), centre - unit * radius * Math.cos(angle)];
  };
  const parts = [svg('circle', {cx: centre, cy: centre, r: unit, fill: 'none', stroke: '#dde2e8'})];
  const key = routes[0]?.key;
  for (const id of ['0000', '4000', '8000', 'c000']) parts.push(label(at(id, 1.19), id[0] + '…', 'faint'));
  for (const mark of scene.space === 'ring' ? ringMarks : '') {
    const radius = glide(mark, moment.tally[mark] ? tracks[mark] : 1, motion);
    if (!moment.tally[mark]) continue;
    parts.push(svg('circle', {'data-ring': mark, cx: centre, cy: centre, r: unit * radius, fill: 'none', stroke: marks[mark].fill, 'stroke-width': 2.5, opacity: 0.55}));
  }
  const points = scene.nodes.map((node, i) => node.id && at(node.id, glide(node.name + ' ', tracks[moment.marks[i]] ?? outerTrack, motion)));
  const r = Math.max(1.6, Math.min(7, size / 9 / Math.sqrt(scene.nodes.length)));
  const inward = (a, b) => {
    const pull = Math.min(0.75, 0.14 + Math.hypot(a[0] - b[0], a[1] - b[1]) / unit / 2.4);
    return [0, 1].map(i => (a[i] + b[i]) / 2 * (1 - pull) + centre * pull);
  };
  if (key) parts.push(svg('path', {d: `M${at(key, 0.62)}L${at(key, 1.14)}`, stroke: '#1c2430', 'stroke-dasharray': '2 3'}), label(at(key, 1.2), 'key', 'strong'));
  for (const route of routes) if (points[route.answer]) parts.push(halo(points[route.answer], r));
  parts.push(...routes.map(route => drawRoute(route, points, inward)), drawNodes(scene, moment, points, r));
  for (const route of routes) if (points[route.path[0]] && route.path[0] !== route.answer) parts.push(stop(points[route.path[0]], 0));
  if (scene.space === 'ring' && moment.rings) {
    parts.push(svg('circle', {cx: centre, cy: centre, r: unit * 0.3, fill: '#fff', opacity: 0.85}),
      filled(label([centre, centre - unit * 0.06], moment.rings, 'strong'), {'font-size': unit * 0.4}),
      filled(label([centre, centre + unit * 0.2], moment.rings === 1 ? 'ring' : 'rings', 'faint'), {'font-size': unit * 0.12}));
  }
  picture.replaceChildren(...parts);
}
