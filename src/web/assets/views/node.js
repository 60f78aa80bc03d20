import { PAGE, get } from '../api.js';
import { meters } from '../charts.js';
import { h } from '../dom.js';
import { badge, card, facts, heading, jobLink, labels, none, nothing, pager, podLink, table } from '../parts.js';
import { path } from '../route.js';
import { count, number } from '../words.js';
import { podTable } from './pods.js';

export async function node({ names: [name], parameters: { offset }, summary }) {
  const [node, pods] = await Promise.all([get(path('nodes', name)), get('pods', { node: name, offset, limit: PAGE })]);
  const details = facts([
    [
      'Taints',
      node.taints.length
        ? h(
            'span.chips',
            node.taints.map((taint) => h('span.chip', taint)),
          )
        : none(),
    ],
    ['Held for', jobLink(node.heldFor)],
    ['Labels', labels(node.labels, 'nodes')],
  ]);
  const residents = pods.items.length ? podTable(pods.items, summary) : nothing('This node is empty');
  return [
    heading(name),
    h('div.columns', card('Requested', null, meters(node.used, node.allocatable)), card('Node', state(node), details)),
    node.devices && card(count(node.devices.length, 'device'), null, deviceTable(node.devices)),
    card(count(pods.total, 'pod'), null, residents, pager(pods)),
  ];
}

function state({ ready, cordoned, taints }) {
  const isUnreachable = taints.some((taint) => taint.includes('node.kubernetes.io/unreachable'));
  if (!ready) return badge('bad', isUnreachable ? 'Unreachable' : 'Not ready');
  if (cordoned) return badge('bad', 'Cordoned');
  const isTainted = taints.some((taint) => !taint.includes('PreferNoSchedule'));
  return isTainted ? badge('warn', 'Only for pods that tolerate its taints') : badge('good', 'Schedulable');
}

/**
 * @typedef {{model: string, healthy: boolean, memory: number, memoryUsed: number, coresUsed: number}} Card
 * @typedef {{name: string, inUse: boolean, pods: string[], card?: Card}} Device
 */

/** @param {Device} device */
function deviceBadge({ inUse, card }) {
  if (card && !card.healthy) return badge('bad', 'Unhealthy');
  return inUse ? badge('info', 'In use') : badge('good', 'Idle');
}

/** @param {Device[]} devices */
function deviceTable(devices) {
  const ofCards = [
    ['Model', ({ card }) => card?.model ?? none()],
    ['Memory', ({ card }) => (card ? `${number(card.memoryUsed)} of ${number(card.memory)}` : none()), 'number'],
    ['Cores', ({ card }) => (card ? `${card.coresUsed}%` : none()), 'number'],
  ];
  const columns = [
    ['Device', (row) => row.name, 'tight'],
    ['State', deviceBadge, 'tight'],
    ...(devices.some((device) => device.card) ? ofCards : []),
    ['Pods', (row) => (row.pods.length ? row.pods.map((pod) => h('div', podLink(pod))) : none()), 'rest'],
  ];
  return table(columns, devices);
}
