package apiproxy

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vrepro/vrepro/internal/sim/controlplane/apipath"
)

// Disguise shows a process the objects that lead to vCenter or to a workload cluster as leading to its own links.
// What is stored stays as the fakes and the detectors know it.
type Disguise struct {
	// Server is vCenter's stored name, and Address is what the process sees in its place. They may be empty.
	Server, Address string
	// PasswordSuffix is added to the key "password" of each Secret.
	PasswordSuffix string
	// AccountKeyPrefix, if there is one, goes before the keys "username" and "password", and hides their Secret's others.
	AccountKeyPrefix string
	// SecretValues replace values of Secrets, by the stored value.
	SecretValues map[string][]byte
	// Secrets may be nil.
	Secrets Secrets
	// HiddenGroups are API groups that the process does not discover.
	HiddenGroups []string
}

var (
	storedPassword = regexp.MustCompile(`"password":"([A-Za-z0-9+/=]*)"`)
	// storedAccount counts on the API server to sort a Secret's keys.
	storedAccount = regexp.MustCompile(`"data":\{[^{}]*"(password":"[^"]*")[^{}]*"(username":"[^"]*")[^{}]*\}`)
)

func isInfrastructure(r *http.Request) bool {
	return strings.HasPrefix(r.URL.Path, "/apis/infrastructure.cluster.x-k8s.io/")
}

func isSecret(r *http.Request) bool {
	return strings.HasPrefix(r.URL.Path, "/api/v1/") && strings.Contains(r.URL.Path+"/", "/secrets/")
}

func replaceString(document []byte, from, to string) []byte {
	return bytes.ReplaceAll(document, []byte(strconv.Quote(from)), []byte(strconv.Quote(to)))
}

// request also reads the body in full, without which a held request would not notice that its caller has left.
func (d *Disguise) request(r *http.Request) error {
	body, err := io.ReadAll(r.Body)
	if err == nil {
		body, err = confineNode(r, body)
	}
	if d != nil && isInfrastructure(r) {
		body = replaceString(body, d.Address, d.Server)
	}
	if err == nil && d != nil && d.Secrets != nil && isSecret(r) && (r.Method == http.MethodPost || r.Method == http.MethodPut) {
		body, err = apipath.AsJSON(r, body)
		body = editSecret(body, d.Secrets.Store)
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	return err
}

func (d *Disguise) hides(r *http.Request) bool {
	return d != nil && slices.Contains(d.HiddenGroups, apipath.Parse(r.URL.Path).Group)
}

// editor returns the edit for each line of the answer to a request.
func (d *Disguise) editor(r *http.Request) func([]byte) []byte {
	switch {
	case d == nil:
	case isInfrastructure(r):
		return func(line []byte) []byte { return replaceString(line, d.Server, d.Address) }
	case isSecret(r):
		return d.editSecrets
	case r.URL.Path == "/apis":
		return d.withoutHiddenGroups
	}
	return func(line []byte) []byte { return line }
}

func (d *Disguise) editSecrets(line []byte) []byte {
	if d.Secrets != nil {
		line = editSecret(line, d.Secrets.Show)
	}
	for stored, shown := range d.SecretValues {
		line = replaceString(line, base64.StdEncoding.EncodeToString([]byte(stored)), base64.StdEncoding.EncodeToString(shown))
	}
	line = storedPassword.ReplaceAllFunc(line, d.extendPassword)
	if d.AccountKeyPrefix == "" {
		return line
	}
	return storedAccount.ReplaceAll(line, []byte(`"data":{"`+d.AccountKeyPrefix+`$1,"`+d.AccountKeyPrefix+`$2}`))
}

// withoutHiddenGroups edits either form of the list of API groups.
func (d *Disguise) withoutHiddenGroups(line []byte) []byte {
	var list map[string]json.RawMessage
	if json.Unmarshal(line, &list) != nil {
		return line
	}
	for _, key := range []string{"groups", "items"} {
		var groups []json.RawMessage
		if json.Unmarshal(list[key], &groups) == nil {
			list[key], _ = json.Marshal(slices.DeleteFunc(groups, d.isHidden)) // All of it was JSON.
		}
	}
	edited, _ := json.Marshal(list)
	return edited
}

func (d *Disguise) isHidden(group json.RawMessage) bool {
	var named struct {
		Name     string
		Metadata struct{ Name string }
	}
	return json.Unmarshal(group, &named) == nil && slices.Contains(d.HiddenGroups, named.Name+named.Metadata.Name)
}

func (d *Disguise) extendPassword(field []byte) []byte {
	password, err := base64.StdEncoding.DecodeString(string(storedPassword.FindSubmatch(field)[1]))
	if err != nil {
		return field
	}
	// The process may have written it back.
	extended := strings.TrimSuffix(string(password), d.PasswordSuffix) + d.PasswordSuffix
	return []byte(`"password":"` + base64.StdEncoding.EncodeToString([]byte(extended)) + `"`)
}
