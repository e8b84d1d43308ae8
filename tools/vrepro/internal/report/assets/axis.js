// The time scale. A knot pins a time to a place between 0 and 1, and time runs evenly from one to the next.

const quietAfter = 5 * 60, marginWidth = 0.015;

// The times at which something new shows in a lane that starts open. A repeat is nothing new.
function momentsOf(lanes) {
  return lanes.filter(lane => !lane.closed).flatMap(lane => lane.rows).flatMap(row => [
    ...row.spans.flatMap(span => [span.from, Math.min(span.to, row.chart.seconds)]),
    ...row.marks.filter(mark => mark.label || !row.spans.length).map(mark => mark.events[0].at),
  ]);
}

// Gives the width to the stretches in which things happen. A longer stretch still gets more than a shorter one of its sort.
function knotsOf(moments, seconds) {
  const times = [...new Set([0, seconds, ...moments.filter(at => at > 0 && at < seconds)])].sort((a, b) => a - b);
  if (times.length === 1) return [{at: -margin, x: 0}, {at: 0, x: 0.5}, {at: margin, x: 1}];
  const stretches = times.slice(1).map((at, i) => {
    const length = at - times[i], quiet = length >= quietAfter;
    return {at, quiet, weight: quiet ? 0.05 + 0.03 * Math.log2(length / quietAfter) : Math.log1p(length / 4)};
  });
  const total = quiet => stretches.reduce((sum, stretch) => sum + (stretch.quiet === quiet ? stretch.weight : 0), 0);
  const quiet = total(true), lively = total(false);
  // Quiet time gets 45% at most, unless the rest is too brief to use so much: two seconds may have 8%.
  const livelyShare = quiet ? Math.min(1 - Math.min(quiet, 0.45), lively * 0.2) : 1;
  let x = marginWidth;
  const knots = stretches.map(stretch => {
    x += stretch.weight * (stretch.quiet ? (1 - livelyShare) / quiet : livelyShare / lively) * (1 - 2 * marginWidth);
    return {...stretch, x};
  });
  return [{at: -margin, x: 0}, {at: 0, x: marginWidth}, ...knots, {at: seconds + margin, x: 1}];
}

// A function from a time to its pixel.
function scale(everyKnot, width, squeeze) {
  const knots = squeeze ? everyKnot : [everyKnot[0], everyKnot[1], everyKnot.at(-2), everyKnot.at(-1)];
  return at => {
    const i = knots.findIndex(knot => knot.at >= at);
    if (i <= 0) return i ? width : 0;
    const a = knots[i - 1], b = knots[i];
    return width * (a.x + (b.x - a.x) * (at - a.at) / (b.at - a.at));
  };
}

// The axis, and the bands and rules that run down from it.
function drawAxis({knots, seconds}, {x, width, gutter}, squeeze) {
  const plot = element('div', 'plot'), behind = [], edges = [0];
  knots.forEach((knot, i) => {
    if (!knot.quiet) return;
    const from = knots[i - 1].at, left = x(from), length = duration(knot.at - from), wide = x(knot.at) - left;
    behind.push(placed(element('div', 'band'), gutter + left, wide));
    plot.append(placed(element('span', 'length', textWidth(length) < wide ? length : ''), left, wide - 1));
    edges.push(from, knot.at);
  });
  const even = Array.from({length: 40}, (_, i) => seconds * i / 40), labelled = [], room = 58;
  for (const at of [...edges, ...squeeze ? knots.slice(1, -1).map(knot => knot.at) : even]) {
    if (x(at) > width - 40 || labelled.some(other => Math.abs(x(other) - x(at)) < room || clock(other) === clock(at))) continue;
    labelled.push(at);
    plot.append(placed(element('span', 'time', clock(at)), x(at)));
    behind.push(placed(element('div', 'rule'), gutter + x(at)));
  }
  return [...behind, element('div', 'axis', element('div', 'corner', `${duration(seconds)} of virtual time`), plot)];
}
