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

// The first time, while both arms last, at which a Machine, a VM or a disk is in another state.
function firstOtherState(a, b) {
  let first;
  for (const name of ['Machines', 'VMs', 'Disks']) {
    const rows = [a, b].map(chart => new Map(chart.lanes.find(lane => lane.name === name).rows.map(row => [row.name, row.spans])));
    for (const row of new Set(rows.flatMap(side => [...side.keys()]))) {
      const spans = rows.map(side => side.get(row) ?? []), spansAt = at => spans.map(side => side.find(span => span.from <= at && at < span.to));
      const times = spans.flat().flatMap(span => [Math.max(span.from, 0), span.to]).filter(at => at <= Math.min(a.seconds, b.seconds));
      const at = times.sort((x, y) => x - y).find(at => new Set(spansAt(at).map(span => span?.label)).size > 1);
      if (at === undefined || first?.at <= at) continue;
      const sides = spansAt(at).map(span => ({event: span?.event, text: `${shortName(row)}: ${span?.label ?? 'absent'}`}));
      first = {kind: 'states', label: 'states differ', at, sides};
    }
  }
  return first;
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
