// Picks the view that the address names, draws it, and keeps it fresh.
// A view is an async function from {names, parameters, summary} to a list of elements.

import { Fault, get } from './api.js';
import { h, update } from './dom.js';
import { listen } from './keys.js';
import { badge, card, empty, link } from './parts.js';
import { leave, position, refocus } from './position.js';
import { current, here, to } from './route.js';
import { sentence } from './words.js';
import { evictions } from './views/evictions.js';
import { job } from './views/job.js';
import { jobs } from './views/jobs.js';
import { node } from './views/node.js';
import { nodes } from './views/nodes.js';
import { overview } from './views/overview.js';
import { pod } from './views/pod.js';
import { pods } from './views/pods.js';
import { queues } from './views/queues.js';
import { search } from './views/search.js';
import { waiting } from './views/waiting.js';

const REFRESH_MS = 5000;
// An answer that takes this long may never come.
const OVERDUE_MS = 4000;
const TYPING_MS = 200;

// By the first part of the address, then by how many names follow it.
const VIEWS = new Map([
  ['', [overview]],
  ['queues', [queues]],
  ['jobs', [jobs, job, job]],
  ['waiting', [waiting]],
  ['nodes', [nodes, node]],
  ['pods', [pods, null, pod]],
  ['evictions', [evictions]],
  ['search', [search]],
]);

const ROLES = {
  Plan: ['info', 'A plan: where the cluster settles on paper'],
  Leader: ['good', 'This instance schedules the cluster'],
  Standby: ['warn', 'This instance is a standby. Only the leader knows the pending reasons and recent evictions.'],
  Shadow: ['other', 'This instance is a shadow. It decides on paper, and writes nothing to the cluster.'],
};

const $ = (selector) => document.querySelector(selector);
const main = $('main');
let [turn, timer, shown] = [0, null, { place: null, hash: null, summary: null }];

// `back` is where the reader was when last at this address.
async function draw(back) {
  const [mine, hash, { place, parameters }] = [++turn, location.hash, current()];
  const [section, ...names] = place.split('/');
  clearTimeout(timer);
  timer = setTimeout(() => frame(section, shown.summary, lastAnswer('Berth is slow to answer')), OVERDUE_MS);
  let summary, content, fault;
  try {
    summary = await get('summary');
    const view = VIEWS.get(section)?.[names.length];
    if (!view) throw new Fault(404, 'there is no such page');
    content = await view({ names: names.map(decodeURIComponent), parameters, summary });
  } catch (error) {
    fault = error;
  }
  if (mine !== turn) return;
  clearTimeout(timer);

  // A failed refresh leaves the last answer up, and says so.
  if (fault && hash === shown.hash && fault.status !== 404) {
    frame(section, shown.summary, lastAnswer(fault.message));
  } else {
    frame(section, summary);
    show(place, (content ?? [failure(fault, place)]).flat(Infinity).filter(Boolean), back);
    shown = { place, hash: fault ? null : hash, summary };
  }
  main.setAttribute('aria-busy', 'false');
  if (summary?.role !== 'Plan' || fault) timer = setTimeout(refresh, REFRESH_MS);
}

const refresh = () => document.hidden || draw();

const lastAnswer = (trouble) =>
  `${sentence(trouble)}. ${shown.summary ? 'This is the last answer that came. ' : ''}Trying again.`;

function show(place, content, back) {
  if (place === shown.place) {
    const before = position();
    update(main, content);
    refocus(before);
  } else {
    main.replaceChildren(...content);
    scrollTo(0, 0);
    if (shown.place !== null && !document.activeElement.closest('#search')) main.focus({ preventScroll: true });
  }
  if (back) {
    scrollTo(0, back.top);
    refocus(back);
  }
  document.title = [$('h1')?.textContent, 'Berth'].filter(Boolean).join(' · ');
}

function failure(fault, place) {
  const { status, message } = fault;
  const home = link(to(''), 'Go to the overview');
  if (status === 400 || fault instanceof URIError) {
    const plain = status === 400 && location.hash !== to(place) && link(to(place), 'Open the view without its filters');
    return card(null, null, empty('Part of this link is not valid', plain || home));
  }
  const passes = status === 0 || status === 429 || status >= 500;
  return card(null, null, empty(sentence(message), passes ? 'This page keeps trying.' : home));
}

function frame(section, summary, trouble) {
  for (const each of document.querySelectorAll('header nav a')) {
    each.setAttribute('aria-current', each.getAttribute('href') === to(section) ? 'page' : 'false');
  }
  const notices = [trouble, ...(summary?.faults ?? []).map((fault) => `A configuration is not in force: ${fault}`)];
  if (summary) {
    const { role, version, dialect, time, stale, leader } = summary;
    const [[tone, meaning], asOf] = [ROLES[role], new Date(time).toLocaleString()];
    if (stale) notices.push(`Berth is out of touch with the API server. This is the cluster as of ${asOf}.`);
    const way = leader ? ` It runs on ${leader}: in its namespace, run kubectl port-forward ${leader} 9080` : '';
    if (role === 'Standby' || role === 'Shadow') notices.push(meaning + way);
    update($('#role'), [badge(stale || trouble ? 'bad' : tone, role, meaning)]);
    $('#about').textContent = `Berth ${version} · ${dialect} configuration · as of ${asOf}`;
  }
  update(
    $('#notices'),
    notices.filter(Boolean).map((text) => h('p', text)),
  );
}

// The address that the reader's typing has just asked for. Any other change of address is written into the fields.
let typed = null;

function navigate() {
  const { place, parameters } = current();
  if (location.hash !== typed) {
    clearTimeout(typing);
    $('#search input').value = (place === 'search' && parameters.q) || '';
    for (const field of main.querySelectorAll('input')) field.value = parameters[field.dataset.parameter] ?? '';
  }
  typed = null;
  main.setAttribute('aria-busy', 'true');
  draw(leave());
}

function toggleTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme
    ? root.dataset.theme === 'dark'
    : matchMedia('(prefers-color-scheme: dark)').matches;
  root.dataset.theme = isDark ? 'light' : 'dark';
  localStorage.setItem('theme', root.dataset.theme);
}

let typing;
function follow(field) {
  clearTimeout(typing);
  const { parameter } = field.dataset;
  typed = parameter ? here({ [parameter]: field.value }) : to('search', { q: field.value });
  return parameter || current().place === 'search' ? location.replace(typed) : location.assign(typed);
}

document.addEventListener('input', ({ target }) => {
  clearTimeout(typing);
  typing = setTimeout(() => target.isConnected && follow(target), TYPING_MS);
});
$('#search').addEventListener('submit', (event) => {
  event.preventDefault();
  follow($('#search input'));
});
$('#theme').addEventListener('click', toggleTheme);
$('#skip').addEventListener('click', () => main.focus());
addEventListener('hashchange', navigate);
document.addEventListener('visibilitychange', refresh);
listen(toggleTheme);
navigate();
document.documentElement.dataset.theme = localStorage.getItem('theme') ?? '';
