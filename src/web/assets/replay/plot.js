// Lines over time, one for each outcome.

import { h } from '../dom.js';

function svg(tag, attributes, ...children) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const moment = (milliseconds) => new Date(milliseconds).toISOString().slice(0, 16).replace('T', ' ');

// Each line has a `kind` and a `title`, a value for each step of the period, and perhaps a `ceiling` for each.
export function plot(label, period, lines, format) {
  const steps = Math.max(1, ...lines.map(({ values }) => values.length));
  const top = Math.max(...lines.flatMap(({ values, ceiling = [] }) => [...values, ...ceiling]), 0) || 1;
  const stairs = (values) => values.map((value, at) => `${at ? 'L' : 'M'}${at} ${1 - value / top}h1`).join('');
  const path = (kind, d) => svg('path', { class: kind, d });
  const timeAt = (step) => Date.parse(period.start) + step * period.stepSeconds * 1000;

  const marks = [path('rule', `M0 0H${steps}M0 0.5H${steps}M0 1H${steps}`)];
  for (const { kind, values, ceiling } of lines) {
    if (ceiling) marks.push(path(`${kind} ceiling`, stairs(ceiling)));
    if (kind === 'main' && values.length) marks.push(path('main area', `${stairs(values)}V1H0Z`));
    marks.push(path(kind, stairs(values)));
  }
  for (let at = 0; at < steps; at++) {
    const readings = lines.map(({ title, values }) => `${title}: ${at < values.length ? format(values[at]) : 'over'}`);
    const tip = svg('title', {}, [moment(timeAt(at)), ...readings].join('\n'));
    marks.push(svg('rect', { x: at, y: 0, width: 1, height: 1 }, tip));
  }
  const frame = { viewBox: `0 0 ${steps} 1`, preserveAspectRatio: 'none', role: 'img', 'aria-label': label };
  const levels = [top, top / 2, 0].map((level) => h('span', format(level)));
  const times = [0, steps / 2, steps].map((step) => h('span', moment(timeAt(step))));
  return h('div.plot', h('div.levels', levels), svg('svg', frame, ...marks), h('div.times', times));
}
