package fleet

import (
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

// ReverseDNS names switches by the PTR records of their addresses. It is not for concurrent use.
type ReverseDNS struct {
	LookupAddr func(ctx context.Context, address string) ([]string, error)

	answers map[netip.Addr]answer
}

// An answer holds the labels of an address's name, or none if it has none.
type answer struct {
	labels []string
	asked  time.Time
}

// addressesAsked is for each switch. A spine has as many addresses as links.
const addressesAsked = 3

// names takes the addresses of each switch. Records often name an interface, as in swp1.spine03.example.net,
// so a switch gets what its records have in common, without the domain that all have.
func (d *ReverseDNS) names(ctx context.Context, switches [][]netip.Addr) (names []snapshot.SwitchName) {
	d.lookUp(ctx, switches)
	var named []netip.Addr
	var first, shared [][]string
	uses := map[string]int{}
	for _, addresses := range switches {
		var records [][]string
		for _, address := range addresses[:min(len(addresses), addressesAsked)] {
			if labels := d.answers[address].labels; labels != nil {
				records = append(records, labels)
			}
		}
		if records != nil {
			common := commonSuffix(records)
			named, first, shared = append(named, addresses[0]), append(first, records[0]), append(shared, common)
			uses[strings.Join(common, ".")]++
		}
	}
	domain := 0
	if len(named) > 1 {
		domain = len(commonSuffix(shared))
	}
	for i, address := range named {
		labels := shared[i]
		if len(labels) <= max(domain, 2) || uses[strings.Join(labels, ".")] > 1 { // it is a domain, as with spine03-swp1.example.net
			labels = first[i]
		}
		if name := strings.Join(labels[:len(labels)-domain], "."); name != "" {
			names = append(names, snapshot.SwitchName{Network: netip.PrefixFrom(address, address.BitLen()), Name: sanitize.Text(name, 64)})
		}
	}
	return names
}

// lookUp renews the answers that are missing or old. Those that it has no time for are asked at the next call.
func (d *ReverseDNS) lookUp(ctx context.Context, switches [][]netip.Addr) {
	const patience, keep, workers = 2 * time.Second, time.Hour, 32
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var due []netip.Addr
	known := map[netip.Addr]answer{}
	for _, addresses := range switches {
		for _, address := range addresses[:min(len(addresses), addressesAsked)] {
			known[address] = d.answers[address]
			if time.Since(known[address].asked) > keep {
				due = append(due, address)
			}
		}
	}
	fresh := make([]answer, len(due))
	var lookups errgroup.Group
	lookups.SetLimit(workers)
	for i, address := range due {
		fresh[i] = known[address]
		if ctx.Err() != nil {
			continue
		}
		lookups.Go(func() error {
			records, _ := d.LookupAddr(ctx, address.String()) // most fabrics have no records
			if ctx.Err() == nil {
				fresh[i] = answer{labelsOf(records, address), time.Now()}
			}
			return nil
		})
	}
	_ = lookups.Wait() // none fails
	for i, address := range due {
		known[address] = fresh[i]
	}
	d.answers = known
}

// labelsOf passes over the names that only spell the address, which clouds make up, and the resolver's own _gateway.
func labelsOf(records []string, address netip.Addr) []string {
	dashed := strings.NewReplacer(".", "-", ":", "-").Replace(address.String())
	for _, record := range slices.Sorted(slices.Values(records)) {
		if !strings.Contains(record, dashed) && !strings.HasPrefix(record, "_") {
			return strings.Split(strings.TrimSuffix(record, "."), ".")
		}
	}
	return nil
}

func commonSuffix(names [][]string) []string {
	common := names[0]
	for _, name := range names[1:] {
		for len(common) > len(name) || !slices.Equal(common, name[len(name)-len(common):]) {
			common = common[1:]
		}
	}
	return common
}
