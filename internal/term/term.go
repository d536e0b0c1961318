// Package term prints text that users and agents wrote, so that it cannot move the cursor, recolour the screen, forge a
// line or reorder one.
package term

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/duration"
)

// Clean returns text on one line, with each character that is not plainly visible written as an escape.
func Clean(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}

// CleanLines is Clean for text of several lines. Those after the first are indented.
func CleanLines(text string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = Clean(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n  ")
}

// Page collects lines and tables, cleaning every value.
type Page struct {
	text strings.Builder
}

// Linef adds a line.
func (p *Page) Linef(format string, args ...any) {
	p.text.WriteString(Clean(fmt.Sprintf(format, args...)) + "\n")
}

// Section adds a heading, after an empty line unless it is the first.
func (p *Page) Section(format string, args ...any) {
	if p.text.Len() > 0 {
		p.text.WriteString("\n")
	}
	p.Linef(format, args...)
}

// Row is the cells of one line of a table.
type Row []any

// Table adds indented columns under a header of names separated by spaces. An empty header is left out.
func (p *Page) Table(header string, rows []Row) {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	if header != "" {
		fmt.Fprintln(w, strings.ReplaceAll(header, " ", "\t"))
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Clean(fmt.Sprint(cell))
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush()
	for line := range strings.Lines(aligned.String()) {
		p.text.WriteString("  " + strings.TrimRight(line, " \n") + "\n")
	}
}

// Print writes the page at once.
func (p *Page) Print(w io.Writer) error {
	_, err := io.WriteString(w, p.text.String())
	return err
}

// String returns the page.
func (p *Page) String() string { return p.text.String() }

// Age is the time since then, as kubectl shows it.
func Age(then, now time.Time) string { return duration.HumanDuration(max(0, now.Sub(then))) }

// Why joins a reason and its message, either of which may be empty.
func Why(reason, message string) string {
	if reason == "" || message == "" {
		return reason + message
	}
	return reason + ": " + message
}

// Count writes a number with its noun.
func Count[N int | int32](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Some lists the first few names, and counts the rest.
func Some(names []string) string {
	const few = 5
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}
