import { PAGE, get } from '../api.js';
import { h } from '../dom.js';
import {
  ago,
  card,
  chips,
  filter,
  heading,
  nodeLink,
  nothing,
  pager,
  podLink,
  queueLink,
  stateBadge,
  table,
  tabs,
} from '../parts.js';
import { amounts, count } from '../words.js';

const STATES = ['Waiting', 'Placed', 'Leaving', 'Ended'];

export async function pods({ parameters: { q, queue, job, node, state, offset }, summary }) {
  const page = await get('pods', { q, queue, job, node, state, offset, limit: PAGE });
  const states = [[undefined, 'All'], ...STATES.map((each) => [each, each])];
  const about = `${count(page.total, 'pod')}. Open one to see why it goes where it does.`;
  return [
    heading('Pods', about, chips('queue', 'job', 'node'), filter('Filter by name or label=value')),
    h('div.toolbar', tabs('State', 'state', state, states)),
    card(null, null, page.items.length ? podTable(page.items, summary) : nothing('No pods'), pager(page)),
  ];
}

export function podTable(rows, summary) {
  const columns = [
    ['Pod', (row) => [podLink(row.pod), row.placeholder && h('span.faint', ' (placeholder)')], 'name'],
    ['State', stateBadge, 'tight'],
    ['Queue', (row) => (row.job ? queueLink(row.queue) : h('span.faint', 'another scheduler')), 'tight'],
    ['Node', (row) => nodeLink(row.node), 'tight'],
    ['Request', (row) => amounts(row.request)],
    ['Age', (row) => ago(row.created, summary), 'number'],
  ];
  return table(columns, rows);
}
