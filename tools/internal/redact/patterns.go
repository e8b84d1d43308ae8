package redact

import (
	"regexp"
	"strings"
)

// A rule finds a secret in a line by what comes before it: one of its words, and then its label.
// Every pattern means the same to Go and to awk, so none has a counted repetition or a class such as \w.
type rule struct {
	// words, label and clue are in lower case, and match in either.
	words []string
	label string
	// clue, if set, must be somewhere in the line.
	clue string
	// value, if set, must match where the value starts.
	value string
	ends  ending
}

// ending says where a value ends.
type ending string

const (
	// byForm ends it at its closing quote or bracket, or else with its word.
	byForm    ending = ""
	atLineEnd ending = "line"
	// byPattern ends it before the last character that the rule's value matches.
	byPattern ending = "pattern"
)

const (
	assigns = `\\*["']?[ \t]*(=>|:=|[=:])[ \t]*`
	quoted  = `\\*["']`
	// bracketed matches the start of a list or an object, as JSON or Go prints it.
	bracketed = `(&?(\[\]|map\[string\])*(interface ?[{][}]|string|any|[a-z0-9]+[.][A-Z][A-Za-z0-9]*)?[{]|(map)?\[)`
	// block matches a value that is on the lines below, as in YAML and klog.
	block = `([|>][+-]?|<)?([ \t]*$|\\+n)`
	// unwordlike has a digit, a sign or an inner capital, as a password does and the next word of a sentence does not.
	unwordlike = `[A-Za-z0-9][A-Za-z0-9]*[A-Z0-9!#$%&*+=@^_~][^ ][^ ]`

	// wordEnd matches what follows a value that has no quotes.
	wordEnd = `[ \t]|\\+n|\\*["']([]:,;)} \t]|$)`
	// stamp is what kubectl and the kubelet put before a log's line.
	stamp = `^(\[pod/[^ ]+ )?([0-9]+-[0-9]+-[0-9]+T[0-9:.]+(Z|[+-][0-9:]+) (std(out|err) [FP] )?)?`
	// keyLine matches the end of a line of a private key, after its first.
	keyLine = `(^|[ \t"'])[A-Za-z0-9+/=]+(\\+n)?["', ]*$`
	// inventoryPath matches, with the four bytes after it, a path in vCenter that looks like base64.
	inventoryPath = `^/.*/.*/|/(vm|host|network|datastore)/|[.](vmd|vmx)$`
	// shortestBlob is the length from which random base64 counts as a key or as compressed data.
	shortestBlob = 32

	// harmless matches in lower case, from a rule's word on, what only looks like a secret: an error that follows
	// "cannot get token:", a port, an object's reference, or the query of a call to the API server.
	harmless = `^([a-z_-]+\\*"?[=:] *(true|false|null|<nil>)([^a-z0-9]|$)` +
		`|[a-z_-]+(:| is| was) (failed|unable|error|cannot|could|context|secrets?|not|no|the|invalid|incorrect|expired|required|empty|missing|get|post|internal)([ ,.:]|$)` +
		`|:(//[^/:@ ]+:)?[0-9]+/|:[^ @]*@sha256:|v1[.]objectreference[{]` +
		`|[?](timeout|limit|resourceversion|watch|allowwatchbookmarks|labelselector|fieldselector|fieldmanager|dryrun)=)`
)

func textRules() []rule {
	words, times := strings.Fields, strings.Repeat
	return []rule{
		// Controllers log objects, and parts of them, in patches, diffs and errors. Nothing in those is known to be harmless.
		{words: words("spec data files content contents commands command args env variables annotations headers patch body"),
			label: assigns, value: quoted + `|` + bracketed + `|[|<>][+-]?([ \t]*$|\\+n)`},
		{words: words("diff userdata user-data write_files runcmd"), label: assigns},
		{words: []string{"invalid value", "unsupported value", "duplicate value"}, label: `: `, value: quoted + `|` + bracketed},
		{words: words("value"), label: `\\*"? ?: ?`, value: quoted},
		{words: words("command"), label: ` `, value: quoted + `|\[`},
		{words: words("v1 core. unstructured."), label: `((alpha|beta)[0-9]+)?[.]?[a-z]+`, value: `[{]`},
		{words: words("&"), label: `[a-z]+`, value: `[{]`},
		{words: words("map[string] []"), label: `(interface ?[{][}]|string|any|byte|uint8)`, value: `[{]`},
		{words: []string{"#cloud-config", "<<<"}, label: ` ?`, value: `.`, ends: atLineEnd},

		// Credentials that have a label.
		{words: words("pass"), label: `(w(or)?d[a-z0-9_]*|phrase|code)?` + assigns},
		{words: words("token secret credential"), label: `s?([_-]?(id|value|string|key))?` + assigns},
		{words: words("access account api app auth certificate client encryption license master private secret shared signing"), label: `[ _-]?key` + assigns},
		{words: words("_key key-data ,pw _pw creds pwd session-id sessionid _session"), label: assigns},
		{words: words("auth"), label: assigns, value: quoted + `|` + unwordlike},
		{words: words("authorization"), label: assigns + `((basic|bearer|digest|negotiate|token) )?`},
		{words: words("cookie"), label: assigns, value: `.`, ends: atLineEnd},
		{words: words("<password <token <secret"), label: `>`, value: `[^<]+<`, ends: byPattern},
		{words: []string{"password", "passphrase", "token", "api key", "secret key", "access key"}, label: ` ((is|was) )?`, value: quoted + `[^ ,}:]|` + unwordlike},
		{words: words("bearer basic"), label: ` `, value: unwordlike + `|` + times(`[a-z.-]`, 16)},

		// Command lines.
		{words: words("--"), label: `([a-z-]*(password|token|secret|-key)|pass) +`, value: `[^-]`},
		{words: []string{" -u", " --user", " --proxy-user"}, label: `[ =]?(\\*["'])?[^ :]+:`, value: `[^ ]`},
		{words: []string{" -p"}, clue: "mysql", value: `[^ ]`},
		{words: []string{" -p"}, clue: "sshpass", label: ` ?`, value: `.`},
		{words: []string{" -p"}, clue: "login", label: ` `, value: `.`},
		{words: []string{" -o"}, clue: "mount", label: ` `, value: `[^ ]*=`},

		// Addresses.
		{words: words("://"), clue: "@", label: `[^/: "]*:`, value: `[^ "]+@`, ends: byPattern},
		{words: words("://"), clue: "@", value: times(`[A-Za-z0-9_%-]`, 8) + `+@`, ends: byPattern},
		{words: words(":"), clue: "@", value: `[^/: "][^: "]*@`, ends: byPattern},
		{words: words("?"), label: `[a-z0-9_.-]+=`, value: `[^ ]`},

		// Credentials whose form shows them: a JWT, a password's hash, kubeadm's token, and the tokens of common services.
		{words: words("eyj"), value: `[A-Za-z0-9_-]+[.]eyJ`},
		{words: words("$1$ $5$ $6$ $y$ $2a$ $2b$ $2y$"), value: `[^ ]`},
		{words: words("."), clue: "token", value: times(`[a-z0-9]`, 16) + `([^a-z0-9.-]|[.]?$)`},
		{words: words("akia"), value: times(`[A-Z0-9]`, 16)},
		{words: words("ghp_ gho_ ghs_ github_pat_ glpat- xoxb- xoxp- hvs. sk_live_ sha256~"), value: times(`[A-Za-z0-9_-]`, 12)},
	}
}

// anchored leaves an empty pattern empty.
func anchored(pattern string) string {
	if pattern == "" {
		return ""
	}
	return "^(" + pattern + ")"
}

// longest matches as awk does.
func longest(pattern string) *regexp.Regexp {
	compiled := regexp.MustCompile(pattern)
	compiled.Longest()
	return compiled
}
