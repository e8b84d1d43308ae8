package inventory

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vmware/govmomi/vapi/library"
	"github.com/vmware/govmomi/vapi/rest"
	vapisim "github.com/vmware/govmomi/vapi/simulator"

	"github.com/vrepro/vrepro/internal/sim/vcenter/wire"
)

type createRequest[T library.Library | library.Item] struct {
	Spec T `json:"create_spec"`
}

func (b *Backend) refreshLibraries() {
	var records []Library
	libraryNames, itemNames := map[string]string{}, map[string]string{}
	for _, content := range b.rest.contents() {
		record := Library{ID: content.ID, Name: content.Name}
		libraryNames[content.ID] = content.Name
		for _, item := range content.items {
			record.Items = append(record.Items, item.Name)
			itemNames[item.ID] = item.Name
		}
		slices.Sort(record.Items)
		records = append(records, record)
	}
	slices.SortFunc(records, func(a, b Library) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	b.update(func(s *snapshot) { s.Libraries, s.libraryNames, s.itemNames = records, libraryNames, itemNames })
}

func (b *Backend) restoreLibraries(records []Library) error {
	for _, record := range records {
		id, err := b.createLibrary(record.ID, library.Library{Name: record.Name})
		if err != nil {
			return fmt.Errorf("library %q: %w", record.Name, err)
		}
		for _, name := range record.Items {
			if _, err := create(b.rest, wire.ItemPath, library.Item{LibraryID: id, Name: name, Type: library.ItemTypeOVF}); err != nil {
				return fmt.Errorf("library %q: item %q: %w", record.Name, name, err)
			}
		}
	}
	b.refreshLibraries()
	return nil
}

func (b *Backend) serveCreateLibrary(answer *wire.Reply, req *wire.Request) {
	var body createRequest[library.Library]
	if json.Unmarshal(req.Body, &body) == nil {
		if id, err := b.createLibrary("", body.Spec); err == nil {
			vapisim.OK(answer, id)
			return
		}
	}
	vapisim.BadRequest(answer, "com.vmware.vapi.std.errors.invalid_argument")
}

// createLibrary gives a new library the ID asked for, or one derived from its name, in place of vcsim's random one.
func (b *Backend) createLibrary(id string, spec library.Library) (string, error) {
	if id == "" {
		id = derivedUUID("library", spec.Name)
		for b.rest.hasLibrary(id) {
			id = derivedUUID("library", id)
		}
	}
	if spec.Name == "" || b.rest.hasLibrary(id) || strings.ContainsAny(id, `/\`) {
		return "", errors.New("it needs a name, and an ID of its own with no slash in it")
	}
	spec.Type, spec.Subscription = "LOCAL", nil
	spec.Storage = []library.StorageBacking{{Type: "DATASTORE", DatastoreID: b.findDatastore(Datastore).Self.Value}}
	random, err := create(b.rest, wire.LocalLibraryPath, spec)
	if err != nil {
		return "", err
	}
	b.rest.changeLibraryID(random, id)
	prefix := filepath.Join(b.files.dir, Datastore, libraryDirPrefix)
	return id, os.Rename(prefix+random, prefix+id)
}

// create posts to vcsim in process, under a session that lasts for the one call, and returns the new ID.
func create[T library.Library | library.Item](api *restAPI, route string, spec T) (string, error) {
	const session = "restore"
	api.sessions[session] = &rest.Session{}
	defer delete(api.sessions, session)

	body, err := json.Marshal(createRequest[T]{Spec: spec})
	if err != nil {
		return "", err
	}
	r := httptest.NewRequest(http.MethodPost, route, bytes.NewReader(body))
	r.Header.Set(wire.SessionHeader, session)
	answer := httptest.NewRecorder()
	api.ServeHTTP(answer, r)
	if answer.Code != http.StatusOK {
		return "", fmt.Errorf("status %d: %s", answer.Code, bytes.TrimSpace(answer.Body.Bytes()))
	}
	var created struct {
		Value string `json:"value"`
	}
	err = json.Unmarshal(answer.Body.Bytes(), &created)
	return created.Value, err
}
