package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// schema is a JSON schema, as in a CRD or in the chart. A new schema must accept all that the old one did, and give it
// the same meaning. A keyword that has no rule here may be dropped, and may not be added or changed.
type schema struct {
	Properties           map[string]*schema
	Definitions          map[string]*schema
	Items                *schema
	AdditionalProperties *schema
	Required             []string
	Enum                 []json.RawMessage
	Ref                  string                  `json:"$ref"`
	Rules                []struct{ Rule string } `json:"x-kubernetes-validations"`

	// keywords holds every keyword's value, as JSON.
	keywords map[string]json.RawMessage
	// closed is set for the schema false, which accepts nothing.
	closed bool
}

var (
	// structuralKeywords are compared through the fields of schema, or only describe.
	structuralKeywords = []string{
		"properties", "definitions", "items", "additionalProperties", "required", "enum", "$ref", "x-kubernetes-validations",
		"description", "title", "example", "$schema",
	}
	// fixedKeywords say what a value means, or how it is merged.
	fixedKeywords = []string{
		"type", "default", "x-kubernetes-int-or-string", "x-kubernetes-list-type", "x-kubernetes-list-map-keys", "x-kubernetes-map-type",
	}
	// permissiveKeywords may be added, and may not be dropped.
	permissiveKeywords = []string{"nullable", "x-kubernetes-preserve-unknown-fields"}
	lowerBounds        = []string{"minimum", "minLength", "minItems", "minProperties"}
	upperBounds        = []string{"maximum", "maxLength", "maxItems", "maxProperties"}

	// guardedRule matches a CEL rule that holds whenever some field is absent.
	guardedRule = regexp.MustCompile(`^!has\(self\.(\w+)\) \|\| `)
)

func (s *schema) UnmarshalJSON(data []byte) error {
	if text := string(data); text == "true" || text == "false" {
		s.closed = text == "false"
		return nil
	}
	type plain schema
	if err := json.Unmarshal(data, (*plain)(s)); err != nil {
		return err
	}
	return json.Unmarshal(data, &s.keywords)
}

// resolve replaces each reference under a schema by its definition.
func (s *schema) resolve(definitions map[string]*schema) error {
	if s == nil {
		return nil
	}
	if s.Ref != "" {
		target := definitions[strings.TrimPrefix(s.Ref, "#/definitions/")]
		if target == nil {
			return fmt.Errorf("%s is not defined", s.Ref)
		}
		*s = *target
	}
	for _, child := range append(slices.Collect(maps.Values(s.Properties)), s.Items, s.AdditionalProperties) {
		if err := child.resolve(definitions); err != nil {
			return err
		}
	}
	return nil
}

func (b *breaks) compareSchema(where string, old, cur *schema) {
	if cur.closed && !old.closed {
		b.add(where, "no longer accepted")
	}
	b.compareKeywords(where, old.keywords, cur.keywords)
	for _, name := range cur.Required {
		if field := cur.Properties[name]; !slices.Contains(old.Required, name) && (field == nil || field.keywords["default"] == nil) {
			b.add(where+"."+name, "newly required")
		}
	}
	if old.Enum == nil && cur.Enum != nil {
		b.add(where, "newly limited to %s", cur.Enum)
	} else if cur.Enum != nil {
		b.kept(where, "value", texts(old.Enum), texts(cur.Enum))
	}
	for _, rule := range cur.Rules {
		if !slices.Contains(old.Rules, rule) && !onlyAboutNewField(rule.Rule, old, cur) {
			b.add(where, "new rule %q; a rule about a new field F must start with \"!has(self.F) || \"", rule.Rule)
		}
	}
	compareEach(b, where+".", old.Properties, cur.Properties, b.compareSchema)
	b.compareChild(where+"[]", old.Items, cur.Items)
	b.compareChild(where+".*", old.AdditionalProperties, cur.AdditionalProperties)
}

// compareChild takes a missing schema as one that accepts anything.
func (b *breaks) compareChild(where string, old, cur *schema) {
	switch {
	case cur == nil && old != nil && !old.closed:
		b.add(where, "removed")
	case cur != nil && old == nil:
		b.compareSchema(where, &schema{}, cur)
	case cur != nil && !old.closed:
		b.compareSchema(where, old, cur)
	}
}

func onlyAboutNewField(rule string, old, cur *schema) bool {
	m := guardedRule.FindStringSubmatch(rule)
	return m != nil && old.Properties[m[1]] == nil && cur.Properties[m[1]] != nil && cur.Properties[m[1]].keywords["default"] == nil
}

func (b *breaks) compareKeywords(where string, old, cur map[string]json.RawMessage) {
	all := map[string]json.RawMessage{}
	maps.Copy(all, old)
	maps.Copy(all, cur)
	for _, keyword := range slices.Sorted(maps.Keys(all)) {
		was, now := string(old[keyword]), string(cur[keyword])
		var passes bool
		switch {
		case slices.Contains(structuralKeywords, keyword):
			passes = true
		case slices.Contains(fixedKeywords, keyword):
		case slices.Contains(permissiveKeywords, keyword):
			passes = now == "true"
		case slices.Contains(lowerBounds, keyword):
			passes = now == "" || atMost(now, was)
		case slices.Contains(upperBounds, keyword):
			passes = now == "" || atMost(was, now)
		default:
			passes = now == ""
		}
		if !passes {
			b.same(where, keyword, was, now)
		}
	}
}

// atMost reports whether a and b are both numbers, and a is no greater.
func atMost(a, b string) bool {
	x, errX := json.Number(a).Float64()
	y, errY := json.Number(b).Float64()
	return errX == nil && errY == nil && x <= y
}

func texts(values []json.RawMessage) []string {
	found := make([]string, len(values))
	for i, value := range values {
		found[i] = string(value)
	}
	return found
}
