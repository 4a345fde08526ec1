package table

import (
	"fmt"
	"strings"
	"testing"
)

func columns() []Column {
	return []Column{
		{Name: "name", Also: []string{"switch", "device"}, Required: true},
		{Name: "address", Also: []string{"ip"}, Required: true, Repeats: true},
	}
}

func describe(text string) string {
	rows, err := Read(text, columns())
	if err != nil {
		return err.Error()
	}
	var all []string
	for _, r := range rows {
		all = append(all, fmt.Sprint(r.Cell("name"), r.Cells("address")))
	}
	return strings.Join(all, " ")
}

func TestATableReadsTheSameHoweverItWasSaved(t *testing.T) {
	for _, text := range []string{
		"name,address\nSpine #1,a\nb,c\n",
		"ID,IP,Name\n1,a,Spine #1\n2,c,b",
		"sep=;\nThe name and address, of each;;\n\nName;Address;Note\nSpine #1;a;x, y\n;;\n# a comment\nb;c\n;;\n",
		"Switch\tIP\t\n\"Spine #1\"\t a \t\nSwitch\tIP\t\nb\tc\t\n",
		"```\n| Name | Address |\n| --- | :-- |\n| Spine #1 | a |\n| b | c |\n```\n",
		"NAME         ADDRESS\n\"Spine  #1\"   a\nb            c  \n",
		"#name,address\nSpine #1,a\nb,c\n",
		"device, name, address, note\nx, \"Spine #1\", a, \"two\nlines\"\ny, b, c\n",
	} {
		if got := describe(text); got != "Spine #1[a] b[c]" {
			t.Errorf("%q reads as %s", text, got)
		}
	}
}

func TestWhatIsAmbiguousIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"name,address 1,Address_2\na,b,c\nd,,e":  "a[b c] d[e]",
		"\nswitch,device,address\n":              `line 2 has the headings "switch" and "device"`,
		"name,name,address\n":                    `line 1 has the headings "name" and "name"`,
		"name,address\n\nRack 1, top,a\n":        "line 3 has more cells",
		"name,address\n\"a,b\nc,d\ne,f\n":        "line 2 has a quote that is not closed",
		"name,note\na,b\n":                       "it has no heading",
		strings.Repeat("x\n", 60) + "name,ip\na": "it has no heading",
	} {
		if got := describe(text); !strings.HasPrefix(got, want) {
			t.Errorf("%q reads as %s", text, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("title\nName;IP\n\"a\";b\n")
	f.Fuzz(func(t *testing.T, text string) {
		rows, _ := Read(text, columns())
		for _, r := range rows {
			if r.Line < 2 || strings.Contains(r.Cell("name"), "\n") {
				t.Errorf("%+v", r)
			}
		}
	})
}
