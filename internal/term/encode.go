package term

import (
	"bytes"
	"fmt"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// CleanJSON escapes what encoding/json lets through, such as C1 controls and direction overrides. The value is unchanged.
func CleanJSON(encoded []byte) []byte {
	out := make([]byte, 0, len(encoded))
	for _, r := range string(encoded) {
		if r == '\n' || unicode.IsGraphic(r) || r > 0xffff {
			out = append(out, string(r)...)
		} else {
			out = fmt.Appendf(out, `\u%04x`, r)
		}
	}
	return out
}

// YAML turns JSON into YAML that is as clean, with the keys in the same order.
func YAML(encoded []byte) ([]byte, error) {
	var doc yaml.Node
	if err := yaml.Unmarshal(encoded, &doc); err != nil {
		return nil, err
	}
	if err := restyle(&doc); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(&doc); err != nil {
		return nil, err
	}
	// Whatever needs an escape is between double quotes, where JSON's escapes mean the same.
	return CleanJSON(out.Bytes()), nil
}

func restyle(node *yaml.Node) error {
	if node.Tag == "!!str" {
		if Clean(node.Value) != node.Value {
			return nil
		}
		// Encoding the value anew quotes it only where it could be read as something else, such as "no".
		return node.Encode(node.Value)
	}
	node.Style = 0
	for _, child := range node.Content {
		if err := restyle(child); err != nil {
			return err
		}
	}
	return nil
}
