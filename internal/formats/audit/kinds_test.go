package audit

import (
	"slices"
	"strings"
	"testing"

	"github.com/railscope/railscope/classify"
)

// The other tests say what each input must give. This one keeps the catalogue true of the audit.
func TestEveryKindIsProducedAsTheCatalogueSays(t *testing.T) {
	topology := func(hosts int, change func(*plan)) string {
		p := fatTree(3, hosts, 4, byRail)
		change(p)
		return p.plain()
	}
	produced := map[classify.Kind]bool{}
	for _, text := range []string{
		topology(6, func(p *plan) { p.move("h0-0 mlx5_0", "s1") }),
		topology(6, func(p *plan) { p.remove("h0-4 mlx5_2") }),
		topology(6, func(p *plan) { p.remove("l1-0") }),
		topology(6, func(p *plan) { p.slow("l0-0", 6, "4xHDR") }),
		topology(6, func(p *plan) { p.find("l0-1").unplug(p.find("l0-1").wires[7]) }),
		topology(6, func(p *plan) { p.find("h0-0 mlx5_0").guid = p.find("h0-1 mlx5_1").guid }),
		topology(6, func(p *plan) { p.find("h0-0 mlx5_0").lid = 65535 }),
		strings.ReplaceAll(topology(32, func(p *plan) {
			for i, c := range p.boxes {
				c.lid = 120 * (i + 1)
			}
		}), `lmc 0 "`, `lmc 7 "`),
		pod().plain() + pod().errors("") + pod().errors("[SymbolErrorCounter == 900]"),
		"ftree: cannot build lid matrices\nminhop tables configured on all switches\n",
		saquery(3, 3, 2),
		saquery(3, 2) + saquery(2, 3),
		"SM - master\nPort=0 lid=0x1 guid=0x1 dev=1 priority:1\n",
		"routing_engine ar_ftree\nlmc 1\nshield_mode 0\n",
		"routing_engine ar_updn\nar_sl_mask 0xFFFE\npfrn_sl 4\nqos TRUE\nmax_op_vls 2\nqos_sl2vl 0,1,2,3,15,5,6,7\n",
		"Default=0x7fff: ALL=full;\na=0x1: 0x11;\nb=0x2: 0x12=full;\nc=0x3: 0x13",
		"Default=0x7fff: ALL=full;\na=0x1: nobody;\n",
	} {
		for _, f := range inspect(t, text).Findings {
			e, _ := f.Kind.Entry()
			if produced[f.Kind] = true; !slices.Contains(e.Severities, f.Severity) || !slices.Contains(e.Tiers, f.Tier) ||
				f.Summary == "" || f.NextStep == "" || (f.Suspect == "") != (f.Culprit == nil) {
				t.Errorf("%+v does not fit %+v", f, e)
			}
		}
	}
	audit, _ := classify.KindMiscabled.Entry()
	for _, e := range classify.Catalog() {
		if e.Topic == audit.Topic && !produced[e.Kind] {
			t.Errorf("no input gives %s", e.Kind)
		}
	}
}
