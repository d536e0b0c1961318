import {linkTo, memberLink} from './address.js';
import {el} from './dom.js';
import {cardOf, listSection, section} from './lists.js';
import {ago, badge, clock, count, number} from './text.js';

const lines = ['idle', 'claimed', 'waiting'];

// steps draws one figure of the samples, each a unit wide, and leaves a gap where it is not known.
function steps(samples, figure, top) {
  return samples.map((sample, x) => {
    if (!sample.known) return '';
    const y = (100 - 100 * sample[figure] / top).toFixed(1);
    return `${samples[x - 1]?.known ? `V${y}` : `M${x} ${y}`}H${x + 1}`;
  }).join('');
}

function range(known, figure) {
  const values = known.map((sample) => sample[figure]);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  return least === most ? number(most) : `${number(least)} to ${number(most)}`;
}

export function history({start, stepSeconds, samples}) {
  const known = samples.filter((sample) => sample.known);
  const top = Math.max(1, ...known.flatMap((sample) => lines.map((figure) => sample[figure])));
  const timeAt = (x) => clock(Date.parse(start) + 1000 * stepSeconds * x);
  const marks = samples.flatMap(({moved}, x) => (moved ? [{moved, x}] : []));
  const moved = marks.reduce((sum, mark) => sum + mark.moved, 0);
  const label = ['Idle, claimed and waiting replicas over time', ...marks.slice(-5).map((mark) => `${count(mark.moved, 'replica')} moved at ${timeAt(mark.x)}`)];
  return section('history', 'History', `since ${timeAt(0)}`, el('div.card', {},
    el('div.chart', {},
      el('div.axis', {'aria-hidden': true}, el('span', {}, number(top)), el('span', {}, 0)),
      el('div.plot', {role: 'img', 'aria-label': label.join('; ')},
        marks.map(({x}) => el('i.mark', {style: `left: ${100 * x / samples.length}%`})),
        el('svg', {viewBox: `0 0 ${samples.length} 100`, preserveAspectRatio: 'none'},
          lines.map((figure) => el(`path.${figure}`, {d: steps(samples, figure, top)}))))),
    el('p.legend', {},
      known.length > 0 && lines.map((figure) => el('span', {'data-figure': figure},
        el('svg', {viewBox: '0 0 20 10', 'aria-hidden': true}, el(`path.${figure}`, {d: 'M0 5H20'})), `${figure} ${range(known, figure)}`)),
      moved > 0 && el('span', {'data-figure': 'moved'}, el('i.diamond', {}), `${number(moved)} moved`),
      known.length < samples.length && el('span', {}, 'Nothing is known where the lines break off.'))));
}

export function moves(list, now) {
  const row = (m) => el('li.move', {'data-key': [m.time, m.namespace, m.pool, m.from, m.to].join(' ')},
    el('p.line', {}, el('b', {}, memberLink(m.from), ' to ', memberLink(m.to)), badge(m.reason), el('span.summary', {}, ago(m.time, now))),
    el('p.quiet.small', {}, `${count(m.replicas, 'replica')} of `, linkTo('Pool', m.namespace, m.pool)));
  return listSection(list, {title: 'Moves', noun: 'move', empty: 'Nothing has moved.'}, cardOf(row));
}
