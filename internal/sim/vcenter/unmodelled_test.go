package vcenter_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestACallToCNSIsNotedAsUnmodelled(t *testing.T) {
	w := start(t, sample())
	endpoint := w.link.URL()
	endpoint.Path = "/vsanHealth"
	call := `<Envelope><Body><CnsQueryVolume><_this type="CnsVolumeManager">cns-volume-manager</_this></CnsQueryVolume></Body></Envelope>`
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, endpoint.String(), strings.NewReader(call)))
	response, err := w.dial(w.link).Client.Client.Do(request)
	check(t, err)
	check(t, response.Body.Close())
	if noted := w.link.Unmodelled(); response.StatusCode != http.StatusInternalServerError || !slices.Equal(noted, []string{"CnsQueryVolume"}) {
		t.Errorf("the answer is %s, and %q are noted", response.Status, noted)
	}
}
