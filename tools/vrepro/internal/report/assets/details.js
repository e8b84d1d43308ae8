// The chosen event, and the log lines near it.

const logWindow = 120, mostLogs = 30;

function changeOf(event) {
  const parts = (event.text ?? []).map(text => element('p', '', text));
  for (const field of event.change ?? []) {
    const sides = [['del', field.old], ['ins', field.new]].filter(([, value]) => value).map(([tag, value]) => element(tag, '', value));
    parts.push(element('div', sides.length > 1 ? 'field both' : 'field', element('span', '', field.path), ...sides));
  }
  return parts.length ? parts : [element('p', '', event.title)];
}

// The closest lines, each once. A line that is about the event's subject counts as closer.
function nearbyLogs(event) {
  const lines = new Map();
  for (const line of event.chart.events) {
    const apart = Math.abs(line.at - event.at);
    if (!line.logger || apart > logWindow) continue;
    const text = (line.subject ? `${line.subject}:\n` : '') + line.text[0], key = `${line.logger} ${text}`, seen = lines.get(key);
    const about = line === event || Boolean(event.subject) && text.includes(event.subject);
    const own = {...line, text, about, distance: apart + (about ? 0 : logWindow / 2)};
    lines.set(key, {...seen?.distance <= own.distance ? seen : own, times: (seen?.times ?? 0) + 1});
  }
  return [...lines.values()].sort((a, b) => a.distance - b.distance).slice(0, mostLogs);
}

function showLogs(pane, event) {
  const lines = nearbyLogs(event), closest = lines[0];
  if (!closest) return pane.replaceChildren(element('p', '', `No component logged within ${duration(logWindow)} of this.`));
  const rows = lines.sort((a, b) => a.at - b.at).map(line => element('tr', `${line.error ? 'error' : ''} ${line.about ? 'about' : ''}`,
    element('td', '', clock(line.at)), element('td', '', line.logger), element('td', '', (line.times > 1 ? `×${line.times} ` : '') + line.text)));
  pane.replaceChildren(element('table', '', element('caption', '', `Log lines within ${duration(logWindow)}`), ...rows));
  pane.scrollTop = rows[lines.indexOf(closest)].offsetTop - 16;
}

// Shows one of a mark's events, and a list of them all. shown is told of each that it shows.
function showDetails(panel, events, first, {shown, close}) {
  const title = element('b'), source = element('small'), choice = element('select'), closer = element('button', '', 'Close');
  const [change, logs] = ['change', 'logs'].map(id => Object.assign(element('div'), {id, tabIndex: 0}));
  const show = event => {
    title.textContent = title.title = event.title;
    source.textContent = source.title = [clock(event.at), event.source, event.chart.side && event.chart.arm].filter(Boolean).join(', ');
    change.replaceChildren(...changeOf(event));
    showLogs(logs, event);
    shown(event);
  };
  events.forEach((event, i) => choice.append(new Option(`${i + 1} of ${events.length}: ${clock(event.at)} ${event.title}`)));
  choice.setAttribute('aria-label', 'Which event');
  choice.hidden = events.length === 1;
  choice.selectedIndex = events.indexOf(first);
  choice.onchange = () => show(events[choice.selectedIndex]);
  closer.onclick = close;
  panel.replaceChildren(element('header', '', title, source, choice, closer), change, logs);
  panel.hidden = false;
  show(first);
}
