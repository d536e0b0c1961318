package manifest

import (
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Mistake places a message at a field such as spec.roles[1].name, or at the nearest parent that the file has.
func (d *Document) Mistake(field, message string) *Mistake {
	_, line := locate(d.node, field)
	return &Mistake{File: d.file, Line: d.offset + max(line, 1), Field: field, Message: message}
}

// locate follows a path as far as it leads. Keys may hold dots, so each step takes the longest that fits.
func locate(node *yaml.Node, path string) (*yaml.Node, int) {
	line := node.Line
	for path != "" {
		if node.Kind == yaml.AliasNode {
			node = node.Alias
		}
		var next *yaml.Node
		var rest string
		for i, child := range node.Content {
			name, value := strconv.Itoa(i), child
			if node.Kind == yaml.MappingNode {
				if i%2 == 1 {
					continue
				}
				name, value = child.Value, node.Content[i+1]
			}
			if after, ok := cutStep(path, name); ok && (next == nil || len(after) < len(rest)) {
				next, rest, line = value, after, child.Line
			}
		}
		if next == nil {
			break
		}
		node, path = next, rest
	}
	return node, line
}

func cutStep(path, name string) (string, bool) {
	if rest, ok := strings.CutPrefix(path, "["+name+"]"); ok {
		return rest, true
	}
	rest, ok := strings.CutPrefix(strings.TrimPrefix(path, "."), name)
	return rest, ok && name != "" && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// findDuplicate refuses a key that is given twice, of which a parser would keep one without a word.
func (d *Document) findDuplicate(path string, node *yaml.Node) error {
	seen := map[string]int{}
	for i, child := range node.Content {
		inner := fmt.Sprintf("%s[%d]", path, i)
		if node.Kind == yaml.MappingNode {
			if i%2 == 0 {
				continue
			}
			key := node.Content[i-1]
			inner = strings.TrimPrefix(path+"."+key.Value, ".")
			if first, twice := seen[key.Value]; twice && key.Tag != "!!merge" {
				return &Mistake{
					File: d.file, Line: d.offset + key.Line, Field: inner,
					Message: fmt.Sprintf("is also set on line %d: remove one, or put --- between two objects", d.offset+first),
				}
			}
			seen[key.Value] = key.Line
		}
		if err := d.findDuplicate(inner, child); err != nil {
			return err
		}
	}
	return nil
}
