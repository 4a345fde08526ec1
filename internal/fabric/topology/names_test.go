package topology

import (
	"net/netip"
	"strings"
	"testing"
)

func TestNames(t *testing.T) {
	list, err := ParseNames("Switches, 2026\nname;address;note\n\"su1 leaf\";10.0.0.1/31;checked\n10.0.0.0/24 rack # a network\n" +
		"fd00::1,spine03\n")
	if err != nil {
		t.Fatal(err)
	}
	byNetwork := names{}
	for _, n := range list {
		byNetwork[n.Network] = n.Name
	}
	for address, want := range map[string]string{"10.0.0.1": "su1 leaf", "10.0.0.0": "rack", "fd00::1": "spine03", "10.0.1.1": ""} {
		if got := byNetwork.of([]netip.Addr{netip.MustParseAddr(address)}); got != want {
			t.Errorf("%s is %q", address, got)
		}
	}
	for text, want := range map[string]string{"10.0.0.1 a\n10.0.0.300 b": "line 2", "10.0.0.1": "line 1", "address,name": "no line",
		"10.0.0.1 a\n10.0.0.1 b": "second name"} {
		if _, err := ParseNames(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func FuzzNames(f *testing.F) {
	f.Add("address,name\n10.0.0.0/24,leaf1\n")
	f.Fuzz(func(t *testing.T, text string) {
		names, _ := ParseNames(text)
		for _, n := range names {
			if !n.Network.IsValid() || strings.ContainsAny(n.Name, "\n\x1b") {
				t.Errorf("%s is %q", n.Network, n.Name)
			}
		}
	})
}
