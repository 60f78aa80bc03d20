import { all, get } from '../api.js';
import { bar, meters, queueBar, queueLegend } from '../charts.js';
import { h } from '../dom.js';
import { card, empty, link, reasonBadge, table } from '../parts.js';
import { to } from '../route.js';
import { amount, count, number, resourcesOf, title } from '../words.js';
import { queueName } from './queues.js';
import { waitingTable } from './waiting.js';

const MOST_QUEUES = 10;

export async function overview({ summary }) {
  const [queues, waiting] = await Promise.all([all('queues'), get('waiting', { limit: 5 })]);
  const capacity = summary.nodes ? meters(summary.used, summary.capacity) : empty('No nodes');
  return [
    h('h1.unseen', 'Overview'),
    tiles(summary),
    h(
      'div.columns',
      card('Capacity requested', link(to('nodes'), 'Heat map'), capacity),
      card('Why pods wait', link(to('waiting'), 'All waiting work'), reasons(summary.reasons)),
    ),
    card('Queues', [queueLegend(), link(to('queues'), 'Whole tree')], tree(queues, summary.capacity)),
    waiting.total > 0 && card('Next in line', null, waitingTable(waiting.items, summary)),
  ];
}

function tiles({ nodes, cordoned, notReady, placedPods, waitingPods, waitingJobs, evictions, role }) {
  const tile = (href, text, value, note) =>
    h('a.card.tile', { href }, h('span', text), h('strong', number(value)), h('span.faint', note));
  const unready = notReady ? `, ${number(notReady)} not ready` : '';
  return h(
    'div.tiles',
    tile(to('nodes'), 'Nodes', nodes, `${cordoned ? number(cordoned) : 'none'} cordoned${unready}`),
    tile(to('pods', { state: 'Placed' }), 'Pods placed', placedPods, 'in Berth’s queues'),
    tile(to('waiting'), 'Pods waiting', waitingPods, `in ${count(waitingJobs, 'job')}`),
    tile(to('evictions'), 'Evictions', evictions, role === 'Plan' ? 'in this plan' : 'recently, by this instance'),
  );
}

function reasons(tallies) {
  if (!tallies.length) return empty('Nothing is waiting', 'Every pod has a node.');
  const most = Math.max(...tallies.map(({ pods }) => pods));
  const row = ({ reason, jobs, pods }) =>
    h(
      'a.reason',
      { href: to('waiting', { reason }) },
      reasonBadge(reason),
      bar(most, [['queued', pods]]),
      h('span.number', count(pods, 'pod')),
      h('span.number.faint', count(jobs, 'job')),
    );
  return h('div.reasons', tallies.toSorted((a, b) => b.pods - a.pods).map(row));
}

// As many whole levels as fit.
function tree(queues, capacity) {
  const downTo = (depth) => queues.filter((queue) => queue.depth > 0 && queue.depth <= depth);
  const rows = [3, 2].map(downTo).find((each) => each.length <= MOST_QUEUES) ?? downTo(1);
  if (!rows.length) return empty('No queues below the root');
  const cell = (resource) => (queue) =>
    h('div.gauge', h('span.number', amount(resource, queue.used[resource] ?? 0)), queueBar(queue, resource, capacity));
  const columns = resourcesOf(capacity)
    .slice(0, 3)
    .map((resource) => [title(resource), cell(resource), 'third.gauges']);
  const rest = rows.length - MOST_QUEUES;
  return [
    table([['Queue', (queue) => queueName(queue, 1)], ...columns], rows.slice(0, MOST_QUEUES)),
    rest > 0 && h('p.note', link(to('queues'), `and ${count(rest, 'more queue')}`)),
  ];
}
