package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/yaml"
)

const chartFolder = "deploy/chart"

// readYAML reads YAML or JSON. Raw values in the result have one spelling, whatever the file's layout.
func readYAML[T any](path string) (*T, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	value := new(T)
	if data, err = yaml.YAMLToJSON(data); err == nil {
		err = json.Unmarshal(data, value)
	}
	if err != nil {
		return nil, fmt.Errorf("parse %s: %w", path, err)
	}
	return value, nil
}

type crd struct {
	Metadata struct{ Name string }
	Spec     struct {
		Scope string
		Names struct {
			Kind                   string
			ShortNames, Categories []string
		}
		Versions []crdVersion
	}
}

type crdVersion struct {
	Name             string
	Served           bool
	Schema           struct{ OpenAPIV3Schema schema }
	Subresources     map[string]json.RawMessage
	SelectableFields []struct{ JSONPath string }
}

func readCRDs(dir string) (map[string]*crd, error) {
	paths, err := filepath.Glob(filepath.Join(dir, chartFolder, "generated", "crds", "*.yaml"))
	if err != nil {
		return nil, err
	}
	found := map[string]*crd{}
	for _, path := range paths {
		c, err := readYAML[crd](path)
		if err != nil {
			return nil, err
		}
		found[c.Metadata.Name] = c
	}
	return found, nil
}

func (c *crd) served() map[string]crdVersion {
	found := map[string]crdVersion{}
	for _, version := range c.Spec.Versions {
		if version.Served {
			found[version.Name] = version
		}
	}
	return found
}

func (b *breaks) compareCRD(where string, old, cur *crd) {
	b.same(where, "scope", old.Spec.Scope, cur.Spec.Scope)
	b.same(where, "kind", old.Spec.Names.Kind, cur.Spec.Names.Kind)
	b.kept(where, "short name", old.Spec.Names.ShortNames, cur.Spec.Names.ShortNames)
	b.kept(where, "category", old.Spec.Names.Categories, cur.Spec.Names.Categories)
	compareEach(b, where+" ", old.served(), cur.served(), func(where string, old, cur crdVersion) {
		b.kept(where, "subresource", slices.Sorted(maps.Keys(old.Subresources)), slices.Collect(maps.Keys(cur.Subresources)))
		for _, field := range old.SelectableFields {
			if !slices.Contains(cur.SelectableFields, field) {
				b.add(where, "field selector %s was removed", field.JSONPath)
			}
		}
		b.compareSchema(where, &old.Schema.OpenAPIV3Schema, &cur.Schema.OpenAPIV3Schema)
	})
}

type chart struct {
	schema *schema
	// defaults maps the path of each value in values.yaml to its JSON.
	defaults map[string]string
}

func readChart(dir string) (*chart, error) {
	values, err := readYAML[json.RawMessage](filepath.Join(dir, chartFolder, "values.yaml"))
	if err != nil {
		return nil, err
	}
	c := &chart{defaults: map[string]string{}}
	c.addDefaults("values", *values)
	if c.schema, err = readYAML[schema](filepath.Join(dir, chartFolder, "values.schema.json")); err != nil {
		return nil, err
	}
	return c, c.schema.resolve(c.schema.Definitions)
}

func (c *chart) addDefaults(path string, value json.RawMessage) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) != nil || len(fields) == 0 {
		c.defaults[path] = string(value)
	}
	for name, field := range fields {
		c.addDefaults(path+"."+name, field)
	}
}

func (b *breaks) compareChart(old, cur *chart) {
	compareEach(b, "chart ", old.defaults, cur.defaults, func(where, old, cur string) { b.same(where, "default", old, cur) })
	b.compareSchema("chart schema values", old.schema, cur.schema)
}
