// The timeline. Steps last from no time to hours, so each has room for its name and then a share by
// its length; inside a step, time is even. An instant is a step and a time; a position runs from 0 to 1.

class Timeline {
  constructor(scene) {
    this.steps = scene.steps ?? [];
    const weights = this.steps.map(s => Math.sqrt(Math.max(s.end - s.start, 0))), total = weights.reduce((a, b) => a + b, 0);
    this.edges = [0];
    for (const w of weights) this.edges.push(this.edges.at(-1) + (total ? 0.55 / weights.length + 0.45 * w / total : 1 / weights.length));
    this.end = {step: this.steps.length - 1, at: scene.end};
  }

  instant(position) {
    if (position >= 1 || !this.steps.length) return this.end;
    const step = Math.min(this.edges.findLastIndex(edge => edge <= position), this.steps.length - 1), {start, end} = this.steps[step];
    const part = (position - this.edges[step]) / (this.edges[step + 1] - this.edges[step]);
    return {step, at: part < 0.85 ? start + (end - start) * part / 0.85 : end}; // a step's outcome stands for a while
  }

  position({step, at}) {
    if (!this.steps[step]) return step < 0 ? 0 : 1;
    const {start, end} = this.steps[step], part = end > start ? Math.max(0, Math.min(1, (at - start) / (end - start))) : 0;
    return this.edges[step] + 0.85 * part * (this.edges[step + 1] - this.edges[step]);
  }

  endOf(step) {
    return step === this.steps.length - 1 ? 1 : 0.07 * this.edges[step] + 0.93 * this.edges[step + 1];
  }
}

const hasPassed = (then, now) => then.step < now.step || then.step === now.step && then.at <= now.at;
const troubles = ({tally}) => [...'kzl'].filter(mark => tally[mark]).map(mark => `${tally[mark]} ${marks[mark].words}`).join(', ');
const seconds = at => `${at.toFixed(1)} s`;

function drawLanes(scene, timeline) {
  const lanes = [], {edges, steps} = timeline;
  const lane = (name, bands, kind = '') => bands.length && lanes.push(html('div', {class: `lane ${kind}`}, html('b', {title: name}, name), ...bands));
  const band = (from, to, kind, text, title = text) =>
    html('span', {class: kind, title, style: `left:${100 * from}%;width:${100 * (to - from)}%`}, to - from > 0.012 ? text : '');
  // spells gives a band to each run of moments of which describe says the same.
  const spells = (describe, kind) => {
    const starts = scene.moments.filter((m, i) => !i || describe(m) !== describe(scene.moments[i - 1]));
    return starts.flatMap((m, i) => describe(m) ? band(timeline.position(m), starts[i + 1] ? timeline.position(starts[i + 1]) : 1, kind(m), describe(m)) : []);
  };

  lane('steps', steps.map((s, i) => filled(band(edges[i], edges[i + 1], `step ${s.class}`, (s.class === 'fail' ? '✗ ' : '') + s.label, `${i + 1}. ${s.text}`), {'data-step': i})));
  lane('rings', spells(m => m.rings ? `${m.rings}` : '', m => m.rings === 1 ? 'one' : 'many'));
  const rows = []; // faults that overlap take a row each
  for (const fault of scene.faults ?? []) {
    const from = timeline.position(fault.from), to = fault.until ? timeline.position(fault.until) : 1;
    const row = rows.find(r => r.until <= from) ?? (rows.length < 4 ? rows[rows.push({bands: []}) - 1] : rows[3]);
    row.bands.push(band(from, to, 'fault', fault.text));
    row.until = to;
  }
  for (const row of rows) lane('network', row.bands);
  lane('nodes', spells(troubles, () => 'down'));
  for (const [name, batches] of Map.groupBy(scene.work ?? [], w => w.name)) {
    lane(name, batches.flatMap(({step, stretches}) => stretches.map((s, i) => {
      const from = i ? timeline.position({step, at: s.from}) : edges[step] ?? 0, to = stretches[i + 1] ? timeline.position({step, at: s.to}) : edges[step + 1] ?? 1;
      return filled(band(from, to + 0.0005, s.succeeded < s.count ? 'work' : '', '', `${s.succeeded} of ${s.count} succeeded`), {},
        html('i', {style: `height:${100 * s.succeeded / s.count}%`}));
    })), 'outcomes');
  }
  const room = 56 / byId('lanes').clientWidth, times = [];
  let free = 0;
  steps.forEach((s, i) => {
    if (edges[i] < free || edges[i] + room > 1.01) return;
    times.push(band(edges[i], free = edges[i] + room, '', seconds(s.start)));
  });
  lane('', times, 'times');
  byId('lanes').replaceChildren(...lanes);
}

let journalShown;

// drawJournal lists the latest lines up to an instant.
function drawJournal(scene, now) {
  const most = 200, wanted = byId('filter').value.toLowerCase(), list = byId('journal'), {omitted} = scene.journal;
  const lines = (scene.journal.lines ?? []).filter(l => (now.at >= scene.end && now.step === scene.steps?.length - 1 || hasPassed(l, now)) &&
    (!wanted || !l.node || `${l.node} ${l.text}`.toLowerCase().includes(wanted)));
  if (journalShown === (journalShown = `${lines.length} ${omitted} ${wanted}`)) return;
  list.replaceChildren(...lines.slice(-most).map(l =>
    html('li', {class: l.node ? '' : 'lab'}, html('span', {}, l.at.toFixed(2)), html('span', {}, l.node ?? ''), html('span', {}, l.text))));
  list.scrollTop = list.scrollHeight;
  byId('omitted').textContent = omitted ? `${plural(omitted, 'more line')} in the run folder` : '';
}
