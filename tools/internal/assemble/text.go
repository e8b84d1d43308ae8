package assemble

import (
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// maxTextLines bounds the lines of unknown origin that are kept.
const maxTextLines = 500_000

// fillText takes the shortest files first, so that large logs cannot crowd out a ticket.
func (r *reader) fillText(clock *clock) {
	size := func(f *file) (lines int) {
		for _, passage := range f.Text {
			lines += strings.Count(passage.Text, "\n")
		}
		return lines
	}
	sizes := map[*file]int{}
	for _, f := range r.files {
		sizes[f] = size(f)
	}
	room := maxTextLines
	for _, f := range slices.SortedStableFunc(slices.Values(r.files), func(a, b *file) int { return sizes[a] - sizes[b] }) {
		if sizes[f] > room {
			r.warn("%s: only its last %d lines were read, because the limit is %d lines of plain text", f.path, room, maxTextLines)
		}
		f.dropLines(sizes[f] - room)
		room -= min(room, sizes[f])
	}
	for _, f := range r.files {
		for _, passage := range f.Text {
			lines := snapshot.SplitLines(f.path, snapshot.Origin{File: f.path, Line: passage.Line}, passage.Text, clock.latest)
			clock.noteLines(lines, &clock.newestText)
			r.site.Text = append(r.site.Text, lines...)
		}
	}
}

func (f *file) dropLines(count int) {
	for i := range f.Text {
		for passage := &f.Text[i]; count > 0 && passage.Text != ""; count-- {
			_, passage.Text, _ = strings.Cut(passage.Text, "\n")
			passage.Line++
		}
	}
}
