import {el} from './dom.js';

const grouped = new Intl.NumberFormat('en-US');
const timeOfDay = new Intl.DateTimeFormat(undefined, {timeStyle: 'medium'});
const dateAndTime = new Intl.DateTimeFormat(undefined, {dateStyle: 'medium', timeStyle: 'medium'});

export const number = (n) => grouped.format(n ?? 0);
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;
export const why = ({reason, message}) => [reason, message].filter(Boolean).join(': ');
export const fullName = (namespace, name) => [namespace, name].filter(Boolean).join('/');

// clock writes the time of day, with the date unless that is today's.
export function clock(time) {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? timeOfDay : dateAndTime).format(date);
}

// span writes the time between two moments, as kubectl does.
export function span(from, to) {
  const seconds = Math.max(0, Math.floor((new Date(to) - new Date(from)) / 1000));
  const [unit, size] = [['d', 86400], ['h', 3600], ['m', 60]].find(([, length]) => seconds >= 2 * length) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

// Ages count from the view's own time, which is the API server's, so the browser's clock need not be right.
export const ago = (time, now) => el('time', {datetime: time}, `${span(time, now)} ago`);

export const badge = (text, tone = '') => text && el(`span.badge.${tone}`, {}, text);

// dotted puts a dot between the parts that are there.
export const dotted = (...parts) => parts.filter(Boolean).flatMap((part, i) => (i > 0 ? [' · ', part] : [part]));
