//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// The widths of a phone, of what is printed of a sheet of A4, and of a screen, in pixels.
const phone, paper, screen = 390, 703, 1280

// A browser is one tab of Chromium.
type browser struct {
	*testing.T
	tab context.Context
}

func newBrowser(t *testing.T) browser {
	t.Helper()
	// The tests run as root, where Chromium's sandbox does not start.
	allocator, stop := chromedp.NewExecAllocator(context.Background(),
		append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.DisableGPU)...)
	tab, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(func() { closeTab(); stop() })
	b := browser{t, tab}
	if err := chromedp.Do(tab, chromedp.EmulateViewport(screen, 800)); err != nil { // the first call's context owns the browser
		t.Fatal(err)
	}
	return b
}

// run gives the same tab to a subtest.
func (b browser) run(name string, test func(browser)) {
	b.Run(name, func(t *testing.T) { test(browser{t, b.tab}) })
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	for i, step := range steps {
		if err := chromedp.Do(ctx, step); err != nil {
			b.Fatalf("step %d: %v", i+1, err)
		}
	}
}

func (b browser) open(url string) {
	b.Helper()
	b.do(chromedp.Navigate(url))
}

// try returns the value of a script as text. In it, $ and $$ select elements.
func (b browser) try(script string) (string, error) {
	return chromedp.Run(b.tab, chromedp.Evaluate[string](
		"(async ($, $$) => String(await ("+script+")))(s => document.querySelector(s), s => [...document.querySelectorAll(s)])",
		chromedp.EvalAwaitPromise))
}

func (b browser) eval(script string) string {
	b.Helper()
	text, err := b.try(script)
	if err != nil {
		b.Fatalf("%.200s: %v", script, err)
	}
	return text
}

// await waits until a script's value matches the patterns, which are as for lacks.
func (b browser) await(script string, patterns ...string) {
	b.Helper()
	eventually(b.T, patience, func() error {
		text, err := b.try(script)
		if err == nil {
			err = lacks(text, patterns)
		}
		if err != nil {
			return fmt.Errorf("%.200s: %w", script, err)
		}
		return nil
	})
}

func (b browser) emulate(width int64, medium, scheme string) {
	b.Helper()
	b.do(chromedp.EmulateViewport(width, 800))
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	if _, err := chromedp.Call(b.tab, emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{Media: medium, Features: features}); err != nil {
		b.Fatal(err)
	}
}

func (b browser) save(path string, picture chromedp.Action[[]byte]) {
	b.Helper()
	content, err := chromedp.Run(b.tab, picture)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		err = os.WriteFile(path, content, 0o644)
	}
	if err != nil {
		b.Fatal(err)
	}
}

// unreadable lists the text that is under 7 points as it is drawn, and what sticks out of the page or of a box that scrolls.
const unreadable = `[
	...$$("main *").filter(e => e.getClientRects().length && [...e.childNodes].some(n => n.nodeType == 3 && n.data.trim()))
		.filter(e => parseFloat(getComputedStyle(e).fontSize) * (e.getScreenCTM?.().a ?? 1) * 0.75 < 7).map(e => "small: " + e.textContent),
	...[document.documentElement, ...$$(".scroll, .peer, .group, .card")]
		.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => "clipped: " + e.innerText.slice(0, 60)),
].slice(0, 5).join("; ")`

// inspect checks the open page for accessibility in both colour schemes, and for legibility on a phone and on paper.
// It leaves pictures in .cache/screenshots, for a person to look at.
func (b browser) inspect(name string, shown ...string) {
	b.Helper()
	axe, err := os.ReadFile("testdata/grafana/node_modules/axe-core/axe.min.js")
	if err == nil {
		_, err = chromedp.Run(b.tab, chromedp.Evaluate[bool](string(axe)+";true"))
	}
	if err != nil {
		b.Fatal(err)
	}
	for _, look := range []struct {
		width          int64
		medium, scheme string
	}{{phone, "screen", "dark"}, {paper, "print", "dark"}, {screen, "screen", "light"}} {
		b.emulate(look.width, look.medium, look.scheme)
		path := fmt.Sprintf("%s/.cache/screenshots/%s-%d", root, name, look.width)
		b.save(path+".png", chromedp.FullScreenshot(100))
		if look.medium == "print" {
			b.save(path+".pdf", chromedp.PrintToPDF(chromedp.PDFPreferCSSPageSize()))
		} else if got := b.eval(`axe.run().then(r => r.violations.map(v => v.id + " at " + v.nodes[0].html.slice(0, 200)).join("\n"))`); got != "" {
			b.Errorf("%s, %+v: %s", name, look, got)
		}
		if got := b.eval(unreadable); got != "" && look.width != screen {
			b.Errorf("%s, %+v: %s", name, look, got)
		}
		drawn := b.eval(`$$("svg g").filter(g => g.getClientRects().length).map(g => [...g.classList].join(" ") + ": ` +
			`" + [...g.querySelectorAll("text")].map(t => t.textContent).join(" ")).join("\n")`)
		if err := lacks(strings.ReplaceAll(drawn, "\n", "; "), shown); err != nil {
			b.Errorf("%s, %+v: %v", name, look, err)
		}
	}
}
