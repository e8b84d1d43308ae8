package suggest

import "testing"

func TestTypo(t *testing.T) {
	choices := []string{"Ready", "VMProvisioned", "db-0", "gateway4", "id"}
	for name, want := range map[string]string{
		"ready": "Ready", "Redy": "Ready", "Readdy": "Ready", "Raedy": "Ready", "Reedy": "Ready", "bd-0": "db-0",
		"Ready": "", "Provisioned": "", "db-1": "", "db-10": "", "gateway6": "", "ip": "", "": "",
	} {
		if got, ok := Typo(name, choices); got != want || ok != (want != "") {
			t.Errorf("Typo(%q) = %q, %t; want %q", name, got, ok, want)
		}
	}
}
