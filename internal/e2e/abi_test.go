//go:build e2e

package e2e

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"
)

// TestVerbsABI has the C compiler check every field and constant that package verbs
// declares against the system's header. Names match once case and underscores are
// dropped, so a new declaration is checked without a word here.
func TestVerbsABI(t *testing.T) {
	aside(t)
	checkABI(t, "abi.go", "infiniband/verbs.h")
	checkABI(t, "cmabi.go", "rdma/rdma_user_cm.h")
}

func checkABI(t *testing.T, source, cHeader string) {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, root+"/internal/node/verbs/"+source, nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	sizes := types.SizesFor("gc", "amd64")
	pkg, err := (&types.Config{Sizes: sizes}).Check("verbs", files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	include := "#include <stddef.h>\n#include <" + cHeader + ">\n"
	header := sh(t, "cc -E -dD %s", writeFile(t, "header.c", include))
	spellings := map[string][]string{}
	for _, word := range strings.FieldsFunc(header, func(r rune) bool { return r != '_' && !token.IsIdentifier("a"+string(r)) }) {
		key := strings.ToLower(strings.ReplaceAll(word, "_", ""))
		spellings[key] = append(spellings[key], word)
	}
	inC := func(name string, upper bool) string {
		nested := map[string]string{
			"pollCQ": "ops.poll_cq", "reqNotifyCQ": "ops.req_notify_cq", "postSend": "ops.post_send", "postRecv": "ops.post_recv",
			"ah": "wr.ud.ah", "remoteQPN": "wr.ud.remote_qpn", "remoteQKey": "wr.ud.remote_qkey", "dgid": "grh.dgid",
			"flowLabel": "grh.flow_label", "sgidIndex": "grh.sgid_index", "hopLimit": "grh.hop_limit", "trafficClass": "grh.traffic_class",
			"conn": "param.conn",
		}
		for _, word := range spellings[strings.ToLower(name)] {
			if nested[name] == "" && word[0] != '_' && upper == (word == strings.ToUpper(word)) {
				return word
			}
		}
		if nested[name] == "" {
			t.Fatalf("the header has nothing like %s", name)
		}
		return nested[name]
	}

	program := include
	check := func(format string, args ...any) {
		condition := fmt.Sprintf(format, args...)
		program += fmt.Sprintf("_Static_assert(%s, %q);\n", condition, condition)
	}
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		if constant, ok := object.(*types.Const); ok {
			check("%s == %s", inC(name, true), constant.Val())
			continue
		}
		structure, c := object.Type().Underlying().(*types.Struct), "struct "+inC(name, false)
		var fields []*types.Var
		for field := range structure.Fields() {
			fields = append(fields, field)
		}
		for i, offset := range sizes.Offsetsof(fields) {
			if fields[i].Name() != "_" {
				member := inC(fields[i].Name(), false)
				check("offsetof(%s, %s) == %d", c, member, offset)
				check("sizeof(((%s *)0)->%s) == %d", c, member, sizes.Sizeof(fields[i].Type()))
			}
		}
		relation := map[string]string{"ibvDevice": ">=", "ibvContext": ">=", "ibvMR": ">=", "ibvQP": ">=", "ibvPortAttr": "<="}[name]
		if relation == "" {
			relation = "=="
		}
		check("sizeof(%s) %s %d", c, relation, sizes.Sizeof(structure))
	}
	t.Logf("%d assertions", strings.Count(program, "_Static_assert"))
	sh(t, "cc -fsyntax-only %s", writeFile(t, "abi.c", program))
}
