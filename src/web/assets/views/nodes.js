import { all } from '../api.js';
import { legend } from '../charts.js';
import { h } from '../dom.js';
import { card, filter, heading, nothing, resourceTabs } from '../parts.js';
import { path, to } from '../route.js';
import { count, outOf, percent, resourcesOf, title } from '../words.js';
import { domainsByNode, largestGangs, loadTiers } from './tiers.js';

// The labels that clouds and operators name pools by, the likeliest first.
const GROUPINGS = [/node-?pool|agentpool|node-?group|(^|[/.-])pool$/, /instance-type$/, /\/zone$/];
const LONGEST_NAME = 16;
// Only a large cell shows its name, and a small one shows no figure either.
const MOST_LARGE_CELLS = 60;
const MOST_MEDIUM_CELLS = 1500;
const HEATS = [
  ['heat-0', 'idle'],
  ['heat-1', 'to 25%'],
  ['heat-2', 'to 50%'],
  ['heat-3', 'to 75%'],
  ['heat-4', 'over 75%'],
  ['heat-5', 'full'],
];

export async function nodes({ parameters, summary }) {
  const { nodeLabels, capacity } = summary;
  const tiers = await loadTiers(summary);
  // Tier 0 has a domain for each node.
  const lowestTier = tiers.find(({ tier }) => tier > 0);
  const likeliest = GROUPINGS.flatMap((pattern) => nodeLabels.filter((label) => pattern.test(label)))[0];
  // No label is named with a dash alone.
  const by = parameters.by ?? lowestTier?.key ?? likeliest ?? '-';
  const tier = tiers.find(({ key }) => key === by);
  const found = await all('nodes', { q: parameters.q, label: by });
  const resources = resourcesOf(capacity);
  const gpus = tiers.length ? resources.find((name) => name.endsWith('gpu')) : null;
  const resource = parameters.resource ?? gpus ?? resources[0] ?? 'cpu';

  const texts = new Map([['-', 'nothing'], ...tiers.map(({ key, text }) => [key, text])]);
  const option = (key) => h('option', { value: key, selected: key === by && '' }, texts.get(key) ?? key);
  const groupings = [...new Set([...texts.keys(), ...nodeLabels, by])];
  const choice = h('select', { 'data-parameter': 'by' }, groupings.map(option));
  const domains = tier && domainsByNode(tier);
  const groupOf = (node) => (tier ? domains.get(node.name) : Object.values(node.labels)[0]) ?? '';
  const groups = [...Map.groupBy(found, groupOf)];
  groups.sort(([a], [b]) => !a - !b || a.localeCompare(b, 'en', { numeric: true }));
  const lacks = ([, members]) => !members.some((node) => node.allocatable[resource]);
  groups.sort((a, b) => lacks(a) - lacks(b));
  const size = found.length > MOST_MEDIUM_CELLS ? 'small' : found.length > MOST_LARGE_CELLS ? 'medium' : 'large';
  const unnamed = by === '-' ? 'All nodes' : tier ? 'In no domain of this tier' : 'Without this label';
  const maps = groups.map(([value, members]) => group(value || unnamed, members, resource, size));
  const about = `${count(found.length, 'node')}, shaded by how much of each is requested.`;
  return [
    heading('Nodes', about, h('label', 'Group by ', choice), filter('Filter by name or label=value')),
    h(
      'div.toolbar',
      resourceTabs(resource, resources),
      legend([...HEATS, ['lacking', 'has none'], ['cordoned', 'cordoned'], ['unready', 'not ready']]),
    ),
    tiers.length > 0 && largestGangs(tiers, resource),
    found.length ? maps : card(null, null, nothing('No nodes', 'Nothing can be placed until the cluster has one.')),
  ];
}

function group(text, members, resource, size) {
  const sum = (field) => members.reduce((total, node) => total + (node[field][resource] ?? 0), 0);
  const [used, whole] = [sum('used'), sum('allocatable')];
  const figures = whole ? [outOf(resource, used, whole), h('strong', percent(used, whole))] : `no ${title(resource)}`;
  members.sort((a, b) => !a.allocatable[resource] - !b.allocatable[resource]);
  const shorten = shortener(members.map((node) => node.name));
  const cells = h(
    `div.cells.${size}`,
    members.map((node, at) => cell(node, at, resource, size, shorten)),
  );
  return card([text, h('span.faint', ` ${count(members.length, 'node')}`)], figures, cells);
}

// A long name loses the ending that all have, such as a domain, and then its beginning. Cloud names differ in between.
function shortener(names) {
  const split = (name) => name.split(/(?=[-.])/);
  if (names.length > MOST_LARGE_CELLS || names.every((name) => name.length <= LONGEST_NAME)) return (name) => name;
  const all = names.map(split);
  const isShared = (back) => all.every((parts) => back < parts.length && parts.at(-back) === all[0].at(-back));
  let tail = 0;
  while (all.length > 1 && isShared(tail + 1)) tail++;
  return (name) => {
    const kept = split(name)
      .slice(0, tail ? -tail : undefined)
      .join('');
    const end = kept.length > LONGEST_NAME ? `…${kept.slice(1 - LONGEST_NAME)}` : kept;
    return tail ? `${end}…` : end;
  };
}

function cell({ name, used, allocatable, cordoned, ready }, at, resource, size, shorten) {
  const [part, whole] = [used[resource] ?? 0, allocatable[resource] ?? 0];
  const heat = !ready ? 'unready' : !whole ? 'lacking' : `heat-${part >= whole ? 5 : Math.ceil((4 * part) / whole)}`;
  const figures = whole ? outOf(resource, part, whole) : 'none';
  const about = `${name}: ${title(resource)} ${figures}${cordoned ? ', cordoned' : ''}${ready ? '' : ', not ready'}`;
  return h(
    `a.${heat}${cordoned ? '.cordoned' : ''}`,
    { href: to(path('nodes', name)), title: about, 'aria-label': about, tabindex: at > 0 && '-1' },
    size === 'large' && h('span', shorten(name)),
    size === 'large' && !ready && h('strong', 'Not ready'),
    size !== 'small' && ready && whole > 0 && h('strong', percent(part, whole)),
  );
}
