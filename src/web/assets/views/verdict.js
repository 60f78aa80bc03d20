// What `berth explain` says, for the page of a pod or of a job.

import { h } from '../dom.js';
import { card, jobLink, nodeLink, table } from '../parts.js';
import { number, sentence } from '../words.js';
import { evictionTable } from './evictions.js';

const MOST_ROWS = 8;

export const VERDICTS = {
  Fits: ['good', 'It fits'],
  Preempts: ['info', 'It fits once others are evicted'],
  Reserves: ['good', 'It starts after its placeholders, for which there is room'],
  Admitted: ['good', 'It is admitted, and has no pods yet'],
  MustWait: ['warn', 'It must wait for other pods to end'],
  Blocked: ['other', 'It is blocked by something other than room'],
  NeverFits: ['bad', 'It can never fit this cluster as it is'],
};

export const verdictCard = (tone, headline, summary, ...body) =>
  h(
    `section.card.verdict.${tone}`,
    h('h2', headline),
    body,
    summary.role === 'Plan' &&
      h('p.faint', 'This is after the plan. On the same files, berth explain looks before it.'),
  );

export const reasoning = ({ message, wait, smallestChange, estimate }) => [
  wait && wait.message !== message && h('p', wait.message),
  !wait?.message.endsWith(` ${message}`) && h('p', message),
  smallestChange.length > 0 && [
    h('h3', smallestChange.length > 1 ? 'What would help: all of these together' : 'What would help'),
    h(
      'ul',
      smallestChange.map((step) => h('li', step)),
    ),
  ],
  estimate && [
    h('h3', 'When it starts'),
    h('p', `${sentence(estimate.message)}.`),
    estimate.assumes.length > 0 && h('p.faint', `This assumes that ${estimate.assumes.join('; ')}.`),
  ],
];

export const victims = ({ preemption }) =>
  preemption &&
  card(['To run on ', nodeLink(preemption.node), ' it evicts'], null, evictionTable(preemption.evictions));

export function obstacles({ refusals, shields, ahead }, isWaiting) {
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
    ['Pods waiting', (row) => (row.waiting ? number(row.waiting) : 'none yet'), 'number'],
  ];
  return h(
    'div.columns',
    shortList('Why nodes refuse it', refusal, refusals),
    isWaiting && shortList('Why it evicts nothing', shield, shields),
    isWaiting && shortList('Ahead of it in the queue', line, ahead),
  );
}

function shortList(text, columns, rows) {
  const rest = rows.length > MOST_ROWS && h('p.note', `and ${number(rows.length - MOST_ROWS)} more`);
  return rows.length > 0 && card(text, null, table(columns, rows.slice(0, MOST_ROWS)), rest);
}
