import { all, get } from '../api.js';
import { queueBar, queueLegend } from '../charts.js';
import { h } from '../dom.js';
import { badge, card, chips, filter, heading, link, none, nothing, pager, resourceTabs, table } from '../parts.js';
import { here, to } from '../route.js';
import { amount, number, resourcesOf, title } from '../words.js';
import { jobTable } from './jobs.js';

const PAGE = 200;
const MOST_HOLDERS = 15;

export async function queues({ parameters, summary }) {
  const { q, queue: top } = parameters;
  const found = await all('queues', { q, queue: top });
  const resources = resourcesOf(summary.capacity, ...found.map((queue) => queue.waiting));
  const resource = parameters.resource ?? resources[0] ?? 'cpu';
  const folded = new Set(parameters.folded?.split(','));
  const rows = q ? found : unfolded(found, folded);
  const offset = Number(parameters.offset ?? 0);

  const figure = (term, view, extra) => (queue) => {
    const value = queue[term][resource];
    // Only in a limit does 0 mean more than nothing.
    if (value === undefined || (value === 0 && term !== 'limit')) return none();
    return view ? link(to(view, { queue: queue.name, ...extra }), amount(resource, value)) : amount(resource, value);
  };
  const branch = (queue) => queueName(queue, found[0].depth, fold(queue, folded, offset));
  const columns = [
    ['Queue', q ? (queue) => queueName(queue, queue.depth) : branch],
    [title(resource), (queue) => queueBar(queue, resource, summary.capacity), 'wide'],
    ['Used', figure('used', 'jobs', { state: 'Placed', by: resource }), 'number'],
    ['Waiting', figure('waiting', 'waiting'), 'number'],
    ['Guaranteed', figure('guarantee'), 'number'],
    ['Share', figure('share'), 'number'],
    ['Limit', figure('limit'), 'number'],
  ];
  const page = rows.slice(offset, offset + PAGE);
  const paging = { total: rows.length, next: offset + PAGE < rows.length ? offset + PAGE : null };
  const about = 'A queue’s figures include the queues below it. Each bar has its own scale.';
  return [
    heading('Queues', about, chips('queue'), filter('Filter queues')),
    h('div.toolbar', resourceTabs(resource, resources), queueLegend()),
    card(null, null, page.length ? table(columns, page) : nothing('No queues'), pager(paging, PAGE)),
    top && (await holders({ queue: top, state: 'Placed', by: resource }, summary)),
  ];
}

async function holders(choice, summary) {
  const { items, total } = await get('jobs', { ...choice, limit: MOST_HOLDERS });
  const rest = total > MOST_HOLDERS && link(to('jobs', choice), `All ${number(total)}`);
  return total > 0 && card(`Jobs that hold its resources, by ${title(choice.by)}`, rest, jobTable(items, summary));
}

function standing({ used, share, limit }) {
  const say = (tone, text, bounds, isPast) => {
    const resources = resourcesOf(used).filter((each) => each in bounds && isPast(used[each], bounds[each]));
    return resources.length > 0 && badge(tone, `${text}: ${resources.map(title).join(', ')}`);
  };
  return [
    say('bad', 'Over limit', limit, (part, whole) => part > whole),
    say('other', 'At limit', limit, (part, whole) => part === whole),
    say('warn', 'Over share', share, (part, whole) => part > whole),
  ];
}

function unfolded(queues, folded) {
  let hiddenBelow = Infinity;
  return queues.filter((queue) => {
    if (queue.depth > hiddenBelow) return false;
    hiddenBelow = folded.has(queue.name) ? queue.depth : Infinity;
    return true;
  });
}

function fold(queue, folded, offset) {
  if (queue.leaf) return h('span.fold');
  const [next, isOpen] = [new Set(folded), !folded.has(queue.name)];
  next[isOpen ? 'add' : 'delete'](queue.name);
  const href = here({ folded: [...next].join(','), offset: offset || null });
  return h('a.fold', {
    href,
    'data-fold': queue.name,
    'aria-expanded': `${isOpen}`,
    'aria-label': `The queues below ${queue.name}`,
  });
}

// Indented from `top`. A YuniKorn path leaves out what the rows above it have said.
export function queueName(queue, top, toggle) {
  const { name, parent, depth, leaf, closed } = queue;
  const short = depth > top && name.startsWith(`${parent}.`) ? name.slice(parent.length + 1) : name;
  return h(
    leaf ? 'div.branch' : 'div.branch.parent',
    { style: { '--depth': Math.min(Math.max(depth - top, 0), 12) } },
    toggle,
    h('a', { href: to('queues', { queue: name }), title: name }, short),
    closed && badge('bad', 'Closed'),
    standing(queue),
  );
}
