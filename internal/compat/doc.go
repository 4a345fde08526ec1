// Package compat tests the promises of CONTRIBUTING.md against the last release. "make compat"
// builds that from git, and runs the tests beside it.
package compat
