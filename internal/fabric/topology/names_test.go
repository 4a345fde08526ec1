package topology

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

func TestNames(t *testing.T) {
	list, err := ParseNames("Switches, 2026\n\"su1 leaf\";10.0.0.1/31\n10.0.0.0/24 rack # a network\nfd00::1,spine03\n")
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

func TestColumnsOfNamesGoByTheirHeadings(t *testing.T) {
	const one, two = "[{10.0.0.1/32 Spine #1}]", "[{10.0.0.1/32 a} {10.0.0.3/32 a}]"
	for text, want := range map[string]string{
		"ID,Name,Address\n1,Spine #1,10.0.0.1":                   one,
		"Address;Mask;Switch\n10.0.0.1;255.255.255.254;Spine #1": one,
		"10.0.0.1,255.255.255.254,Spine #1":                      one,
		"10.0.0.1\tSpine #1 # checked":                           one,
		`10.0.0.1 "Spine #1"`:                                    one,
		"Name,Address 1,Address 2\na,10.0.0.1,10.0.0.3\nspare,,": two,
		"Name,Addresses\na,\"10.0.0.1, 10.0.0.3\"":               two,
		"10.0.0.1 10.0.0.3 a":                                    two,
		"Network,Netmask,Name\n10.1.0.0,255.255.0.0,a":           "[{10.1.0.0/16 a}]",
		"10.1.0.0/255.255.0.0 a.example a":                       "[{10.1.0.0/16 a.example}]",
		"10.0.0.1 Spine #1":                                      `line 1 has "Spine" and "#1"`,
		"1,spine,10.0.0.1":                                       `line 1 has "1" and "spine"`,
		"Switch,Device,Address\na,b,10.0.0.1":                    `line 1 has the headings "Switch" and "Device"`,
		"Name,Address\n,10.0.0.1":                                "line 2 has an address and no name",
		"Name,Address\na,10.0.0.300":                             `line 2: "10.0.0.300" is not an address`,
	} {
		list, err := ParseNames(text)
		got := fmt.Sprint(list)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%q reads as %s", text, got)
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
