import {attention, firstStep, notes} from './attention.js';
import {claimBadges, claims, pods, teams} from './claims.js';
import {el} from './dom.js';
import {explanation} from './explanation.js';
import {claimFigures, fleetFigures, memberFigures, poolFigures} from './figures.js';
import {history, moves} from './history.js';
import {section} from './lists.js';
import {memberBadges, members} from './members.js';
import {poolBadges, pools, shares} from './pools.js';
import {fullName, span, why} from './text.js';

export const titleOf = ({subject}) => (subject ? `${subject.kind} ${fullName(subject.namespace, subject.name)}` : 'Fleet');

function heading(view) {
  const {subject} = view;
  const title = el(subject ? 'h1' : 'h1.unseen', {tabindex: -1}, titleOf(view));
  if (!subject) return title;
  return el('div.title', {}, el('a', {href: '/'}, '← Fleet'),
    el('div.line', {}, title,
      subject.pool && poolBadges(subject.pool), subject.member && memberBadges(subject.member), subject.claim && claimBadges(subject.claim)),
    subject.missing && el('p.card', {id: 'missing'}, subject.missing));
}

function figures(view, trusted) {
  const {pool, member, claim} = view.subject ?? {};
  return [view.totals && fleetFigures(view, trusted), pool && poolFigures(pool), member && memberFigures(member, view.gateway), claim && claimFigures(claim, view.now)];
}

const advice = (steps) => steps && section('next', 'What to do next', '', el('ul.card.list', {}, steps.map((step) => el('li', {}, step))));

function memberFacts({member, conditions}, now) {
  const fact = (name, text) => text && el('li', {'data-key': name}, el('b', {}, name), ' ', el('span.quiet', {}, text));
  return member && section('facts', 'State', '', el('ul.card.list', {},
    conditions?.map((c) => fact(c.type, `${c.status} for ${span(c.lastTransitionTime, now)}. ${why(c)}`)),
    fact('Agent', member.agentVersion), fact('Labels', member.labels.join(', ') || 'none')));
}

// pageOf lays a view out. It is not trusted while it is out of date or the hub is not deciding.
export function pageOf(view, trusted) {
  const {subject = {}} = view;
  return [
    heading(view), figures(view, trusted),
    el('div.column', {id: 'wide'},
      firstStep(view.step), attention(view, trusted), notes(view.notes), advice(subject.next),
      view.history && !view.step && history(view.history),
      view.pools && pools(view.pools), view.shares && shares(view.shares, subject), view.pods && pods(view.pods)),
    el('div.column', {id: 'narrow'},
      memberFacts(subject, view.now), view.members && members(view.members, view.gateway), view.claims && claims(view.claims, view),
      view.teams && teams(view.teams), view.moves && moves(view.moves, view.now)),
    subject.explanation && explanation(subject.explanation),
  ];
}
