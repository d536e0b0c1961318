import {changed} from './address.js';
import {el} from './dom.js';
import {count, number} from './text.js';

// section can take the focus from a row that goes away.
export const section = (id, title, summary, ...content) => el('section', {id, tabindex: -1, 'aria-labelledby': `${id}-title`},
  el('div.heading', {}, el('h2', {id: `${id}-title`}, title), summary && el('span.summary', {}, summary)), content);

// pager opens a list, leafs through it and closes it. The link that leads on keeps its key, and so the focus.
export function pager({name, rows, total, page, skipped}) {
  const to = (key, target, text) => el('a', {href: changed({[name]: target}), 'data-key': key}, text);
  const after = total - skipped - rows.length;
  if (page === 0) return after > 0 && el('p.more', {'data-key': 'more'}, to('on', 1, `and ${number(after)} more`));
  return el('p.more', {'data-key': 'more'},
    el('span.quiet', {}, `${number(skipped + 1)} to ${number(skipped + rows.length)} of ${number(total)}`),
    page > 1 && to('back', page - 1, 'Previous'), after > 0 && to('on', page + 1, 'Next'), to(after > 0 ? 'close' : 'on', 0, 'Show fewer'));
}

// listSection says what the filter hides, so that an empty list is never taken for an empty fleet.
export function listSection(list, {title, noun, empty, summary, note}, draw) {
  const hidden = list.hidden > 0 && el('p.hidden', {'data-key': 'hidden'},
    `The filter hides ${list.total === 0 && list.hidden > 1 ? 'all ' : ''}${count(list.hidden, noun)}. `, el('a', {href: changed({q: ''})}, 'Clear the filter'));
  return section(list.name, title, summary ?? (list.total > 1 && count(list.total, noun)),
    list.total > 0 ? draw(list.rows) : !hidden && el('p.card.quiet', {}, empty),
    pager(list), hidden, note && el('p.quiet.small', {'data-key': 'note'}, note));
}

export const cardOf = (row) => (rows) => el('ul.card.list', {}, rows.map(row));
