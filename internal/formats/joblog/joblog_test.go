package joblog

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"
)

func read(tb testing.TB, text string) *Log {
	tb.Helper()
	var l Log
	if err := l.Read(strings.NewReader(text)); err != nil {
		tb.Fatal(err)
	}
	return &l
}

func brief(l *Log) (text string) {
	for _, e := range l.Errors {
		text += strings.ReplaceAll(fmt.Sprint(e.Cause, e.Local, e.Remote), "invalid IP", "-")
	}
	return text
}

const (
	prefix = "gpu1:77:99 [3] transport/net_ib.cc:1295 NCCL WARN "
	from   = "NET/IB: Got completion from peer 10.0.0.2<4711> "
	gids   = "localGid ::ffff:10.3.0.1 remoteGids::ffff:10.3.0.2"
	recent = from + "with status=12 opcode=0 len=0 vendor err 129 (Recv) " + gids + " hca mlx5_3"
	whole  = "0 {gpu1 mlx5_3 10.3.0.1} {10.0.0.2  10.3.0.2}"
)

func TestEachForm(t *testing.T) {
	for _, test := range []struct{ message, want string }{
		{"NET/IB : Got completion with error 12, opcode 0, len 0, vendor err 129", "0 {gpu1  -} {  -}"},
		{"NET/IB : Got completion from peer gpu2<1> with error 12, opcode 0, len 0, vendor err 129", "0 {gpu1  -} {gpu2  -}"},
		{
			from + "with error 12, opcode 0, len 0, vendor err 129 (Send) localGid fd00::1 remoteGid fd00::2",
			"0 {gpu1  fd00::1} {10.0.0.2  fd00::2}",
		},
		{
			from + "with status=12 opcode=0 len=0 vendor err 129 (Recv) localGid fd00::1 remoteGidsfd00::2",
			"0 {gpu1  fd00::1} {10.0.0.2  fd00::2}",
		},
		{recent, whole},
		{
			from + "with status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0) reqSize=0 vendor_err=129 req_type=Send " + gids + " hca mlx5_3",
			whole,
		},
		{
			strings.Replace(from, "IB:", "IB/GIN:", 1) + "with status=IBV_WC_RETRY_EXC_ERR(12) opcode=X(0) vendor_err=129 qp_num=7 " + gids +
				" hca mlx5_3",
			whole,
		},
		{
			"NET/IBP : Got completion from peer fe80::2%eth0<1> with status=4 opcode=0 len=0 vendor err 81 (Send) hca mlx5_3",
			"2 {gpu1 mlx5_3 -} {fe80::2  -}",
		},
		{from + "with status=13 opcode=0 len=0 vendor err 135 (Send)", "3 {gpu1  -} {10.0.0.2  -}"},
		{from + "with status=5 opcode=0 len=0 vendor err 249 (Recv)", ""},
		{
			"Call to ibv_modify_qp failed with 110 Connection timed out, on dev mlx5_3:1, curr state INIT, next state RTR, local GID index 3, " +
				"local GID ::ffff:10.3.0.1, remote GID ::ffff:10.3.0.2",
			"0 {gpu1 mlx5_3 10.3.0.1} {  10.3.0.2}",
		},
		{"Call to ibv_modify_qp failed with 22 Invalid argument, on dev mlx5_3:1", "2 {gpu1 mlx5_3 -} {  -}"},
		{"NET/IB : mlx5_3:1 Got async event : port error", "1 {gpu1 mlx5_3 -} {  -}"},
		{"NET/IB : mlx5_3:1 Got async error event: port error", "1 {gpu1 mlx5_3 -} {  -}"},
		{"NET/IB : mlx5_3:1 Got non-fatal async event: port error(10)", "1 {gpu1 mlx5_3 -} {  -}"},
		{"NET/IB : mlx5_3:1 Got non-fatal async event: port active(9)", ""},
		{"NET/IB : mlx5_3:1 async fatal event on QP (0x1): local access violation", "2 {gpu1 mlx5_3 -} {  -}"},
		{
			"NET/OFI Request 0x7f completed with error. RC: 103. Error: 4126 (Unresponsive receiver (handshake failed)) " +
				"My EFA addr: fi_addr_efa://[fe80::1]:1:2 My host id: i-1 Peer EFA addr: fi_addr_efa://[fe80::2]:3:4",
			"0 {gpu1  fe80::1} {  fe80::2}",
		},
	} {
		if got := brief(read(t, prefix+test.message)); got != test.want {
			t.Errorf("%s gives %q, want %q", test.message, got, test.want)
		}
	}
}

func TestBehindAnyLauncher(t *testing.T) {
	line, wide := prefix+recent, []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune("x\r\n" + line + "\r\n")) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, text := range []string{
		strings.ReplaceAll(line, " ", "\u00a0"),
		" 12: " + line, "[1,12]<stdout>:" + line, "gpu9: [rank3]:\x1b[31m" + line + "\x1b[0m", string(wide), "\x00\x00" + line,
		"[2026-01-01 10:00:00] gpu1:77:99 [3] p2p.cc:7 (ncclIbTest) NCCL WARN " + recent, line + "\n" + line,
		`{"log":"` + strings.NewReplacer("<", `\u003c`, ">", `\u003e`).Replace(line) + `\n","stream":"stdout"}`,
		strings.Repeat("loss 0.5 ", longestLine/9-9) + line + strings.Repeat(" 50%", longestLine), strings.Repeat("50%\r", longestLine) + line,
		prefix + from + "with status=5 opcode=0 len=0 vendor err 249 (Recv) hca mlx5_9" + " " + line,
	} {
		if got := brief(read(t, text)); got != whole {
			t.Errorf("%.200q gives %q", text, got)
		}
	}
	if got := brief(read(t, "[rank3]: Last error:\n[rank3]: "+recent)); got != strings.Replace(whole, "gpu1", "", 1) {
		t.Errorf("PyTorch's copy gives %q", got)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(prefix + recent)
	f.Fuzz(func(t *testing.T, text string) {
		for _, e := range read(t, text).Errors {
			if strings.ContainsAny(e.Text+e.Local.Host+e.Remote.Host+e.Local.Device, "\x1b\n") {
				t.Errorf("%q is not plain text", e.Text)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	text := strings.Repeat("gpu1:77:99 [3] NCCL INFO Channel 00/0 : 3[3] -> 11[3] [send] via NET/IB/3/GDRDMA\n", 100_000) + prefix + recent
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if err := new(Log).Read(strings.NewReader(text)); err != nil {
			b.Fatal(err)
		}
	}
}
