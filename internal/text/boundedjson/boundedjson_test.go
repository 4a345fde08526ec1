package boundedjson

import (
	"strings"
	"testing"
	"time"
)

type document struct {
	Items []struct {
		Padding [1000]byte `json:"-"`
		Time    time.Duration
	}
}

func TestAListEndsWithTheBudgetWhateverItHolds(t *testing.T) {
	for _, item := range []string{"0", "null", "{}", `""`, "[]", `{"time":1}`} {
		var d document
		if err := Unmarshal([]byte(`{"items":[`+strings.Repeat(item+",", 1e5)+item+"]}"), &d, 1e6); err == nil || len(d.Items) > 1000 {
			t.Errorf("%s: %d items, %v", item, len(d.Items), err)
		}
	}
	var d document
	if err := Unmarshal([]byte(`{"items":[{"time":5,"new":1},null]}`), &d, 1e6); err != nil || len(d.Items) != 2 || d.Items[0].Time != 5 {
		t.Errorf("%d items, %v", len(d.Items), err)
	}
	if err := Unmarshal([]byte(`{"items":[{},0]}`), &d, 1e6); Offset(err) != 13 {
		t.Errorf("%v is at %d", err, Offset(err))
	}
}
