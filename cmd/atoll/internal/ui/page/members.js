import {memberLink} from './address.js';
import {el} from './dom.js';
import {cardOf, listSection} from './lists.js';
import {badge, count, number} from './text.js';

const tones = {Healthy: 'good', Degraded: 'warn', Down: 'bad', Silent: 'bad'};

export const memberBadges = (m) => [
  badge(m.health, tones[m.health]), badge(m.use), m.suspectedNodes > 0 && badge(`${count(m.suspectedNodes, 'node')} suspected`, 'warn'),
];

export const connections = (m, gateway) => `${number(m.gateways)} of ${number(gateway.replicas)}`;

export function members(list, gateway) {
  const row = (m) => el('li', {'data-key': m.name, 'data-member': m.name},
    el('p.line', {}, el('b', {}, memberLink(m.name)), memberBadges(m),
      el('span.summary', {}, m.health === 'Silent' ? count(m.nodes, 'node') : `${m.readyNodes} of ${count(m.nodes, 'node')}`)),
    el('p.line', {}, el('span.quiet.small', {}, m.labels.join(', ')), gateway && el('span.summary', {}, `${connections(m, gateway)} gateways`)));
  const note = gateway && `The gateway has ${count(gateway.replicas, 'replica')} running, and ${count(gateway.connected, 'member')} connected to all of them.`;
  return listSection(list, {title: 'Members', noun: 'member', empty: 'There are no members.', note}, cardOf(row));
}
