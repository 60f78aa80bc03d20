// Numbers, times and reasons as people read them.

const formats = [0, 1, 2, 3].map((maximumFractionDigits) => new Intl.NumberFormat('en', { maximumFractionDigits }));

export const number = (value) => formats[Math.abs(value) >= 100 ? 0 : Math.abs(value) >= 1 ? 1 : 3].format(value);

export const score = (value) => formats[2].format(value);

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? '' : 's'}`;

export function percent(part, whole) {
  // Neither end is reached by rounding.
  const rounded = Math.round((100 * part) / whole);
  return `${part > 0 && part < whole ? Math.min(99, Math.max(1, rounded)) : rounded}%`;
}

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];

const isBytes = (resource) => /memory$|storage$|^hugepages-/.test(resource);

const powerOf = (resource, value) =>
  isBytes(resource) && value ? Math.max(0, Math.min(6, Math.floor(Math.log2(Math.abs(value)) / 10))) : null;

const inUnit = (value, power, format) =>
  power === null ? format(value) : `${format(value / 1024 ** power)}\u00a0${UNITS[power]}`;

export const amount = (resource, value) => inUnit(value, powerOf(resource, value), number);

// 2,000 GiB of 2,048 GiB. Two amounts that differ never read the same.
export function outOf(resource, part, whole) {
  let pair = [part, whole].map((value) => amount(resource, value));
  for (let power = powerOf(resource, whole); pair[0] === pair[1] && part !== whole; ) {
    power = power ? power - 1 : null;
    pair = [part, whole].map((value) => inUnit(value, power, power === null ? formats[3].format : number));
    if (power === null) break;
  }
  return pair.join(' of ');
}

const TITLES = new Map([
  ['cpu', 'CPU'],
  ['memory', 'Memory'],
  ['nvidia.com/gpu', 'GPU'],
  ['pods', 'Pods'],
]);

export const title = (resource) => TITLES.get(resource) ?? resource;

// The resources of which there is any, the most telling first.
export function resourcesOf(...amounts) {
  const names = new Set(amounts.flatMap((each) => Object.keys(each).filter((name) => each[name] > 0)));
  const rank = (name) => (name === 'cpu' ? 0 : name === 'memory' ? 1 : /gpu$/.test(name) ? 2 : name === 'pods' ? 4 : 3);
  return [...names].sort((a, b) => rank(a) - rank(b) || a.localeCompare(b));
}

// 8 CPU · 32 GiB · 1 GPU
export function amounts(request) {
  const each = (name) => amount(name, request[name]) + (name === 'memory' ? '' : `\u00a0${title(name)}`);
  return resourcesOf(request).map(each).join(' · ') || 'nothing';
}

export function age(since, now) {
  const seconds = Math.max(0, (Date.parse(now) - Date.parse(since)) / 1000);
  const [size, unit] = [
    [86400, 'd'],
    [3600, 'h'],
    [60, 'min'],
  ].find(([size]) => seconds >= 2 * size) ?? [1, 's'];
  return `${number(Math.floor(seconds / size))}\u00a0${unit}`;
}

// A title, a tone, and what it means.
export const REASONS = new Map([
  ['Gated', ['Gated', 'plain', 'A scheduling gate has not been removed.']],
  ['Unsupported', ['Unsupported', 'bad', 'It needs something that Berth or its configuration lacks.']],
  ['QueueUnusable', ['Queue unusable', 'bad', 'Its queue is missing, closed or not open to it.']],
  ['GangIncomplete', ['Gang incomplete', 'plain', 'Its gang does not have all of its pods yet.']],
  ['QueueLimit', ['Queue limit', 'other', 'A limit on its queue, user or namespace has been reached.']],
  ['RoomHeld', ['Room held', 'info', 'The room is being freed, or is kept for other work.']],
  ['NoNodeFits', ['No node fits', 'warn', 'No node has room for it, or meets its constraints.']],
  ['GangDoesNotFit', ['Gang does not fit', 'warn', 'There is no room for the whole gang at once.']],
  [null, ['Not tried here', 'plain', 'This instance has not given it a turn.']],
]);
