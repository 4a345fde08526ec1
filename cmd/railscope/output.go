package main

import (
	"encoding/json"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/snapshot"
)

// styleFor colours only what goes to a terminal, and follows https://no-color.org.
func styleFor(stdout io.Writer, verbose bool) (style report.Style) {
	if verbose {
		style = report.Verbose
	}
	if isTerminal(stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" {
		style |= report.Coloured
	}
	return style
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	_, err := unix.IoctlGetTermios(int(file.Fd()), unix.TCGETS)
	return err == nil
}

func show[T any](stdout io.Writer, format string, status T, text func(T) string) error {
	if format == "text" {
		_, err := io.WriteString(stdout, text(status))
		return err
	}
	encoder := json.NewEncoder(stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(status)
}

func tableFormats() []string { return []string{"csv", "junit"} }

func showResult(stdout io.Writer, f *flags, result *snapshot.Result) error {
	if table, ok := map[string]func(*snapshot.Result) string{"csv": report.CSV, "junit": report.JUnit}[f.format]; ok {
		return show(stdout, "text", result, table)
	}
	return show(stdout, f.format, result, f.style.Result)
}
