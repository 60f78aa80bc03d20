// One job, with or without pods.

import { get } from '../api.js';
import { h } from '../dom.js';
import { ago, card, facts, heading, name, pager, queueLink, stateBadge } from '../parts.js';
import { path } from '../route.js';
import { number } from '../words.js';
import { evictionsOf, onlyEvicted } from './evictions.js';
import { amountsOrNone, podCounts } from './jobs.js';
import { podTable } from './pods.js';
import { VERDICTS, obstacles, reasoning, verdictCard, victims } from './verdict.js';

const PAGE = 20;

const STATES = {
  Waiting: ['plain', 'It has just stopped waiting'],
  Admitted: ['plain', 'It has no pods'],
  Placed: ['good', 'No pod of it waits'],
  Leaving: ['warn', 'Its pods are being deleted'],
  Ended: ['plain', 'It has ended'],
};

export async function job({ names, parameters: { offset }, summary }) {
  const job = await get(path('jobs', ...names)).catch((fault) => onlyEvicted(fault, { job: names.join('/') }, summary));
  if (Array.isArray(job)) return job;
  const [pods, evictions] = await Promise.all([
    get('pods', { job: job.job, offset, limit: PAGE }),
    evictionsOf({ job: job.job }, summary),
  ]);
  const found = job.explanation;
  const [tone, headline] = found ? VERDICTS[found.verdict] : STATES[job.state];
  const ofTheRest = found && job.pods.placed > 0 && h('p.faint', 'Part of it runs. This is about the pods that wait.');
  const details = facts([
    ['Queue', queueLink(job.queue)],
    ...(job.place ? [['In line', `#${number(job.place)} in its queue`]] : []),
    ['Pods', podCounts(job)],
    ['Uses', amountsOrNone(job.used)],
    ['Waits for', amountsOrNone(job.waiting)],
    ['Age', ago(job.created, summary)],
  ]);
  return [
    heading(name(job.job)),
    h(
      'div.columns.lead',
      verdictCard(tone, headline, summary, ofTheRest, found && reasoning(found)),
      card('Job', stateBadge(job), details),
    ),
    found && [victims(found), obstacles(found, true)],
    pods.total > 0 && card('Pods', null, podTable(pods.items, summary), pager(pods, PAGE)),
    evictions,
  ];
}
