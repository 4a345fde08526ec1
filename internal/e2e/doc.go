// Package e2e holds the tests that need other programs: a cluster of QEMU guests
// with Soft-RoCE, a C compiler, Prometheus, Alertmanager, Chromium and Node.js.
// `make e2e` installs those and runs the tests, which carry the build tag e2e.
package e2e
