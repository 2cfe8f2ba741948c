// The controls, and following a live lab.

const stillness = matchMedia('(prefers-reduced-motion: reduce)');
let scene, timeline, position = 1, playing = false, following = false, touched = false, lastFrame = 0, frameAsked = false;

// viewAt is what there is to draw at an instant.
function viewAt(now) {
  const chosen = byId('route').value, all = scene.routes ?? [], ofStep = all.filter(r => r.step === now.step);
  const owned = ofStep.filter(r => r.owns);
  return {
    moment: scene.moments.findLast(m => hasPassed(m, now)) ?? scene.moments[0],
    faults: (scene.faults ?? []).filter(f => hasPassed(f.from, now) && !(f.until && hasPassed(f.until, now))),
    routes: chosen === 'none' ? [] : all[chosen]?.step === now.step ? [all[chosen]] : owned.length ? owned : ofStep.slice(0, 1),
    owned,
  };
}

function headline({moment, faults, owned}) {
  const words = [];
  if (scene.space === 'ring') words.push(moment.rings ? plural(moment.rings, 'ring') : 'No ring yet');
  else words.push(`${plural([...'oABCDE'].reduce((sum, mark) => sum + (moment.tally[mark] ?? 0), 0), 'node')} running`);
  if (owned.length) words.push(`key ${owned[0].owns} has ${owned.length < 8 ? plural(owned.length, 'owner') : 'many owners'}`);
  else if (faults.length) words.push(faults.at(-1).text);
  else words.push(troubles(moment));
  return words.filter(Boolean).join(' · ');
}

// draw shows the present position, with nodes moved by some share of their way.
function draw(share) {
  const now = timeline.instant(position), view = viewAt(now), step = timeline.steps[now.step], motion = {share: stillness.matches ? 1 : share};
  byId('headline').textContent = headline(view);
  byId('clock').textContent = seconds(now.at);
  byId('doing').textContent = step ? `step ${now.step + 1}: ${step.text}` : 'the lab is starting';
  byId('slider').value = 1000 * position;
  byId('slider').ariaValueText = `${seconds(now.at)}, ${headline(view)}`;
  byId('cursor').style.left = `${100 * position}%`;
  byId('play').textContent = playing ? 'Pause' : 'Play';
  byId('follow').hidden = following || !scene.live;
  for (const band of document.querySelectorAll('[data-step]')) band.classList.toggle('current', +band.dataset.step === now.step);
  if (scene.space) drawRing(scene, view, motion);
  drawMap(scene, view);
  drawLegend(scene, view);
  drawJournal(scene, now);
  if ((playing || motion.more) && !frameAsked) {
    frameAsked = true;
    lastFrame = performance.now();
    requestAnimationFrame(animate);
  }
}

function animate() {
  const passed = performance.now() - lastFrame, whole = Math.min(60_000, Math.max(10_000, 2500 * timeline.steps.length));
  frameAsked = false;
  if (playing) position = Math.min(1, position + passed / whole);
  playing &&= position < 1;
  draw(1 - Math.exp(-passed / 130));
}

function seek(to) {
  position = to;
  following = false;
  touched = true;
  draw(0);
}

// show takes a scene from a page: this one, or a newer one of a live lab.
function show(page) {
  const now = timeline?.instant(position), routesBefore = scene?.routes?.length;
  scene = JSON.parse(page.getElementById('scene').textContent);
  timeline = new Timeline(scene);
  if (now && !following) position = timeline.position(now);
  byId('routes').hidden = !scene.routes;
  if (scene.routes && scene.routes.length !== routesBefore) {
    const chosen = byId('route').value || 'step';
    const steps = Map.groupBy(scene.routes.map((route, value) => ({...route, value})), route => route.step);
    byId('route').replaceChildren(html('option', {value: 'step'}, 'one of each step'), html('option', {value: 'none'}, 'none'),
      ...[...steps].map(([step, routes]) => html('optgroup', {label: `${step + 1}. ${timeline.steps[step]?.label}`}, ...routes.map(r => html('option', {value: r.value}, r.text)))));
    byId('route').value = chosen;
  }
  drawLanes(scene, timeline);
}

// linkedStep is the step that the address names, as #step=4 or #step=merge, or else -1.
function linkedStep() {
  const name = new URLSearchParams(location.hash.slice(1)).get('step');
  return timeline.steps.findIndex((s, i) => s.label === name || `${i + 1}` === name);
}

// opening is the step that tells most: the first that failed, or else the first to end with the most rings.
function opening() {
  const rings = timeline.steps.map((_, i) => viewAt(timeline.instant(timeline.endOf(i))).moment.rings), most = Math.max(...rings);
  return [linkedStep(), timeline.steps.findIndex(s => s.class === 'fail'), most > 1 ? rings.indexOf(most) : -1].find(step => step >= 0);
}

async function followLab() {
  while (scene.live) {
    await new Promise(resolve => setTimeout(resolve, 250));
    const response = await fetch('?again').catch(() => null), text = await response?.text().catch(() => null);
    if (!text) {
      document.querySelector('.verdict').textContent = 'Lab gone';
      return;
    }
    if (!response.ok) continue;
    const page = new DOMParser().parseFromString(text, 'text/html');
    for (const id of ['verdict', 'charts', 'steps']) {
      if (!byId(id).isEqualNode(page.getElementById(id))) byId(id).replaceWith(page.getElementById(id));
    }
    show(page);
    draw(0);
  }
}

byId('slider').oninput = event => seek(event.target.value / 1000);
byId('slider').onkeydown = event => { // arrows go from one step's end to the next's
  const ends = timeline.steps.map((_, i) => timeline.endOf(i));
  const to = {ArrowRight: ends.find(end => end > position), ArrowLeft: ends.findLast(end => end < position)}[event.key];
  if (to === undefined) return;
  event.preventDefault();
  seek(to);
};
byId('lanes').onclick = event => event.target.dataset.step && seek(timeline.endOf(+event.target.dataset.step));
byId('play').onclick = () => {
  playing = !playing;
  seek(playing && (position >= 1 || !touched) ? 0 : position);
};
byId('follow').onclick = () => {
  [following, playing, position] = [true, false, 1];
  draw(0);
};
byId('route').onchange = event => {
  const route = scene.routes[event.target.value];
  if (timeline.steps[route?.step]) seek(timeline.endOf(route.step));
  else draw(0);
};
byId('filter').oninput = () => draw(0);
byId('present').hidden = !document.fullscreenEnabled;
byId('present').onclick = () => document.fullscreenElement ? document.exitFullscreen() : byId('stage').requestFullscreen();
onhashchange = () => {
  if (linkedStep() < 0) return;
  seek(timeline.endOf(linkedStep()));
  byId('stage').scrollIntoView({block: 'nearest'});
};

show(document);
following = scene.live;
if (!following && opening() !== undefined) position = timeline.endOf(opening());
draw(1);
onresize = () => {
  drawLanes(scene, timeline);
  draw(0);
};
followLab();
