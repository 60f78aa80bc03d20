import { PAGE, get } from '../api.js';
import { meters } from '../charts.js';
import { h } from '../dom.js';
import { badge, card, facts, heading, jobLink, labels, none, nothing, pager } from '../parts.js';
import { path } from '../route.js';
import { count } from '../words.js';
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
