package trace

import (
	"bytes"
	"testing"

	"golang.org/x/sys/unix"
)

func FuzzExpiredAt(f *testing.F) {
	f.Add([]byte{4: unix.SO_EE_ORIGIN_ICMP, 5: 11, 20: 192, 0, 2, 1})
	f.Add([]byte{4: unix.SO_EE_ORIGIN_ICMP6, 5: 3, 24: 0x20, 0x01, 0x0d, 0xb8, 39: 1})
	f.Add([]byte{4: unix.SO_EE_ORIGIN_ICMP6, 5: 3, 30: 0})
	f.Fuzz(func(t *testing.T, data []byte) {
		if router, ok := expiredAt(data); ok != router.IsValid() || !bytes.Contains(data, router.AsSlice()) {
			t.Errorf("%x gives %v, %t", data, router, ok)
		}
	})
}
