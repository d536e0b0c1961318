import {el} from './dom.js';
import {pager, section} from './lists.js';

// Each cell names its column, for a narrow page that has no room for the table's head.
function table({title, columns, rows}) {
  const cell = (text, i) => el('td', {role: 'cell', 'data-column': text && columns[i].toLowerCase()}, text);
  return el('table', {role: 'table', 'aria-label': title},
    el('thead', {role: 'rowgroup'}, el('tr', {role: 'row'}, columns.map((name) => el('th', {role: 'columnheader'}, name.toLowerCase())))),
    el('tbody', {role: 'rowgroup'}, rows.rows.map((row) => el('tr', {role: 'row'}, row.map(cell)))));
}

const line = ([first, value]) => (value === undefined ? el('li', {}, first) : el('li.pair', {}, el('span.quiet', {}, first), el('span', {}, value)));

const block = (b) => el('li', {}, el('h3', {}, b.title), b.columns ? table(b) : el('ul', {}, b.rows.rows.map(line)), pager(b.rows));

export const explanation = ({command, blocks}) => section('explanation', 'Explanation', el('code', {}, command), el('ul.card.list', {}, blocks.map(block)));
