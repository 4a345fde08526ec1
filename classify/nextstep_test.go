package classify

import (
	"strings"
	"testing"
)

func TestANextStepSaysWhereAndWhomToAsk(t *testing.T) {
	mtu := NewFinding(KindLargeLost, "")
	port, link := mtu.onNode("a", new(2)), mtu
	port.Tier, link.Tier, link.Suspect = TierNIC, TierLink, "l1 to s1"
	for _, c := range []struct {
		Finding
		place string
		owner Owner
	}{
		{port, "at rail 2 of a to", OwnerNode},
		{link, "at both ends of the link from l1 to s1 to", OwnerFabric},
		{mtu.among(SwitchPart(AnyLeaf), SwitchPart(AnySpine)), "at the leaves and the spines to", OwnerFabric},
		{mtu.among(HostPart("a"), HostPart("b"), HostPart("c"), SwitchPart(AnyLeaf)), "at each of the candidates to", OwnerUnknown},
	} {
		if got := c.PlacedNextStep(); !strings.Contains(got, c.place) || c.Owner() != c.owner {
			t.Errorf("%s, for %s", got, c.Owner())
		}
	}
}

func TestLostReachIsAFindingUnlessItsCauseIs(t *testing.T) {
	for _, c := range []struct {
		verdict, expect Verdict
		other           Kind
		want            bool
	}{
		{RailOnly, FullMesh, KindPortDead, true}, {Planes, FullMesh, "", true}, {RailOnly, FullMesh, KindNoRoute, false},
		{RailOnly, RailOnly, "", false}, {RailOnly, "", "", false}, {Inconclusive, FullMesh, "", false},
	} {
		if _, lost := ReachLost(c.verdict, c.expect, "", []Finding{{Kind: c.other}}); lost != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestWithNoDesignLostReachIsInformation(t *testing.T) {
	if f, lost := ReachLost(Planes, "", Widest(Widest("", FullMesh), Inconclusive), nil); !lost || f.Severity != Info {
		t.Errorf("%t: %+v", lost, f)
	}
	if _, lost := ReachLost(RailOnly, RailOnly, FullMesh, nil); lost {
		t.Error("a design does not accept the verdict")
	}
}
