package sanitize

import "reflect"

// All applies Text to every string in a value, so that none that is added later can be forgotten. It leaves maps alone.
func All[T any](value *T, limit int) { walk(reflect.ValueOf(value), limit) }

func walk(v reflect.Value, limit int) {
	switch v.Kind() {
	case reflect.String:
		if v.CanSet() {
			v.SetString(Text(v.String(), limit))
		}
	case reflect.Pointer:
		walk(v.Elem(), limit)
	case reflect.Struct:
		for i := range v.NumField() {
			walk(v.Field(i), limit)
		}
	case reflect.Slice:
		for i := range v.Len() {
			walk(v.Index(i), limit)
		}
	}
}
