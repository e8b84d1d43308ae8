package redact

import (
	_ "embed" // The list of fields.
	"regexp"
	"strings"
	"sync"
)

//go:embed fields.txt
var fieldsText string

const (
	mountOption = `(defaults|auto|noauto|nofail|ro|rw|sw|none|r?bind|a?sync|_netdev|hard|soft|(no)?(atime|diratime|dev|exec|suid|lock|discard)|relatime|` +
		`(nfs)?vers=[0-9.]+|([ug]id|[rw]size|timeo|retrans|port|file_mode|dir_mode)=[0-9]+|x-systemd[.][a-z-]+(=[0-9]+s?)?)`
	mountOptions = mountOption + `(,` + mountOption + `)*`
)

// valuePatterns are those that fields.txt names. Like all patterns here, they mean the same to Go and to awk.
func valuePatterns() map[string]string {
	return map[string]string{
		"number":       `^-?[0-9]+$`,
		"duration":     `^([0-9.]+[a-z]?[a-z]?)+$`,
		"quantity":     `^[0-9.]+[A-Za-z]?i?$`,
		"healthPath":   `^(/(-|api|v[0-9]|healthz?|healthy|readyz?|readiness|livez?|liveness|startupz?|metrics|ping|status))*/?$`,
		"mountOptions": `^` + mountOptions + `$`,
		"fstab": `^((LABEL=|UUID=|PARTLABEL=|PARTUUID=|([A-Za-z0-9.-]+:)?/)[A-Za-z0-9_./-]*|(sd|vd|xvd)[a-z]+[0-9]*|ephemeral[0-9.]+|` +
			`[a-z]+_disk|ext[234]|xfs|btrfs|vfat|tmpfs|nfs4?|cifs|swap|[0-9]|` + mountOptions + `)$`,
	}
}

const (
	// plainKey matches the keys that are names. The keys of managedFields can also hold a list's values, and those entries are dropped.
	plainKey = `^((f:)?[A-Za-z0-9_./-]+|k:[{]"(name|type|uid|mountPath)":"[A-Za-z0-9_./-]*"[}])$`
	// secretName matches, in lower case, the fields that a * does not stand for.
	secretName = `(passw(or)?d|token|secret|credentials?|(api|access|private).?key)$`
	// secretPath and plainPath match a path in lower case. No rules file can have a string kept at a secret path that is not also plain.
	secretPath = ` (files|users?|env|args|command|ignition|cloudconfig|customvmxkeys|vappconfig|sysprep|extraconfig|trust)( |$)` +
		`|commands( |$)|passw|token|secret|credential|privatekey|certificatekey|userdata|applied|conversion-data|original`
	plainPath = ` (name|path|labels|matchlabels|nodeselector|[^ ]*secretname|[^ ]*secretref)( |$)`
)

// entry is one field of a shape.
type entry struct {
	field string
	// inner is the shape of an object. It is nil for a string or a number.
	inner   *shape
	pattern *regexp.Regexp
}

// shape lists the harmless fields of one type of object.
type shape struct {
	exact map[string][]entry
	wild  []entry
}

// shapeLines returns the entries of each shape, and their names in the file's order.
func shapeLines() (names []string, entries map[string][]string) {
	entries = map[string][]string{}
	for line := range strings.Lines(fieldsText) {
		words := strings.Fields(line)
		if len(words) == 0 || line[0] == '#' {
			continue
		}
		if line[0] != ' ' {
			names, words = append(names, strings.TrimSuffix(words[0], ":")), words[1:]
		}
		name := names[len(names)-1]
		entries[name] = append(entries[name], words...)
	}
	return names, entries
}

var shapes = sync.OnceValue(func() map[string]*shape {
	names, entries := shapeLines()
	all, patterns := map[string]*shape{}, map[string]*regexp.Regexp{}
	for _, name := range names {
		all[name] = &shape{exact: map[string][]entry{}}
	}
	for name, pattern := range valuePatterns() {
		patterns[name] = regexp.MustCompile(pattern)
	}
	var add func(to *shape, from string)
	add = func(to *shape, from string) {
		for _, word := range entries[from] {
			field, inner, _ := strings.Cut(word, "=")
			field, pattern, _ := strings.Cut(field, "~")
			switch e := (entry{field, all[inner], patterns[pattern]}); {
			case word[0] == '+':
				add(to, word[1:])
			case strings.Contains(field, "*"):
				to.wild = append(to.wild, e)
			default:
				to.exact[field] = append(to.exact[field], e)
			}
		}
	}
	for name, s := range all {
		add(s, name)
	}
	return all
})

var isSecretName = regexp.MustCompile(secretName).MatchString

// find returns the entry for a field that holds an object, or for one that does not.
func (s *shape) find(field string, object bool) (entry, bool) {
	for _, e := range s.exact[field] {
		if (e.inner != nil) == object {
			return e, true
		}
	}
	for _, e := range s.wild {
		if prefix, suffix, _ := strings.Cut(e.field, "*"); (e.inner != nil) == object && strings.HasPrefix(field, prefix) && strings.HasSuffix(field, suffix) {
			return e, object || !isSecretName(strings.ToLower(field))
		}
	}
	return entry{}, false
}
