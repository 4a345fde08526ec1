package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file parses the values of flags.

func items(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

func number[T int | uint8 | uint16](into *T, least, most int) func(string) error {
	return func(text string) error {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return fmt.Errorf("%q is not a number from %d to %d", text, least, most)
		}
		*into = T(n)
		return nil
	}
}

func duration(into *time.Duration) func(string) error {
	return func(text string) (err error) {
		if *into, err = time.ParseDuration(text); err != nil || *into < 10*time.Millisecond || *into > 24*time.Hour {
			return fmt.Errorf("%q is not a duration from 10ms to 24h", text)
		}
		return nil
	}
}

func oneOf[T ~string](into *T, choices ...T) func(string) error {
	return func(text string) error {
		*into = T(text)
		if !slices.Contains(choices, *into) {
			return fmt.Errorf("%q is not one of %s", text, strings.Trim(fmt.Sprint(choices), "[]"))
		}
		return nil
	}
}

func (f *flags) setMethods(text string) error {
	all := methodsWhere(func(probe.Spec) bool { return true })
	for _, item := range items(text) {
		if err := oneOf(new(classify.Method), all...)(item); err != nil {
			return err
		}
	}
	named := func(m classify.Method) bool { return slices.Contains(items(text), string(m)) }
	// A peer grants connections only once a datagram has shown that we are on the rails.
	needsUDP := (named(classify.RC) || named(classify.CM)) && !named(classify.UD)
	f.methods = slices.DeleteFunc(all, func(m classify.Method) bool { return !named(m) && (m != classify.UDP || !needsUDP) })
	if len(f.methods) == 0 {
		return errors.New("name at least one method")
	}
	return nil
}

func (f *flags) setExclude(text string) (err error) {
	if _, err = regexp.Compile(text); err == nil {
		f.host.Exclude, err = regexp.Compile("^(?:" + text + ")$")
	}
	return err
}

func (f *flags) setExpect(text string) error {
	if text == "" || text == "none" {
		return nil
	}
	return oneOf(&f.expect, classify.FullMesh, classify.Planes, classify.RDMARailOnly, classify.RailOnly)(text)
}

func classList(into *[]uint8, most int) func(string) error {
	return func(text string) error {
		const mostClasses = 4
		*into = nil
		if text == "auto" {
			return nil
		}
		*into = make([]uint8, len(items(text)))
		if len(*into) == 0 || len(*into) > mostClasses {
			return fmt.Errorf("give auto, or from 1 to %d numbers", mostClasses)
		}
		for i, item := range items(text) {
			if err := number(&(*into)[i], 0, most)(item); err != nil {
				return err
			}
		}
		return nil
	}
}

// addDevices takes a rail's number on either side of an equals sign. A device with none follows the highest so far.
func (f *flags) addDevices(text string) error {
	for _, item := range items(text) {
		rail, devices := len(f.host.Devices), &f.host.Devices
		name, digits, numbered := strings.Cut(item, "=")
		if _, err := strconv.Atoi(name); numbered && err == nil {
			name, digits = digits, name
		}
		if numbered && (name == "" || number(&rail, 0, snapshot.MaxRails-1)(digits) != nil) {
			return fmt.Errorf("%q is not a rail's number from 0 to %d and a device, as in 2=mlx5_1", item, snapshot.MaxRails-1)
		}
		*devices = append(*devices, make([]string, max(0, rail+1-len(*devices)))...)
		if (*devices)[rail] != "" {
			return fmt.Errorf("rail %d is given twice", rail)
		}
		(*devices)[rail] = name
	}
	return nil
}

// setRate refuses bytes, which differ from bits by the case of one letter.
// rate reads gigabits a second, from some least on.
func rate(gbps *float64, least float64) func(string) error {
	const most = 100_000
	return func(text string) (err error) {
		digits := regexp.MustCompile(` *[Gg](b(it)?s?(/s(ec)?|ps|E)?|[Bb][Ii][Tt](/[Ss])?)?$`).ReplaceAllString(strings.TrimSpace(text), "")
		if *gbps, err = strconv.ParseFloat(digits, 64); err != nil || !(*gbps >= least && *gbps <= most) {
			return fmt.Errorf("%q is not a rate in gigabits a second, such as 400 or 400Gb/s", text)
		}
		return nil
	}
}

func (f *flags) setFirmware(text string) error {
	// A version's own suffix has digits, as in 1.117.5-a-45.
	form := regexp.MustCompile(`^(>=)?v?(\d+(?:\.\d+)*(?:-[a-zA-Z]+-\d+|-\d+)*)(\.[x*])?(\+)?$`)
	f.order.Firmware = items(regexp.MustCompile(`(>=|≥) *`).ReplaceAllString(text, ">="))
	if len(f.order.Firmware) == 0 {
		return errors.New("it names no version")
	}
	for i, version := range f.order.Firmware {
		match := form.FindStringSubmatch(version)
		if match == nil || classify.ParseFirmware(match[2]) == nil {
			return fmt.Errorf("%q is not a version such as 28.39.1002, 28.41 or >=28.39", version)
		}
		f.order.Firmware[i] = match[2]
		if match[1] != "" || match[4] != "" {
			f.order.Firmware[i] = ">=" + match[2]
		}
	}
	return nil
}
