package parse

import (
	"time"

	"github.com/vrepro/vrepro/tools/evidence/internal/printed"
	"github.com/vrepro/vrepro/tools/internal/redact"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// findPrinted reads the tables and descriptions in the file's Text, where they also stay.
func (p *Parser) findPrinted(f *File) {
	reader := printed.Reader{Kind: p.kinds.named, Command: p.printingCommand, Warn: f.warn}
	for _, passage := range f.Text {
		f.Printed = append(f.Printed, reader.Read(passage.Text, passage.Line)...)
	}
	for _, objects := range f.Printed {
		for _, o := range objects {
			o.Origin.File = f.Path
			// Counted back from the zero time, an age does not raise the newest.
			f.noteTimes(o.Kind, "", map[string]any(o.Manifest(time.Time{})))
		}
	}
}

// Partial redacts what was printed of an object, and counts its ages back from now.
func Partial(o *printed.Object, keep redact.Fields, now time.Time) (snapshot.Raw, error) {
	raw, err := snapshot.NewObject(keep, o.Kind, o.Version, o.Manifest(now))
	raw.Origin = o.Origin
	return raw, err
}

// PartialGroup is one table or description. Its objects only serve to tell its cluster, since the time is not known yet.
func PartialGroup(objects []*printed.Object, keep redact.Fields) (group Group, problem error) {
	for _, o := range objects {
		raw, err := Partial(o, keep, time.Time{})
		if err != nil {
			problem = err
			continue
		}
		group.Objects, group.Printed = append(group.Objects, raw), append(group.Printed, o)
		group.Names = append(group.Names, namesOf(raw, raw.Fields())...)
	}
	group.Size, group.Partial = len(group.Objects), true
	group.List = group.Size > 1 && group.Objects[0].Kind == group.Objects[1].Kind
	return group, problem
}
