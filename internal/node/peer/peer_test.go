package peer

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for entry, want := range map[string]string{
		"node1":                  "node1:1",
		"a:2, b.example.":        "a:2 b.example.:1",
		"gpu[08-10,7]":           "gpu08:1 gpu09:1 gpu10:1 gpu7:1",
		"r[1-2]n[1-2].lab:9,x":   "r1n1.lab:9 r1n2.lab:9 r2n1.lab:9 r2n2.lab:9 x:1",
		"192.0.2.[1-2]":          "192.0.2.1:1 192.0.2.2:1",
		"::1 [::2] [fd00::3]:80": "[::1]:1 [::2]:1 [fd00::3]:80",
		"[fe80::1%eth0]:9":       "[fe80::1%eth0]:9",
		"fe80::1%a/b":            "not a number",
		"":                       "names no host",
		"bad/name":               "not a host name",
		"999.1.1.1":              "not a host name",
		"a:0":                    "from 1 to 65535",
		"http://a":               "not a URL",
		"a[3-1]":                 "rising range",
		"a[1-2":                  "not closed",
		"a[0-99999999999]":       "more than 131072 peers",
		"a[0-999]b[0-999]":       "more than 131072 peers",
	} {
		got, err := Parse([]string{entry}, 1)
		if strings.Join(got, " ") != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q gives %v, %v; want %s", entry, got, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("gpu[001-004,9]:80,[::1]:2")
	f.Add("::%0")
	f.Fuzz(func(t *testing.T, entry string) {
		addresses, _ := Parse([]string{entry}, 1)
		for _, address := range addresses[:min(len(addresses), 10)] {
			if again, err := Parse([]string{address}, 2); err != nil || again[0] != address {
				t.Errorf("%q gives %q, which reads as %v, %v", entry, address, again, err)
			}
		}
	})
}
