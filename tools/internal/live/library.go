package live

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/vmware/govmomi/vapi/library"
	"github.com/vmware/govmomi/vim25/soap"
)

// RenameItem renames a library item. It does nothing if the library has an item with the new name.
func (v *VCenter) RenameItem(ctx context.Context, libraryID, from, to string) error {
	if _, id, err := v.findItem(ctx, libraryID, to); err != nil || id != "" {
		return err
	}
	manager, id, err := v.findItem(ctx, libraryID, from)
	if err != nil {
		return err
	}
	if id == "" {
		return fmt.Errorf("the library has no item %q", from)
	}
	return manager.UpdateLibraryItem(ctx, &library.Item{ID: id, Name: to})
}

// findItem returns an empty ID if there is no such item.
func (v *VCenter) findItem(ctx context.Context, libraryID, name string) (manager *library.Manager, id string, err error) {
	if manager, err = v.libraries(ctx); err != nil {
		return nil, "", err
	}
	ids, err := manager.FindLibraryItems(ctx, library.FindItem{LibraryID: libraryID, Name: name})
	if err != nil || len(ids) == 0 {
		return manager, "", err
	}
	return manager, ids[0], nil
}

// Accepts fails if the library would not let VMs use the appliance. A security policy demands a signed one.
func (v *VCenter) Accepts(ctx context.Context, libraryID string, appliance Appliance) error {
	manager, err := v.libraries(ctx)
	if err != nil {
		return err
	}
	target, err := manager.GetLibraryByID(ctx, libraryID)
	if err == nil && target.SecurityPolicyID != "" && appliance.Certificate == "" {
		return fmt.Errorf("library %s has a security policy, and %s is not signed: it needs its .mf and .cert files", target.Name, appliance.Path)
	}
	return err
}

// ImportItem uploads an appliance as a library item. An item of that name is left alone if it has files,
// and filled if an interrupted upload left it empty.
func (v *VCenter) ImportItem(ctx context.Context, libraryID, name string, appliance Appliance) error {
	manager, id, err := v.findItem(ctx, libraryID, name)
	if err != nil {
		return err
	}
	if id != "" {
		if files, err := manager.ListLibraryItemFiles(ctx, id); err != nil || len(files) > 0 {
			return err
		}
		return appliance.upload(ctx, manager, id)
	}
	if id, err = manager.CreateLibraryItem(ctx, library.Item{LibraryID: libraryID, Name: name, Type: library.ItemTypeOVF}); err != nil {
		return err
	}
	if err = appliance.upload(ctx, manager, id); err != nil {
		// An empty item would pass for the image. If it cannot be removed, the next attempt fills it.
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		defer cancel()
		if files, listErr := manager.ListLibraryItemFiles(cleanup, id); listErr == nil && len(files) == 0 {
			_ = manager.DeleteLibraryItem(cleanup, &library.Item{ID: id})
		}
	}
	return err
}

func (a Appliance) upload(ctx context.Context, manager *library.Manager, itemID string) error {
	session, err := manager.CreateLibraryItemUpdateSession(ctx, library.Session{LibraryItemID: itemID})
	if err != nil {
		return err
	}
	if err := a.uploadFiles(ctx, manager, session); err != nil {
		// An open session would lock the item against the next attempt.
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		defer cancel()
		return errors.Join(err, manager.CancelLibraryItemUpdateSession(cleanup, session))
	}
	if err := manager.CompleteLibraryItemUpdateSession(ctx, session); err != nil {
		return err
	}
	if err := manager.WaitOnLibraryItemUpdateSession(ctx, session, 3*time.Second, nil); err != nil {
		return err
	}
	return checkTrusted(ctx, manager, itemID)
}

// checkTrusted fails if a security policy has turned the item down. vCenter stores such an item all the same.
func checkTrusted(ctx context.Context, manager *library.Manager, itemID string) error {
	item, err := manager.GetLibraryItem(ctx, itemID)
	if err != nil || item.SecurityCompliance == nil || *item.SecurityCompliance || item.CertificateVerification == nil {
		return err
	}
	if status := item.CertificateVerification.Status; status == "UNTRUSTED" || status == "VERIFICATION_FAILURE" {
		return fmt.Errorf("item %s breaks the library's security policy, since its certificate is %s: have vCenter trust its signer", item.Name, status)
	}
	return nil
}

func (a Appliance) uploadFiles(ctx context.Context, manager *library.Manager, session string) error {
	for _, name := range a.files() {
		if err := a.uploadFile(ctx, manager, session, name); err != nil {
			return fmt.Errorf("upload %s: %w", name, err)
		}
	}
	result, err := manager.ValidateLibraryItemUpdateSessionFile(ctx, session)
	if err != nil || !result.HasErrors {
		return err
	}
	problems := []error{errors.New("vCenter rejects the upload")}
	for _, name := range result.MissingFiles {
		problems = append(problems, fmt.Errorf("%s is missing", name))
	}
	for _, file := range result.InvalidFiles {
		problems = append(problems, fmt.Errorf("%s: %s", file.Name, file.ErrorMessage.DefaultMessage))
	}
	return errors.Join(problems...)
}

func (a Appliance) uploadFile(ctx context.Context, manager *library.Manager, session, name string) error {
	file, size, err := a.archive.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	update, err := manager.AddLibraryItemFile(ctx, session, library.UpdateFile{Name: name, SourceType: "PUSH", Size: size, Checksum: a.checksums[name]})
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
