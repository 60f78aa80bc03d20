import { get } from '../api.js';
import { card, empty, heading, link, nodeLink, queueLink, table } from '../parts.js';
import { to } from '../route.js';
import { amounts, number } from '../words.js';
import { pastEvictions } from './evictions.js';
import { jobTable } from './jobs.js';
import { podTable } from './pods.js';

const EACH = 10;
const HINT = 'Search by part of a name, or by label=value. Every word must match.';

export async function search({ parameters: { q }, summary }) {
  if (!q?.trim()) return [heading('Search'), card(null, null, empty('Type to search', HINT))];
  const [jobs, queues, nodes, pods, evictions] = await Promise.all(
    ['jobs', 'queues', 'nodes', 'pods', 'evictions'].map((list) => get(list, { q, limit: EACH })),
  );
  const column = (text, field) => [text, (row) => amounts({ ...row[field], pods: 0 })];
  const queueColumns = [['Queue', (row) => queueLink(row.name)], column('Used', 'used'), column('Waiting', 'waiting')];
  const nodeColumns = [
    ['Node', (row) => nodeLink(row.name)],
    column('Requested', 'used'),
    column('Allocatable', 'allocatable'),
  ];
  const section = (text, { total }, body) =>
    total > 0 && card(text, total > EACH && link(to(text.toLowerCase(), { q }), `All ${number(total)}`), body);
  const sections = [
    section('Jobs', jobs, jobTable(jobs.items, summary)),
    section('Queues', queues, table(queueColumns, queues.items)),
    section('Nodes', nodes, table(nodeColumns, nodes.items)),
    section('Pods', pods, podTable(pods.items, summary)),
    section('Evictions', evictions, pastEvictions(evictions.items, summary)),
  ];
  return [
    heading(`Search: ${q}`),
    sections.some(Boolean) ? sections : card(null, null, empty('Nothing matches', HINT)),
  ];
}
