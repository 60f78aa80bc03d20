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
  stateBadge,
  table,
  tabs,
} from '../parts.js';
import { amounts, count, number } from '../words.js';

export async function jobs({ parameters: { q, queue, state, by, offset }, summary }) {
  const page = await get('jobs', { q, queue, state, by, offset, limit: PAGE });
  const states = [[undefined, 'All'], ...['Waiting', 'Placed', 'Ended'].map((each) => [each, each])];
  const about = `${count(page.total, 'job')}. A job is a PodGroup, an application, a controller’s pods or a lone pod.`;
  return [
    heading('Jobs', about, chips('queue'), filter('Filter jobs')),
    h('div.toolbar', tabs('State', 'state', state, states)),
    card(null, null, page.items.length ? jobTable(page.items, summary) : nothing('No jobs'), pager(page)),
  ];
}

export function podCounts({ pods }) {
  const some = ['placed', 'waiting', 'leaving', 'ended'].filter((state) => pods[state] > 0);
  return some.map((state) => `${number(pods[state])}\u00a0${state}`).join(', ') || 'none yet';
}

export const amountsOrNone = (request) => (Object.keys(request).length ? amounts(request) : none());

export function jobTable(rows, summary) {
  const columns = [
    ['Job', (row) => jobLink(row.job), 'name'],
    ['State', stateBadge, 'tight'],
    ['Queue', (row) => queueLink(row.queue), 'tight'],
    ['In line', (row) => (row.place ? `#${number(row.place)}` : none()), 'number'],
    ['Pods', podCounts],
    ['Uses', (row) => amountsOrNone(row.used)],
    ['Waits for', (row) => amountsOrNone(row.waiting)],
    ['Age', (row) => ago(row.created, summary), 'number'],
  ];
  return table(columns, rows);
}
