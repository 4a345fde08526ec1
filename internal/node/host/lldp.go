package host

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync/atomic"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
	"github.com/railscope/railscope/internal/text/textfile"
)

// WatchLLDP returns what reads the file anew. One that is absent names nothing, and one that cannot be read is logged once.
func WatchLLDP(path string, logger log.Logger) func() map[string]snapshot.SwitchPort {
	var failing atomic.Bool
	return func() map[string]snapshot.SwitchPort {
		neighbours, err := readLLDP(path)
		if bad := err != nil && !errors.Is(err, fs.ErrNotExist); failing.Swap(bad) != bad && bad {
			_ = level.Warn(logger).Log("msg", "--lldp.file cannot be read", "err", err)
		}
		return neighbours
	}
}

// readLLDP returns the far end of each interface's cable, from the output of "lldpcli show neighbors" in
// the format json0 or json. An interface with neighbours of several names has none.
func readLLDP(path string) (map[string]snapshot.SwitchPort, error) {
	const maxSize = 4 << 20
	text, err := textfile.ReadFile(path, maxSize)
	if err != nil {
		return nil, err
	}
	neighbours, err := parseLLDP([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("%s: it is not the output of lldpcli -f json0 show neighbors: %w", path, err)
	}
	return neighbours, nil
}

// lldpList is an array, or its only element as the format json writes it.
type lldpList[T any] []T

func (l *lldpList[T]) UnmarshalJSON(content []byte) error {
	if content[0] != '[' {
		*l = make([]T, 1)
		return json.Unmarshal(content, &(*l)[0])
	}
	return json.Unmarshal(content, (*[]T)(l))
}

func (l lldpList[T]) first() (element T) {
	if len(l) > 0 {
		return l[0]
	}
	return element
}

// lldpNamed is an element with a name, which json0 has as a member, and json as the only key of an object around it.
type lldpNamed[T any] struct {
	name  string
	value T
}

func (n *lldpNamed[T]) UnmarshalJSON(content []byte) error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(content, &members); err != nil {
		return err
	}
	for key, inner := range members {
		if len(members) == 1 && key != "id" && key != "name" {
			n.name = key
			return json.Unmarshal(inner, &n.value)
		}
	}
	var name lldpList[lldpText]
	if members["name"] != nil {
		if err := json.Unmarshal(members["name"], &name); err != nil {
			return err
		}
	}
	n.name = name.first().Value
	return json.Unmarshal(content, &n.value)
}

// lldpText is a string, or an object that holds one.
type lldpText struct{ Type, Value string }

func (t *lldpText) UnmarshalJSON(content []byte) error {
	if content[0] == '"' {
		return json.Unmarshal(content, &t.Value)
	}
	type plain lldpText
	return json.Unmarshal(content, (*plain)(t))
}

type lldpNeighbour struct {
	Chassis lldpList[lldpNamed[struct{}]]
	Port    lldpList[struct{ ID, Descr lldpList[lldpText] }]
}

func parseLLDP(content []byte) (map[string]snapshot.SwitchPort, error) {
	var document struct {
		LLDP lldpList[struct {
			Interface lldpList[lldpNamed[lldpNeighbour]]
		}]
	}
	if err := json.Unmarshal(content, &document); err != nil {
		return nil, err
	}
	if document.LLDP == nil {
		return nil, errors.New(`it has no key "lldp"`)
	}
	neighbours := map[string]snapshot.SwitchPort{}
	for _, heard := range document.LLDP.first().Interface {
		port := heard.value.Port.first()
		end := snapshot.SwitchPort{Switch: strings.TrimSpace(heard.value.Chassis.first().name), Port: port.ID.first().Value}
		if port.ID.first().Type == "mac" {
			end.Port = cmp.Or(port.Descr.first().Value, end.Port)
		}
		sanitize.All(&end, 64)
		switch known, twice := neighbours[heard.name]; {
		case end.Switch == "": // as when a NIC's firmware speaks LLDP to its own host
		case twice && known.Switch != end.Switch:
			neighbours[heard.name] = snapshot.SwitchPort{}
		default:
			neighbours[heard.name] = end
		}
	}
	return neighbours, nil
}
