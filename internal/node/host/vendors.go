package host

import (
	"slices"
	"strings"

	"github.com/railscope/railscope/internal/snapshot"
)

// counterMax returns where a standard InfiniBand counter stops, or 0 for a wide one.
func counterMax(name string) uint64 {
	switch name {
	case "local_link_integrity_errors", "excessive_buffer_overrun_errors":
		return 1<<4 - 1
	case "link_downed", "link_error_recovery", "port_xmit_constraint_errors", "port_rcv_constraint_errors":
		return 1<<8 - 1
	case "symbol_error", "port_rcv_errors", "port_rcv_remote_physical_errors", "port_rcv_switch_relay_errors",
		"port_xmit_discards", "VL15_dropped":
		return 1<<16 - 1
	default:
		return 0
	}
}

// counterClass sorts a counter by the words in its name, which covers vendors that
// we have never seen. The first row that matches wins.
func counterClass(name string) snapshot.CounterClass {
	name = strings.ToLower(name)
	for _, row := range []struct {
		class snapshot.CounterClass
		words string
	}{
		{snapshot.CongestionCounter, "cnp ecn xmit_wait pause pacing congest"},
		{snapshot.DiscardCounter, "discard drop constraint out_of_buffer oob no_buf noroute pkey qkey switch_relay"},
		// Only what is known to come from the wire is a link error, as operators drain nodes on those.
		{snapshot.ErrorCounter, "symbol_err link_downed link_error link_integrity buffer_overrun port_rcv_errors physical_err crc fcs"},
		{snapshot.JobCounter, "cqe flush rnr"},
		{snapshot.RetryCounter, "retr timeout nak seq oos dup slow_restart tout send_err"},
		{snapshot.JobCounter, "err bad invalid mismatch fail"},
	} {
		if slices.ContainsFunc(strings.Fields(row.words), func(word string) bool { return strings.Contains(name, word) }) {
			return row.class
		}
	}
	return snapshot.OtherCounter
}

// isCounter leaves out the settings and gauges that share a folder with counters.
func isCounter(name string) bool {
	return name != "lifespan" && !strings.HasPrefix(name, "active_") && !strings.HasPrefix(name, "watermark_")
}

// standardTraffic maps a file in counters/ to its meaning and its unit: data is
// counted in words of four bytes, whatever the link's width.
func standardTraffic(name string) (snapshot.Traffic, uint64) {
	switch name {
	case "port_xmit_data":
		return snapshot.TransmitBytes, 4
	case "port_rcv_data":
		return snapshot.ReceiveBytes, 4
	case "port_xmit_packets":
		return snapshot.TransmitPackets, 1
	case "port_rcv_packets":
		return snapshot.ReceivePackets, 1
	default:
		return "", 0
	}
}

// vendorTraffic maps a vendor's counter to the traffic that it is part of. The
// names are those of bnxt_re and efa, ionic, irdma, erdma and rxe.
func vendorTraffic(name string) snapshot.Traffic {
	switch name {
	case "tx_bytes", "tx_rdma_ucast_bytes", "tx_rdma_mcast_bytes", "ip4OutOctets", "ip6OutOctets", "hw_tx_bytes_cnt", "sent_bytes":
		return snapshot.TransmitBytes
	case "rx_bytes", "rx_rdma_ucast_bytes", "rx_rdma_mcast_bytes", "ip4InOctets", "ip6InOctets", "hw_rx_bytes_cnt", "rcvd_bytes":
		return snapshot.ReceiveBytes
	case "tx_pkts", "tx_rdma_ucast_pkts", "tx_rdma_mcast_pkts", "ip4OutPkts", "ip6OutPkts", "hw_tx_packets_cnt", "sent_pkts":
		return snapshot.TransmitPackets
	case "rx_pkts", "rx_rdma_ucast_pkts", "rx_rdma_mcast_pkts", "ip4InPkts", "ip6InPkts", "hw_rx_packets_cnt", "rcvd_pkts":
		return snapshot.ReceivePackets
	default:
		return ""
	}
}
