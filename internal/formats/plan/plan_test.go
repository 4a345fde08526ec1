package plan

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func read(t *testing.T, files ...string) (string, error) {
	t.Helper()
	var paths, lines []string
	for i, content := range files {
		paths = append(paths, filepath.Join(t.TempDir(), fmt.Sprint("plan", i)))
		if err := os.WriteFile(paths[i], []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cables, err := Read(paths)
	for _, c := range cables {
		line := c.Label
		for _, e := range c.Ends {
			line += fmt.Sprintf(" %s:%s", e.Device, e.Port)
			if e.Rack != "" {
				line += "@" + e.Rack
			}
			if e.Address.IsValid() {
				line += "=" + e.Address.String()
			}
			if e.Host {
				line += "*"
			}
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	return strings.Join(lines, "; "), err
}

// workbook takes each sheet's rows with commas, and after a ^ the cells that are merged.
func workbook(sheets ...string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	add := func(name, content string) {
		file, _ := archive.Create(name)
		_, _ = file.Write([]byte(content))
	}
	var names, relations string
	for i, sheet := range sheets {
		rows, merged, _ := strings.Cut(sheet, "^")
		var data string
		for number, row := range strings.Split(rows, "\n") {
			data += fmt.Sprintf(`<row r="%d">`, number+1)
			for column, cell := range strings.Split(row, ",") {
				if cell != "" {
					data += fmt.Sprintf(`<c r="%c%d" t="inlineStr"><is><t>%s</t></is></c>`, 'A'+column, number+1, cell)
				}
			}
			data += "</row>"
		}
		add(fmt.Sprintf("xl/worksheets/sheet%d.xml", i),
			fmt.Sprintf(`<worksheet><sheetData>%s</sheetData><mergeCells><mergeCell ref="%s"/></mergeCells></worksheet>`, data, merged))
		names += fmt.Sprintf(`<sheet name="SU%d" sheetId="%[1]d" r:id="r%[1]d"/>`, i)
		relations += fmt.Sprintf(`<Relationship Id="r%d" Target="worksheets/sheet%[1]d.xml"/>`, i)
	}
	add("xl/workbook.xml", `<workbook xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"><sheets>`+names+`</sheets></workbook>`)
	add("xl/_rels/workbook.xml.rels", "<Relationships>"+relations+"</Relationships>")
	add("xl/styles.xml", "<styleSheet/>")
	_ = archive.Close()
	return out.String()
}

const (
	own          = "a_device,a_port,z_device,z_port\n"
	netBox       = "ID,Label,Termination A,Termination B,Device A,Device B,Rack A,Rack B,Status,Type\n"
	pointToPoint = "A-Rack,A-U,A-Node Name,A-Type,A-Port,Z-Rack,Z-RU,Z-Node Name,Z-Type,Z-Port\n"
)

func samples() [][2]string {
	return [][2]string{
		{
			"label;z_port;z_device;a_port;a_device;a_address;z_address;a_rack\nN1;swp7;spine4;swp36;leaf3;10.0.0.38/31;10.0.0.39;C5\n",
			"N1 leaf3:swp36@C5=10.0.0.38 spine4:swp7=10.0.0.39",
		},
		{own + "leaf3,swp36,spine4,swp7\nSPINE4,swp7,leaf3,swp36\nleaf3,swp37,,\nPod 2\n", "leaf3:swp36 spine4:swp7"},
		{
			netBox + "1,C4,mlx5_2,swp1,gpu9,leaf3,C4,C5,Connected,AOC\n2,,a,b,old,leaf3,,,Decommissioning,\n" +
				`3,Y,swp9,"mlx5_1,mlx5_0",leaf3,gpu8,,,Planned,`,
			"C4 gpu9:mlx5_2@C4 leaf3:swp1@C5; Y leaf3:swp9 gpu8:mlx5_1; Y leaf3:swp9 gpu8:mlx5_0",
		},
		{
			netBox + "1,A,swp36,Front 1,leaf3,x1,,,,\n2,B,Rear 1,1,x1,pp-2,,,,\n3,C,1,swp7,pp-2,spine4,,,,\n4,D,swp37,2,leaf3,pp-2,,,,\n",
			"A leaf3:swp36 spine4:swp7",
		},
		{
			"side_a_device,side_a_type,side_a_name,side_b_device,side_b_type,side_b_name,label\n" +
				"leaf3,dcim.interface,swp36,x,dcim.frontport,1,A\nx,dcim.rearport,1,spine4,dcim.interface,swp7,B\n",
			"A leaf3:swp36 spine4:swp7",
		},
		{
			",rack #,U height,#Fields:StartDevice,StartPort,StartDeviceLocation,EndDevice,EndPort,U height,State,,\n" +
				",1,U4,leaf3,Port 21,C5,director,Blade 16_Port 2/20,U2,Active,,a note\n,1,U4,leaf3,Port 1,C5,gpu9,gpu9 mlx5_2,,,,\n" +
				",1,U4,leaf3,Port 2,C5,,,,Disabled,,\n",
			"leaf3:21@C5 director:Blade 16_Port 2/20; leaf3:1@C5 gpu9:mlx5_2",
		},
		{"#StartDevice,StartPort,EndDevice,EndPort\nleaf3,Port 1/2/1,spine4,Port 3\n", "leaf3:1/2/1 spine4:3"},
		{
			workbook("Cabling of hall 2", "Pod 1\n"+pointToPoint+"C4,2,gpu9,Host,rail5,C5,11,leaf3,Switch,swp1s0,,checked\n"+
				",,,Host,rail6,C5,11,leaf4,Switch,swp1s0^C3:C4"),
			"gpu9:rail5@C4* leaf3:swp1s0@C5; gpu9:rail6* leaf4:swp1s0@C5",
		},
		{
			"# hall 2\ngraph \"G\" {\n graph [LLDP=\"match_hostname=fqdn\"]\n \"gpu9\" [function=\"server\" os=\"x\"]\n" +
				" // uplinks\n \"leaf3\":\"swp1\" -- \"gpu9\":\"eth2\";\n subgraph s { leaf3:swp36 -- spine4:swp7 [label=\"N1\"] }\n}\n",
			"leaf3:swp1 gpu9:eth2*; N1 leaf3:swp36 spine4:swp7",
		},
	}
}

func TestEachFormatIsRead(t *testing.T) {
	for _, sample := range samples() {
		if got, err := read(t, sample[0]); got != sample[1] {
			t.Errorf("got %s, %v\nwant %s", got, err, sample[1])
		}
	}
}

func TestFilesFillEachOthersGaps(t *testing.T) {
	got, err := read(t, own+"leaf3,swp36,spine4,swp7\n",
		"a_device,a_port,a_address,z_device,z_port,label\nspine4,swp7,10.0.0.39,leaf3,swp36,N1")
	if got != "N1 leaf3:swp36 spine4:swp7=10.0.0.39" {
		t.Error(got, err)
	}
}

func TestARefusalNamesItsCause(t *testing.T) {
	for content, want := range map[string]string{
		"":                        "no line has the headings",
		own:                       "lists no cable",
		own + "a,1,b,2\na,2,b,\n": "line 3: an end of the cable lacks",
		"a_device,a_port,z_device,z_port,a_address\na,1,b,2,10.0.0":     `line 2: "10.0.0" is not an address`,
		"ID,Label,Termination A,Termination B,Status\n1,,a,b,Connected": `export "All Data"`,
		"graph G {\n a:1 -- b:2\n a:2 -- \n}":                           "line 4 is not DOT",
		"graph G { a -- b:swp1 }":                                       `"a" has no port`,
		workbook(own + "a,1,b"):                                         `sheet "SU0": line 2`,
		workbook(own + "a,1,b,2")[:200]:                                 "damaged or cut short",
		"\xd0\xcf\x11\xe0":                                              "save it as .xlsx",
	} {
		if _, err := read(t, content); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.60q gives %v, not %q", content, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, sample := range samples() {
		f.Add([]byte(sample[0]))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		cables, err := Parse(content)
		if whole := throughPanels(distinct(cables)); len(whole) > len(cables) || (err == nil) == (len(cables) == 0) {
			t.Errorf("%d cables become %d, with %v", len(cables), len(whole), err)
		}
	})
}

func TestPortsAsSpreadsheetsLeaveThem(t *testing.T) {
	const heading = "a_device,a_port,z_device,z_port\n"
	cables, err := Parse([]byte(heading + "gpu1,mlx5_0,leaf１,１２\n"))
	if err != nil || cables[0].Ends[1].Device+cables[0].Ends[1].Port != "leaf112" {
		t.Errorf("%+v, %v", cables, err)
	}
	if _, err := Parse([]byte(heading + "gpu1,mlx5_0,leaf1,#REF!\n")); err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("a formula's error gives %v", err)
	}
}
