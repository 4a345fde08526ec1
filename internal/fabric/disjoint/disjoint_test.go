package disjoint

import (
	"slices"
	"testing"
)

func TestASetIsKnownByItsLowestNumber(t *testing.T) {
	s := New(7)
	for _, pair := range [][2]int{{5, 6}, {4, 1}, {6, 4}, {2, 3}, {3, 2}} {
		s.Join(pair[0], pair[1])
	}
	var got []int
	for i := range s {
		got = append(got, s.Find(i))
	}
	if want := []int{0, 1, 2, 2, 1, 1, 1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
