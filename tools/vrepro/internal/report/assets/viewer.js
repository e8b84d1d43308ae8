// Shows one timeline as its view says, and keeps the address in step. Each arm gets a new viewer, so nothing carries over.

class Viewer {
  pane = byId('chart');
  // opener is the button that opened the details, and gets the focus back.
  opener;

  constructor(timeline, view) {
    Object.assign(this, {timeline, view});
    for (const name of ['filter', 'vs', 'zoom']) byId(name).value = view[name];
    for (const name of ['fold', 'squeeze']) byId(name).checked = view[name];
    byId('details').hidden = true;
    describePartings(byId('parting'), timeline, (events, node) => this.choose(events, node));
    this.draw();
    this.pane.scrollTo(0, 0);
  }

  get event() { return this.timeline.events.find(event => event.id === this.view.event); }

  change(changes) {
    Object.assign(this.view, changes);
    noteAddress(this.view);
  }

  draw() {
    const {pane} = this, middle = (pane.scrollLeft + pane.clientWidth / 2) / pane.scrollWidth;
    const count = drawSheet(pane, this.timeline, this.view);
    byId('matches').textContent = isFiltered(this.view) ? `${count} ${count === 1 ? 'match' : 'matches'}` : '';
    pane.scrollLeft = middle * pane.scrollWidth - pane.clientWidth / 2;
    if (this.opener?.isConnected) return;
    this.opener = this.markOf(this.event);
    this.opener?.classList.add('chosen');
  }

  // An event may have both a tick and a mark with a label.
  markOf(event) {
    const marks = event ? all('.plot button', this.pane).filter(node => node.events.includes(event)) : [];
    return marks.find(node => node.textContent) ?? marks[0];
  }

  readTools() {
    const filter = byId('filter').value, refiltered = filter !== this.view.filter;
    this.change({filter, fold: byId('fold').checked, squeeze: byId('squeeze').checked, zoom: Number(byId('zoom').value)});
    this.draw();
    if (refiltered) this.pane.scrollTop = 0;
  }

  click(button) {
    if (button.events) return this.choose(button.events, button);
    const {lane} = button.parentNode.dataset;
    this.change({lanes: withLaneToggled(this.view, lane)});
    this.draw();
    all('.lane-name').find(name => name.textContent === lane).focus();
  }

  // Opens the details of the event in the address.
  openLinked() {
    this.choose(this.opener?.events ?? [this.event], this.opener, this.event);
  }

  choose(events, opener, first = events[0]) {
    this.opener = opener;
    const mark = opener?.events ? opener : this.markOf(first);
    for (const node of all('.chosen')) node.classList.remove('chosen');
    mark?.classList.add('chosen');
    showDetails(byId('details'), events, first, {shown: ({id}) => this.change({event: id}), close: () => this.close()});
    mark?.scrollIntoView({block: 'nearest', inline: 'nearest'});
    byId('details').focus();
  }

  close() {
    if (byId('details').hidden) return;
    const focusInside = byId('details').contains(document.activeElement) || document.activeElement === document.body;
    byId('details').hidden = true;
    for (const node of all('.chosen')) node.classList.remove('chosen');
    this.change({event: ''});
    if (focusInside) (this.opener ?? byId('filter')).focus();
  }
}
