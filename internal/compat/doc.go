// Package compat tests the promises of CONTRIBUTING.md against every release. "make compat"
// builds each release from git, and runs the tests beside it.
package compat
