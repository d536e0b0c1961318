import {age} from './dom.js';
import * as panels from './panels.js';
import {pools} from './pools.js';

const byId = (id) => document.getElementById(id);
const filter = byId('filter');
const drawn = new Map();
let frame;

// draw leaves a section alone while its data is the same, which keeps selections and tooltips.
function draw(id, render, data) {
  const key = JSON.stringify(data);
  if (drawn.get(id) === key) return;
  drawn.set(id, key);
  byId(id).replaceChildren(...render(data).filter(Boolean));
}

// narrow keeps what matches the filter. A member's whole name picks that member alone.
function narrow(text) {
  if (!text) return frame;
  const has = (...values) => values.some((value) => value.toLowerCase().includes(text));
  const labelled = (m) => has(m.name, ...Object.entries(m.labels ?? {}).map((pair) => pair.join('=')));
  const exact = frame.members.filter((m) => m.name === text);
  const members = exact.length > 0 ? exact : frame.members.filter(labelled);
  const names = new Set(members.map((m) => m.name));
  const inPool = (namespace, name) => has(`${namespace}/${name}`);
  const onMembers = (p) => ({...p, members: p.members.filter((share) => names.has(share.name))});
  const claims = frame.claims.filter((c) => inPool(c.namespace, c.pool) || has(c.name) || c.members?.some((m) => names.has(m)));
  return {
    problems: frame.problems.filter((p) => (p.kind === 'Member' ? names.has(p.name) : inPool(p.namespace, p.name))),
    pools: frame.pools.flatMap((p) => (inPool(p.namespace, p.name) ? [p] : [onMembers(p)].filter((q) => q.members.length > 0))),
    members: members.length > 0 ? members : frame.members,
    claims,
    waitingClaims: claims.length,
    moves: frame.moves.filter((m) => inPool(m.namespace, m.pool) || names.has(m.from) || names.has(m.to)),
  };
}

function render() {
  if (!frame) return;
  const sum = (field) => frame.pools.reduce((total, p) => total + p[field], 0);
  const view = narrow(filter.value.trim().toLowerCase());
  byId('scope').textContent = frame.scope;
  document.title = frame.problems.length > 0 ? `(${frame.problems.length}) Atoll` : 'Atoll';
  draw('totals', panels.totals, {
    members: frame.members.length, healthy: frame.members.filter((m) => m.health === 'Healthy').length,
    ready: sum('ready'), desired: sum('desired'), idle: sum('idle'), claimed: sum('claimed'), waiting: frame.waitingClaims,
  });
  draw('problems', panels.problems, {list: view.problems, notes: frame.notes ?? []});
  draw('pools', pools, view.pools);
  draw('members', panels.members, view.members);
  draw('claims', panels.claims, {list: view.claims, total: view.waitingClaims});
  draw('moves', panels.moves, view.moves);
}

function setStale(text) {
  document.body.classList.toggle('stale', Boolean(text));
  byId('link').textContent = text ? 'Out of date' : 'Live';
  byId('stale').hidden = !text;
  byId('stale').textContent = text;
}

const events = new EventSource('events');
events.onmessage = (event) => {
  frame = JSON.parse(event.data);
  setStale(frame.stale && `The API server does not answer, so this is the last that was known. ${frame.stale}`);
  render();
};
events.onerror = () => setStale('atoll ui has stopped, so this is the last that was known. The page resumes when it runs again.');

filter.addEventListener('input', render);
document.addEventListener('click', (event) => {
  const name = event.target.closest('[data-filter]')?.dataset.filter;
  if (!name) return;
  filter.value = filter.value === name ? '' : name;
  render();
});
setInterval(() => {
  for (const time of document.querySelectorAll('time')) time.textContent = age(time.dateTime);
}, 1000);
