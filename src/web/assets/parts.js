// The pieces that views are made of. None has a listener: each control is a link, or names its parameter.

import { PAGE } from './api.js';
import { h } from './dom.js';
import { current, here, path, podPath, to } from './route.js';
import { REASONS, age, number, title } from './words.js';

export const link = (href, ...children) => h('a', { href }, children);

export const none = () => h('span.faint', '–');

export const badge = (tone, text, tip) => h(`span.badge.${tone}`, { title: tip }, text);

export function reasonBadge(reason) {
  const [text, tone, meaning] = REASONS.get(reason);
  return badge(tone, text, meaning);
}

const STATE_TONES = { Waiting: 'plain', Admitted: 'info', Placed: 'good', Leaving: 'warn', Ended: 'plain' };

// For a job or a pod.
export const stateBadge = ({ state, reason }) => (reason ? reasonBadge(reason) : badge(STATE_TONES[state], state));

// namespace/name, with the namespace in the background.
export function name(key) {
  const cut = key.indexOf('/') + 1;
  return [cut > 0 && h('span.faint', key.slice(0, cut)), key.slice(cut)];
}

export const podLink = (pod) => link(to(podPath(pod)), name(pod));

export const jobLink = (job) => (job ? link(to(path('jobs', ...job.split('/'))), name(job)) : none());

export const nodeLink = (node) => (node ? link(to(path('nodes', node)), node) : none());

export const queueLink = (queue) => (queue ? link(to('queues', { queue }), queue) : none());

export const ago = (time, summary) => h('time', { datetime: time, title: time }, age(time, summary.time));

export const heading = (text, about, ...controls) =>
  h('div.heading', h('div', h('h1', text), about && h('p', about)), h('div.controls', controls));

export const card = (text, aside, ...body) =>
  h('section.card', text && h('div.card-head', h('h2', text), h('div.aside', aside)), body);

export const empty = (text, advice) => h('div.empty', h('strong', text), advice && h('p', advice));

// For a list with no rows: either a filter is the cause, or else what is given.
export function nothing(text, advice) {
  const { place, parameters } = current();
  const isFiltered = ['q', 'queue', 'job', 'pod', 'node', 'state', 'reason', 'offset'].some((key) => parameters[key]);
  return isFiltered ? empty('Nothing matches', link(to(place), 'Clear the filters')) : empty(text, advice);
}

// On a narrow screen, each cell of a row says what it is.
const labelOf = (text) => (typeof text === 'string' ? text : text.textContent);

// Each column is [title, row => content, optional class].
export function table(columns, rows) {
  const cell = (tag, kind, ...content) => h(kind ? `${tag}.${kind}` : tag, ...content);
  const head = columns.map(([text, , kind]) => cell('th', kind, { scope: 'col' }, text));
  const line = (row) =>
    h(
      'tr',
      columns.map(([text, content, kind]) => cell('td', kind, { 'data-title': labelOf(text) }, [content(row)])),
    );
  return h('div.scroll', h('table', h('thead', h('tr', head)), h('tbody', rows.map(line))));
}

export function pager({ total, next }, size = PAGE) {
  const offset = Number(current().parameters.offset ?? 0);
  if (offset >= total || (!offset && next === null)) return null;
  const step = (text, start) =>
    h('a.button', { href: start === null ? null : here({ offset: start || null }), 'data-step': text }, text);
  const range = `${number(offset + 1)}–${number(next ?? total)} of ${number(total)}`;
  const steps = [step('Previous', offset ? Math.max(0, offset - size) : null), step('Next', next)];
  return h('nav.pager', { 'aria-label': 'Pages' }, h('span', range), steps);
}

export function filter(placeholder) {
  const value = current().parameters.q ?? '';
  return h('input', { type: 'search', 'data-parameter': 'q', placeholder, 'aria-label': placeholder, value });
}

// Each option is [value, content].
export function tabs(label, parameter, chosen, options) {
  const tab = ([value, content]) =>
    h('a', { href: here({ [parameter]: value }), 'aria-current': value === chosen && 'true' }, content);
  return h('nav.tabs', { 'aria-label': label }, options.map(tab));
}

export const resourceTabs = (chosen, resources) =>
  resources.length > 0 &&
  tabs(
    'Resource',
    'resource',
    chosen,
    resources.map((each) => [each, title(each)]),
  );

// The filters that a link has set, each with a way to drop it.
export function chips(...keys) {
  const { parameters } = current();
  const chip = (key) =>
    h('a.chip', { href: here({ [key]: null }), title: 'Remove this filter' }, `${key}: ${parameters[key]} ×`);
  return h('span.chips', keys.filter((key) => parameters[key]).map(chip));
}

export const facts = (pairs) =>
  h(
    'dl.facts',
    pairs.map(([term, value]) => [h('dt', term), h('dd', [value])]),
  );

export function labels(pairs, view) {
  const chip = ([key, value]) => h('a.chip', { href: to(view, { q: `${key}=${value}` }) }, `${key}=${value}`);
  return Object.keys(pairs).length ? h('span.chips', Object.entries(pairs).map(chip)) : none();
}
