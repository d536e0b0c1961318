import {el} from './dom.js';
import {fullName} from './text.js';

// The address holds all of the page's state: its path names the subject, q is the filter, and each open list has its page.
const folders = {Pool: 'pools', Member: 'members', Claim: 'claims'};

export const filterText = () => new URLSearchParams(location.search).get('q') ?? '';

export const pathOf = (kind, namespace, name) => `/${[folders[kind], namespace, name].filter(Boolean).map(encodeURIComponent).join('/')}`;

// changed is the present address with some parameters set, and those without a value removed.
export function changed(parameters) {
  const url = new URL(location);
  for (const [name, value] of Object.entries(parameters)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  return url.pathname + url.search;
}

// linkTo leads to the page of a Pool, a member or a Claim. Other kinds have none, and stay text.
export function linkTo(kind, namespace, name, text = fullName(namespace, name)) {
  const href = pathOf(kind, namespace, name);
  return kind in folders ? el('a', {href, 'data-key': href}, text) : text;
}

export const memberLink = (name) => linkTo('Member', '', name);
