package live

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/vmware/govmomi/ovf/importer"
	"github.com/vmware/govmomi/vapi/library"
	"github.com/vmware/govmomi/vim25/soap"
)

// RenameItem renames a library item. It does nothing if the library has an item with the new name.
func (v *VCenter) RenameItem(ctx context.Context, libraryID, from, to string) error {
	manager, err := v.libraries(ctx)
	if err != nil {
		return err
	}
	if id, err := findItem(ctx, manager, libraryID, to); err != nil || id != "" {
		return err
	}
	id, err := findItem(ctx, manager, libraryID, from)
	if err != nil {
		return err
	}
	if id == "" {
		return fmt.Errorf("the library has no item %q", from)
	}
	return manager.UpdateLibraryItem(ctx, &library.Item{ID: id, Name: to})
}

// findItem returns an empty ID if there is no such item.
func findItem(ctx context.Context, manager *library.Manager, libraryID, name string) (string, error) {
	ids, err := manager.FindLibraryItems(ctx, library.FindItem{LibraryID: libraryID, Name: name})
	if err != nil || len(ids) == 0 {
		return "", err
	}
	return ids[0], nil
}

// Appliance is an OVF descriptor with the files that it refers to.
type Appliance struct {
	// Path is the local OVF or OVA file.
	Path    string
	archive importer.Archive
	files   []string
}

// OpenAppliance checks that path is a local OVF or OVA file, and that every file it needs is there.
func OpenAppliance(path string) (Appliance, error) {
	// An absolute path cannot be taken for a URL, which the archives would download.
	local, err := filepath.Abs(path)
	if err != nil {
		return Appliance{}, err
	}
	appliance := Appliance{Path: path}
	switch strings.ToLower(filepath.Ext(path)) {
	case ".ovf":
		appliance.archive, appliance.files = &importer.FileArchive{Path: local}, []string{filepath.Base(local)}
	case ".ova":
		appliance.archive, appliance.files = &importer.TapeArchive{Path: local}, []string{"*.ovf"}
	default:
		return Appliance{}, fmt.Errorf("%s is neither an .ovf nor an .ova file", path)
	}
	if err := appliance.addReferences(); err != nil {
		return Appliance{}, fmt.Errorf("read %s: %w", path, err)
	}
	return appliance, nil
}

func (a *Appliance) addReferences() error {
	descriptor, err := importer.ReadOvf(a.files[0], a.archive)
	if err != nil {
		return err
	}
	envelope, err := importer.ReadEnvelope(descriptor)
	if err != nil {
		return err
	}
	for _, reference := range envelope.References {
		if !filepath.IsLocal(reference.Href) || importer.IsRemotePath(reference.Href) {
			return fmt.Errorf("it refers to %s, which is outside its folder", reference.Href)
		}
		file, _, err := a.archive.Open(reference.Href)
		if err != nil {
			return fmt.Errorf("it refers to %s: %w", reference.Href, err)
		}
		_ = file.Close()
		a.files = append(a.files, reference.Href)
	}
	return nil
}

// ImportItem uploads an appliance as a library item. An item of that name is left alone if it has files,
// and filled if an interrupted upload left it empty.
func (v *VCenter) ImportItem(ctx context.Context, libraryID, name string, appliance Appliance) error {
	manager, err := v.libraries(ctx)
	if err != nil {
		return err
	}
	id, err := findItem(ctx, manager, libraryID, name)
	if err != nil {
		return err
	}
	if id == "" {
		if id, err = manager.CreateLibraryItem(ctx, library.Item{LibraryID: libraryID, Name: name, Type: library.ItemTypeOVF}); err != nil {
			return err
		}
	} else if files, err := manager.ListLibraryItemFiles(ctx, id); err != nil || len(files) > 0 {
		return err
	}
	return appliance.upload(ctx, manager, id)
}

func (a Appliance) upload(ctx context.Context, manager *library.Manager, itemID string) error {
	session, err := manager.CreateLibraryItemUpdateSession(ctx, library.Session{LibraryItemID: itemID})
	if err != nil {
		return err
	}
	for _, name := range a.files {
		if err := a.uploadFile(ctx, manager, session, name); err != nil {
			// An open session would lock the item against the next attempt.
			cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
			err = errors.Join(fmt.Errorf("upload %s: %w", name, err), manager.CancelLibraryItemUpdateSession(cleanup, session))
			cancel()
			return err
		}
	}
	if err := manager.CompleteLibraryItemUpdateSession(ctx, session); err != nil {
		return err
	}
	return manager.WaitOnLibraryItemUpdateSession(ctx, session, 3*time.Second, nil)
}

func (a Appliance) uploadFile(ctx context.Context, manager *library.Manager, session, name string) error {
	file, size, err := a.archive.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if entry, ok := file.(*importer.TapeArchiveEntry); ok {
		name = entry.Name
	}
	update, err := manager.AddLibraryItemFile(ctx, session, library.UpdateFile{Name: name, SourceType: "PUSH", Size: size})
	if err != nil {
		return err
	}
	if update.UploadEndpoint == nil {
		return errors.New("vCenter gave no address to upload to")
	}
	endpoint, err := url.Parse(update.UploadEndpoint.URI)
	if err != nil {
		return err
	}
	request := soap.DefaultUpload
	request.ContentLength = size
	return manager.Upload(ctx, file, endpoint, &request)
}
