import {filterText, linkTo, memberLink, pathOf} from './address.js';
import {el} from './dom.js';
import {listSection} from './lists.js';
import {badge, count, dotted, fullName, number} from './text.js';

// A replica that is claimed and lost is drawn as lost, and not again as claimed.
const stillClaimed = (r) => r.claimed - (r.lostClaimed ?? 0);

// withheld counts the replicas that are Ready and unclaimed and yet cannot be bound, as on a suspected node.
const withheld = (r) => Math.max(0, r.ready - r.idle - stillClaimed(r));

const figures = (r) => Object.entries({claimed: stillClaimed(r), idle: r.idle, starting: r.starting, lost: r.lost});

// parts splits replicas so that each is drawn once.
const parts = (r) => [...figures(r), ...(withheld(r) > 0 ? [['withheld', withheld(r)]] : [])];

const remarks = (s) => [
  s.reason, s.short && `${number(s.short)} short`, s.lostClaimed && `${number(s.lostClaimed)} claimed and lost`, withheld(s) && `${number(withheld(s))} withheld`,
].filter(Boolean);

const drawnSize = (r) => parts(r).reduce((sum, [, n]) => sum + n, 0);
const size = (r) => Math.max(r.desired, drawnSize(r));

function describe(r) {
  const words = parts(r).map(([state, n]) => `${n} ${state}`).join(', ');
  return r.lostClaimed ? `${words} (${r.lostClaimed} of them claimed)` : words;
}

// bar is as long as the replicas that exist or are wanted. What is wanted and does not exist stays empty.
function bar(r, scale = size(r)) {
  return el('div.bar', {role: 'img', 'aria-label': describe(r), style: `width: ${100 * size(r) / Math.max(1, scale)}%`},
    parts(r).map(([state, n]) => n > 0 && el(`i.${state}`, {'data-key': state, style: `width: ${100 * n / size(r)}%`})));
}

// shareTable has a row for each share, which on a member's page is named for its Pool.
function shareTable(shares, label) {
  const scale = Math.max(...shares.map(size));
  const columns = ['desired', 'claimed', 'idle', 'starting', 'lost'];
  const cell = (role, tag, attributes, ...content) => el(tag, {role, ...attributes}, content);
  const row = (s) => cell('row', 'tr', {'data-key': fullName(s.namespace, s.pool) || s.name, 'data-member': s.name},
    cell('rowheader', 'th', {}, s.pool ? linkTo('Pool', s.namespace, s.pool) : memberLink(s.name)),
    cell('cell', 'td.wide', {}, bar(s, scale)),
    [['desired', s.desired], ...figures(s)].map(([state, n]) => cell('cell', `td.n.${n > 0 ? `n-${state}` : 'quiet'}`, {}, number(n))),
    cell('cell', 'td.reason', {}, remarks(s).map((remark) => el('span', {}, remark))));
  // The rows are laid out as grids, which in some browsers costs a table its roles unless they are spelt out.
  return cell('table', 'table.shares', {'aria-label': label},
    cell('rowgroup', 'thead', {}, cell('row', 'tr', {},
      cell('columnheader', 'th', {}, shares[0].pool ? 'Pool' : 'member'), cell('columnheader', 'th.wide', {}, el('span.unseen', {}, 'replicas')),
      columns.map((name) => cell('columnheader', 'th.n', {}, name)), cell('columnheader', 'th.reason', {}, el('span.unseen', {}, 'why')))),
    cell('rowgroup', 'tbody', {}, shares.map(row)));
}

export const poolBadges = (p) => [
  badge(p.healthy ? 'Ready' : p.reason, p.healthy ? 'good' : 'warn'),
  (p.healthy || p.activity !== p.reason) && badge(p.activity), p.undelivered && badge('Not delivered', 'warn'),
];

// surplus counts the Ready replicas that are more than their member should have.
export const surplus = (r) => Math.max(0, r.ready - r.desired + (r.short ?? 0));

function summary(p) {
  return dotted(`${number(p.desired - (p.short ?? 0))} of ${number(p.desired)} ready`,
    surplus(p) && `${number(surplus(p))} surplus`, p.busy && `${number(p.busy)} busy`,
    p.waiting && `${number(p.waiting)} waited for`, p.unplaced && `${number(p.unplaced)} unplaced`);
}

function card(p) {
  const name = fullName(p.namespace, p.name);
  const everyShare = `${pathOf('Pool', p.namespace, p.name)}?${new URLSearchParams({shares: 1, ...(p.hiddenShares > 0 && {q: filterText()})})}`;
  return el('article.card', {'data-key': name, 'data-pool': name},
    el('div.heading', {}, el('h3', {}, linkTo('Pool', p.namespace, p.name)), poolBadges(p), el('span.summary', {}, summary(p))),
    p.moreShares > 0 && bar(p),
    p.members.length > 0 ? shareTable(p.members, `Shares of ${name}`) : el('p.quiet', {}, 'No member may hold its replicas.'),
    p.moreShares > 0 && el('p.more', {'data-key': 'more'}, el('a', {href: everyShare}, `and ${number(p.moreShares)} more`)),
    p.hiddenShares > 0 && el('p.hidden', {'data-key': 'hidden'}, `The filter hides ${count(p.hiddenShares, 'member')}.`));
}

const legend = () => el('span.legend', {}, ['claimed', 'idle', 'starting', 'lost'].map((state) => el('span', {}, el(`i.${state}`, {}), state)));

export const pools = (list) => listSection(list, {title: 'Pools', noun: 'Pool', empty: 'There are no Pools.', summary: legend()}, (rows) => rows.map(card));

export function shares(list, {kind}) {
  const [title, noun] = kind === 'Pool' ? ['Members', 'member'] : ['Pools', 'Pool'];
  return listSection(list, {title, noun, empty: 'It has no share.', summary: legend()}, (rows) => el('div.card', {}, shareTable(rows, 'Shares')));
}
