package main

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var programs = []string{"atoll", "atoll-fleet"}

// command is what a command's help says of it. A hidden command or flag counts as absent.
type command struct {
	aliases, subcommands []string
	// arguments is how many the usage line requires.
	arguments int
	flags     map[string]flag
}

type flag struct {
	shorthand, kind, preset string
	required                bool
}

var (
	flagLine   = regexp.MustCompile(`^  (?:-(\w), |    )(--[\w-]+)(?: (\S+))?(?:  +(.*))?$`)
	flagPreset = regexp.MustCompile(`\(default ([^()]*)\)$`)
	// optionalArguments matches the parts of a usage line that may be left out.
	optionalArguments = regexp.MustCompile(`\[[^\]]*\](\.\.\.)?`)
)

// readCommands asks the programs in bin/ for the help of each command, and returns the commands by their full names.
func readCommands(dir string) (map[string]*command, error) {
	found := map[string]*command{}
	for queue := slices.Clone(programs); len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		words := strings.Fields(name)
		help, err := exec.Command(filepath.Join(dir, "bin", words[0]), append(words[1:], "--help")...).Output()
		if err != nil {
			return nil, fmt.Errorf("%s --help: %w", name, err)
		}
		found[name] = parseHelp(name, string(help))
		for _, sub := range found[name].subcommands {
			queue = append(queue, name+" "+sub)
		}
	}
	return found, nil
}

// parseHelp reads the sections that cobra prints from "Usage:" on.
func parseHelp(name, help string) *command {
	c := &command{flags: map[string]flag{}}
	_, usage, _ := strings.Cut(help, "Usage:\n")
	section := "Usage:"
	for line := range strings.SplitSeq(usage, "\n") {
		words := strings.Fields(line)
		switch {
		case len(words) == 0:
		case line[0] != ' ':
			section = line
		case section == "Usage:":
			required := strings.Fields(optionalArguments.ReplaceAllString(strings.TrimPrefix(line, "  "+name), ""))
			c.arguments = max(c.arguments, len(required))
		case section == "Aliases:":
			c.aliases = strings.Split(strings.TrimSpace(line), ", ")
		case strings.HasSuffix(section, "Flags:"):
			if m := flagLine.FindStringSubmatch(line); m != nil {
				f := flag{shorthand: m[1], kind: m[3], required: strings.Contains(m[4], "(required)")}
				if preset := flagPreset.FindStringSubmatch(m[4]); preset != nil {
					f.preset = preset[1]
				}
				c.flags[m[2]] = f
			}
		case section != "Examples:":
			c.subcommands = append(c.subcommands, words[0])
		}
	}
	return c
}

func (b *breaks) compareCommand(where string, old, cur *command) {
	b.kept(where, "alias", old.aliases, cur.aliases)
	if cur.arguments > old.arguments {
		b.add(where, "it needs %d arguments, and needed %d", cur.arguments, old.arguments)
	}
	compareEach(b, where+" ", old.flags, cur.flags, func(where string, old, cur flag) {
		if old.shorthand != "" {
			b.same(where, "shorthand", old.shorthand, cur.shorthand)
		}
		b.same(where, "type", old.kind, cur.kind)
		b.same(where, "default", old.preset, cur.preset)
	})
	for _, name := range slices.Sorted(maps.Keys(cur.flags)) {
		if cur.flags[name].required && !old.flags[name].required {
			b.add(where+" "+name, "newly required")
		}
	}
}
