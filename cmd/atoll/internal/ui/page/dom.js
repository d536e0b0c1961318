// The only way that anything gets onto the page. Strings become text nodes, so markup in them stays text.
export function el(tag, attributes, ...children) {
  const [name, ...classes] = tag.split('.');
  const node = document.createElement(name);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (value) node.setAttribute(key, value);
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export const number = (n) => n.toLocaleString('en-US');
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;
export const why = ({reason, message}) => [reason, message].filter(Boolean).join(': ');

export function age(time) {
  const seconds = Math.max(0, Math.floor((Date.now() - Date.parse(time)) / 1000));
  const [unit, size] = [['d', 86400], ['h', 3600], ['m', 60]].find(([, length]) => seconds >= 2 * length) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

// since is an age that the page keeps current.
export const since = (time) => el('time', {datetime: time, title: new Date(time).toLocaleString()}, age(time));

// some renders the first few items, and says how many are left out of the total.
export function some(items, few, render, total = items.length) {
  const shown = items.slice(0, few).map(render);
  return [...shown, total > shown.length && el('p.quiet.more', {}, `and ${number(total - shown.length)} more`)];
}
