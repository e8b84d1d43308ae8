// The list of arms, and the section that each has.

const sectionOf = id => all('section').find(section => section.dataset.view === id);

// Without a link, the page opens on what most needs a look. Failures come first in the page.
function firstArm() {
  const views = all('section').map(section => section.dataset), first = test => views.find(test)?.view;
  return first(d => d.passed === 'false' && d.chart) ?? first(d => d.passed === 'false' && d.view === 'finds') ??
    first(d => d.kind === 'reproduce' && d.chart) ?? first(d => d.chart) ?? views[0]?.view ?? '';
}

// Says that a link names no arm, and offers the nearest. linkTo makes an address from an arm's name.
function unknownArm(id, linkTo) {
  const distances = all('section').map(({dataset: {view}}) => [editDistance(id.slice(0, 200), view), view]);
  const [, nearest] = distances.sort(([a], [b]) => a - b)[0] ?? [], words = [`This report has no arm "${id}". `];
  if (!nearest) return words;
  return [...words, 'The nearest is ', Object.assign(element('a', '', nearest), {href: linkTo(nearest)}), '. '];
}

function showSection(shown) {
  for (const section of all('section')) section.hidden = section !== shown;
  for (const row of all('[data-arm]')) row.setAttribute('aria-current', row.dataset.arm === shown?.dataset.view);
  document.querySelector('[aria-current=true]')?.scrollIntoView({block: 'nearest'});
  shown?.scrollTo(0, 0);
}

// Offers the arms that have a timeline, those of the same scenario first.
function offerComparisons(select, shown) {
  const others = all('section').filter(section => section !== shown && section.dataset.chart).map(section => section.dataset);
  const option = ({view, scenario}, same) => new Option(`vs ${same ? view.slice(scenario.length + 1) : view}`, view);
  const group = (label, same) => Object.assign(element('optgroup', '',
    ...others.filter(d => (d.scenario === shown.dataset.scenario) === same).map(d => option(d, same))), {label});
  const groups = [group('This scenario', true), group('Other scenarios', false)].filter(({children}) => children.length);
  select.replaceChildren(new Option('Compare with…', ''), ...groups);
  select.hidden = !others.length;
}

function filterArms(query) {
  const matches = matcher(query);
  for (const row of all('[data-arm]')) row.hidden = !matches(`${row.dataset.arm} ${row.textContent}`);
  for (const group of all('#arms tbody')) group.hidden = !group.querySelector('[data-arm]:not([hidden])');
}
