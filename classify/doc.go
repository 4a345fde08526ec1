// Package classify turns rail × rail probe results into a verdict on the fabric
// and findings that name what is at fault.
//
// A [Matrix] holds one method's results against one peer: row i, column j is the
// round trip from our rail i to the peer's rail j. [Matrix.Shape] describes one
// matrix, [Judge] reads a verdict from the matrices of one peer, and [Classify]
// weighs all peers and applies every rule. [Catalog] describes every kind of
// finding, and [Condition.Health] sums a result up in one word.
//
// The package is pure: it does no I/O and reads no clock. It prefers no answer to
// a wrong one. A failed cell counts against the fabric only when both same-rail
// cells, its controls, pass, and a part is named only when the evidence clears
// all others. Whoever fills in a [Cell] owes one thing in return: [Fail] means
// that many flows were lost while the peer was known to live. Anything less is
// [Unknown].
package classify
