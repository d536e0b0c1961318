import {el, number, some, why} from './dom.js';

const states = ['claimed', 'idle', 'starting', 'lost'];
// Above this many members a Pool shows a tile for each, and rows only for those with something to say.
const maxRows = 12;
const maxNotable = 5;
const maxPools = 40;

const size = (share) => Math.max(share.desired, states.reduce((sum, state) => sum + share[state], 0));
const describe = (share) => states.map((state) => `${share[state]} ${state}`).join(', ');

function bar(share, scale) {
  const parts = states.filter((state) => share[state] > 0).map((state) => {
    const part = el(`i.${state}`, {});
    part.style.flexBasis = `${100 * share[state] / scale}%`;
    return part;
  });
  return el('div.bar', {role: 'img', 'aria-label': describe(share)}, parts);
}

function rows(shares, scale) {
  const row = (share) => el('tr', {'data-member': share.name},
    el('th', {scope: 'row'}, share.name),
    el('td.wide', {}, bar(share, scale)),
    ['desired', ...states].map((state) => el(`td.n.n-${state}${share[state] ? '' : '.zero'}`, {}, number(share[state]))),
    el('td.reason', {title: share.message}, share.reason));
  return el('table', {},
    el('thead', {}, el('tr', {}, el('th', {}, 'member'), el('td', {}),
      ['desired', ...states].map((state) => el('th.n', {}, state)), el('td', {}))),
    el('tbody', {}, shares.map(row)));
}

function tiles(shares, scale) {
  return el('div.tiles', {}, shares.map((share) => el(`button.tile${share.reason ? '.noted' : ''}`, {
    'data-filter': share.name,
    title: [`${share.name}: ${describe(share)}`, why(share)].filter(Boolean).join('\n'),
  }, bar(share, scale))));
}

function pool(p) {
  const scale = Math.max(1, ...p.members.map(size));
  const crowded = p.members.length > maxRows;
  const notable = p.members.filter((s) => s.reason || s.lost).sort((a, b) => b.lost - a.lost);
  const listed = crowded ? notable.slice(0, maxNotable) : p.members;
  return el('article.card', {'data-pool': `${p.namespace}/${p.name}`},
    el('div.heading', {},
      el('h3', {}, el('span.quiet', {}, `${p.namespace}/`), p.name),
      el(`span.badge.${p.healthy ? 'good' : 'warn'}`, {}, p.healthy ? 'Ready' : p.reason),
      p.activity && p.activity !== p.reason && el('span.badge', {}, p.activity),
      el('span.quiet.summary', {}, [
        `${number(p.ready)} of ${number(p.desired)} ready`,
        p.waiting && `${number(p.waiting)} waited for`,
        p.unplaced && `${number(p.unplaced)} unplaced`,
      ].filter(Boolean).join(' · '))),
    crowded && tiles(p.members, scale),
    listed.length > 0 && rows(listed, scale),
    crowded && notable.length > maxNotable && el('p.quiet.more', {}, `and ${notable.length - maxNotable} more, underlined above`),
    p.members.length === 0 && el('p.quiet', {}, 'No member may hold its replicas.'));
}

export function pools(list) {
  const troubledFirst = [...list].sort((a, b) => a.healthy - b.healthy);
  return [
    el('div.heading', {}, el('h2', {}, 'Pools'),
      el('span.legend', {}, states.map((state) => el('span', {}, el(`i.${state}`, {}), state)))),
    ...some(troubledFirst, maxPools, pool),
    list.length === 0 && el('p.card.quiet', {}, 'No Pools.'),
  ];
}
