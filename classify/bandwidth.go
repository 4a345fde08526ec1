package classify

import "slices"

// Bandwidth is what a node could send to one peer, in gigabits a second. Zero is unknown.
type Bandwidth struct {
	Peer string `json:"peer"`
	// Rails holds each rail on its own, and Total is the sum with all at once.
	Rails      []float64 `json:"rails_gbps"`
	Total      float64   `json:"total_gbps"`
	Management float64   `json:"management_gbps,omitempty"`
}

// Narrow returns the rails that carry far less than their siblings.
func (b Bandwidth) Narrow() (rails []int) {
	const farBelow = 0.6 // a link at half its width or speed is under this
	for rail, rate := range b.Rails {
		if rate > 0 && rate < farBelow*b.usual() {
			rails = append(rails, rail)
		}
	}
	return rails
}

func (b Bandwidth) usual() float64 {
	measured := slices.DeleteFunc(slices.Sorted(slices.Values(b.Rails)), func(rate float64) bool { return rate <= 0 })
	return measured[len(measured)/2]
}
