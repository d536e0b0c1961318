import {filterText, linkTo} from './address.js';
import {el} from './dom.js';
import {pager, section} from './lists.js';
import {badge, count, fullName} from './text.js';

function group({title, reason, extent, problems}) {
  const row = (p) => el('li', {'data-key': fullName(p.namespace, p.name)}, linkTo(p.kind, p.namespace, p.name), p.message && el('span.quiet', {}, `: ${p.message}`));
  return el('li.group', {'data-key': problems.name},
    el('p.line', {}, el('b', {}, title), badge(reason, 'bad'), extent && el('span', {}, extent)),
    el('ul.small', {}, problems.rows.map(row)), pager(problems));
}

// calm is what to say of a fleet without problems. It claims no more than the view can know.
function calm(view, trusted) {
  if (!trusted) return el('p.card.quiet', {}, 'Nothing else needed attention when this was last current.');
  return el('p.card.calm', {}, view.notes ? 'Nothing that this view can see needs attention.' : 'Nothing needs attention.');
}

export function attention(view, trusted) {
  const groups = view.attention.length > 0;
  if (!groups && (view.step || view.subject && view.otherProblems === 0)) return null;
  return section('problems', 'Needs attention', groups && filterText() && 'The filter does not hide problems.',
    groups ? el('ul.card.list.alarm', {}, view.attention.map(group)) : !view.subject && calm(view, trusted),
    view.otherProblems > 0 && el('p.more', {'data-key': 'others'}, el('a', {href: '/'}, `${count(view.otherProblems, 'problem')} elsewhere in the fleet`)));
}

// notes says what the view could not look at.
export const notes = (list) => list && section('notes', 'Not shown', '', el('ul.card.list', {}, list.map((note) => el('li', {}, note))));

export const firstStep = (step) => step && section('step', 'First step', '', el('div.card', {}, el('p', {}, step.text), el('p.command', {}, el('code', {}, step.command))));
