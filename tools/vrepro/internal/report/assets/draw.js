// The sheet of lanes, under one axis.

// Returns how many events the open lanes show.
function drawSheet(pane, timeline, view) {
  const size = name => parseFloat(getComputedStyle(pane).getPropertyValue(name));
  const nameWidth = size('--name'), gutter = size('--lane') + nameWidth, rightMargin = 10;
  const width = Math.max(300, pane.clientWidth - gutter - rightMargin) * 2 ** view.zoom;
  const frame = {x: scale(timeline.knots, width, view.squeeze), width, gutter, nameWidth, seconds: timeline.seconds};
  const shown = timeline.lanes.map(lane => isOpen(lane, view) ? shownRows(lane, view) : []);
  const lanes = timeline.lanes.map((lane, i) => drawLane(lane, shown[i].map(row => drawRow(row, frame, view)), view));
  const sheet = element('div', 'sheet', ...drawAxis(timeline, frame, view.squeeze), ...lanes);
  sheet.style.width = `${gutter + width + rightMargin}px`;
  drawPartings(sheet, timeline.partings, frame);
  pane.replaceChildren(sheet);
  return eventsOf(shown.flat().flatMap(row => row.members)).size;
}

function drawLane(lane, rows, view) {
  const name = element('button', 'lane-name', lane.name), open = isOpen(lane, view);
  name.disabled = isFiltered(view);
  name.setAttribute('aria-expanded', open);
  if (!rows.length) {
    const why = !lane.rows.length ? 'none' : open ? 'no match' : `closed, with ${eventsOf(lane.rows).size} events; click the name to open`;
    rows = [element('span', 'empty', why)];
  }
  const node = element('div', 'lane', name, element('div', 'rows', ...rows));
  node.dataset.lane = lane.name;
  return node;
}

function drawRow(row, frame, view) {
  const {side, seconds} = row.chart, plot = new RowPlot(row, frame, view.fold).node;
  if (seconds + margin < frame.seconds) {
    const end = frame.x(seconds + margin), lasts = row.members.some(({spans}) => spans.at(-1)?.to > seconds);
    plot.prepend(placed(element('span', 'ended', lasts ? `${side} ends` : ''), end, frame.width - end));
  }
  const name = element('div', 'row-name', abridged(shortName(row.name), frame.nameWidth - (side ? 18 : 0)), sideTag(row.chart));
  name.title = row.members.map(member => member.name).join('\n');
  return element('div', `row ${side}${row.group ? ' group' : ''}`, name, plot);
}
