package peer

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode"

	"github.com/railscope/railscope/internal/snapshot"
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

func TestAdvertsAreVetted(t *testing.T) {
	advert := func(rest string) string { return `{"version":1,"name":"b",` + rest + `}` }
	rail := func(address string) string { return advert(`"rails":[{"rail":0,"address":"` + address + `"}]`) }
	for body, want := range map[string]string{
		advert(`"a later release's key":[1]`):               "b",
		`{"version":2,"name":"<b>\u001b[2J` + "\xff" + `"}`: "<b>\ufffd[2J\ufffd",
		"<html>":                       "not Railscope's",
		"{}":                           "no version",
		strings.Repeat(" ", maxBody+1): "over 8 MiB",
		advert(`"rails":[{}` + strings.Repeat(",{}", 5000) + `]`):   "5001 rails",
		advert(`"rails":[{}` + strings.Repeat(",{}", 200000) + `]`): "too many objects",
		advert(`"rails":[{"rail":-1}]`):                             "in place 0",
		rail("224.0.0.1"):                                           "not that of one port",
		rail("255.255.255.255"):                                     "not that of one port",
		rail("fe80::1"):                                             "not that of one port",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }))
		client := NewClient(0, nil)
		got, err := client.Advert(t.Context(), server.Listener.Addr().String(), 1)
		if err == nil && got.Name != want || err != nil && (len(want) < 5 || !strings.Contains(err.Error(), want)) {
			t.Errorf("%.60q gives %+v, %v; want %s", body, got, err, want)
		}
		client.Close()
		server.Close()
	}
}

func FuzzParseAdvert(f *testing.F) {
	f.Add([]byte(`{"version":1,"name":"b","rails":[{"rail":0,"address":"192.0.2.1","lid":7}],"view":{"links":[{"peer":"c","matrices":[{"cells":[[{"result":"pass"}]]}]}],"findings":[{"tier":"nic","severity":"info"}]}}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		advert, err := ParseAdvert(content)
		if err != nil {
			return
		}
		for i, r := range advert.Rails {
			if r.Number != i || r.Address.IsMulticast() || r.Address.IsLinkLocalUnicast() || r.Address.IsUnspecified() {
				t.Errorf("rail %d is %+v", i, r)
			}
		}
		if strings.ContainsFunc(advert.Name, unicode.IsControl) || len(advert.Rails) > snapshot.MaxRails {
			t.Errorf("%q with %d rails is let through", advert.Name, len(advert.Rails))
		}
	})
}
