package host

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/railscope/railscope/classify"
)

// This file reads the jobs' class as NCCL and RCCL do. They are strict, and a kinder reading would hide a mistake that jobs suffer from.

// Library is what NCCL or RCCL would be told.
type Library struct {
	classify.Class
	// Control is the traffic class of its control messages, if it is told one.
	Control *classify.Class
}

// ReadLibraries returns the settings of NCCL and of RCCL, each of which has its own files. etc is the folder of the system's.
func ReadLibraries(getenv func(string) string, etc string) (nccl, rccl Library) {
	read := func(name string) Library {
		return readLibrary(getenv, cmp.Or(getenv("NCCL_CONF_FILE"), filepath.Join(getenv("HOME"), "."+name)), filepath.Join(etc, name))
	}
	return read("nccl.conf"), read("rccl.conf")
}

// A setting is a variable's text, and where it is from.
type setting struct{ text, from string }

func readLibrary(getenv func(string) string, paths ...string) (l Library) {
	const traffic, level, control = "NCCL_IB_TC", "NCCL_IB_SL", "NCCL_IB_FIFO_TC"
	const levels = 16
	settings := map[string]setting{}
	for _, name := range []string{traffic, level, control} {
		if text := getenv(name); text != "" {
			settings[name] = setting{text, name + " in the environment"}
		}
	}
	for _, path := range paths {
		content, _ := os.ReadFile(path) //nolint:gosec // the libraries name the files, and most hosts have none
		for line := range strings.SplitSeq(string(content), "\n") {
			// A name is all before the sign, spaces included, and its first setting holds.
			name, text, assigns := strings.Cut(line, "=")
			if _, known := settings[name]; assigns && !known {
				settings[name] = setting{text, name + " in " + path}
			}
		}
	}
	if n, from, ok := settings[traffic].number(); ok {
		l.TClass, l.TClassFrom = n, from
	}
	if n, from, ok := settings[level].number(); ok {
		l.SL, l.SLFrom = n%levels, from
	}
	if n, from, ok := settings[control].number(); ok {
		l.Control = &classify.Class{TClass: n, TClassFrom: from, SL: l.SL, SLFrom: l.SLFrom}
	}
	return l
}

// number reads it as C's strtoll does, which stops at the first other character, and gives 0 for no digits. A negative one is none.
func (s setting) number() (n uint8, from string, ok bool) {
	digits := regexp.MustCompile(`^[ \t\r\v\f]*([+-]?(0[xX][[:xdigit:]]+|0[0-7]*|[1-9]\d*))`).FindStringSubmatch(s.text)
	if digits == nil {
		return 0, s.from + ", whose value the library reads as 0", s.text != ""
	}
	value, err := strconv.ParseInt(digits[1], 0, 64)
	return uint8(value), s.from, err == nil && value >= 0
}
