// Two arms side by side, and where they part.

// Puts each row of B under its namesake in A. A row folds into a group only if its namesake does too.
function pairedRows(a, b) {
  const byName = new Map();
  for (const row of [...a, ...b]) byName.set(row.name, [...byName.get(row.name) ?? [], row]);
  return [...byName.values()].flatMap(pair => pair.every(row => row.group === pair[0].group) ? pair : pair.map(row => ({...row, group: ''})));
}

// vCenter's thumbprints are drawn anew for each world.
const signatureOf = event => JSON.stringify([event.at, event.title, event.text, event.change]).replace(/([0-9A-F]{2}:){19,}[0-9A-F]{2}/g, '');

// The first step, write, task or failed call that the arms do not share.
function firstOtherEvent(a, b) {
  let i = 0;
  while (a.order[i] && b.order[i] && signatureOf(a.order[i]) === signatureOf(b.order[i])) i++;
  const next = [a.order[i], b.order[i]];
  if (!next[0] && !next[1]) return undefined;
  const at = Math.min(...next.map(event => event?.at ?? Infinity));
  const sides = next.map((event, side) => {
    const {seconds} = [a, b][side];
    if (!event) return {text: seconds <= at ? `has ended, at ${clock(seconds)}` : 'does nothing more'};
    return {event, text: event.at > at ? `nothing until ${clock(event.at)}: ${event.title}` : event.title};
  });
  return {kind: 'events', label: 'they part', at, sides};
}

// One arm often does the same a few seconds later, as after a restart. That is no difference.
const mostLag = 60;

const spanAt = (spans, at) => spans.find(span => span.from <= at && at < span.to);

// Whether a row is in a state, or absent if that is undefined, at any time near the given one.
function isNearlyIn(spans, label, at, end) {
  const from = Math.max(at - mostLag, 0), to = Math.min(at + mostLag, end);
  return [from, ...spans.flatMap(span => [span.from, span.to])].some(time => from <= time && time <= to && spanAt(spans, time)?.label === label);
}

// The first time, while both arms last, at which a Machine, a VM or a disk is in another state.
function firstOtherState(a, b) {
  const found = [];
  for (const lane of ['Machines', 'VMs', 'Disks']) {
    const rows = [a, b].map(chart => new Map(chart.lanes.find(({name}) => name === lane).rows.map(row => [row.name, row.spans])));
    for (const name of new Set(rows.flatMap(side => [...side.keys()]))) {
      const [inA, inB] = rows.map(side => side.get(name) ?? []);
      const differs = at => !isNearlyIn(inB, spanAt(inA, at)?.label, at, b.seconds) || !isNearlyIn(inA, spanAt(inB, at)?.label, at, a.seconds);
      const changes = [...inA, ...inB].flatMap(span => [Math.max(span.from, 0), span.to]);
      const at = changes.sort((x, y) => x - y).find(at => at <= Math.min(a.seconds, b.seconds) && differs(at));
      if (at === undefined) continue;
      const sides = [inA, inB].map(spans => spanAt(spans, at)).map(span => ({event: span?.event, text: `${shortName(name)}: ${span?.label ?? 'absent'}`}));
      found.push({kind: 'states', label: 'states differ', at, sides});
    }
  }
  return found.sort((x, y) => x.at - y.at)[0];
}

const partingsOf = (a, b) => [firstOtherEvent(a, b), firstOtherState(a, b)].filter(Boolean);

const sideTag = ({side}) => side ? element('b', `side ${side}`, side) : '';

function describePartings(panel, {charts, partings}, choose) {
  panel.hidden = charts.length < 2;
  const cell = ({event, text}) => Object.assign(element(event ? 'button' : 'span', '', text), {
    title: text, onclick: event && (click => choose([event], click.currentTarget)),
  });
  const heading = ({label, at}) => element('b', '', `${label[0].toUpperCase()}${label.slice(1)} at ${clock(at)}`);
  const name = chart => element('span', '', sideTag(chart), `${chart.arm} `, sectionOf(chart.arm).querySelector('.result').cloneNode(true));
  panel.replaceChildren(element('span'), ...charts.map(name), ...partings.flatMap(parting => [heading(parting), ...parting.sides.map(cell)]));
  if (!partings.length) panel.append(element('b', 'whole', 'They never part: the same things happen at the same times.'));
}

// A line for each parting, with a flag on the axis.
function drawPartings(sheet, partings, {x, width, gutter}) {
  const axis = sheet.querySelector('.axis .plot'), tracks = new Tracks();
  for (const {kind, label, at} of partings) {
    const wide = textWidth(label) + 8, left = x(at) + wide > width ? x(at) - wide : x(at) - 1;
    sheet.append(placed(element('div', `parting ${kind}`), gutter + x(at) - 1));
    axis.append(placed(element('span', 'flag', label), left, undefined, tracks.claim(left, left + wide)));
    axis.style.paddingBottom = `${tracks.height}px`;
  }
}
