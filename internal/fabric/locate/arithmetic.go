package locate

import (
	"math"
	"math/bits"
)

// This file holds the sums of the innermost loops, which the library does too slowly.

// logAdd returns log(exp(a) + exp(b)), to five digits. With the library's functions it took a fifth of all time.
func logAdd(a, b float64) float64 {
	const negligible = 14 // the smaller then adds under a millionth, and most flows are that clear
	if a < b {
		a, b = b, a
	}
	if gap := a - b; gap < negligible {
		return a + log1p(expNegative(gap))
	}
	return a
}

// expNegative returns exp(-x), for x from 0 up, as a power of two times the series for what is left.
func expNegative(x float64) float64 {
	const exponentBias, mantissaBits = 1023, 52
	halvings := int64(x*math.Log2E + 0.5)
	r := float64(halvings)*math.Ln2 - x
	return math.Float64frombits(uint64(exponentBias-halvings)<<mantissaBits) * (1 + r + r*r*(1./2+r*(1./6)+r*r*(1./24+r*(1./120))))
}

// log1p is the series of log(1+x), for x up to 1.
func log1p(x float64) float64 {
	z := x / (2 + x)
	zz := z * z
	return 2 * z * (1 + zz*(1./3) + zz*zz*(1./5+zz*(1./7)))
}

// scramble adds two numbers to a hash. The built-in one takes several times as long.
func scramble(hash uint64, a, b uint32) uint64 {
	const goldenRatio, offset = 0x9e3779b97f4a7c15, 0xa0761d6478bd642f
	high, low := bits.Mul64(hash^(uint64(a)<<32|uint64(b))^offset, goldenRatio)
	return high ^ low
}
