// Where things go in a row.

const trackHeight = 19;

function placed(node, left, width, track) {
  node.style.left = `${left}px`;
  if (width !== undefined) node.style.width = `${Math.max(width, 1)}px`;
  if (track !== undefined) node.style.top = `${track * trackHeight}px`;
  return node;
}

// The lines of a row, on which nothing may overlap.
class Tracks {
  taken = [];

  claim(left, right) {
    let track = this.taken.findIndex(ranges => ranges.every(([a, b]) => right <= a || b <= left));
    if (track < 0) track = this.taken.push([]) - 1;
    this.taken[track].push([left, right]);
    return track;
  }

  get height() { return Math.max(1, this.taken.length) * trackHeight; }
}
