package audit

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/railscope/railscope/internal/report"
)

func sminfo(lid int, guid uint64, state int) string {
	return fmt.Sprintf("sminfo: sm lid %d sm guid %#x, activity count 7 priority 1 state %d SMINFO_X\n", lid, guid, state)
}

// saquery lists a manager for each state, with the LIDs and GUIDs 1, 2 and so on.
func saquery(states ...int) (text string) {
	for i, state := range states {
		text += fmt.Sprintf("SMInfoRecord dump:\n\t\tRID\n\t\tLID...................%d\n\t\tSMInfo dump:\n\t\tGUID..................0x%016x\n"+
			"\t\tSM_Key................0x%s\n\t\tActCount..............9\n\t\tPriority..............3\n\t\tSMState...............%d\n", i+1, i+1,
			secret, state)
	}
	return text
}

const secret = "5ec2e75ec2e7"

func TestManagers(t *testing.T) {
	p := fatTree(1, 2, 1, byRail)
	const ports = "IsSM ports\nPortInfoRecord dump:\n\t\tEndPortLid......1\n\t\tPortNum......%d\n\t\tbase_lid......1\n" +
		"\t\tmaster_sm_base_lid......1\n\nIsSMdisabled ports\n"
	const ibdiagnet = "# by ibdiagnet\nSM - master\n    Port=%d lid=0x0004 guid=0x00000000000000aa dev=54000 priority:15\n"
	for text, want := range map[string]string{
		sminfo(1, 1, 3) + sminfo(9, 1, 3):                    "", // only its LID has changed
		sminfo(1, 1, 3) + sminfo(1, 2, 3):                    "master_changed",
		sminfo(2, 2, 2):                                      "", // one standby says nothing of the others
		sminfo(0, 0, 2):                                      "no_subnet_manager",
		"sminfo: iberror: failed: query\n":                   "no_subnet_manager",
		sminfo(0, 0, 2) + saquery(3, 2):                      "",
		saquery(2, 1):                                        "no_subnet_manager",
		saquery(3, 3):                                        "two_masters",
		saquery(3, 2, 2):                                     "too_many_managers",
		saquery(3, 2) + saquery(2, 3):                        "master_changed",
		saquery(2, 3)[:len(saquery(2))+60]:                   "capture_cut_short",
		fmt.Sprintf(ports, 1) + sminfo(1, 7, 3):              "",
		fmt.Sprintf(ports, 0):                                "embedded_master",
		fmt.Sprintf(ibdiagnet, 1):                            "",
		fmt.Sprintf(ibdiagnet, 0):                            "embedded_master",
		fmt.Sprintf(ibdiagnet, 1) + sminfo(5, 0xbb, 3):       "master_changed",
		p.plain() + sminfo(1, p.find("s0").guid, 3):          "embedded_master",
		p.plain() + sminfo(4, p.find("h0-0 mlx5_0").guid, 3): "",
	} {
		if got := inspect(t, text); keys(got) != want {
			t.Errorf("%s\nwant %s in\n%s", text, want, report.Verbose.Audit(got))
		}
		sameAsSent(t, text, strings.ReplaceAll(text, "\t", ""))
	}
}

func TestOptions(t *testing.T) {
	const dropping, eight = "qos_swe_sl2vl 0,1,2,3,15,5,6,7,8,9,10,11,12,13,14,7\n", "qos TRUE\nqos_sl2vl 0,1,2,3,4,5,6,7\n"
	const sound = "routing_engine ar_updn\nar_transport_mask 0xf\n"
	for text, want := range map[string][2]string{
		sound + "hbf_sl_mask 0xFFFF # all\n":                           {"on on on", ""},
		"routing_engine \"ar_ftree,updn\"\n":                           {"on on unknown", "(adaptive_routing_partial)"},
		"routing_engine (null)\nlmc 0\n":                               {"off off off", "(adaptive_routing_off)"},
		"sm_priority 14\n":                                             {"unknown unknown unknown", ""},
		sound + "routing_engine minhop\nar_mode 3\n":                   {"off on off", "adaptive_routing_off"},
		sound + "ar_mode 0\nshield_mode 0\n":                           {"off off off", "adaptive_routing_off, shield_off"},
		sound + "ar_sl_mask 0\nhbf_sl_mask 1\n":                        {"off on on", "adaptive_routing_off"},
		sound + "ar_sl_mask 0xFFFE\nhbf_sl_mask 0\n":                   {"on on off", "adaptive_routing_partial"},
		sound + "ar_transport_mask 0x8\n":                              {"on on unknown", "adaptive_routing_partial"},
		"routing_engine ar_ftree\nlmc 1\n":                             {"off off off", "adaptive_routing_off, fat_tree_with_lmc"},
		sound + "pfrn_sl 4\nqos TRUE\n" + dropping:                     {"on on unknown", "pfrn_dropped, sl_dropped"},
		sound + "pfrn_sl 0\n" + dropping:                               {"on on unknown", "sl_dropped"},
		sound + "pfrn_sl 4\nqos true\n" + dropping:                     {"on on unknown", "(pfrn_dropped), (sl_dropped)"},
		sound + eight + "max_op_vls 3\n":                               {"on on unknown", "lanes_beyond_max"},
		sound + eight + "max_op_vls 4\n":                               {"on on unknown", ""},
		sound + "qos_sl2vl 15\nqos_ca_sl2vl 0,1\nqos_swe_sl2vl 0, 1\n": {"on on unknown", ""},
	} {
		got := inspect(t, text)
		if states := fmt.Sprint(got.Features[0].State, " ", got.Features[1].State, " ", got.Features[2].State); [2]string{states,
			keys(got)} != want {
			t.Errorf("%s\nwant %q in\n%s", text, want, report.Verbose.Audit(got))
		}
		sameAsSent(t, text)
	}
	if got := inspect(t, sound, "SM - master\nPort=0 lid=0x1 guid=0x1 dev=1 priority:1\n"); got.Features[0].State != "off" {
		t.Errorf("with a master in a switch:\n%s", report.Verbose.Audit(got))
	}
}

func TestKeysAreNeverShown(t *testing.T) {
	const keys = "m_key 0x" + secret + "\nsm_key " + secret + "\n"
	for _, text := range []string{
		keys, saquery(3, 3), "routing_engine ftree " + strings.ReplaceAll(keys, "\n", " "), "lmc 0x" + secret + "x\nqos " + secret,
		"a=0x1: m_key 0x" + secret + ";", "M_Key: " + secret, "# Topology file\n[1] " + secret + "\n[2]\n",
	} {
		for _, path := range []string{"file", "partitions.conf"} {
			if output := exercise(t, path, text); strings.Contains(output, secret) {
				t.Errorf("%q shows its key", text)
			}
		}
	}
}

func TestPartitions(t *testing.T) {
	const apart, tenants = "Default=0x7fff,ipoib: ALL=limited, SELF=full;\n",
		"a=0x8001,defmember=full: 0x11,\n  0x12; # one\nb=0x0002: 0x21=full, 34=fu;\n"
	for text, want := range map[string]string{
		"Default=0xffff: ALL=full;\n":                 "",
		apart + tenants:                               "",
		tenants:                                       "", // with no rule, the default one is limited
		"Default=0x7fff: ALL=full;\n" + tenants:       "tenants_joined",
		"x=0xffff: 0x11=full, 0x12=full;\n" + tenants: "(tenants_joined)",
		apart: "partition_limited_only",
		apart + tenants + "c=3: 0x31, 0x32=limi, 5=wat;":  "partition_limited_only",
		apart + "c=3: 0x31;\nd=0x8003: 0x32=both;":        "", // one key is one partition
		"a=1:\n mgid=ff12:401b::1,sl=1\n ALL_CAS=full;\n": "",
		apart + "a=0x1: node1, node2;":                    "partition_syntax",
		"Default=0x7fff: ALL=full\n" + tenants:            "partition_syntax",
		"Default=0x7fff ALL=full;":                        "partition_syntax",
		apart + "a=0xg: ALL;":                             "partition_syntax",
		apart + tenants + "c=3: 0x31,":                    "(capture_cut_short)",
	} {
		if got := inspect(t, text); keys(got) != want {
			t.Errorf("%s\nwant %s in\n%s", text, want, report.Verbose.Audit(got))
		}
		sameAsSent(t, text)
	}
	got := inspect(t, apart+tenants+"s=0x100: 0x11, 0x99=full;").Partitions
	const want = "{s 0x0100 [0x0000000000000099] [0x0000000000000011] Full members talk to all members, and limited ones only to full ones.}"
	if len(got) != 4 || fmt.Sprint(got[3]) != want {
		t.Errorf("the partitions are %v", got)
	}
	if output := exercise(t, "partitions.conf", "# nothing yet\n"); !strings.Contains(output, "partitions.conf has no entry") {
		t.Errorf("an empty file gives\n%s", output)
	}
}

func TestOtherFilesAreRefusedByName(t *testing.T) {
	folder := t.TempDir()
	for name, c := range map[string][2]string{
		"partitions.conf": {"PartitionName=gpu Nodes=ALL Default=YES\n", "Slurm's partitions.conf"},
		"ibstat":          {"CA 'mlx5_0'\n\tCA type: MT4129\n", "ibstat output"},
		"result.txt":      {"cross-rail fabric test\nsl=0   FAIL\n", "mori"},
		"empty":           {"", "it is empty"},
		"binary":          {"\x7fELF\x02\x00\x00", "not text"},
	} {
		path := filepath.Join(folder, name)
		if err := os.WriteFile(path, []byte(c[0]), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := fmt.Sprint(new(Auditor).Read(path, nil)); !strings.HasPrefix(err, path+": ") || !strings.Contains(err, c[1]) {
			t.Errorf("%s gives %s", name, err)
		}
	}
	var a Auditor
	if a.Read(folder, nil) == nil || os.WriteFile(filepath.Join(folder, "sm"), []byte(saquery(3)), 0o600) != nil ||
		a.Read(folder, nil) != nil {
		t.Error("a folder must have a file that is read")
	}
	if notes := a.Result().Notes; len(notes) != 1 || !strings.Contains(notes[0], "binary, empty, ibstat, partitions.conf and result.txt") {
		t.Errorf("the notes are %q", notes)
	}
	huge := filepath.Join(folder, "empty")
	if os.Truncate(huge, MaxSize+1) != nil || !strings.Contains(fmt.Sprint(a.Read(huge, nil)), "over the limit of 256 MiB") {
		t.Error("a huge file is read")
	}
}

func FuzzManagers(f *testing.F) {
	f.Add(saquery(3, 2) + sminfo(1, 1, 3) + "IsSM ports\nPortInfoRecord dump:\nbase_lid..1\nmaster_sm_base_lid..1\nSM - master\nPort=0 " +
		"lid=0x1 guid=0x1 dev=1 priority:1\n")
	for _, heading := range []string{"IsSM ports", "SM - master"} { // a field after a new listing belongs to no record
		f.Add(saquery(3, 2) + heading + "\nbase_lid..1\n")
	}
	f.Fuzz(func(t *testing.T, text string) { exercise(t, "file", text) })
}

func FuzzOptions(f *testing.F) {
	f.Add("routing_engine ar_ftree,updn\nlmc 1\nqos TRUE\nmax_op_vls 2\npfrn_sl 1\nqos_sl2vl 0,15,4\nar_sl_mask 0x5\nhbf_sl_mask 3\n")
	f.Fuzz(func(t *testing.T, text string) { exercise(t, "file", text+"\nm_key 1\n") })
}

func FuzzPartitions(f *testing.F) {
	f.Add("Default=0x7fff,ipoib: ALL=full, SELF=full;\na=1,defmember=full: 0x11,\n mgid=ff12::1,sl=1\n 0x12=limited;")
	f.Fuzz(func(t *testing.T, text string) { exercise(t, "partitions.conf", text) })
}
