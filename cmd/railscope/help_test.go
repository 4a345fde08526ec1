package main

import (
	"slices"
	"strings"
	"testing"
)

func TestEveryFlagIsInSomeHelp(t *testing.T) {
	app, _, commands := newApplication()
	var shown []string
	for name, c := range commands {
		for _, own := range c.Model().Flags {
			if !slices.Contains(c.flags, own.Name) {
				t.Errorf("the help of %s lacks --%s", name, own.Name)
			}
		}
		shown = append(shown, c.flags...)
	}
	for _, flag := range app.Model().Flags {
		if !flag.Hidden && flag.Name != "help" && flag.Name != "version" && !slices.Contains(shown, flag.Name) {
			t.Errorf("no command's help has --%s", flag.Name)
		}
	}
}

func TestExamplesParse(t *testing.T) {
	_, _, commands := newApplication()
	for name, c := range commands {
		if len(c.examples) == 0 {
			t.Errorf("%s has no example", name)
		}
		for _, e := range c.examples {
			app, _, _ := newApplication()
			_, args, _ := strings.Cut(strings.ReplaceAll(e.Line, "'", ""), "railscope")
			if got, err := app.Parse(strings.Fields(args)); err != nil || got != name {
				t.Errorf("%q runs %s: %v", e.Line, got, err)
			}
		}
	}
}
