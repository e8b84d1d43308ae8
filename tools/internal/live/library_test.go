package live_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/vapi/library"
	"github.com/vmware/govmomi/vapi/rest"

	"github.com/vrepro/vrepro/tools/internal/live"
	"github.com/vrepro/vrepro/tools/internal/testsite"
)

func TestAFailedUploadLeavesNoItem(t *testing.T) {
	ctx, folder := t.Context(), t.TempDir()
	admin, access := testsite.StartVCenter(t)
	session := rest.NewClient(admin.Client)
	testsite.Must(t, session.Login(ctx, access.URL.User))
	datastore, err := find.NewFinder(admin.Client).DefaultDatastore(ctx)
	testsite.Must(t, err)
	id, err := library.NewManager(session).CreateLibrary(ctx, library.Library{
		Name: "images", Type: "LOCAL", Storage: []library.StorageBacking{{DatastoreID: datastore.Reference().Value, Type: "DATASTORE"}},
	})
	testsite.Must(t, err)
	testsite.Must(t, os.WriteFile(filepath.Join(folder, "a.ovf"), []byte("<Envelope/>"), 0o600))
	appliance, err := live.OpenAppliance(filepath.Join(folder, "a.ovf"))
	testsite.Must(t, err)
	testsite.Must(t, os.Remove(appliance.Path))
	vCenter, err := live.DialVCenter(ctx, (*live.VCenterAccess)(access))
	testsite.Must(t, err)
	defer vCenter.Close(ctx)

	if err := vCenter.ImportItem(ctx, id, "photon", appliance); err == nil || !strings.Contains(err.Error(), "upload a.ovf") {
		t.Errorf("got error %v", err)
	}
	if stays, err := vCenter.HasItem(ctx, id, "photon"); stays || err != nil {
		t.Errorf("the item stays: %v, with error %v", stays, err)
	}
}
