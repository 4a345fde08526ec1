package host

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/host/hosttest"
	"github.com/railscope/railscope/internal/snapshot"
)

func reader(t *testing.T, tree hosttest.Tree) (*Counters, []snapshot.Rail) {
	t.Helper()
	var rails []snapshot.Rail
	for i, nic := range scan(t, tree) {
		rails = append(rails, snapshot.Rail{Number: i, NIC: nic})
	}
	c := NewCounters(tree.Root)
	c.deadline = time.Minute
	t.Cleanup(c.Close)
	return c, rails
}

func describe(c snapshot.Counters) string {
	var words []string
	for _, name := range []snapshot.Traffic{snapshot.TransmitBytes, snapshot.ReceiveBytes, snapshot.TransmitPackets} {
		if value, ok := c.Traffic[name]; ok {
			words = append(words, fmt.Sprintf("%s=%d", name, value))
		}
	}
	for _, v := range c.Vendor {
		words = append(words, fmt.Sprintf("%s:%s=%d", v.Class, v.Name, v.Value))
		if v.Max > 0 && v.Value == v.Max {
			words = append(words, "stuck")
		}
	}
	return strings.Join(words, " ")
}

func TestCounters(t *testing.T) {
	for name, c := range map[string]struct {
		files []string
		want  string
	}{
		"no performance agent": {[]string{"counters/port_xmit_data", "N/A (no PMA)", "counters/symbol_error", "N/A (no PMA)"}, ""},
		"words of four bytes": {
			[]string{"rate", "200 Gb/sec (2X NDR)", "counters/port_xmit_data", "10", "counters/port_xmit_packets", "3"},
			"transmit_bytes=40 transmit_packets=3",
		},
		"EFA and bnxt_re": {[]string{"hw_counters/rx_bytes", "10", "hw_counters/active_qps", "4"}, "receive_bytes=10 other:rx_bytes=10"},
		"irdma": {
			[]string{"hw_counters/ip4OutOctets", "10", "hw_counters/ip6OutOctets", "5", "hw_counters/cnpSent", "1"},
			"transmit_bytes=15 congestion:cnpSent=1 other:ip4OutOctets=10 other:ip6OutOctets=5",
		},
		"ionic's unreadable value": {[]string{"hw_counters/tx_rdma_ucast_bytes", "18446744073709551615"}, ""},
		"lifespan is no counter": {
			[]string{"hw_counters/lifespan", "12", "hw_counters/local_ack_timeout_err", "2"}, "retry:local_ack_timeout_err=2",
		},
		"hfi1's names": {[]string{"../../hw_counters/SwLinkUp,32", "1"}, "other:SwLinkUp,32=1"},
		"stuck at the maximum": {
			[]string{"counters/link_downed", "255", "counters/port_rcv_errors", "255", "counters/excessive_buffer_overrun_errors", "15"},
			"error:excessive_buffer_overrun_errors=15 stuck error:link_downed=255 stuck error:port_rcv_errors=255",
		},
	} {
		t.Run(name, func(t *testing.T) {
			tree, devices := hosttest.Node(t, 1)
			tree.Remove(devices[0].Port + "/counters")
			tree.Remove(devices[0].Port + "/hw_counters")
			devices[0].Set(c.files...)
			counters, rails := reader(t, tree)
			all, complete := counters.Read(t.Context(), rails)
			equal(t, describe(all[0]), c.want)
			equal(t, complete, true)
		})
	}
}

func TestManyCountersAreCapped(t *testing.T) {
	tree, devices := hosttest.Node(t, 1)
	for n := range 160 {
		devices[0].Set(fmt.Sprint("hw_counters/RcvHdrOvr", n), "0")
	}
	counters, rails := reader(t, tree)
	all, _ := counters.Read(t.Context(), rails)
	equal(t, len(all[0].Vendor), 1+maxVendorCounters)
	equal(t, all[0].Vendor[1].Name, "out_of_buffer")
}

func TestARefusingFileIsNotReadAgain(t *testing.T) {
	tree, devices := hosttest.Node(t, 1)
	d := devices[0]
	tree.Refuse(d.Port + "/counters/VL15_dropped")
	counters, rails := reader(t, tree)
	counters.Read(t.Context(), rails)
	tree.Remove(d.Port + "/counters/VL15_dropped")
	d.Set("counters/VL15_dropped", "1", "counters/symbol_error", "9")
	all, _ := counters.Read(t.Context(), rails)
	equal(t, describe(all[0]), "error:symbol_error=9 discard:out_of_buffer=0")
}

// hang turns a file into one whose read does not return before the test ends.
func hang(t *testing.T, tree hosttest.Tree, file string) {
	t.Helper()
	tree.Remove(file)
	path := filepath.Join(tree.Root, file)
	if err := unix.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if f, err := os.OpenFile(path, os.O_RDWR, 0); err == nil {
			_, _ = os.Remove(path), f.Close()
		}
	})
}

func TestTheSumOfAClassRisesOnlyWithItsCounters(t *testing.T) {
	tree, devices := hosttest.Node(t, 1)
	devices[0].Set("counters/symbol_error", "100", "counters/link_downed", "7", "hw_counters/local_ack_timeout_err", "50",
		"hw_counters/resp_remote_access_errors", "0", "hw_counters/req_cqe_flush_error", "0")
	counters, rails := reader(t, tree)
	for _, step := range []struct{ file, value, want string }{
		{"hw_counters/np_cnp_sent", "9", "map[error:0 retry:0]"},
		{"counters/symbol_error", "103", "map[error:3 retry:0]"},
		{"counters/link_downed", "N/A (no PMA)", "map[error:3 retry:0]"},
		{"counters/link_downed", "8", "map[error:4 retry:0]"},
		{"counters/symbol_error", "0", "map[error:4 retry:0]"},
		{"counters/symbol_error", "2", "map[error:6 retry:0]"},
		{"hw_counters/local_ack_timeout_err", "55", "map[error:6 retry:5]"},
		{"hw_counters/local_ack_timeout_err", "", "map[error:6 retry:5]"},
		// A job writes beyond its buffer, and is killed.
		{"hw_counters/resp_remote_access_errors", "40", "map[error:6 retry:5]"},
		{"hw_counters/req_cqe_flush_error", "900", "map[error:6 retry:5]"},
	} {
		devices[0].Set(step.file, step.value)
		counters.AddRises(t.Context(), rails)
		all, _ := counters.Read(t.Context(), rails)
		equal(t, fmt.Sprint(all[0].Risen), step.want)
	}

	devices[0].Set("counters/symbol_error", "50")
	all, _ := counters.Read(t.Context(), rails)
	equal(t, all[0].Risen[snapshot.ErrorCounter], 6) // a scrape changes no total
}

func TestOnlyTheLinksOwnCountersAreErrors(t *testing.T) {
	for class, names := range map[snapshot.CounterClass]string{
		snapshot.ErrorCounter: `symbol_error link_downed link_error_recovery local_link_integrity_errors excessive_buffer_overrun_errors
			port_rcv_errors port_rcv_remote_physical_errors rx_icrc_encapsulated rx_icrc_errors`,
		// Those of mlx5, bnxt_re and ionic.
		snapshot.JobCounter: `req_remote_access_errors req_remote_invalid_request resp_local_length_error resp_remote_access_errors
			req_cqe_error resp_cqe_flush_error rnr_nak_retry_err local_protection_err remote_op_err bad_resp_err res_length_mismatch
			res_rx_invalid_rkey req_rx_rmt_acc_err resp_rx_loc_len_err`,
		snapshot.RetryCounter:   "local_ack_timeout_err packet_seq_err implied_nak_seq_err out_of_sequence duplicate_request roce_adp_retrans",
		snapshot.DiscardCounter: "port_rcv_switch_relay_errors port_xmit_constraint_errors out_of_buffer",
	} {
		for name := range strings.FieldsSeq(names) {
			equal(t, name+" "+string(counterClass(name)), name+" "+string(class))
		}
	}
}

func TestAHungCounterCostsOneDeviceAndOneGoroutine(t *testing.T) {
	tree, devices := hosttest.Node(t, 2)
	counters, rails := reader(t, tree)
	hang(t, tree, devices[0].Port+"/counters/symbol_error")
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	counters.Read(impatient, rails[:1])
	goroutines := runtime.NumGoroutine()
	for range 200 { // with a minute's deadline, a wait for the hung device would hang the test
		all, complete := counters.Read(t.Context(), rails)
		if len(all) != 1 || all[0].Rail != 1 || complete {
			t.Fatalf("got %+v, complete %t", all, complete)
		}
	}
	if extra := runtime.NumGoroutine() - goroutines; extra > 20 {
		t.Errorf("%d more goroutines", extra)
	}
}

func TestAHungDeviceKeepsItsPlace(t *testing.T) {
	tree, devices := hosttest.Node(t, 4)
	hang(t, tree, devices[1].Port+"/state")
	s := scanner(t, tree, Config{})
	s.deadline = 0
	nics := s.Scan(t.Context()).NICs
	for nics[0].Unreadable || nics[2].Unreadable || nics[3].Unreadable {
		nics = s.Scan(t.Context()).NICs
	}
	equal(t, railNames(nics), "mlx5_0 mlx5_1 mlx5_2 mlx5_3")
	equal(t, nics[1].Condition(), classify.Unreadable)
}

func TestAnExcludedDeviceIsNeverRead(t *testing.T) {
	tree, devices := hosttest.Node(t, 2)
	hang(t, tree, devices[1].Dir+"/fw_ver")
	s := scanner(t, tree, Config{Exclude: regexp.MustCompile("mlx5_1")})
	equal(t, railNames(s.Scan(t.Context()).NICs), "mlx5_0")
	equal(t, len(s.devices), 1)
}

func TestDescriptorsDoNotLeak(t *testing.T) {
	tree, _ := hosttest.Node(t, 2)
	counters, rails := reader(t, tree)
	open := func() (n int) {
		for _, fd := range dir("/proc/self/fd").names() {
			if target, _ := os.Readlink("/proc/self/fd/" + fd); strings.HasPrefix(target, tree.Root) {
				n++
			}
		}
		return n
	}
	for range 100 {
		scan(t, tree)
		counters.Read(t.Context(), rails)
		for _, p := range counters.ports {
			p.listed = time.Time{}
		}
	}
	equal(t, open(), 2*3) // each rail's three counter files
}
