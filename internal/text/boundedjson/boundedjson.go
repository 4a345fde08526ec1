// Package boundedjson decodes JSON from outside within a budget of memory. An item of a list
// can take two bytes to send and a thousand to hold.
package boundedjson

import (
	"bytes"
	"errors"
	"io"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// ErrTooMany is the error for a text that would take too much memory for its size.
var ErrTooMany = errors.New("it holds too many objects")

// Unmarshal is that of encoding/json, but it stops at the first error, and once the values would take over budget bytes.
func Unmarshal(content []byte, into any, budget int) error {
	return Read(bytes.NewBuffer(content), into, budget)
}

// Read is Unmarshal for a text that is too large to hold.
func Read(from io.Reader, into any, budget int) error {
	count := json.UnmarshalFromFunc(func(_ *jsontext.Decoder, value any) error {
		budget -= int(reflect.TypeOf(value).Elem().Size())
		if budget < 0 {
			return ErrTooMany
		}
		return errors.ErrUnsupported // go on as usual
	})
	err := json.UnmarshalRead(from, into, jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false),
		json.WithUnmarshalers(count))
	if errors.Is(err, ErrTooMany) {
		return ErrTooMany
	}
	return err
}

// Offset returns where in the text an error of Unmarshal lies, or 0.
func Offset(err error) int {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return int(syntax.ByteOffset)
	} else if mismatch, ok := errors.AsType[*json.SemanticError](err); ok {
		return int(mismatch.ByteOffset)
	}
	return 0
}
