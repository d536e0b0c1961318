package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// decodeText returns UTF-8 with plain line ends. Windows PowerShell writes UTF-16, and its editors add a byte order mark.
func decodeText(file string, raw []byte) (string, error) {
	var err error
	switch has := func(prefix string) bool { return bytes.HasPrefix(raw, []byte(prefix)) }; {
	case has("\xff\xfe\x00\x00") || has("\x00\x00\xfe\xff"):
		raw, err = utf32.UTF32(utf32.LittleEndian, utf32.ExpectBOM).NewDecoder().Bytes(raw)
	case has("\xff\xfe") || has("\xfe\xff") || len(raw) > 1 && raw[1] == 0:
		raw, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Bytes(raw)
	case has("\x00"):
		raw, err = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder().Bytes(raw)
	}
	if err != nil {
		return "", fmt.Errorf("%s is not text: save it as UTF-8: %w", file, err)
	}
	// Files joined with cat keep a mark at the start of each.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(raw))
	text = strings.ReplaceAll("\n"+text, "\n\ufeff", "\n")[1:]
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", &Mistake{File: file, Line: i + 1, Message: "not UTF-8 text: save the file as UTF-8"}
		}
		// YAML takes these for part of a key, and so would read the line as something else.
		if pastedIndent.MatchString(line) {
			return "", &Mistake{File: file, Line: i + 1, Message: "indented with no-break spaces, as when pasted from a web page: use plain spaces"}
		}
	}
	return text, nil
}

var (
	pastedIndent = regexp.MustCompile(`^ *\x{a0}[ \x{a0}]*(- |[A-Za-z"]+:)`)
	separator    = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)
	preamble     = regexp.MustCompile(`^(%YAML .*\n|\s*#.*\n|\s*\n)*$`)
)

// part is the text of one document.
type part struct {
	text string
	// offset is the number of lines before it.
	offset int
}

func split(text string) []part {
	if parts := splitJSON(text); parts != nil {
		return parts
	}
	var parts []part
	var body strings.Builder
	offset := 0
	flush := func(next int) {
		if !preamble.MatchString(body.String()) {
			parts = append(parts, part{body.String(), offset})
		}
		body.Reset()
		offset = next
	}
	for i, line := range strings.SplitAfter(text, "\n") {
		if separator.MatchString(line) {
			flush(i)
			line = strings.TrimLeft(line[3:], " \t")
		}
		body.WriteString(line)
	}
	flush(0)
	return parts
}

// splitJSON splits JSON objects that follow one another, as jq prints them. It returns nil for any other text.
func splitJSON(text string) (parts []part) {
	decoder := json.NewDecoder(strings.NewReader(text))
	for start := 0; strings.TrimSpace(text[start:]) != ""; start = int(decoder.InputOffset()) {
		var object json.RawMessage
		if decoder.Decode(&object) != nil || object[0] != '{' {
			return nil
		}
		begin := int(decoder.InputOffset()) - len(object)
		parts = append(parts, part{string(object), strings.Count(text[:begin], "\n")})
	}
	return parts
}
