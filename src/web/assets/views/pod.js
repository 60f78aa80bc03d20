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
  stateBadge,
  table,
} from '../parts.js';
import { path } from '../route.js';
import { amounts, count, number, score, sentence } from '../words.js';
import { evictionsOf, onlyEvicted } from './evictions.js';
import { VERDICTS, obstacles, reasoning, verdictCard, victims } from './verdict.js';

const PAGE = 15;
const COLOURS = 8;

export async function pod({ names, parameters: { q, offset }, summary }) {
  const [route, subject] = [path('pods', ...names), { pod: names.join('/') }];
  const pod = await get(route).catch((fault) => onlyEvicted(fault, subject, summary));
  if (Array.isArray(pod)) return pod;
  const [found, evictions] = await Promise.all([
    get(`${route}/explanation`, { q, offset, limit: PAGE }),
    evictionsOf(subject, summary),
  ]);
  const isWaiting = pod.state === 'Waiting';
  const tally = `It fits ${number(found.feasible)} of ${count(found.total, 'node')}`;
  const scores = card(tally, filter('Filter nodes'), nodes(found), pager(found, PAGE));
  return [
    heading(name(pod.pod)),
    h('div.columns.lead', verdict(pod, found, summary), card('Pod', stateBadge(pod), details(pod, summary))),
    evictions,
    isWaiting ? [victims(found), obstacles(found, true), scores] : [scores, obstacles(found, false)],
  ];
}

// kube-scheduler's words are made to follow a count.
const ofOneNode = (reason) => sentence(reason.replace(/^node\(s\) (were )?/, ''));

function verdict(pod, found, summary) {
  const node = nodeLink(found.boundTo);
  const [tone, headline] = {
    Waiting: VERDICTS[found.verdict],
    Placed: ['good', ['It is on ', node]],
    Leaving: ['warn', ['It is being deleted from ', node]],
    Ended: ['plain', ['It has ended', found.boundTo && [', and was on ', node]]],
  }[pod.state];
  const isWaiting = pod.state === 'Waiting';
  return verdictCard(
    tone,
    headline,
    summary,
    isWaiting && !pod.job && h('p.faint', 'Another scheduler places this pod. This is how Berth sees it.'),
    !isWaiting && h('h3', `If it waited again now: ${VERDICTS[found.verdict][1].toLowerCase()}`),
    reasoning(found),
  );
}

/** @param {{device: string, driver?: string, claim?: string, memory?: number, cores?: number}} granted */
const deviceText = ({ device, driver, claim, memory, cores }) =>
  claim ? `${device} of ${driver}, by claim ${claim}` : `${device}: memory ${number(memory)}, cores ${cores}%`;

const details = (pod, summary) =>
  facts([
    ['Job', pod.job ? jobLink(pod.job) : 'another scheduler’s'],
    ['Queue', queueLink(pod.queue)],
    ['Request', amounts(pod.request)],
    ...(pod.devices ? [['Devices', pod.devices.map((device) => h('div', deviceText(device)))]] : []),
    ['Priority', pod.priority === null ? none() : number(pod.priority)],
    ['Age', ago(pod.created, summary)],
    ['Labels', labels(pod.labels, 'pods')],
  ]);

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
