package printed

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/internal/object"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// table reads the one that starts on the first line, and returns how many lines it has.
func (r Reader) table(lines []line, command Command) (objects []*Object, length int) {
	h, headed := readWrappedHeader(lines)
	if pod := failingPod.FindStringSubmatch(lines[0].body); pod != nil && command.Kind.Name == "" {
		command = Command{Kind: snapshot.KindPod, AllNamespaces: pod[1] != ""}
	} else if failingNode.MatchString(lines[0].body) {
		command = Command{Kind: snapshot.KindNode}
	}
	if headed {
		length = max(h.pieces, 1)
	} else if h, headed = assumedHeader(command); !headed {
		return nil, 0
	}
	if h.has("SINCE") && h.has("MESSAGE") {
		if h.pieces > 0 {
			r.Warn(lines[0].number, "begins a tree of clusterctl's that a terminal has wrapped, so it was not read; save it with > FILE")
			return nil, length
		}
		return r.tree(h, lines, command.Namespace)
	}
	_, wanted := layoutOf(h, command.Kind)
	for skipped := 0; length+skipped < len(lines) && skipped < 2; {
		l := lines[length+skipped]
		if _, next := readHeader(l); next || r.Command(l.body) != nil || fence.MatchString(l.body) || strings.HasPrefix(l.body, "Name:") {
			break
		}
		row, pieces := h.readWrapped(lines[length+skipped:])
		// One other line does not end the table: it may be "...", or the end of a row that was wrapped.
		if row == nil {
			if skipped++; wanted && h.starts != nil && rowLike.MatchString(l.body) {
				r.Warn(l.number, fmt.Sprintf("was left out, because its cells do not fit the headings on line %d", lines[0].number))
			}
			continue
		}
		length, skipped = length+skipped+pieces, 0
		if o := r.row(h, row, command, l.number); o != nil {
			objects = append(objects, o)
		}
	}
	return objects, length
}

var (
	// These rows need neither a header nor a command to be known as a pod's and a node's.
	failingPod  = regexp.MustCompile(`^([a-z][\w-]*\s+)?[a-z][\w.-]*\s+\d+/\d+\s+\S+BackOff\s+\d`)
	failingNode = regexp.MustCompile(`^[a-z0-9][\w.-]*\s+NotReady\S*\s+\S+\s+\d\w+\s+v\d`)
	// rowLike matches three cells or more, of which the first could be a name.
	rowLike = regexp.MustCompile(`^[a-z0-9][\w./-]*\s{2,}\S.*\s{2}\S`)
)

// assumedHeader is for the rows that grep leaves.
func assumedHeader(command Command) (header, bool) {
	i := slices.IndexFunc(layouts, func(l layout) bool { return l.kind == command.Kind && l.usual != "" })
	if i < 0 || command.Describes {
		return header{}, false
	}
	headings := strings.Fields(layouts[i].usual)
	if command.AllNamespaces && command.Kind != snapshot.KindNode {
		headings = slices.Insert(headings, 0, "NAMESPACE")
	}
	return header{headings: headings}, true
}

var objectName = regexp.MustCompile(`^[\w<*][\w.:<>*-]*$`)

// row returns nil for an object of a kind that is not wanted, or that nothing tells.
func (r Reader) row(h header, row cells, command Command, line int) *Object {
	namespace := cmp.Or(row["NAMESPACE"], command.Namespace)
	if kind, name, ok := strings.Cut(row["OBJECT"], "/"); ok && h.has("LASTSEEN") {
		about, known := r.Kind(kind)
		if !known {
			about.Name = kind
		}
		return newEvent(object.Ref{Kind: about, Namespace: namespace, Name: name}, line, row["TYPE"], row["REASON"], row["LASTSEEN"], row["MESSAGE"])
	}
	// With several kinds, kubectl puts the kind before each name.
	prefix, name, prefixed := strings.Cut(row["NAME"], "/")
	l, ok := layout{}, false
	if !prefixed {
		name = prefix
		l, ok = layoutOf(h, command.Kind)
	} else if kind, wanted := r.Kind(prefix); wanted {
		l, ok = layoutFor(kind), true
	}
	if !ok || !objectName.MatchString(name) {
		return nil
	}
	if l.clusterScoped {
		namespace = ""
	}
	o := newObject(l.kind, namespace, name, line)
	for _, heading := range h.headings {
		if text, told := row[heading]; told && l.column(heading) != nil {
			l.column(heading)(o, unlessNone(text))
		}
	}
	o.inferNode()
	return o
}

func unlessNone(text string) string {
	if text == "<none>" || text == "<unset>" || text == "<nil>" || text == "N/A" {
		return ""
	}
	return text
}

// layoutOf goes by the command, and else by the headings. Other projects have Machines and Clusters too, with other columns.
func layoutOf(h header, typed object.Kind) (layout, bool) {
	suits := func(l layout) bool {
		known := 0
		for _, heading := range h.headings {
			if l.column(heading) != nil || strings.HasPrefix(heading, "NAME") {
				known++
			}
		}
		return 3*known >= 2*len(h.headings)
	}
	candidates := slices.DeleteFunc(slices.Clone(layouts), func(l layout) bool {
		return !slices.ContainsFunc(l.signs, func(sign string) bool {
			return !slices.ContainsFunc(strings.Fields(sign), func(heading string) bool { return !h.has(heading) })
		})
	})
	if l := layoutFor(typed); typed.Name != "" && suits(l) && (len(candidates) == 0 || candidates[0].kind == typed || len(l.signs) == 0) {
		return l, true
	}
	if i := slices.IndexFunc(candidates, suits); i >= 0 {
		return candidates[i], true
	}
	return layout{}, false
}
