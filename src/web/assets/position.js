// Where the reader is in a view: how far it has scrolled, and which link has the focus.

const main = document.querySelector('main');
// By the key of each entry in the browser's history.
const left = new Map();
let entry = null;

history.scrollRestoration = 'manual';

// A pager's links and a fold's change their addresses, so they go by what they are.
const markOf = (element) => element.dataset.step ?? element.dataset.fold ?? element.getAttribute('href');
const links = () => [...main.querySelectorAll('a[href]')];

export function position() {
  const focused = document.activeElement;
  const mark = main.contains(focused) && focused.matches('a[href]') ? markOf(focused) : null;
  const twins = links().filter((link) => markOf(link) === mark);
  return { top: scrollY, mark, twin: twins.indexOf(focused) };
}

// If the link has gone, the focus must not stay on whatever has taken its place.
export function refocus({ mark, twin }) {
  if (mark === null) return;
  const twins = links().filter((link) => markOf(link) === mark);
  const otherStep = main.querySelector('a[data-step][href]');
  const target = twins[twin] ?? twins[0] ?? (/^(Next|Previous)$/.test(mark) && otherStep);
  (target || main).focus({ preventScroll: true });
}

// For when the address has changed and the old view is still up. Returns where the reader last was at the new one.
export function leave() {
  if (entry) left.set(entry, position());
  if (!history.state?.entry) history.replaceState({ entry: `${Date.now()}.${left.size}` }, '');
  entry = history.state.entry;
  return left.get(entry);
}
