// One pod, and what `berth explain` says of it.

import { get } from '../api.js';
import { bar, legend } from '../charts.js';
import { h } from '../dom.js';
import {
  ago,
  badge,
  card,
  facts,
  filter,
  heading,
  jobLink,
  labels,
  name,
  nodeLink,
  none,
  nothing,
  pager,
  queueLink,
  table,
} from '../parts.js';
import { path } from '../route.js';
import { amounts, count, number, score, sentence } from '../words.js';
import { evictionTable } from './evictions.js';
import { stateBadge } from './pods.js';

const PAGE = 15;
const MOST_ROWS = 8;
const COLOURS = 8;

const VERDICTS = {
  Fits: ['good', 'It fits'],
  Preempts: ['info', 'It fits once others are evicted'],
  Reserves: ['good', 'It starts after its placeholders, for which there is room'],
  MustWait: ['warn', 'It must wait for other pods to end'],
  Blocked: ['other', 'It is blocked by something other than room'],
  NeverFits: ['bad', 'It can never fit this cluster as it is'],
};

export async function pod({ names, parameters: { q, offset }, summary }) {
  const route = path('pods', ...names);
  const [pod, found] = await Promise.all([get(route), get(`${route}/explanation`, { q, offset, limit: PAGE })]);
  const { preemption, refusals, shields, ahead } = found;
  const refusal = [
    ['Nodes', (row) => number(row.nodes), 'number'],
    ['Nearest miss', (row) => nodeLink(row.nearest), 'tight'],
    ['Why', (row) => row.details.map((detail) => h('div', detail)), 'message.rest'],
  ];
  const shield = [
    ['Pods', (row) => number(row.pods), 'number'],
    ['Why', (row) => row.message, 'message.rest'],
  ];
  const line = [
    ['Job', (row) => jobLink(row.job)],
    ['Pods waiting', (row) => number(row.waiting), 'number'],
  ];
  const isWaiting = pod.state === 'Waiting';
  const obstacles = h(
    'div.columns',
    shortList('Why nodes refuse it', refusal, refusals),
    isWaiting && shortList('Why it evicts nothing', shield, shields),
    isWaiting && shortList('Ahead of it in the queue', line, ahead),
  );
  const tally = `It fits ${number(found.feasible)} of ${count(found.total, 'node')}`;
  const scores = card(tally, filter('Filter nodes'), nodes(found), pager(found, PAGE));
  return [
    heading(name(pod.pod)),
    h('div.columns.lead', verdict(pod, found), card('Pod', stateBadge(pod), details(pod, summary))),
    isWaiting &&
      preemption &&
      card(['To run on ', nodeLink(preemption.node), ' it evicts'], null, evictionTable(preemption.evictions)),
    isWaiting ? [obstacles, scores] : [scores, obstacles],
  ];
}

// kube-scheduler's words are made to follow a count.
const ofOneNode = (reason) => sentence(reason.replace(/^node\(s\) (were )?/, ''));

function verdict(pod, { verdict, message, wait, boundTo, smallestChange }) {
  const [tone, text] = VERDICTS[verdict];
  const isForeign = !pod.job && pod.state === 'Waiting';
  const headline = boundTo ? ['It is on ', nodeLink(boundTo)] : pod.state === 'Ended' ? 'It has ended' : text;
  const isAcademic = pod.state !== 'Waiting';
  return h(
    `section.card.verdict.${isAcademic ? 'good' : tone}`,
    h('h2', headline),
    isForeign && h('p.faint', 'Another scheduler places this pod. This is how Berth sees it.'),
    isAcademic && h('h3', `If it waited again now: ${text.toLowerCase()}`),
    wait && wait.message !== message && h('p', wait.message),
    !wait?.message.endsWith(` ${message}`) && h('p', message),
    smallestChange.length > 0 && [
      h('h3', 'What would help'),
      h(
        'ul',
        smallestChange.map((step) => h('li', step)),
      ),
    ],
  );
}

const details = (pod, summary) =>
  facts([
    ['Job', pod.job ? jobLink(pod.job) : 'another scheduler’s'],
    ['Queue', queueLink(pod.queue)],
    ['Request', amounts(pod.request)],
    ['Priority', pod.priority === null ? none() : number(pod.priority)],
    ['Age', ago(pod.created, summary)],
    ['Labels', labels(pod.labels, 'pods')],
  ]);

function shortList(text, columns, rows) {
  const rest = rows.length > MOST_ROWS && h('p.note', `and ${number(rows.length - MOST_ROWS)} more`);
  return rows.length > 0 && card(text, null, table(columns, rows.slice(0, MOST_ROWS)), rest);
}

function nodes({ nodes, best }) {
  if (!nodes.length) return nothing('The cluster has no nodes');
  const [scored, refused] = [true, false].map((feasible) => nodes.filter((node) => node.feasible === feasible));
  const plugins = [...new Set(scored.flatMap((node) => Object.keys(node.scores)))].sort();
  const colour = (plugin) => `series-${plugins.indexOf(plugin) % COLOURS}`;
  const parts = (node) => plugins.map((plugin) => [colour(plugin), Math.max(0, node.scores[plugin] ?? 0)]);
  const scale = Math.max(...scored.map((node) => parts(node).reduce((sum, [, value]) => sum + value, 0)));
  const node = ['Node', (row) => [nodeLink(row.name), row.name === best && [' ', badge('good', 'Best')]], 'tight'];
  const byPlugin = (plugin) => [legend([[colour(plugin), plugin]]), (row) => score(row.scores[plugin] ?? 0), 'number'];
  const scores = [
    node,
    ['Score', (row) => h('strong', score(row.total)), 'number'],
    ['By plugin', (row) => bar(scale, parts(row)), 'third'],
    ...plugins.map(byPlugin),
  ];
  const reasons = [node, ['Refuses', (row) => row.reasons.map(ofOneNode).join(' · '), 'message.rest']];
  return [scored.length > 0 && table(scores, scored), refused.length > 0 && table(reasons, refused)];
}
