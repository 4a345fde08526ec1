package docs

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/snapshot"
)

// addKeys adds those of a type's JSON, and with deep also those of all that it holds.
func addKeys(keys map[string]bool, of reflect.Type, deep bool) {
	switch of.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		addKeys(keys, of.Elem(), deep)
	case reflect.Struct:
		for field := range of.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "-" || !field.IsExported() {
				continue
			}
			keys[name] = true
			if deep || field.Anonymous {
				addKeys(keys, field.Type, deep)
			}
		}
	}
}

// In a row of a table of keys, the first cell has those of the object.
// Any word with an underscore in the second is a key within, or a value.
func TestEachDocumentedKeyIsSent(t *testing.T) {
	page, err := os.ReadFile("protocol.md")
	objects := []reflect.Type{
		reflect.TypeFor[snapshot.Status](), reflect.TypeFor[snapshot.Result](), reflect.TypeFor[snapshot.Fleet](),
		reflect.TypeFor[classify.Cell](), reflect.TypeFor[flows.Report](),
	}
	tables := regexp.MustCompile(`(?m)^\| Key \| Holds \|\n.*\n((?:\|.*\n)+)`).FindAllStringSubmatch(string(page), -1)
	if err != nil || len(tables) != len(objects) {
		t.Fatalf("%d tables of keys: %v", len(tables), err)
	}
	values := regexp.MustCompile("`(ruled_out|partly_ruled_out|no_evidence|not_known)`|`reason`, of .*")
	for i, table := range tables {
		own, within := map[string]bool{}, map[string]bool{}
		addKeys(own, objects[i], false)
		addKeys(within, objects[i], true)
		for row := range strings.Lines(values.ReplaceAllString(table[1], "")) {
			first, second, _ := strings.Cut(row[1:], "|")
			expectKeys(t, objects[i], own, regexp.MustCompile("`(\\w+)`").FindAllStringSubmatch(first, -1))
			expectKeys(t, objects[i], within, regexp.MustCompile("`(\\w+_\\w+)`").FindAllStringSubmatch(second, -1))
		}
	}
}

func expectKeys(t *testing.T, object reflect.Type, sent map[string]bool, documented [][]string) {
	t.Helper()
	for _, key := range documented {
		if !sent[key[1]] {
			t.Errorf("%s has no key %s", object, key[0])
		}
	}
}
