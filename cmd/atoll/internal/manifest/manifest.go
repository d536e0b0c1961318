// Package manifest reads Kubernetes objects from YAML and JSON as people save them, and points at the line of a mistake.
//
// Values mean what they do to kubectl, whose converter it uses. A second parser supplies only the positions.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	kubeyaml "sigs.k8s.io/yaml"
)

// maxSize is far above any list of Pools, and keeps a wrong file from filling memory.
const maxSize = 32 << 20

// Document is one object in a file.
type Document struct {
	metav1.TypeMeta
	// JSON is the object.
	JSON []byte

	file string
	// offset is the number of the file's lines before the text that node was parsed from.
	offset int
	node   *yaml.Node
}

// Mistake is something wrong at a place in a file.
type Mistake struct {
	File    string
	Line    int
	Field   string
	Message string
}

func (m *Mistake) Error() string {
	if m.Field == "" {
		return fmt.Sprintf("%s:%d: %s", m.File, m.Line, m.Message)
	}
	return fmt.Sprintf("%s:%d: %s: %s", m.File, m.Line, m.Field, m.Message)
}

// Read returns the objects in a file, with those of a List in its place. file names it in messages.
func Read(file string, r io.Reader) ([]Document, error) {
	raw, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", file, err)
	}
	if len(raw) > maxSize {
		return nil, fmt.Errorf("%s is over %d MiB: is it the right file?", file, maxSize>>20)
	}
	text, err := decodeText(file, raw)
	if err != nil {
		return nil, err
	}
	var docs []Document
	for _, p := range split(text) {
		doc, err := p.parse(file)
		if err != nil {
			return nil, err
		}
		if string(doc.JSON) == "null" {
			continue
		}
		if docs, err = doc.appendTo(docs); err != nil {
			return nil, err
		}
	}
	return docs, nil
}

func (p part) parse(file string) (Document, error) {
	doc := Document{file: file, offset: p.offset, node: &yaml.Node{}}
	var root yaml.Node
	positionErr := yaml.Unmarshal([]byte(p.text), &root)
	if len(root.Content) > 0 {
		doc.node = root.Content[0]
	}
	var err error
	if value := new(any); utiljson.Unmarshal([]byte(p.text), value) == nil {
		doc.JSON, _ = json.Marshal(value) // As for kubectl, 12.0 is 12.
	} else if doc.JSON, err = kubeyaml.YAMLToJSON([]byte(p.text)); err != nil || positionErr != nil {
		return doc, p.syntaxMistake(file, errors.Join(positionErr, err))
	}
	return doc, doc.findDuplicate("", doc.node)
}

var yamlError = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)

func (p part) syntaxMistake(file string, err error) *Mistake {
	if strings.HasPrefix(strings.TrimSpace(p.text), "{") {
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(p.text), new(json.RawMessage))); ok {
			line := 1 + strings.Count(p.text[:max(syntax.Offset-1, 0)], "\n")
			return &Mistake{File: file, Line: p.offset + line, Message: "not valid JSON: " + syntax.Error()}
		}
	}
	line, message := 1, err.Error()
	if m := yamlError.FindStringSubmatch(message); m != nil {
		n, _ := strconv.Atoi(m[1])
		line, message = max(n, 1), m[2]
	}
	// The parser names the line where the enclosing block began. The mistake is where the text first fails the same way.
	lines := strings.SplitAfter(p.text, "\n")
	for n := line; n <= min(len(lines), line+500); n++ {
		if err := yaml.Unmarshal([]byte(strings.Join(lines[:n], "")), &yaml.Node{}); err != nil && strings.HasSuffix(err.Error(), message) {
			line = n
			break
		}
	}
	remedy := remedyFor(lines[min(line, len(lines))-1], p.text)
	return &Mistake{File: file, Line: p.offset + line, Message: "not valid YAML (" + message + "): " + remedy}
}

func remedyFor(line, document string) string {
	switch line = strings.TrimLeft(line, " "); {
	case strings.HasPrefix(line, "\t"):
		return "indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		return "remove Markdown's ``` lines"
	case strings.HasPrefix(strings.TrimSpace(document), "//"):
		return "remove the // comment"
	case strings.Contains(document, ":\u00a0"):
		return "replace the no-break space after a colon with a plain one"
	}
	return "check the indentation and the quotes"
}

// appendTo adds the document to docs, or its items if it is a List or an array.
func (d Document) appendTo(docs []Document) ([]Document, error) {
	var head struct {
		metav1.TypeMeta
		Items []json.RawMessage
	}
	if json.Unmarshal(d.JSON, &head.Items) == nil && head.Items != nil {
		return d.appendItems(docs, "", head.Items)
	}
	err := json.Unmarshal(d.JSON, &head)
	switch {
	case !bytes.HasPrefix(d.JSON, []byte("{")):
		return nil, d.Mistake("", "not a Kubernetes object: it needs apiVersion, kind, metadata and spec")
	case head.Kind == "":
		return nil, d.Mistake("kind", "is missing: add kind: Pool")
	case head.APIVersion == "":
		return nil, d.Mistake("apiVersion", "is missing: add apiVersion: atoll.dev/v1alpha1")
	case !strings.HasSuffix(head.Kind, "List"):
		d.TypeMeta = head.TypeMeta
		return append(docs, d), nil
	case err != nil:
		return nil, d.Mistake("items", "must be a list of objects")
	}
	return d.appendItems(docs, "items", head.Items)
}

func (d Document) appendItems(docs []Document, field string, items []json.RawMessage) (_ []Document, err error) {
	for i, item := range items {
		inner := Document{JSON: item, file: d.file, offset: d.offset}
		inner.node, _ = locate(d.node, fmt.Sprintf("%s[%d]", field, i))
		if docs, err = inner.appendTo(docs); err != nil {
			return nil, err
		}
	}
	return docs, nil
}
