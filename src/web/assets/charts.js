import { h } from './dom.js';
import { amount, outOf, percent, resourcesOf, title } from './words.js';

const along = (value, scale) => `${scale > 0 ? Math.max(0, Math.min(100, (100 * value) / scale)).toFixed(2) : 0}%`;

// Each part is [class, amount], laid end to end. Each mark is [class, position].
export function bar(scale, parts, marks = [], label = null) {
  let left = scale;
  const part = ([kind, value]) => {
    const shown = Math.min(value, left);
    left -= shown;
    return value > 0 && h(`i.${kind}`, { style: { width: along(shown, scale) } });
  };
  const mark = ([kind, value]) => h(`b.${kind}`, { style: { left: along(value, scale) } });
  const about = label ? { role: 'img', 'aria-label': label, title: label } : { 'aria-hidden': 'true' };
  return h('div.bar', about, h('div.track', parts.map(part)), marks.map(mark));
}

export function meters(used, capacity) {
  const meter = (resource) => {
    const [part, whole] = [used[resource] ?? 0, capacity[resource]];
    const figures = h('span.faint', outOf(resource, part, whole));
    return h(
      'div.meter',
      h('span', title(resource)),
      figures,
      h('strong', percent(part, whole)),
      bar(whole, [['used', part]]),
    );
  };
  return h('div.meters', resourcesOf(capacity).map(meter));
}

const TERMS = { used: 'Used', waiting: 'Waiting', guarantee: 'Guaranteed', share: 'Share', limit: 'Limit' };

// Each queue has its own scale, or a small one could not be read. A long backlog runs off the end.
export function queueBar(queue, resource, capacity) {
  const value = (term) => queue[term][resource];
  const [used, waiting] = [value('used') ?? 0, value('waiting') ?? 0];
  const marks = ['guarantee', 'share', 'limit'].filter((term) => value(term) > 0).map((term) => [term, value(term)]);
  const known = Math.max(used, ...marks.map(([, at]) => at));
  const scale = Math.max(known, Math.min(used + waiting, 1.5 * known)) || waiting;
  const given = Object.entries(TERMS).filter(([term]) => value(term) !== undefined);
  const label = given.map(([term, text]) => `${text} ${amount(resource, value(term))}`).join(', ') || 'Unused';
  const end = marks.length ? scale : Math.max(scale, capacity[resource] ?? 0);
  return bar(
    end,
    [
      ['used', used],
      ['waiting', waiting],
    ],
    marks,
    `${title(resource)}: ${label}`,
  );
}

// Each entry is [class, text].
export const legend = (entries) =>
  h(
    'div.legend',
    entries.map(([kind, text]) => h('span', h(`i.${kind}`), text)),
  );

export const queueLegend = () => legend(Object.entries(TERMS));
