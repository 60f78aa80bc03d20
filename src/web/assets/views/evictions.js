import { PAGE, get } from '../api.js';
import {
  ago,
  badge,
  card,
  chips,
  filter,
  heading,
  link,
  nodeLink,
  none,
  nothing,
  pager,
  podLink,
  queueLink,
  table,
} from '../parts.js';
import { to } from '../route.js';
import { number } from '../words.js';

const MOST_ROWS = 10;

const REASONS = {
  Priority: ['other', 'Priority'],
  Reclaim: ['info', 'Reclaim'],
  RequiredNode: ['plain', 'Required node'],
  Quota: ['warn', 'Quota'],
  GangTimeout: ['bad', 'Gang timeout'],
};

export async function evictions({ parameters: { q, queue, node, job, pod, offset }, summary }) {
  const page = await get('evictions', { q, queue, node, job, pod, offset, limit: PAGE });
  const about =
    summary.role === 'Plan'
      ? 'The pods that this plan evicts.'
      : 'The latest pods that this instance has evicted, newest first.';
  const list = page.items.length ? pastEvictions(page.items, summary) : nothing(...noEvictions(summary));
  return [
    heading('Evictions', about, chips('queue', 'node', 'job', 'pod'), filter('Filter evictions')),
    card(null, null, list, pager(page)),
  ];
}

function noEvictions({ role, started }) {
  if (role === 'Plan') return ['No evictions', 'This plan evicts no pod.'];
  const since = `This instance has evicted no pod since it started, at ${new Date(started).toLocaleString()}.`;
  return ['No evictions here', `${since} For any others, run kubectl get events -A --field-selector reason=Preempted`];
}

export function pastEvictions(rows, summary) {
  const more = [['From queue', (row) => queueLink(row.queue), 'tight']];
  if (summary.role !== 'Plan') more.push(['When', (row) => [ago(row.time, summary), ' ago'], 'number']);
  return evictionTable(rows, more);
}

// A card of those in which a pod or job was the victim, or got the room.
export async function evictionsOf(subject, summary) {
  const { items, total } = await get('evictions', { ...subject, limit: MOST_ROWS });
  const rest = total > MOST_ROWS && link(to('evictions', subject), `All ${number(total)}`);
  return total > 0 && card('Evictions', rest, pastEvictions(items, summary));
}

// The page of a pod or job that is no longer there, if an eviction tells of it.
export async function onlyEvicted(fault, subject, summary) {
  const known = fault.status === 404 && (await evictionsOf(subject, summary));
  if (!known) throw fault;
  return [heading(subject.pod ?? subject.job, 'It has gone. These evictions are all that is known of it.'), known];
}

export function evictionTable(rows, more = []) {
  const columns = [
    ['Pod', (row) => podLink(row.pod), 'name'],
    ...more,
    ['Node', (row) => nodeLink(row.node), 'tight'],
    ['For', (row) => (row.for ? podLink(row.for) : none()), 'name'],
    ['Reason', (row) => badge(...REASONS[row.reason]), 'tight'],
    ['Details', (row) => row.message, 'message'],
  ];
  return table(columns, rows);
}
