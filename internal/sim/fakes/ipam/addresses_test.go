package ipam

import (
	"strings"
	"testing"

	"github.com/vrepro/vrepro/fixtures/api/ippool"
)

type spec = ippool.InClusterIPPoolSpec

func TestCapacity(t *testing.T) {
	for name, test := range map[string]struct {
		pool        spec
		inUse       []string
		total, free int
		next        string
	}{
		"a block less its ends and gateway": {spec{Addresses: []string{"127.1.0.0/29"}, Prefix: 29, Gateway: "127.1.0.1"}, nil, 5, 5, "127.1.0.2"},
		"reserved addresses":                {spec{Addresses: []string{"127.1.0.0/29"}, Prefix: 29, AllocateReservedIPAddresses: true}, nil, 8, 8, "127.1.0.0"},
		"overlaps count once":               {spec{Addresses: []string{"127.1.0.7-127.1.0.9", "127.1.0.5-127.1.0.8", "127.1.0.8"}, Prefix: 24}, nil, 5, 5, "127.1.0.5"},
		"a gap is filled first":             {spec{Addresses: []string{"127.1.0.5-127.1.0.9"}, Prefix: 24}, []string{"127.1.0.5", "127.1.0.7"}, 5, 3, "127.1.0.6"},
		"exclusions":                        {spec{Addresses: []string{"127.1.0.5-127.1.0.9"}, ExcludedAddresses: []string{"127.1.0.4/30"}, Prefix: 24}, nil, 2, 2, "127.1.0.8"},
		"a huge pool":                       {spec{Addresses: []string{"127.0.0.0/8"}, Prefix: 8}, nil, 1<<24 - 2, 1<<24 - 2, "127.0.0.1"},
	} {
		all, free, err := capacity(test.pool, test.inUse)
		if err != nil || all.size() != test.total || free.size() != test.free || free.lowest() != test.next {
			t.Errorf("%s: got %d addresses, %d free (%v), error %v; want %d, %d from %s", name, all.size(), free.size(), free, err, test.total, test.free, test.next)
		}
	}
}

func TestAMalformedPoolIsAnError(t *testing.T) {
	for bad, pool := range map[string]spec{
		"127.1.0.9-127.1.0.5": {Addresses: []string{"127.1.0.9-127.1.0.5"}, Prefix: 24},
		"::1":                 {Addresses: []string{"::1"}, Prefix: 24},
		"router":              {Addresses: []string{"127.1.0.5"}, Prefix: 24, Gateway: "router"},
		"127.1.0.5/64":        {Addresses: []string{"127.1.0.5"}, Prefix: 64},
	} {
		if _, _, err := capacity(pool, nil); err == nil || !strings.Contains(err.Error(), bad) {
			t.Errorf("got %v, want an error about %s", err, bad)
		}
	}
}

func TestAShrunkPoolCountsAddressesOutOfRange(t *testing.T) {
	pool := &ippool.InClusterIPPool{Spec: spec{Addresses: []string{"127.1.0.5-127.1.0.7"}, Prefix: 24}}
	if err := reconcilePool(nil, pool, []string{"127.1.0.5", "127.1.0.9"}); err != nil {
		t.Fatal(err)
	}
	if got, want := *pool.Status.Addresses, (ippool.AddressCounts{Total: 3, Used: 2, Free: 1, OutOfRange: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
