package fleet

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/railscope/railscope/internal/sim/synthetic"
)

func twoSwitches() [][]netip.Addr {
	a := netip.MustParseAddr
	return [][]netip.Addr{{a("192.0.2.1"), a("192.0.2.2")}, {a("192.0.2.3"), a("192.0.2.4")}}
}

func TestReverseDNSNamesSwitches(t *testing.T) {
	for records, want := range map[string]string{
		"swp1.spine1.dc.example. swp2.spine1.dc.example. swp1.spine2.dc.example. swp2.spine2.dc.example.": "spine1 spine2",
		"spine1.dc.example. - spine2.dc.example. spine2.dc.example.":                                      "spine1 spine2",
		"spine1-swp1.dc.example. spine1-swp2.dc.example. spine2-swp1.dc.example. spine2-swp2.dc.example.": "spine1-swp1 spine2-swp1",
		"- spine1.dc.example. - -":                               "spine1.dc.example",
		"ip-192-0-2-1.example. _gateway ip-192-0-2-3.example. -": "",
		"all.example. all.example. all.example. all.example.":    "",
	} {
		d := ReverseDNS{LookupAddr: func(_ context.Context, address string) ([]string, error) {
			if record := strings.Fields(records)[netip.MustParseAddr(address).As4()[3]-1]; record != "-" {
				return []string{record}, nil
			}
			return nil, errors.New("no such host")
		}}
		var got []string
		for _, n := range d.names(t.Context(), twoSwitches()) {
			got = append(got, n.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", records, got, want)
		}
	}
}

func TestASilentResolverHoldsNothingUpAndIsAskedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int64
		silent := true
		d := ReverseDNS{LookupAddr: func(ctx context.Context, address string) ([]string, error) {
			asked.Add(1)
			if silent {
				<-ctx.Done()
			}
			return []string{"switch" + address[len(address)-1:]}, ctx.Err()
		}}
		began := time.Now()
		if names := d.names(t.Context(), twoSwitches()); names != nil || time.Since(began) != 2*time.Second {
			t.Errorf("%v after %v", names, time.Since(began))
		}
		silent = false
		d.names(t.Context(), twoSwitches())
		if names := d.names(t.Context(), twoSwitches()); len(names) != 2 || asked.Load() != 8 {
			t.Errorf("%v after %d questions", names, asked.Load())
		}
	})
}

func TestAMapThatIsKeptKeepsItsNames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watching(synthetic.Small(1, 1), 0)
		w.DNS = &ReverseDNS{LookupAddr: func(_ context.Context, address string) ([]string, error) {
			return []string{fmt.Sprintf("s%x.example.", crc32.ChecksumIEEE([]byte(address)))}, nil
		}}
		time.Sleep(2 * time.Minute)
		for reading := range 4 {
			time.Sleep(w.Every)
			w.Update(t.Context())
			if s := w.Latest().Switches[0]; s.Name == "" {
				t.Errorf("%s has no name in reading %d", s.ID, reading)
			}
		}
	})
}
