package audit

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/railscope/railscope/internal/text/textfile"
)

// This file reads opensm-subnet.lst, and ibdiagnet2.lst, which has the same form. All of its numbers are hexadecimal.

func looksLikeSubnetList(s segment) bool {
	return regexp.MustCompile(`(?m)^\s*\{\s*(SW|CA|Rt)(-SM)?\s+Ports:`).MatchString(s.text[:min(len(s.text), headSize)])
}

// parseSubnetList takes one line for each direction of a cable.
func parseSubnetList(s segment) ([]*capture, error) {
	const oneEnd = `\{ ?(SW|CA|Rt)(?:-SM)? Ports:\w+ SystemGUID:\w+ NodeGUID:([[:xdigit:]]+) PortGUID:([[:xdigit:]]+) [^{]*` +
		`\{(.*?)\} LID:([[:xdigit:]]+) PN:([[:xdigit:]]+) ?\}`
	form := regexp.MustCompile(`^` + oneEnd + ` ` + oneEnd + ` PHY=(\S+) LOG=(\S+) SPD=(\S+)`)
	speeds := map[string]string{
		"2.5": "SDR", "5": "DDR", "10": "QDR", "FDR10": "FDR10", "14": "FDR", "25": "EDR", "50": "HDR", "100": "NDR", "200": "XDR",
	}
	c := &capture{path: s.path, index: map[nodeKey]*node{}}
	for _, line := range s.lines() {
		f := form.FindStringSubmatch(textfile.Squeeze(line))
		if f == nil {
			c.cut = c.cut || strings.HasPrefix(line, "{")
			continue
		}
		const perEnd = 6
		if link := f[1+2*perEnd:]; link[1] != "DWN" {
			width, _ := strconv.Atoi(strings.TrimSuffix(link[0], "x"))
			c.addLink(listedEnd(f[1:]), listedEnd(f[1+perEnd:]), width, speeds[link[2]])
		}
	}
	c.checkEnds()
	return []*capture{c}, nil
}

// listedEnd takes the kind, the node's GUID, the port's GUID, the description, the LID and the port.
func listedEnd(fields []string) end {
	e := end{kind: map[string]nodeKind{"SW": switchNode, "Rt": routerNode}[fields[0]], description: fields[3]}
	guid := fields[2]
	if e.kind == switchNode {
		guid = fields[1]
	}
	e.guid, _ = strconv.ParseUint(guid, 16, 64)
	e.lid, e.port = number("0x"+fields[4]), number("0x"+fields[5])
	return e
}
