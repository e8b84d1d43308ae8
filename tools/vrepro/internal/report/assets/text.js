// Elements and text. The scripts are joined into one module, and only main.js acts, once all have been read.

const byId = id => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// Every element is made here, and a string only ever becomes a text node: nothing from a run is parsed as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function duration(seconds) {
  const whole = seconds < 570 ? Math.round(seconds) : Math.round(seconds / 60) * 60;
  const h = Math.floor(whole / 3600), m = Math.floor(whole % 3600 / 60), s = whole % 60;
  if (h) return m ? `${h}h ${m}m` : `${h}h`;
  return m ? `${m}m` + (s ? ` ${s}s` : '') : `${s}s`;
}

function clock(seconds) {
  const whole = Math.floor(seconds), two = n => String(n).padStart(2, '0');
  return `${Math.floor(whole / 3600)}:${two(Math.floor(whole % 3600 / 60))}:${two(whole % 60)}`;
}

const ruler = document.createElement('canvas').getContext('2d');
ruler.font = 'bold 11px ' + getComputedStyle(document.body).fontFamily;
const textWidth = text => Math.ceil(ruler.measureText(text.slice(0, 300)).width);

// Generated names differ at their ends, so they lose their middle.
function abridged(name, width) {
  let text = name;
  for (let kept = Math.min(name.length, 60) >> 1; kept > 1 && textWidth(text) > width; kept--) {
    text = name.slice(0, kept) + '…' + name.slice(-kept);
  }
  return text;
}

// A test of whether a text has every word of the query.
function matcher(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return text => words.every(word => text.toLowerCase().includes(word));
}

// How many characters must be added, dropped or replaced to turn one text into the other.
function editDistance(a, b) {
  let row = Array.from({length: b.length + 1}, (_, j) => j);
  for (const letter of a) {
    const next = [row[0] + 1];
    for (let j = 0; j < b.length; j++) next.push(Math.min(next[j] + 1, row[j + 1] + 1, row[j] + (letter === b[j] ? 0 : 1)));
    row = next;
  }
  return row.at(-1);
}
