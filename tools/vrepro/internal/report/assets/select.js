// Which rows, states and events of a lane show, under the filter and the folding.

function searchText(event) {
  event.searchText ??= [event.title, event.source, ...event.text ?? [], ...(event.change ?? []).flatMap(Object.values)].join('\n');
  return event.searchText;
}

function filteredRow(row, matches) {
  const marks = row.marks
    .map(mark => ({...mark, events: mark.events.filter(event => matches(`${row.name}\n${mark.label ?? ''}\n${searchText(event)}`))}))
    .filter(mark => mark.events.length);
  const spans = row.spans.map(span => ({...span, dim: !matches(`${row.name}\n${span.label}\n${span.event.text ?? ''}`)}));
  return {...row, marks, spans};
}

// Each shown row has a name and its members: itself, or all the rows of one arm in a folded group.
function shownRows(lane, view) {
  const alone = row => ({name: row.name, chart: row.chart, members: [row]});
  if (isFiltered(view)) {
    const matches = matcher(view.filter);
    return lane.rows.map(row => filteredRow(row, matches)).filter(row => row.marks.length || row.spans.some(span => !span.dim)).map(alone);
  }
  const shown = new Map();
  for (const row of lane.rows) {
    if (!view.fold || !row.group) {
      shown.set(row, alone(row));
      continue;
    }
    const key = row.chart.side + row.group, members = [...shown.get(key)?.members ?? [], row];
    shown.set(key, {name: `${members.length} ${row.group}`, group: row.group, chart: row.chart, members});
  }
  return [...shown.values()];
}

const eventsOf = rows => new Set(rows.flatMap(row => [
  ...row.spans.filter(span => !span.dim).map(span => span.event), ...row.marks.flatMap(mark => mark.events),
]));
