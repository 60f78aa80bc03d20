// The tiers of the network, and the largest gang that would fit at each.

import { all } from '../api.js';
import { card, link, none, table } from '../parts.js';
import { here } from '../route.js';
import { amount, count, number, title } from '../words.js';

// The lowest first. No label has a colon in its name, so a tier's key is never that of a label.
export async function loadTiers(summary) {
  const domains = summary.domains ? await all('domains') : [];
  const hasSeveralHierarchies = new Set(domains.map((domain) => domain.hierarchy)).size > 1;
  const tiers = [...Map.groupBy(domains, ({ hierarchy, tier }) => `${hierarchy}:${tier}`)].map(([key, domains]) => {
    const { hierarchy, tier, tierName } = domains[0];
    const text = `Tier ${tier}${tierName ? `: ${tierName}` : ''}${hasSeveralHierarchies ? ` (${hierarchy})` : ''}`;
    return { key, text, hierarchy, tier, domains };
  });
  return tiers.sort((a, b) => a.hierarchy.localeCompare(b.hierarchy) || a.tier - b.tier);
}

// From a node's name to that of its domain.
export const domainsByNode = ({ domains }) =>
  new Map(domains.flatMap(({ name, nodes }) => nodes.map((node) => [node, name])));

export function largestGangs(tiers, resource) {
  const most = (field, words) => (tier) => {
    const room = (domain) => domain[field][resource] ?? 0;
    const best = tier.domains.reduce((best, domain) => (room(domain) > room(best) ? domain : best));
    return room(best) ? `${words(room(best))} in ${best.name}` : none();
  };
  const columns = [
    ['Tier', (tier) => link(here({ by: tier.key }), tier.text)],
    ['Domains', (tier) => number(tier.domains.length), 'number'],
    ['Of pods that each take a whole node', most('idleNodes', (nodes) => count(nodes, 'pod'))],
    [`Of small pods, in ${title(resource)}`, most('free', (free) => amount(resource, free))],
  ];
  const method = `by ${title(resource)} alone, on nodes that are ready and neither cordoned nor held`;
  return card('The largest gang that would fit', method, table(columns, tiers));
}
