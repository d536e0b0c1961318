package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// overlay writes broken source to dir, and returns the flag that makes the go command use it. One build then serves
// all the mutants: each function that one edits begins with a broken copy of its body, which runs only if the Go
// expression active gives that mutant's name.
func overlay(root, dir string, mutants []mutant, active string) (string, error) {
	byFile := map[string][]mutant{}
	for _, m := range mutants {
		byFile[m.file] = append(byFile[m.file], m)
	}
	sources := map[string]string{}
	for file, own := range byFile {
		path, err := filepath.Abs(filepath.Join(root, file))
		if err != nil {
			return "", err
		}
		pkg, source, err := breakFile(path, own)
		if err != nil {
			return "", err
		}
		sources[path] = source
		sources[filepath.Join(filepath.Dir(path), "active_mutant.go")] = fmt.Sprintf(
			"package %s\n\nimport \"os\"\n\nvar _, activeMutant = os.Getenv, %s\n", pkg, active)
	}

	replace := map[string]string{}
	for path, source := range sources {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		if err := os.WriteFile(replace[path], []byte(source), 0o600); err != nil {
			return "", err
		}
	}
	mapping, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return "-overlay=" + path, os.WriteFile(path, mapping, 0o600)
}

// breakFile returns the name of a file's package, and its source with the mutants' copies.
func breakFile(path string, mutants []mutant) (pkg, source string, err error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return "", "", err
	}
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, raw, parser.SkipObjectResolution)
	if err != nil {
		return "", "", err
	}
	source = string(raw)
	offset := func(pos token.Pos) int { return files.Position(pos).Offset }
	copies := map[int]string{}
	for _, m := range mutants {
		found := 0
		for _, decl := range file.Decls {
			f, ok := decl.(*ast.FuncDecl)
			if !ok {
				continue
			}
			start := offset(f.Body.Lbrace) + 1
			body, results := source[start:offset(f.Body.Rbrace)], source[offset(f.Type.Params.End()):start-1]
			if n := strings.Count(body, m.old); n > 0 {
				found, copies[start] = found+n, copies[start]+m.copyOf(body, strings.TrimSpace(results))
			}
		}
		if found != 1 {
			return "", "", fmt.Errorf("%s: the functions of %s have %q %d times: update the mutant in e2e/mutants", m.name, m.file, m.old, found)
		}
	}
	for _, start := range slices.Backward(slices.Sorted(maps.Keys(copies))) {
		source = source[:start] + copies[start] + source[start:]
	}
	return file.Name.Name, source, nil
}

// copyOf returns the statement that runs a function's body with the mutant's edit, if that mutant is active. The copy is
// a function literal with the same results, so that its declarations shadow none of them.
func (m mutant) copyOf(body, results string) string {
	call := fmt.Sprintf("func() %s {%s}()", results, strings.Replace(body, m.old, m.new, 1))
	if results == "" {
		return fmt.Sprintf("\nif activeMutant == %q {\n%s\nreturn\n}\n", m.name, call)
	}
	return fmt.Sprintf("\nif activeMutant == %q {\nreturn %s\n}\n", m.name, call)
}
