package trace

import (
	"bytes"
	"encoding/binary"

	"github.com/railscope/railscope/internal/text/sanitize"
)

// interfaceIn returns the name of the incoming interface from the extensions of an ICMP message (RFC 4884 and RFC 5837), or "".
func interfaceIn(extensions []byte) string {
	const headerSize, interfaceClass, roleShift, incoming = 4, 2, 6, 0
	for objects := skip(extensions, headerSize); len(objects) >= headerSize; {
		size := int(binary.BigEndian.Uint16(objects))
		if size < headerSize || size > len(objects) {
			break
		}
		if class, kind := objects[2], objects[3]; class == interfaceClass && kind>>roleShift == incoming {
			return nameIn(objects[headerSize:size], kind)
		}
		objects = objects[size:]
	}
	return ""
}

// nameIn takes the fields of an object, which its type announces in the order of these bits.
func nameIn(fields []byte, kind byte) string {
	const hasIndex, hasAddress, hasName = 8, 4, 2
	const indexSize, familySize, ipv6Family, ipv4Size, ipv6Size = 4, 4, 2, 4, 16
	if kind&hasIndex != 0 {
		fields = skip(fields, indexSize)
	}
	if kind&hasAddress != 0 {
		size := ipv4Size
		if len(fields) >= familySize && binary.BigEndian.Uint16(fields) == ipv6Family {
			size = ipv6Size
		}
		fields = skip(fields, familySize+size)
	}
	if kind&hasName == 0 || len(fields) == 0 || fields[0] == 0 || int(fields[0]) > len(fields) {
		return ""
	}
	name, _, _ := bytes.Cut(fields[1:fields[0]], []byte{0}) // the length counts itself and the padding
	return sanitize.Text(string(name), longestInterface)
}

const longestInterface = 63

func skip(data []byte, count int) []byte { return data[min(count, len(data)):] }
