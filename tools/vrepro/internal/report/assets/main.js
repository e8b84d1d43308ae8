// Follows the address, and hands the reader's input to what it shows.

let viewer;

async function navigate() {
  const view = readAddress(), complaints = [];
  if (!view.arm) noteAddress(Object.assign(view, {arm: firstArm()}));
  const address = location.hash, section = sectionOf(view.arm), other = sectionOf(view.vs);
  const timeline = section?.dataset.chart && await loadTimeline(section, other?.dataset.chart && other);
  if (location.hash !== address) return;

  if (!section) complaints.push(...unknownArm(view.arm, arm => addressOf({...view, arm})));
  else if (view.vs && !other) complaints.push(...unknownArm(view.vs, vs => addressOf({...view, vs})));
  else if (other && !other.dataset.chart) complaints.push(`${view.vs} has no timeline to compare. `);
  if (timeline && view.event && !timeline.events.some(({id}) => id === view.event)) complaints.push(`This timeline has no event "${view.event}".`);
  byId('wrong-link').replaceChildren(...complaints);
  byId('wrong-link').hidden = !complaints.length;

  showSection(section);
  byId('timeline').hidden = !timeline;
  byId('parting').hidden = true;
  if (timeline) offerComparisons(byId('vs'), section);
  viewer = timeline ? new Viewer(timeline, view) : undefined;
  if (viewer?.event) viewer.openLinked();
  document.body.dataset.shown = addressOf({arm: view.arm, vs: view.vs}).slice(1);
}

addEventListener('DOMContentLoaded', () => {
  byId('skip').onclick = () => document.querySelector('main').focus();
  byId('arm-filter').oninput = ({target}) => filterArms(target.value);
  for (const button of all('.copy')) button.onclick = () => copyReplay(button);
  for (const id of ['filter', 'fold', 'squeeze', 'zoom']) byId(id).oninput = () => viewer.readTools();
  byId('vs').onchange = ({target}) => { location.hash = addressOf({...viewer.view, vs: target.value, event: ''}); };
  byId('chart').onclick = ({target}) => { if (target.closest('button')) viewer.click(target.closest('button')); };
  byId('chart').onkeydown = followArrow;
  addEventListener('keydown', ({key}) => { if (key === 'Escape') viewer?.close(); });
  addEventListener('resize', () => viewer?.draw());
  addEventListener('hashchange', navigate);
  navigate();
});
