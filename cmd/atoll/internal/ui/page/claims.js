import {linkTo, memberLink} from './address.js';
import {el} from './dom.js';
import {cardOf, listSection} from './lists.js';
import {ago, badge, count, dotted, fullName, number, span} from './text.js';

const tones = {Bound: 'good', Pending: 'warn', Degraded: 'warn', Failed: 'bad'};
const ended = (c) => ['Completed', 'Failed', 'Expired'].includes(c.phase);

export const claimBadges = (c) => [
  badge(c.phase, tones[c.phase]), c.reason !== c.phase && badge(c.reason), c.undelivered && badge('Data not delivered', 'warn'), c.deleted && badge('Deleted'),
];

export const poolLink = (c) => linkTo('Pool', c.poolNamespace ?? c.namespace, c.pool, fullName(c.poolNamespace, c.pool));

export const timeLeft = (c, now) => c.expiresAt && !ended(c) && span(now, c.expiresAt);

const place = (pod) => [el('code', {}, pod.name), pod.ip && [' at ', el('code', {}, pod.ip)], ' on ', memberLink(pod.member)];

export function claims(list, view) {
  const row = (c) => el('li', {'data-key': fullName(c.namespace, c.name), 'data-claim': fullName(c.namespace, c.name)},
    el('p.line', {}, el('b', {}, linkTo('Claim', c.namespace, c.name)), claimBadges(c), el('span.summary', {}, ago(c.created, view.now))),
    el('p.quiet.small', {}, dotted([`${number(c.bound)} of ${number(c.wanted)} from `, poolLink(c)],
      c.lost > 0 && `${number(c.lost)} lost`, timeLeft(c, view.now) && `expires in ${timeLeft(c, view.now)}`, c.message)),
    c.pods.map((pod, i) => el('p.quiet.small', {'data-key': pod.name}, place(pod),
      c.morePods > 0 && i === c.pods.length - 1 && [', ', linkTo('Claim', c.namespace, c.name, `and ${number(c.morePods)} more`)])));
  const elsewhere = (view.totals ?? view.subject.pool)?.waitingElsewhere;
  const note = elsewhere > 0
    ? `Claims that were made on a member itself, or in a namespace that is not shown, wait for ${count(elsewhere, 'more replica')}.`
    : view.subject?.member && 'Claims that were made on the member itself are not listed. To see them, run atoll ui there.';
  return listSection(list, {title: 'Claims', noun: 'Claim', empty: 'There are no Claims to list here.', note}, cardOf(row));
}

export function pods(list) {
  const row = (pod) => el('li.line', {'data-key': pod.name}, el('span', {}, place(pod)),
    el('span.summary', {}, pod.role ? `role ${pod.role} of replica ${pod.replica}` : 'this replica has no Ready pod'));
  return listSection(list, {title: 'Pods', noun: 'pod', empty: 'It holds no pods.'}, cardOf(row));
}

export function teams(list) {
  const row = (t) => el('li.line', {'data-key': `${t.namespace} ${t.poolNamespace} ${t.pool}`},
    el('span', {}, el('b', {}, t.namespace), ' in ', poolLink(t)), t.held >= t.limit && badge('At its limit', 'warn'),
    el('span.summary', {}, dotted(
      t.limit === undefined ? `${number(t.held)} held, no limit` : `${number(t.held)} of ${number(t.limit)} held`,
      t.waiting && `${number(t.waiting)} waited for`)));
  return listSection(list, {title: 'Teams', noun: 'team'}, cardOf(row));
}
