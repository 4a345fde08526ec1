package main

import (
	"os"
	"strings"
	"testing"

	"github.com/railscope/railscope/internal/report"
)

func TestOnlyATerminalGetsColour(t *testing.T) {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	if styleFor(terminal, false) != report.Coloured || styleFor(new(strings.Builder), true) != report.Verbose {
		t.Error("a terminal is not told from a pipe")
	}
	t.Setenv("NO_COLOR", "1")
	if styleFor(terminal, false) != report.Brief {
		t.Error("NO_COLOR is not honoured")
	}
}
