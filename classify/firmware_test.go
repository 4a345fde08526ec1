package classify_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/railscope/railscope/classify"
)

func FuzzFirmware(f *testing.F) {
	for _, seed := range []string{"1.117.5-a-58", "232.0.219.0/pkg 232.1.132.8", "N/A", "0.0.0", "v99999999999999999999"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		version := classify.ParseFirmware(text)
		dotted := strings.ReplaceAll(strings.Trim(fmt.Sprint([]int(version)), "[]"), " ", ".")
		if again := classify.ParseFirmware(dotted); !slices.Equal(again, version) || version.Older(again) {
			t.Errorf("%q gives %v, which reads as %v", text, version, again)
		}
	})
}
