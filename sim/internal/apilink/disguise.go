package apilink

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// Disguise shows a process the objects that lead to vCenter as leading to its own link. What is stored stays as
// the fakes and the detectors know it.
type Disguise struct {
	// Server is the stored name, and Address is what the process sees in its place.
	Server, Address string
	// PasswordSuffix is added to the key "password" of each Secret.
	PasswordSuffix string
}

var storedPassword = regexp.MustCompile(`"password":"([A-Za-z0-9+/=]*)"`)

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
	if d != nil && isInfrastructure(r) {
		body = replaceString(body, d.Address, d.Server)
	}
	if d != nil && isSecret(r) && !strings.Contains(r.Header.Get("Accept"), ";as=") {
		r.Header.Set("Accept", "application/json")
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	return err
}

func (d *Disguise) response(r *http.Response) {
	if d == nil || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		return
	}
	lines := &editedLines{Closer: r.Body, source: bufio.NewReader(r.Body)}
	switch {
	case isInfrastructure(r.Request):
		lines.edit = func(line []byte) []byte { return replaceString(line, d.Server, d.Address) }
	case isSecret(r.Request):
		lines.edit = func(line []byte) []byte { return storedPassword.ReplaceAllFunc(line, d.extendPassword) }
	default:
		return
	}
	r.Body, r.ContentLength = lines, -1
	r.Header.Del("Content-Length")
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

// editedLines edits a stream of JSON documents, one to a line, as each arrives.
type editedLines struct {
	io.Closer
	source *bufio.Reader
	edit   func([]byte) []byte
	unread []byte
	err    error
}

func (e *editedLines) Read(data []byte) (int, error) {
	if len(e.unread) == 0 && e.err == nil {
		e.unread, e.err = e.source.ReadBytes('\n')
		e.unread = e.edit(e.unread)
	}
	if len(e.unread) == 0 {
		return 0, e.err
	}
	n := copy(data, e.unread)
	e.unread = e.unread[n:]
	return n, nil
}
