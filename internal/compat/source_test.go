//go:build compat

package compat

import (
	"go/constant"
	"go/types"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

const module = "github.com/railscope/railscope/"

// load returns the build's packages by their path in the module.
func (b build) load(t *testing.T) map[string]*types.Package {
	t.Helper()
	// With the source, unexported types are loaded too.
	loaded, err := packages.Load(&packages.Config{Dir: b.root, Mode: packages.NeedName | packages.NeedTypes | packages.NeedSyntax},
		"./classify", "./collector", "./internal/...")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("%s does not load: %v", b.root, err)
	}
	all := map[string]*types.Package{}
	for _, p := range loaded {
		all[strings.TrimPrefix(p.PkgPath, module)] = p.Types
	}
	return all
}

func TestExportedNames(t *testing.T) {
	eachRelease(t, func(t *testing.T, released, current build) {
		before, after := released.load(t), current.load(t)
		for _, path := range []string{"classify", "collector"} {
			for _, change := range apidiff.Changes(before[path], after[path]).Changes {
				if !change.Compatible {
					t.Errorf("%s: %s", path, change.Message)
				}
			}
		}
	})
}

// documents lists what is stored, served or sent as JSON, each under every name that its type has had.
func documents() map[string][]string {
	all := map[string][]string{
		"rendezvous file":    {"internal/meet.card", "internal/run/rendezvous.memberFile"},
		"rendezvous request": {"internal/meet.call", "internal/run/rendezvous.request"},
		"rendezvous reply":   {"internal/meet.reply", "internal/run/rendezvous.reply"},
	}
	for _, name := range []string{"Status", "Result", "Run", "Audit", "Advert", "ConnectRequest", "ConnectReply", "AnnexRequest", "Annex"} {
		all[name] = []string{"internal/snapshot." + name}
	}
	return all
}

// jsonKeys returns the path of every key in every document, with the kind of its value.
func jsonKeys(loaded map[string]*types.Package) map[string]string {
	keys := map[string]string{}
	for document, names := range documents() {
		for _, name := range names {
			path, name, _ := strings.Cut(name, ".")
			if p := loaded[path]; p != nil && p.Scope().Lookup(name) != nil {
				addKeys(keys, document, p.Scope().Lookup(name).Type())
			}
		}
	}
	return keys
}

func addKeys(keys map[string]string, path string, t types.Type) {
	if method, _, _ := types.LookupFieldOrMethod(t, true, nil, "MarshalText"); method != nil {
		keys[path] += "string"
		return
	}
	switch t := t.Underlying().(type) {
	case *types.Pointer:
		addKeys(keys, path, t.Elem())
	case *types.Slice:
		addKeys(keys, path+"[]", t.Elem())
	case *types.Map:
		addKeys(keys, path+".*", t.Elem())
	case *types.Struct:
		for i := range t.NumFields() {
			name, options, _ := strings.Cut(reflect.StructTag(t.Tag(i)).Get("json"), ",")
			switch field := t.Field(i); {
			case name == "" && field.Embedded():
				addKeys(keys, path, field.Type())
			case name != "-" && field.Exported():
				if options == "" { // a key that was always there must stay so
					keys[path+"."+name+" (always)"] = ""
				}
				addKeys(keys, path+"."+name, field.Type())
			}
		}
	default:
		keys[path] += t.String() // two fields with one key show as a change
	}
}

func TestJSONKeys(t *testing.T) {
	eachRelease(t, func(t *testing.T, released, current build) {
		expectKept(t, "JSON key", jsonKeys(released.load(t)), jsonKeys(current.load(t)))
	})
}

// words returns the values of the string constants that JSON and labels carry, by type.
func words(loaded map[string]*types.Package) map[string]string {
	all := map[string]string{}
	for _, path := range []string{"classify", "internal/snapshot"} {
		for _, name := range loaded[path].Scope().Names() {
			c, ok := loaded[path].Scope().Lookup(name).(*types.Const)
			if !ok || !c.Exported() || c.Val().Kind() != constant.String {
				continue
			}
			if named, ok := c.Type().(*types.Named); ok {
				all[named.Obj().Name()+" "+constant.StringVal(c.Val())] = ""
			}
		}
	}
	return all
}

func TestKindsAndOtherValues(t *testing.T) {
	documented := func(b build) map[string]string {
		kinds := map[string]string{}
		for _, row := range regexp.MustCompile("(?m)^\\| `([a-z_]+)` \\|").FindAllStringSubmatch(b.read(t, "docs/findings.md"), -1) {
			kinds[row[1]] = ""
		}
		return kinds
	}
	eachRelease(t, func(t *testing.T, released, current build) {
		expectKept(t, "value", words(released.load(t)), words(current.load(t)))
		// The page comes from the catalogue, and each kind in that is produced by a test.
		expectKept(t, "kind", documented(released), documented(current))
	})
}

// A test of package collector keeps docs/metrics.md equal to what is exported.
func TestMetrics(t *testing.T) {
	metrics := func(b build) map[string]string {
		all := map[string]string{}
		for _, row := range regexp.MustCompile("(?m)^\\| `(railscope_\\w+)` \\| (\\w+ \\| [^|]*)\\|").FindAllStringSubmatch(b.read(t, "docs/metrics.md"), -1) {
			all[row[1]] = row[2]
		}
		for _, bound := range regexp.MustCompile(`(?m)^(\w+_bucket)\{.*(le="[^"]+")`).FindAllStringSubmatch(b.read(t, "testdata/metrics.txt"), -1) {
			all[bound[1]+" "+bound[2]] = ""
		}
		return all
	}
	eachRelease(t, func(t *testing.T, released, current build) {
		expectKept(t, "metric", metrics(released), metrics(current))
	})
}
