import {changed, filterText} from './address.js';
import {el, patch} from './dom.js';
import {follow} from './feed.js';
import {pageOf, titleOf} from './pages.js';
import {clock, number} from './text.js';

const byId = (id) => document.getElementById(id);
const main = document.querySelector('main');
const filter = byId('filter');

// view is the last answer, drawnPath the page that it was for, and fault why there has been none since.
let view, drawnPath, fault;
let paused = false;

const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

// The banners name times and not ages, since a screen reader reads them out again at each change.
function banners(stale) {
  const hub = view?.undecided;
  const since = view && (view.stale?.since ?? view.now);
  return [
    stale && el('p', {id: 'stale'}, el('b', {}, since ? `Out of date since ${clock(since)}. ` : 'There is nothing to show yet. '), stale.why, ' ', stale.detail),
    hub && el('p', {id: 'undecided'},
      el('b', {}, hub.since ? `Nothing has been decided since ${clock(hub.since)}. ` : 'Nothing is being decided. '),
      hub.since ? 'The hub’s controller is not working, so the figures below are as it left them, no replica moves, and no new Claim on the hub is served. ' : `${sentence(hub.message)} `,
      `${hub.remedy[0].toUpperCase()}${hub.remedy.slice(1)}`),
    paused && view && el('p', {id: 'paused'}, el('b', {}, `Paused at ${clock(view.now)}. `), 'The page does not follow the fleet until you resume.'),
  ];
}

function draw() {
  const stale = fault ?? view?.stale;
  const state = stale ? 'Out of date' : view?.undecided ? 'Not deciding' : paused ? 'Paused' : 'Live';
  const live = state === 'Live';
  document.body.classList.toggle('doubtful', !live);
  patch(byId('link'), [document.createTextNode(state)]);
  patch(byId('banners'), banners(stale));
  document.title = [!live && `${state}:`, view?.problems && `(${number(view.problems)})`, view?.subject && `${titleOf(view)} ·`, 'Atoll'].filter(Boolean).join(' ');
  if (!view) return;
  patch(byId('scope'), [document.createTextNode(view.scope)]);
  patch(main, pageOf(view, live));
}

function show(answer) {
  const moved = answer.view && drawnPath && drawnPath !== location.pathname;
  fault = answer.fault;
  if (answer.view) [view, drawnPath] = [answer.view, location.pathname];
  draw();
  if (moved) {
    // As after a real navigation, reading starts again at the top.
    scrollTo(0, 0);
    main.querySelector('h1').focus({preventScroll: true});
  }
}

const refresh = follow(show, () => !paused);

function arrive() {
  filter.value = filterText();
  return refresh();
}

filter.addEventListener('input', () => {
  history.replaceState(null, '', changed({q: filter.value}));
  refresh();
});
byId('pause').addEventListener('click', (event) => {
  paused = !paused;
  event.target.textContent = paused ? 'Resume' : 'Pause';
  refresh();
});
document.addEventListener('click', async (event) => {
  const link = event.target.closest('a[href]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const list = link.pathname === location.pathname && link.closest('.more')?.parentElement;
  history.pushState(null, '', link.href);
  await arrive();
  // Another page of a list is read from its first row.
  if (list && list.getBoundingClientRect().top < 0) list.scrollIntoView();
});
addEventListener('popstate', arrive);
// A browser slows the timers of a tab that is out of sight, so what it shows may be a minute old when it comes back.
document.addEventListener('visibilitychange', () => !document.hidden && !paused && refresh());
arrive();
