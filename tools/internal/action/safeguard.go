package action

import (
	"slices"
)

// Safeguard is a setting, such as a health check, that one step turns off and a later one puts back.
type Safeguard struct {
	// Off and On are the steps' positions. Off is -1 if an earlier run turned it off.
	Off, On int
	// PutBack does what step On would, and nothing if the setting was never turned off.
	PutBack Edit
}

// Safeguards finds them by the edits that put them back.
func Safeguards(steps []Sequence) (all []Safeguard) {
	for on, step := range steps {
		for _, restore := range edits(step) {
			if !restore.Tidies || len(restore.Changes) == 0 {
				continue
			}
			safeguard := Safeguard{Off: -1, On: on, PutBack: restore}
			for off := range on {
				for _, edit := range edits(steps[off]) {
					if edit.Object == restore.Object && len(edit.Changes) > 0 && slices.Equal(edit.Changes[0].Path, restore.Changes[0].Path) {
						safeguard.Off, safeguard.PutBack.Note, safeguard.PutBack.WhileNoted = off, edit.Note, true
					}
				}
			}
			all = append(all, safeguard)
		}
	}
	return all
}

func edits(step Sequence) (all []Edit) {
	for _, a := range step {
		if edit, ok := a.(Edit); ok {
			all = append(all, edit)
		}
	}
	return all
}
