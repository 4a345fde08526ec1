package trace

import (
	"strings"
	"testing"
	"unicode"
)

const (
	extensionHeader = "\x20\x00\x00\x00"
	labelStack      = "\x00\x08\x01\x01\x00\x01\x01\xff"
	name            = "\x08swp17\x00\x00"
	incomingIPv4    = "\x00\x1c\x02\x0f" + "\x00\x00\x00\x05" + "\x00\x01\x00\x00\x0a\x00\x00\x01" + name + "\x00\x00\x23\x28"
)

func TestTheIncomingInterfaceIsRead(t *testing.T) {
	for objects, want := range map[string]string{
		incomingIPv4:              "swp17",
		labelStack + incomingIPv4: "swp17",
		"\x00\x20\x02\x06" + "\x00\x02\x00\x00" + strings.Repeat("\xfd", 16) + name: "swp17",
		"\x00\x0c\x02\x82" + name:          "", // the outgoing one
		"\x00\x08\x02\x08\x00\x00\x00\x05": "",
		incomingIPv4[:20]:                  "",
		"\x00\x08\x02\x02\x04\x1b[m":       "\ufffd[m",
	} {
		if got := interfaceIn([]byte(extensionHeader + objects)); got != want {
			t.Errorf("%q gives %q", objects, got)
		}
	}
}

func FuzzInterface(f *testing.F) {
	f.Add([]byte(extensionHeader + labelStack + incomingIPv4))
	f.Fuzz(func(t *testing.T, extensions []byte) {
		if got := interfaceIn(extensions); strings.ContainsFunc(got, unicode.IsControl) {
			t.Errorf("%q", got)
		}
	})
}
