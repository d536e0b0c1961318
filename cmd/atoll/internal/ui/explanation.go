package ui

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/atoll-dev/atoll/internal/term"
)

// explanation is what a command prints, cut into its cells so that the page can lay it out for any width.
// Reading the command's own text keeps the page from ever saying less than it does.
type explanation struct {
	Command string  `json:"command"`
	Blocks  []block `json:"blocks"`
}

// block is a heading and the table under it. In a table without Columns, a row is a sentence, or a name and a value.
type block struct {
	Title   string          `json:"title"`
	Columns []string        `json:"columns,omitempty"`
	Rows    *list[[]string] `json:"rows"`
}

var (
	tableHeader = regexp.MustCompile(`^[A-Z]+(  +[A-Z]+)+$`)
	columnName  = regexp.MustCompile(`[A-Z]+`)
)

func explanationOf(r request, command string, write func(*term.Page, time.Time)) *explanation {
	var page term.Page
	write(&page, r.now)
	e := &explanation{Command: command}
	for i, section := range strings.Split(strings.TrimSpace(page.String()), "\n\n") {
		lines := strings.Split(section, "\n")
		b := block{Title: lines[0]}
		for i := range lines {
			lines[i] = strings.TrimPrefix(lines[i], "  ")
		}
		var starts [][]int
		if lines = lines[1:]; len(lines) > 0 && tableHeader.MatchString(lines[0]) {
			b.Columns, starts, lines = strings.Fields(lines[0]), columnName.FindAllStringIndex(lines[0], -1), lines[1:]
		}
		b.Rows = listOf(r.unfiltered(), "explanation-"+strconv.Itoa(i), fewRows, lines, func(line *string, _ filter) ([]string, bool) {
			return cells(*line, starts), true
		})
		e.Blocks = append(e.Blocks, b)
	}
	return e
}

// cells cuts a line where the columns start, which is counted in characters. Without columns it cuts at the first gap.
func cells(line string, starts [][]int) []string {
	if starts == nil {
		if name, value, ok := strings.Cut(line, "  "); ok {
			return []string{name, strings.TrimSpace(value)}
		}
		return []string{line}
	}
	rest, out := []rune(line), make([]string, len(starts))
	for i := len(starts) - 1; i >= 0; i-- {
		at := min(starts[i][0], len(rest))
		out[i], rest = strings.TrimSpace(string(rest[at:])), rest[:at]
	}
	return out
}
