// A timeline is the chart of one arm, or those of two with their lanes joined.

// The chart reaches a second beyond the arm at both ends, so that its first and last states have a width.
const margin = 1;

// Unpacks an arm's chart, and puts the events themselves where it has their numbers. side is A, B or empty.
async function loadChart({dataset}, side) {
  const bytes = Uint8Array.from(atob(dataset.chart.replaceAll('-', '+').replaceAll('_', '/')), c => c.charCodeAt(0));
  const chart = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).json();
  const eventAt = i => chart.events[i];
  Object.assign(chart, {arm: dataset.view, side, order: chart.order.map(eventAt)});
  chart.events.forEach((event, i) => Object.assign(event, {chart, id: `${side === 'B' ? 'b' : ''}${i}`}));
  for (const row of chart.lanes.flatMap(lane => lane.rows)) {
    row.chart = chart;
    for (const span of row.spans) span.event = eventAt(span.event);
    for (const mark of row.marks) mark.events = mark.events.map(eventAt);
  }
  return chart;
}

async function loadTimeline(section, other) {
  const charts = await Promise.all(other ? [loadChart(section, 'A'), loadChart(other, 'B')] : [loadChart(section, '')]);
  const [a, b] = charts, seconds = Math.max(...charts.map(chart => chart.seconds));
  const lanes = b ? a.lanes.map((lane, i) => ({...lane, rows: pairedRows(lane.rows, b.lanes[i].rows)})) : a.lanes;
  const partings = b ? partingsOf(a, b) : [];
  return {
    charts, seconds, lanes, partings, events: charts.flatMap(chart => chart.events),
    knots: knotsOf([...momentsOf(lanes), ...partings.map(parting => parting.at)], seconds),
  };
}
