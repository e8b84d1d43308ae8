// The address holds all that is shown, as in #SCENARIO/ARM?vs=SCENARIO/ARM&filter=WORDS&event=12.

// lanes names those that were opened or closed, with commas between.
const defaultView = {vs: '', filter: '', event: '', lanes: '', fold: true, squeeze: true, zoom: 0};

function readAddress() {
  const given = new URLSearchParams('arm=' + location.hash.slice(1).replace('?', '&'));
  const view = {...defaultView, ...Object.fromEntries(given)};
  view.fold = view.fold !== 'false';
  view.squeeze = view.squeeze !== 'false';
  view.zoom = Math.min(Math.max(Number(view.zoom) || 0, 0), 4);
  return view;
}

function addressOf(view) {
  const set = Object.keys(defaultView).filter(name => name in view && view[name] !== defaultView[name]);
  const query = String(new URLSearchParams(set.map(name => [name, view[name]]))).replaceAll('%2F', '/');
  return `#${view.arm}${query && '?'}${query}`;
}

// Only another arm, or another comparison, is worth an entry in the history.
function noteAddress(view) {
  history.replaceState(null, '', addressOf(view));
}

const toggledLanes = view => view.lanes.split(',').filter(Boolean);
const isFiltered = view => view.filter.trim() !== '';
// A filter searches every lane.
const isOpen = (lane, view) => isFiltered(view) || Boolean(lane.closed) === toggledLanes(view).includes(lane.name);

function withLaneToggled(view, name) {
  const toggled = toggledLanes(view);
  return (toggled.includes(name) ? toggled.filter(other => other !== name) : [...toggled, name]).join();
}
