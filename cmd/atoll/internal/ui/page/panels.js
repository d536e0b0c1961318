import {count, el, number, since, some, why} from './dom.js';

// Above this many members each is a tile, and only those with something to say are listed.
const maxListed = 12;

const panel = (title, note, items, empty) => [
  el('div.heading', {}, el('h2', {}, title), el('span.quiet.summary', {}, note)),
  el('div.card.list', {}, items.some(Boolean) ? items : el('p.quiet', {}, empty)),
];

export function totals(t) {
  const figure = (value, label, alarming) => el(`div.card${alarming ? '.alarm' : ''}`, {}, el('b', {}, value), label);
  return [
    figure(`${number(t.healthy)} / ${number(t.members)}`, 'members healthy', t.healthy < t.members),
    figure(`${number(t.ready)} / ${number(t.desired)}`, 'replicas ready', t.ready < t.desired),
    figure(number(t.idle), 'idle'),
    figure(number(t.claimed), 'claimed'),
    figure(number(t.waiting), t.waiting === 1 ? 'Claim waiting' : 'Claims waiting', t.waiting > 0),
  ];
}

export function problems({list, notes}) {
  // Members that fail for one reason are one line, so that an outage does not push the Pools off the screen.
  const groups = Map.groupBy(list, (p, i) => (p.kind === 'Member' ? p.reason : i));
  const line = ([p, ...rest]) => {
    const others = rest.length + (p.others ?? 0);
    return el('p', {},
      el('b', {}, `${p.kind} ${[p.namespace, p.name].filter(Boolean).join('/')}`),
      others > 0 && ` and ${number(others)} more`, ' ',
      el('span.badge.bad', {}, p.reason), ' ', el('span.quiet', {}, p.message));
  };
  return [
    ...(list.length > 0 ? panel('Needs attention', '', some([...groups.values()], 8, line)) : []),
    ...notes.map((note) => el('p.quiet', {}, note)),
  ];
}

export function members(list) {
  const labels = (m) => Object.entries(m.labels ?? {}).filter(([key]) => key !== 'atoll.dev/member').map((pair) => pair.join('='));
  const nodes = (m) => `${m.readyNodes}/${m.nodes} nodes`;
  const tip = (m) => [`${m.name}: ${m.health}, ${nodes(m)}`, m.use, why(m), ...labels(m)].filter(Boolean).join('\n');
  const row = (m) => el('p.line', {'data-member': m.name, title: tip(m)},
    el(`i.dot.${m.health}`, {}), el('button.name', {'data-filter': m.name}, m.name),
    m.health !== 'Healthy' && el(`span.badge.${m.health === 'Degraded' ? 'warn' : 'bad'}`, {}, m.health),
    m.use && el('span.badge', {}, m.use),
    el('span.quiet.labels', {}, labels(m).join(' ')), el('span.quiet', {}, nodes(m)));
  if (list.length <= maxListed) return panel('Members', '', list.map(row), 'No Members.');

  const order = ['Down', 'Silent', 'Degraded', 'Healthy'];
  const notable = list.filter((m) => m.health !== 'Healthy' || m.use).sort((a, b) => order.indexOf(a.health) - order.indexOf(b.health));
  const tile = (m) => el(`button.square.${m.health}${m.use ? '.resting' : ''}`, {'data-filter': m.name, title: tip(m)});
  return panel('Members', count(list.length, 'member'), [el('div.tiles', {}, list.map(tile)), ...some(notable, 6, row)]);
}

export function claims({list, total}) {
  const row = (c) => el('div', {'data-claim': `${c.namespace}/${c.name}`},
    el('p.line', {}, el('b', {}, c.name), el('span.badge.warn', {}, c.reason),
      el('span.quiet.labels', {}, `${c.bound} of ${c.wanted} from ${c.namespace}/${c.pool}`), since(c.created)),
    el('p.quiet', {}, c.message));
  return panel('Waiting Claims', total > 1 && 'oldest first', some(list, 5, row, total), 'No Claim is waiting.');
}

export function moves(list) {
  const row = (m) => el('div.move', {},
    since(m.time),
    el('div', {},
      el('p.line', {}, el('b', {}, `${m.from} → ${m.to}`), el('span.badge', {}, m.reason)),
      el('p.quiet', {}, `${count(m.replicas, 'replica')} of ${m.namespace}/${m.pool}`)));
  return panel('Moves', list.length > 1 && 'newest first', some(list, 16, row), 'Nothing has moved.');
}
