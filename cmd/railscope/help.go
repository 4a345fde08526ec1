package main

import (
	"slices"
	"text/template"

	"github.com/alecthomas/kingpin/v2"
)

// An example is a command line, with what it is for.
type example struct{ Purpose, Line string }

// The shared flags belong to the application, so the help picks out those that a command takes.
const helpTemplate = `{{with .Context.SelectedCommand -}}
usage: railscope {{.FullCommand}} [<flags>]{{range .Args}} {{if .Required}}<{{.Name}}>{{else}}[<{{.Name}}>]{{end}}{{end}}

{{.Help | Wrap 0}}
{{- with .Args}}
Arguments:
{{ArgsToTwoColumns . | FormatTwoColumns}}
{{- end}}
{{- with examples .FullCommand}}
Examples:
{{range .}}  # {{.Purpose}}
  {{.Line}}
{{end}}
{{- end}}
{{- with shown .FullCommand $.Context.Flags}}
Flags:
{{FlagsToTwoColumns . | FormatTwoColumns}}
{{- end}}
{{- else -}}
usage: railscope [<command>] [<flags>]

{{.App.Help | Wrap 0}}
Commands:
{{summaries .App.Commands | FormatTwoColumns}}
With no command, railscope runs serve. "railscope <command> --help" shows a command's
flags, with examples, and "railscope --version" the version.
{{end}}`

func addHelp(app *kingpin.Application, commands map[string]command) {
	app.UsageTemplate(helpTemplate).UsageFuncs(template.FuncMap{
		"examples": func(name string) []example { return commands[name].examples },
		"shown": func(name string, all []*kingpin.FlagModel) (shown []*kingpin.FlagModel) {
			for _, flag := range commands[name].flags {
				shown = append(shown, all[slices.IndexFunc(all, func(f *kingpin.FlagModel) bool { return f.Name == flag })])
			}
			return shown
		},
		"summaries": func(all []*kingpin.CmdModel) (rows [][2]string) {
			for _, c := range all {
				if _, ours := commands[c.Name]; ours {
					rows = append(rows, [2]string{c.Name, c.Help})
				}
			}
			return rows
		},
	})
}
