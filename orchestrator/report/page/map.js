// The nodes where they are: on the world, on the paper's plane, or with their sites in a circle.

const world = {west: -168, east: 182, north: 80, south: -57};
const namedNodes = 16; // a lab of no more has its nodes' names on the map

// ground draws what lies under the nodes, and returns it with the function that places a node.
function ground(scene, width, height) {
  if (scene.ground === 'world') {
    const kx = width / (world.east - world.west), ky = height / (world.north - world.south);
    byId('land').setAttribute('transform', `scale(${kx} ${ky}) translate(${-world.west} ${world.north})`);
    return [[], ({position: [lon, lat]}) => [((lon < world.west ? lon + 360 : lon) - world.west) * kx, (world.north - lat) * ky]];
  }
  if (scene.ground === 'plane') {
    const side = height - 16, x = (width - side) / 2;
    return [[svg('rect', {x, y: 8, width: side, height: side, fill: '#f4f6f8', stroke: '#dde2e8'})],
      ({position}) => [x + position[0] * side / 1000, 8 + side - position[1] * side / 1000]];
  }
  const apart = scene.nodes.length <= namedNodes || scene.nodes.every(node => node.site === scene.nodes[0].site);
  const spot = node => apart ? node.name : node.site;
  const spots = new Map([...new Set(scene.nodes.map(spot))].map((name, i) => [name, i]));
  return [[], node => {
    const angle = 2 * Math.PI * spots.get(spot(node)) / spots.size;
    return [width * (0.5 + 0.33 * Math.sin(angle)), height * (0.5 - 0.4 * Math.cos(angle))];
  }];
}

// spread sets nodes that share a spot around it, like a sunflower's seeds.
function spread(points, gap) {
  const taken = new Map();
  return points.map(([x, y]) => {
    const spot = `${x},${y}`, n = taken.get(spot) ?? 0;
    taken.set(spot, n + 1);
    return [x + gap * Math.sqrt(n) * Math.cos(2.4 * n), y + gap * Math.sqrt(n) * Math.sin(2.4 * n)];
  });
}

// bow bends a link to its left, so that the way there and the way back differ.
const bow = (a, b) => [(a[0] + b[0]) / 2 + (b[1] - a[1]) / 6, (a[1] + b[1]) / 2 - (b[0] - a[0]) / 6];

function drawLink(fault, from, via, to) {
  const link = curve(from, via, to), group = svg('g', {class: fault.cut ? 'cut' : ''}, svg('path', {class: fault.cut ? 'link' : 'link shaped', d: link.d}));
  if (fault.oneWay) group.append(arrowhead(link, fault.cut ? '#c0281c' : '#7a4fb5'));
  else if (fault.cut) group.append(svg('path', {d: `M${link.middle}m-2,-5l-3,10m7,0l3,-10`, stroke: '#c0281c', 'stroke-width': 1.8, transform: `rotate(${link.heading * 180 / Math.PI} ${link.middle})`}));
  return group;
}

// stop numbers a node on a route.
const stop = ([cx, cy], n) => svg('g', {}, svg('circle', {cx, cy, r: 7, fill: '#1c2430', stroke: '#fff'}), label([cx, cy], n, 'hop'));

// placeNames sets each name at the first place around its point that hides no earlier name, nor any of some points.
function placeNames(names, clear, width, away) {
  const taken = [...clear, ...names.map(name => name.point)].map(([x, y]) => ({x, y, half: 6}));
  return names.map(({point, text, kind}) => {
    const half = text.length * 4, x = Math.max(half, Math.min(width - half, point[0]));
    const places = [0, 14, 28, 42].flatMap(more => [point[1] - away - more, point[1] + away + more]);
    const y = places.find(y => y > 7 && !taken.some(t => Math.abs(t.x - x) < t.half + half && Math.abs(t.y - y) < 13)) ?? places[0];
    taken.push({x, y, half});
    return label([x, y], text, kind);
  });
}

function drawMap(scene, {moment, faults, routes}) {
  const {clientWidth: width, clientHeight: height} = byId('map'), [parts, place] = ground(scene, width, height);
  const r = Math.max(1.5, Math.min(7, width / 100, width / 18 / Math.sqrt(scene.nodes.length))), few = scene.nodes.length <= namedNodes;
  const points = spread(scene.nodes.map(place), r * (few ? 2.2 : 1.3)), names = new Map();
  for (const fault of faults) {
    for (const [from, to] of fault.links ?? []) parts.push(drawLink(fault, points[from], bow(points[from], points[to]), points[to]));
  }
  parts.push(drawNodes(scene, moment, points, r), ...routes.map(route => drawRoute(route, points, bow)));
  for (const {path, answer} of routes) {
    if (answer >= 0) {
      parts.push(halo(points[answer], 5));
      names.set(answer, {point: points[answer], text: nameAndSite(scene, answer), kind: 'strong'});
    }
    path.forEach((node, n) => parts.push(stop(points[node], n)));
  }
  scene.nodes.forEach((node, i) => few && marks[moment.marks[i]] && !names.has(i) && names.set(i, {point: points[i], text: node.name}));
  byId('on-map').replaceChildren(...parts, ...placeNames([...names.values()], routes.flatMap(route => route.path.map(node => points[node])), width, routes.length ? 21 : r + 10));
}

function nameAndSite(scene, node) {
  const {name, site} = scene.nodes[node];
  return scene.ground === 'world' ? `${name} in ${site}` : name;
}
