// The page of `berth replay --serve`.

import { bar, legend } from '../charts.js';
import { h } from '../dom.js';
import { card, empty, heading, name, none, reasonBadge, table } from '../parts.js';
import { amount, count, number, percent } from '../words.js';
import { moment, plot } from './plot.js';

const MOST_ROWS = 25;

function length(seconds) {
  if (seconds === null || seconds === undefined) return '–';
  const [size, unit] = [
    [86400, 'd'],
    [3600, 'h'],
    [60, 'min'],
  ].find(([size]) => seconds >= 1.5 * size) ?? [1, 's'];
  return `${number(size === 1 ? Math.round(seconds) : seconds / size)}\u00a0${unit}`;
}

// The main one comes last.
const outcomesOf = (replay) =>
  [
    { kind: 'actual', title: 'Actual', summary: replay.actual },
    { kind: 'baseline', title: 'Berth', summary: replay.baseline },
    { kind: 'main', title: replay.baseline ? 'With the change' : 'Berth', summary: replay },
  ].filter(({ summary }) => summary);

function totals(outcomes, unit, hours) {
  const use = ({ usage }) => (usage.capacity[hours] ? percent(usage[hours], usage.capacity[hours]) : '–');
  const figures = [
    ['Started', (it) => number(it.jobs.started)],
    ['Never started', (it) => number(it.neverStarted.length)],
    ['Mean wait', (it) => length(it.waits.meanSeconds)],
    ['Median', (it) => length(it.waits.medianSeconds)],
    ['95th percentile', (it) => length(it.waits.p95Seconds)],
    [`${unit}-hours`, (it) => number(it.usage[hours])],
    [`${unit} use`, use],
    ['Pods evicted', (it) => number(it.evicted.pods)],
    [`${unit}-hours lost`, (it) => number(it.evicted.lost[hours])],
  ];
  const columns = figures.map(([title, figure]) => [title, ({ summary }) => figure(summary), 'number']);
  return card(null, null, table([['', ({ title }) => h('strong', title), 'tight'], ...columns], outcomes));
}

function leftOut(rows) {
  const rest = rows.length - MOST_ROWS;
  return rest > 0 && h('p.note', `And ${number(rest)} more, which -o json lists.`);
}

// A row for each name that any outcome has. Each measure is [title, field, format], and has a bar for each outcome.
function breakdown(title, by, outcomes, rowsOf, measures) {
  const found = outcomes.map(({ summary }) => new Map(rowsOf(summary).map((row) => [row.name, row])));
  const names = [...new Set(found.toReversed().flatMap((rows) => [...rows.keys()]))];
  if (!names.some(Boolean)) return null;
  const shown = names.slice(0, MOST_ROWS);
  const column = ([text, field, format]) => {
    const values = (row) => found.map((rows) => rows.get(row)?.[field]);
    const scale = Math.max(...shown.flatMap(values).map((value) => value ?? 0));
    const each = (value, at) => [
      bar(scale, [[outcomes[at].kind, value ?? 0]]),
      h('span.number', { title: outcomes[at].title }, format(value)),
    ];
    return [text, (row) => h('div.compared', values(row).map(each))];
  };
  return card(
    `${title} by ${by.toLowerCase()}`,
    null,
    table([[by, (row) => row || none(), 'tight'], ...measures.map(column)], shown),
    leftOut(names),
  );
}

function neverStarted(jobs) {
  const columns = [
    ['Job', ({ job }) => name(job), 'name'],
    ['Submitted', ({ submitted }) => moment(submitted), 'tight'],
    ['Reason', ({ reason }) => (reason ? reasonBadge(reason) : none())],
    ['Why', ({ message }) => message, 'message'],
  ];
  return jobs.length > 0 && card('Never started', null, table(columns, jobs.slice(0, MOST_ROWS)), leftOut(jobs));
}

function page(replay) {
  if (!replay.jobs.total) return [empty('Nothing to replay', 'The input has no pod for Berth.')];
  const { period } = replay;
  const outcomes = outcomesOf(replay);
  const hasGpus = outcomes.some(({ summary }) => summary.usage.gpuHours > 0);
  const [unit, hours] = hasGpus ? ['GPU', 'gpuHours'] : ['CPU', 'cpuHours'];
  const key = () => outcomes.length > 1 && legend(outcomes.map(({ kind, title }) => [kind, title]));
  const chart = (title, lineOf, format = number) => {
    const lines = outcomes.map((outcome) => ({ ...outcome, ...lineOf(outcome.summary.overTime) }));
    const isUsed = lines.some(({ values }) => values.some((value) => value > 0));
    return isUsed && card(title, key(), plot(title, period, lines, format));
  };
  const useOf = (resource) => (series) => ({ values: series[resource].used, ceiling: series[resource].capacity });
  const waits = [
    ['Mean', 'meanSeconds', length],
    ['Median', 'medianSeconds', length],
    ['95th percentile', 'p95Seconds', length],
  ];
  const used = [[`${unit}-hours`, hours, (value) => number(value ?? 0)]];
  const about = `${count(replay.jobs.total, 'job')}, from ${moment(period.start)} to ${moment(period.end)} UTC`;
  return [
    heading('Replay', replay.baseline ? `${about}. The change is ${replay.change}` : about),
    totals(outcomes, unit, hours),
    h(
      'div.columns',
      chart(hasGpus ? 'GPUs in use' : 'Cores in use', useOf(hasGpus ? 'gpus' : 'cpu')),
      chart('Jobs waiting', (series) => ({ values: series.waitingJobs })),
    ),
    h(
      'div.columns',
      breakdown('Waits', 'Queue', outcomes, (it) => it.waits.byQueue, waits),
      breakdown('Waits', 'Size', outcomes, (it) => it.waits.bySize, waits),
    ),
    h(
      'div.columns',
      breakdown('Use', 'Queue', outcomes, (it) => it.usage.byQueue, used),
      breakdown('Use', 'Namespace', outcomes, (it) => it.usage.byNamespace, used),
      breakdown('Use', 'User', outcomes, (it) => it.usage.byUser, used),
    ),
    h(
      'div.columns',
      hasGpus && chart('Cores in use', useOf('cpu')),
      chart('Memory in use', useOf('memory'), (value) => amount('memory', value)),
    ),
    neverStarted(replay.neverStarted),
  ];
}

const main = document.querySelector('main');
try {
  const response = await fetch('api/v1/replay');
  if (!response.ok) throw new Error(`The server answered with status ${response.status}.`);
  main.replaceChildren(...page(await response.json()).filter(Boolean));
} catch (error) {
  main.replaceChildren(empty('The replay could not be shown', error.message));
}
main.setAttribute('aria-busy', 'false');
