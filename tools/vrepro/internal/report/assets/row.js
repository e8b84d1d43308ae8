// One row's states and events, as buttons of which none covers another.

const longestLabel = 560, tickWidth = 7, narrowestSpan = 4;

// From the mildest to the gravest.
const tones = ['plain', 'good', 'busy', 'fault', 'warn', 'bad', 'failed'];
const graver = (a, b) => tones.indexOf(a.tone) >= tones.indexOf(b.tone) ? a : b;

// Any other state's label may be cut short, or left out. That of trouble goes under its bar instead.
const isTrouble = bar => (bar.tone === 'bad' || bar.tone === 'failed') && !bar.dim;
const labelFits = bar => bar.right - bar.left > Math.min(textWidth(bar.text) + 6, isTrouble(bar) ? 200 : 36);

// Without a namespace or a folder.
const shortName = name => name.replace(/^[^/]*\/|\.vmdk$/g, '');

class RowPlot {
  node = element('div', 'plot');
  tracks = new Tracks();

  // x and width are the scale's. Each button has the events that it stands for.
  constructor({group, chart, members}, {x, width}, fold) {
    Object.assign(this, {x, width, seconds: chart.seconds});
    const isTick = mark => !mark.label && (mark.events.length === 1 || !fold), ticks = [], captions = [];
    // Rows that never change would only repeat the first.
    const lives = group === 'unchanged' ? [RowPlot.merged(members)] : members;
    for (const {spans, marks} of lives) {
      const loose = marks.filter(isTick), bars = this.bars(spans);
      const xs = [...bars.flatMap(bar => [bar.left, bar.right]), ...loose.flatMap(mark => mark.events.map(event => x(event.at)))].sort((a, b) => a - b);
      if (!xs.length) continue;
      const track = this.tracks.claim(xs[0] - tickWidth / 2, xs.at(-1) + tickWidth / 2);
      for (const bar of bars) this.addBar(bar, track);
      captions.push(...bars.filter(bar => isTrouble(bar) && !labelFits(bar)));
      ticks.push(...loose.map(mark => ({mark, track})));
    }
    for (const bar of captions) this.addLabel('caption', bar.tone, bar.text, bar.events, bar.left);
    for (const mark of members.flatMap(row => row.marks).filter(mark => !isTick(mark))) {
      if (mark.events.length === 1) this.addLabel('pin', mark.tone, mark.label, mark.events, x(mark.events[0].at));
      else if (fold) this.addFold(mark);
      else ticks.push({mark, track: this.tracks.claim(0, width)});
    }
    this.addTicks(ticks);
    this.node.classList.toggle('stateful', members.some(row => row.spans.length));
    this.node.style.height = `${this.tracks.height}px`;
  }

  static merged(rows) {
    const [span] = rows[0].spans, alike = rows.every(row => row.spans[0].label === span.label);
    return {spans: [alike ? span : {...span, label: 'as at the start'}], marks: rows.flatMap(row => row.marks)};
  }

  add(className, title, events, ...children) {
    return this.node.appendChild(Object.assign(element('button', className, ...children), {title, events}));
  }

  // A brief state borrows width from the next, and those that then have none share its bar.
  bars(spans) {
    const bars = [];
    for (const span of spans) {
      const last = bars.at(-1), left = Math.max(this.x(span.from), last?.right ?? 0), right = this.x(span.to);
      const length = duration(Math.min(span.to, this.seconds) - Math.max(span.from, 0));
      // What failed to happen has no length.
      const title = span.tone === 'failed' ? span.label : `${span.label}, for ${length}`;
      const bar = {...span, title, text: span.tone === 'bad' ? title : span.label, events: [span.event]};
      if (last && right <= last.right) Object.assign(last, graver(last, bar), {events: [...last.events, span.event]});
      else bars.push({...bar, left, right: Math.max(right, left + narrowestSpan)});
    }
    return bars;
  }

  addBar(bar, track) {
    const node = this.add(`span ${bar.tone}${bar.dim ? ' dim' : ''}`, bar.title, bar.events, labelFits(bar) ? bar.text : '');
    placed(node, bar.left, bar.right - bar.left - 1, track);
  }

  // A label that begins at x, or near the right edge ends there.
  addLabel(kind, tone, text, events, x) {
    const wanted = Math.min(textWidth(text) + 12, longestLabel), turned = x + wanted > this.width && x > this.width / 2;
    const width = Math.min(wanted, turned ? x : this.width - x);
    const left = !turned ? x - 1 : kind === 'pin' ? x - width + 1 : this.width - width;
    placed(this.add(`${kind} ${tone}${turned ? ' before' : ''}`, text, events, text), left, width, this.tracks.claim(left, left + width + 2));
  }

  // Repeats are one bar, with a notch for each. Their label goes beside it if there is room, and else above the notches.
  addFold({label, tone, events}) {
    const xs = [...new Set(events.map(event => Math.round(this.x(event.at))))], first = xs[0], last = xs.at(-1) + 2;
    const text = `×${events.length} ${label ?? ''}`.trim(), wanted = Math.min(textWidth(text) + 10, longestLabel);
    const places = [[last, this.width - last], [Math.max(0, first - wanted), first], [first + 2, this.width - first - 2]];
    const [start, room] = places.find(([, room]) => room >= wanted) ?? places.sort(([, a], [, b]) => b - a)[0];
    const width = Math.min(wanted, room), left = Math.min(first, start), right = Math.max(last, start + width);
    const bar = placed(element('span', 'bar', ...xs.map(x => placed(element('i'), x - first))), first - left, last - first);
    const node = this.add(`fold ${tone}${start > first && start < last ? ' covered' : ''}`, text, events, bar, placed(element('span', 'count', text), start - left, width));
    placed(node, left, right - left, this.tracks.claim(left, right + 2));
  }

  // Events that would cover each other share a tick, and the details list them all.
  addTicks(marks) {
    const each = marks.flatMap(({mark, track}) => mark.events.map(event => ({event, track, tone: mark.tone, x: this.x(event.at)}))), heaps = [];
    for (const one of each.sort((a, b) => a.track - b.track || a.x - b.x)) {
      const last = heaps.at(-1);
      if (last?.track !== one.track || one.x - last.x >= tickWidth) {
        heaps.push({...one, events: [one.event]});
        continue;
      }
      last.events.push(one.event);
      last.tone = graver(last, one).tone;
    }
    for (const {event, events, tone, x, track} of heaps) {
      const more = events.length > 1 ? `, and ${events.length - 1} more` : '';
      placed(this.add(`tick ${tone}`, `${clock(event.at)} ${event.title}${more}`, events), x - tickWidth / 2, tickWidth, track);
    }
  }
}
