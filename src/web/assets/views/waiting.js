import { PAGE, get } from '../api.js';
import { h } from '../dom.js';
import {
  ago,
  card,
  chips,
  filter,
  heading,
  jobLink,
  none,
  nothing,
  pager,
  queueLink,
  reasonBadge,
  table,
  tabs,
} from '../parts.js';
import { REASONS, amounts, count, number } from '../words.js';

export async function waiting({ parameters: { q, queue, reason, offset }, summary }) {
  const page = await get('waiting', { q, queue, reason, offset, limit: PAGE });
  // The tallies are the whole cluster's, so they would not agree with a narrowed list.
  const tab = (each) => [
    each.reason,
    [REASONS.get(each.reason)[0], !q && !queue && h('span.faint', number(each.jobs))],
  ];
  const options = [[undefined, 'All'], ...summary.reasons.filter((each) => each.reason).map(tab)];
  const about =
    REASONS.get(reason)?.[2] ?? 'Jobs with pods that have no node, in the order that each queue serves them.';
  const list = page.items.length
    ? waitingTable(page.items, summary)
    : nothing('Nothing is waiting', 'Every pod has a node.');
  return [
    heading('Waiting', about, chips('queue'), filter('Filter jobs')),
    h('div.toolbar', options.length > 1 && tabs('Reason', 'reason', reason, options)),
    card(null, null, list, pager(page)),
  ];
}

export function waitingTable(rows, summary) {
  const job = ({ job, pods, request }) => [
    jobLink(job),
    h('div.detail', `${pods ? count(pods, 'pod') : 'No pods until it is admitted'} · ${amounts(request)}`),
  ];
  const columns = [
    ['Job', job, 'name'],
    ['Queue', (row) => queueLink(row.queue), 'tight'],
    ['In line', (row) => (row.place ? `#${number(row.place)}` : none()), 'number'],
    ['Waited', (row) => ago(row.since, summary), 'number'],
    ['Reason', (row) => reasonBadge(row.reason), 'tight'],
    ['Details', (row) => row.message ?? none(), 'message'],
  ];
  return table(columns, rows);
}
