// The arrow keys lead from mark to mark: along a row in the order of time, and up or down to the nearest.

function markTowards(from, key) {
  const left = node => node.getBoundingClientRect().left;
  const marksIn = row => all('button', row).sort((a, b) => left(a) - left(b)), row = from.closest('.row');
  const along = {ArrowLeft: -1, ArrowRight: 1}[key], across = {ArrowUp: -1, ArrowDown: 1}[key];
  if (along) {
    const marks = marksIn(row);
    return marks[marks.indexOf(from) + along];
  }
  const rows = all('.row:has(button)'), next = across && rows[rows.indexOf(row) + across];
  const away = node => Math.abs(left(node) - left(from));
  return next && marksIn(next).sort((a, b) => away(a) - away(b))[0];
}

function followArrow(press) {
  if (!press.target.events || press.altKey || press.metaKey) return;
  const next = markTowards(press.target, press.key);
  if (!next) return;
  press.preventDefault();
  next.focus();
}
