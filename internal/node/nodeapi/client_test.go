package nodeapi

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"unicode"

	"github.com/railscope/railscope/internal/snapshot"
)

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

func TestAnAdvertLeavesLocalFactsBehind(t *testing.T) {
	rails := []snapshot.Rail{{NIC: snapshot.NIC{Device: "mlx5_0", Local: snapshot.Local{Slot: snapshot.PCIeSlot{MaxWidth: 16}}}}}
	if got := NewAdvert("a", snapshot.Token{}, 1, rails).Rails[0]; got.Device != "mlx5_0" || !reflect.ValueOf(got.Local).IsZero() ||
		rails[0].Slot.MaxWidth != 16 {
		t.Errorf("the advert has %+v, and the host %+v", got, rails[0])
	}
}
