import {poolLink, timeLeft} from './claims.js';
import {el} from './dom.js';
import {connections} from './members.js';
import {surplus} from './pools.js';
import {clock, count, dotted, number, span} from './text.js';

// figure is one large number. The detail under it says in words whatever its colour says.
const figure = (label, value, detail, alarming) => el(`li.card.${alarming ? 'alarm' : ''}`, {'data-key': label},
  el('b', {}, value), el('span', {}, label), el('span.small', {}, detail));

const row = (...figures) => el('ul', {id: 'totals'}, figures);

const ready = (r) => figure('replicas ready', `${number(r.desired - (r.short ?? 0))} / ${number(r.desired)}`,
  dotted(r.short && `${number(r.short)} short`, r.lost && `${number(r.lost)} lost`, surplus(r) && `${number(surplus(r))} surplus`), r.short > 0);

const idle = (r) => figure('idle', number(r.idle), r.starting > 0 && `${number(r.starting)} starting`);

const claimed = (r) => figure('claimed', number(r.claimed), dotted(r.busy && `${number(r.busy)} busy`, r.lostClaimed && `${number(r.lostClaimed)} lost`));

function waiting({waiting: replicas, waitingClaims = 0, claimsUnderRepair = 0, waitingElsewhere}) {
  const asking = waitingClaims - claimsUnderRepair;
  return figure('waited for', number(replicas), dotted(
    asking && `by ${count(asking, 'Claim')}`, waitingElsewhere && `${number(waitingElsewhere)} by Claims elsewhere`,
    claimsUnderRepair && `${count(claimsUnderRepair, 'Claim')} under repair`), replicas > 0);
}

export function fleetFigures({totals: t, members, pools}, trusted) {
  const unhealthy = t.members - t.healthyMembers;
  const detail = dotted(unhealthy && `${number(unhealthy)} not healthy`, !trusted && 'when last known');
  return row(members && figure('members healthy', `${number(t.healthyMembers)} / ${number(t.members)}`, detail, unhealthy > 0),
    pools && [ready(t), idle(t)], claimed(t), waiting(t));
}

export const poolFigures = (p) => row(ready(p), idle(p), claimed(p), waiting(p), p.unplaced > 0 && figure('unplaced', number(p.unplaced), '', true));

export function memberFigures(m, gateway) {
  const silent = m.health === 'Silent';
  const detail = dotted(m.suspectedNodes && `${number(m.suspectedNodes)} suspected`, silent && 'when it last reported');
  return row(figure('nodes ready', `${number(m.readyNodes)} / ${number(m.nodes)}`, detail, m.health !== 'Healthy'),
    ready(m.replicas), idle(m.replicas), claimed(m.replicas), gateway && figure('gateways connected', connections(m, gateway)));
}

export function claimFigures(c, now) {
  const left = timeLeft(c, now);
  return row(figure('replicas held', `${number(c.bound)} / ${number(c.wanted)}`, ['from ', poolLink(c)], c.lacks > 0),
    figure('lost', number(c.lost), c.lastLoss?.reason, c.lost > 0),
    figure('old', span(c.created, now), `made at ${clock(c.created)}`),
    left && figure('until it expires', left, `at ${clock(c.expiresAt)}`));
}
